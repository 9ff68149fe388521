//! Worlds with one category, each of which has an event that can leave a learner stuck.

use multiarm::sim::{Amounts, Bernoulli, Payout, Segments, Switching};
use multiarm::{Error, RewardScale};

type World<E> = Result<Segments<E>, Error>;

/// Four segments of one size.
fn four<E: multiarm::sim::Environment>(each: impl Fn(usize) -> Result<E, Error>) -> World<E> {
    let environments = (0..4).map(each).collect::<Result<Vec<_>, _>>()?;
    Segments::new(environments.into_iter().map(|one| (1.0, one)))
}

/// The arm that is worse for 99% of visitors is far better for the rest.
pub fn rare_segment() -> World<Bernoulli> {
    Segments::new([
        (0.99, Bernoulli::new([0.10, 0.05])?),
        (0.01, Bernoulli::new([0.10, 0.60])?),
    ])
}

/// Three prices. The middle one earns most from one half of the visitors, and the highest from the
/// other.
pub fn prices() -> World<Amounts> {
    const SIGMA: f64 = 0.6;
    let half = |chances: [f64; 3]| {
        let payout = |(mean, chance): (f64, f64)| {
            Payout::log_normal(mean * (-SIGMA * SIGMA / 2.0).exp(), SIGMA)?.with_chance(chance)
        };
        let payouts = [20.0, 50.0, 90.0].into_iter().zip(chances).map(payout);
        let payouts = payouts.collect::<Result<Vec<_>, _>>()?;
        Amounts::new(RewardScale::new(0, 100)?, payouts)
    };
    Segments::new([
        (0.5, half([0.06, 0.035, 0.012])?),
        (0.5, half([0.05, 0.04, 0.032])?),
    ])
}

/// The arm that matches the segment sells at 8%, and the others at 4%. A sale pays 20, and the scale
/// starts at `worst`.
pub fn sales(worst: f64) -> World<Amounts> {
    four(|segment| {
        let payout =
            |arm| Payout::fixed(20.0)?.with_chance(if arm == segment { 0.08 } else { 0.04 });
        let payouts = (0..4).map(payout).collect::<Result<Vec<_>, _>>()?;
        Amounts::new(RewardScale::new(worst, 20)?, payouts)
    })
}

/// The best of three routes is down for 1,000 plays, from play `start`.
pub fn outage(start: u64) -> World<Switching> {
    const RATES: [f64; 3] = [0.99, 0.95, 0.90];
    four(|_| {
        Switching::new(RATES)?
            .then(start, [0.0, RATES[1], RATES[2]])?
            .then(start + 1_000, RATES)
    })
}

/// At play `start` comes an arm that is the best in one segment, and the worst in the others.
pub fn new_arm(start: u64) -> World<Bernoulli> {
    let rates = |segment| [0.06, 0.04, 0.03, if segment == 0 { 0.12 } else { 0.01 }];
    Ok(four(|segment| Bernoulli::new(rates(segment)))?.last_arm_from(start))
}

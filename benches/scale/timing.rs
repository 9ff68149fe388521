//! The clock, and the world that is played.

use std::hint::black_box;
use std::time::Instant;

use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Builder, Generator, Posterior, Prior};
use rand_distr::Beta;

pub fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64()
}

/// Of `count` pairs of timings, the one with the median ratio.
pub fn median(count: u64, pair: impl FnMut(u64) -> (f64, f64)) -> (f64, f64) {
    let mut pairs: Vec<_> = (0..count).map(pair).collect();
    pairs.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    pairs[pairs.len() / 2]
}

/// Rates are spread over 2 to 12%.
pub fn rate(arm: usize, arms: usize) -> f64 {
    0.02 + 0.1 * arm as f64 / (arms - 1) as f64
}

/// A builder with no option, not even a learned prior.
pub fn plain(arms: usize, seed: u64) -> Builder<usize> {
    Bandit::builder(0..arms).prior(Prior::default()).seed(seed)
}

/// A bandit whose arms each have this many plays.
pub fn seasoned(builder: Builder<usize>, plays: u64) -> Bandit<usize> {
    let mut bandit = builder.build().unwrap();
    let arms = bandit.arm_count();
    for arm in (0..arms).filter(|_| plays > 0) {
        let successes = (rate(arm, arms) * plays as f64).round() as u64;
        bandit.record_plays(arm, successes, plays).unwrap();
    }
    bandit
}

/// One selection and its result. With a scale, a success is an order of 20 to 100.
#[inline]
pub fn round(bandit: &mut Bandit<usize>, luck: &mut Generator) {
    let arm = bandit.select();
    let (draw, rate) = (luck.random::<f64>(), rate(arm, bandit.arm_count()));
    let paid = match bandit.scale() {
        None => bandit.update(arm, draw < rate),
        Some(_) => bandit.update(arm, f64::from(draw < rate) * (20.0 + 80.0 * draw / rate)),
    };
    paid.unwrap();
}

/// Nanoseconds for each of `rounds` rounds, after a fifth as many that are not timed.
pub fn round_time(mut bandit: Bandit<usize>, rounds: u32) -> f64 {
    let mut luck = Generator::seed_from_u64(u64::MAX);
    let mut play = |rounds| (0..rounds).for_each(|_| round(&mut bandit, &mut luck));
    play(rounds / 5);
    1e9 * seconds(|| play(rounds)) / f64::from(rounds)
}

pub fn betas<'a>(posteriors: impl IntoIterator<Item = &'a Posterior>) -> Vec<Beta<f64>> {
    posteriors
        .into_iter()
        .map(|arm| Beta::new(arm.alpha(), arm.beta()).unwrap())
        .collect()
}

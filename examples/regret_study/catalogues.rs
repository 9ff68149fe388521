//! Worlds of many arms, whose rates are drawn from one Beta distribution.

use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Builder, Generator, Posterior, Prior};

pub struct World {
    pub name: &'static str,
    shapes: (f64, f64),
    arms: usize,
    plays: usize,
    /// The plays after which the oldest arm is replaced.
    turnover: usize,
}

pub const WORLDS: [World; 5] = [
    world("200 near 3%", (2.0, 64.0), 200, 20_000),
    world("2,000 near 3%", (2.0, 64.0), 2_000, 200_000),
    World {
        turnover: 200,
        ..world(
            "500 near 3%, one replaced every 200 plays",
            (2.0, 64.0),
            500,
            200_000,
        )
    },
    world("200 near 90%", (18.0, 2.0), 200, 20_000),
    world("200 uniform", (1.0, 1.0), 200, 20_000),
];

const fn world(name: &'static str, shapes: (f64, f64), arms: usize, plays: usize) -> World {
    World {
        name,
        shapes,
        arms,
        plays,
        turnover: usize::MAX,
    }
}

impl World {
    /// The distribution that the rates come from.
    pub fn true_prior(&self) -> Prior {
        Prior::new(self.shapes.0, self.shapes.1).unwrap()
    }

    /// The clicks lost against the best arm at each moment. The seed fixes the rates too.
    pub fn regret(&self, options: impl Fn(Builder<usize>) -> Builder<usize>, seed: u64) -> f64 {
        let mut luck = Generator::seed_from_u64(!seed);
        let ever = self.arms + self.plays / self.turnover;
        let source = Posterior::from(self.true_prior());
        let rates: Vec<f64> = (0..ever).map(|_| luck.sample(source)).collect();
        let best_from = |oldest| {
            rates[oldest..][..self.arms]
                .iter()
                .fold(0.0, |a, &b| f64::max(a, b))
        };

        let builder = Bandit::builder(0..self.arms).seed(seed);
        let mut bandit = options(builder).build().unwrap();
        let (mut oldest, mut best, mut regret) = (0, best_from(0), 0.0);
        for play in 1..=self.plays {
            let arm = bandit.select();
            regret += best - rates[arm];
            bandit.update(arm, luck.random_bool(rates[arm])).unwrap();
            if play % self.turnover == 0 {
                bandit.add_arm(oldest + self.arms).unwrap();
                bandit.remove_arm(oldest).unwrap();
                oldest += 1;
                best = best_from(oldest);
            }
        }
        regret
    }
}

/// The plays until one arm that pays `great`, among 300 that pay `poor`, has had 100.
pub fn plays_to_find(
    (great, poor): (f64, f64),
    options: impl Fn(Builder<usize>) -> Builder<usize>,
    seed: u64,
) -> f64 {
    let mut bandit = options(Bandit::builder(0..301).seed(seed)).build().unwrap();
    let (mut luck, mut plays) = (Generator::seed_from_u64(!seed), 0.0);
    while bandit.posterior(150).unwrap().plays() < 100 {
        let arm = bandit.select();
        let rate = if arm == 150 { great } else { poor };
        bandit.update(arm, luck.random_bool(rate)).unwrap();
        plays += 1.0;
    }
    plays
}

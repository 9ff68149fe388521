//! Worlds that pay amounts: orders, latencies and jackpots.

use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Builder, Generator, RewardScale};
use rand_distr::StandardNormal;

pub struct World {
    pub name: &'static str,
    /// The worst amount and the best.
    pub scale: (f64, f64),
    plays: u32,
    arms: usize,
    mean: fn(usize) -> f64,
    draw: fn(usize, &mut Generator) -> f64,
}

pub const WORLDS: [World; 9] = [
    prices((0.0, 1_000.0)),
    prices((0.0, 50.0)),
    latency((1_000.0, 0.0)),
    latency((30_000.0, 0.0)),
    latency((200.0, 50.0)),
    World {
        name: "Normal",
        scale: (-5.0, 6.0),
        plays: 5_000,
        arms: 5,
        mean: |arm| 1.0 - 0.2 * arm as f64,
        draw: |arm, rng| 1.0 - 0.2 * arm as f64 + normal(rng),
    },
    World {
        name: "Time-outs",
        scale: (5_000.0, 0.0),
        plays: 20_000,
        arms: 3,
        mean: |arm| [0.98 * 80.0 + 0.02 * 5_000.0, 120.0, 140.0][arm],
        draw: |arm, rng| match arm {
            0 if rng.random_bool(0.02) => 5_000.0,
            _ => [80.0, 120.0, 140.0][arm] + 5.0 * normal(rng),
        },
    },
    World {
        name: "Time-outs on all",
        scale: (5_000.0, 0.0),
        plays: 20_000,
        arms: 5,
        mean: |arm| 0.998 * (100.0 + 10.0 * arm as f64) + 0.002 * 5_000.0,
        draw: |arm, rng| match rng.random_bool(0.002) {
            true => 5_000.0,
            false => 100.0 + 10.0 * arm as f64 + 20.0 * normal(rng),
        },
    },
    World {
        name: "Jackpot",
        scale: (0.0, 200.0),
        plays: 20_000,
        arms: 3,
        mean: |arm| [2.0, 1.5, 1.0][arm],
        draw: |arm, rng| match arm {
            0 => 200.0 * f64::from(rng.random_bool(0.01)),
            _ => [1.5, 1.0][arm - 1] + 0.1 * normal(rng),
        },
    },
];

/// Each price's chance of a sale, and its median order.
const PRICES: [(f64, f64); 3] = [(0.036, 30.0), (0.030, 42.0), (0.020, 54.0)];

const fn prices(scale: (f64, f64)) -> World {
    World {
        name: "Prices",
        scale,
        plays: 100_000,
        arms: 3,
        mean: |arm| PRICES[arm].0 * PRICES[arm].1 * (0.8_f64.powi(2) / 2.0).exp(),
        draw: |arm, rng| match PRICES[arm] {
            (chance, median) if rng.random_bool(chance) => median * (0.8 * normal(rng)).exp(),
            _ => 0.0,
        },
    }
}

const fn latency(scale: (f64, f64)) -> World {
    World {
        name: "Latency",
        scale,
        plays: 5_000,
        arms: 5,
        mean: |arm| (100.0 + 10.0 * arm as f64) * (0.25_f64.powi(2) / 2.0).exp(),
        draw: |arm, rng| (100.0 + 10.0 * arm as f64) * (0.25 * normal(rng)).exp(),
    }
}

fn normal(rng: &mut Generator) -> f64 {
    rng.sample(StandardNormal)
}

pub struct Run {
    pub regret: f64,
    /// Whether the best arm's 95% interval holds its mean at the end.
    pub covered: bool,
    pub bandit: Bandit<usize>,
}

impl World {
    pub fn run(&self, options: impl Fn(Builder<usize>) -> Builder<usize>, seed: u64) -> Run {
        let scale = RewardScale::new(self.scale.0, self.scale.1).unwrap();
        let builder = Bandit::builder(0..self.arms).scale(scale).seed(seed);
        let mut bandit = options(builder).build().unwrap();
        let mut luck = Generator::seed_from_u64(!seed);
        for _ in 0..self.plays {
            let arm = bandit.select();
            bandit.update(arm, (self.draw)(arm, &mut luck)).unwrap();
        }
        let (best, report) = (self.best(), bandit.report());
        let (low, high) = report.arms[best].interval;
        let losses = report.arms.iter();
        let losses = losses.map(|row| row.plays as f64 * self.gap(row.arm));
        Run {
            regret: losses.sum(),
            covered: (low..=high).contains(&(self.mean)(best)),
            bandit,
        }
    }

    /// The regret of Thompson sampling with a normal posterior for each arm, of the sample's mean
    /// and standard error, after five plays of each.
    pub fn gaussian_regret(&self, seed: u64) -> f64 {
        let (mut rng, mut luck) = (
            Generator::seed_from_u64(seed),
            Generator::seed_from_u64(!seed),
        );
        let mut sums = vec![[0.0; 3]; self.arms];
        for play in 0..self.plays as usize {
            let draws = sums.iter().map(|&[count, sum, squares]: &[f64; 3]| {
                // Until an arm's results differ, as before its first sale, it could be the best.
                let variance = (squares - sum * sum / count) / (count - 1.0);
                let draw =
                    self.direction() * sum / count + normal(&mut rng) * (variance / count).sqrt();
                if variance > 0.0 {
                    draw
                } else {
                    f64::MAX / count
                }
            });
            let highest = draws.enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
            let arm = if play < 5 * self.arms {
                play % self.arms
            } else {
                highest.unwrap().0
            };
            let amount = (self.draw)(arm, &mut luck);
            let [count, sum, squares] = sums[arm];
            sums[arm] = [count + 1.0, sum + amount, squares + amount * amount];
        }
        (0..self.arms).map(|arm| sums[arm][0] * self.gap(arm)).sum()
    }

    fn direction(&self) -> f64 {
        (self.scale.1 - self.scale.0).signum()
    }

    fn best(&self) -> usize {
        let merit = |arm: &usize| (self.mean)(*arm) * self.direction();
        (0..self.arms)
            .max_by(|a, b| merit(a).total_cmp(&merit(b)))
            .unwrap()
    }

    /// What a play of `arm` loses against the best one.
    fn gap(&self, arm: usize) -> f64 {
        ((self.mean)(self.best()) - (self.mean)(arm)).abs()
    }
}

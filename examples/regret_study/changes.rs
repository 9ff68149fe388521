//! Worlds whose rates change: routes that fall for a while, and machines that swap places.

use std::collections::VecDeque;
use std::ops::Range;

use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Builder, Generator};

const ROUTES: &[f64] = &[0.95, 0.92, 0.90, 0.85, 0.80];
const MACHINES: &[f64] = &[0.10, 0.06, 0.03];

pub struct World {
    pub name: &'static str,
    rates: &'static [f64],
    /// The rates during the plays `changed`.
    other_rates: &'static [f64],
    changed: Range<u64>,
    plays: u64,
    /// How many plays late each result is.
    delay: usize,
}

pub const WORLDS: [World; 5] = [
    routes("Routes, steady", ROUTES),
    routes("The best route falls to 0", &[0.0, 0.92, 0.90, 0.85, 0.80]),
    routes(
        "The best route falls to 0.7",
        &[0.7, 0.92, 0.90, 0.85, 0.80],
    ),
    machines("Machines, steady", MACHINES),
    machines("Machines, reversed", &[0.03, 0.06, 0.10]),
];

const fn routes(name: &'static str, other_rates: &'static [f64]) -> World {
    World {
        name,
        rates: ROUTES,
        other_rates,
        changed: 40_000..50_000,
        plays: 100_000,
        delay: 200,
    }
}

const fn machines(name: &'static str, other_rates: &'static [f64]) -> World {
    World {
        name,
        rates: MACHINES,
        other_rates,
        changed: 100_000..150_000,
        plays: 150_000,
        delay: 0,
    }
}

pub struct Run {
    pub regret: f64,
    /// The best arm's share of the last 50,000 plays, which follow the last change.
    pub later_share: f64,
    pub bandit: Bandit<usize>,
}

impl World {
    pub fn run(&self, options: impl Fn(Builder<usize>) -> Builder<usize>, seed: u64) -> Run {
        let builder = Bandit::builder(0..self.rates.len()).seed(seed);
        let mut bandit = options(builder).build().unwrap();
        let (mut luck, mut in_flight) = (Generator::seed_from_u64(!seed), VecDeque::new());
        let (mut regret, mut on_best) = (0.0, 0_u32);
        for play in 0..self.plays {
            let changed = self.changed.contains(&play);
            let rates = if changed {
                self.other_rates
            } else {
                self.rates
            };
            let arm = bandit.select();
            let gap = rates.iter().copied().fold(0.0, f64::max) - rates[arm];
            regret += gap;
            on_best += u32::from(gap == 0.0 && play >= self.plays - 50_000);
            in_flight.push_back((arm, luck.random::<f64>() < rates[arm]));
            if in_flight.len() > self.delay {
                let (arm, paid) = in_flight.pop_front().unwrap();
                bandit.update(arm, paid).unwrap();
            }
        }
        Run {
            regret,
            later_share: f64::from(on_best) / 50_000.0,
            bandit,
        }
    }
}

//! A page with eight arms, on which visitors click about 4% of the time.

use std::array;

use multiarm::Generator;
use multiarm::contextual::Context;
use multiarm::rand::distr::weighted::WeightedIndex;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::sim::Environment;

use super::{logistic, logit, normal};

pub const ARMS: usize = 8;
const COUNTRIES: usize = 20;
const DEVICES: [&str; 3] = ["phone", "tablet", "desktop"];
const REFERRERS: usize = 50;

/// The log-odds of a click is a sum of effects: of the arm, the country and the device, and of the
/// arm with each of country, device and age. The referrer has none.
#[derive(Clone)]
pub struct Clicks {
    countries: WeightedIndex<f64>,
    names: Vec<String>,
    by_country: [[f64; ARMS]; COUNTRIES],
    by_device: [[f64; ARMS]; DEVICES.len()],
    by_age: [f64; ARMS],
    with_id_and_time: bool,
    pub visitor: Visitor,
}

#[derive(Clone, Copy, Default)]
pub struct Visitor {
    pub number: u64,
    pub country: usize,
    pub device: usize,
    pub age: f64,
    pub referrer: usize,
}

impl Clicks {
    /// `spread` is the deviation of the effects by which context changes the best arm.
    pub fn new(spread: f64, seed: u64) -> Self {
        let rng = &mut Generator::seed_from_u64(!seed);
        let by_arm: [f64; ARMS] = array::from_fn(|_| logit(0.04) + normal(rng, 0.2));
        let mut effects = |start: [f64; ARMS]| {
            let shared = normal(rng, 0.4);
            start.map(|effect| effect + shared + normal(rng, spread))
        };
        let chances = (1..=COUNTRIES).map(|rank| 1.0 / rank as f64);
        Self {
            by_country: array::from_fn(|_| effects(by_arm)),
            by_device: array::from_fn(|_| effects([0.0; ARMS])),
            by_age: array::from_fn(|_| normal(rng, spread)),
            countries: WeightedIndex::new(chances).expect("the chances are positive"),
            names: (0..REFERRERS).map(|number| format!("v{number}")).collect(),
            with_id_and_time: false,
            visitor: Visitor::default(),
        }
    }

    /// Adds two useless features: a value that never returns, and a number that only grows.
    pub fn with_id_and_time(mut self) -> Self {
        self.with_id_and_time = true;
        self
    }

    pub fn context_of(&self, visitor: &Visitor) -> Context {
        let context = Context::new()
            .category("country", &self.names[visitor.country])
            .category("device", DEVICES[visitor.device])
            .number("age", visitor.age)
            .category("referrer", &self.names[visitor.referrer]);
        if !self.with_id_and_time {
            return context;
        }
        context
            .category("user", visitor.number)
            .number("time", 1_800_000_000 + visitor.number)
    }

    fn log_odds(&self, arm: usize) -> f64 {
        self.by_country[self.visitor.country][arm]
            + self.by_device[self.visitor.device][arm]
            + self.by_age[arm] * (self.visitor.age - 44.0) / 15.0
    }
}

impl Environment for Clicks {
    fn arms(&self) -> usize {
        ARMS
    }

    fn arrive(&mut self, play: u64, rng: &mut Generator) {
        self.visitor = Visitor {
            number: play,
            country: rng.sample(&self.countries),
            device: rng.random_range(0..DEVICES.len()),
            age: rng.random_range(18.0..70.0),
            referrer: rng.random_range(0..REFERRERS),
        };
    }

    fn context(&self) -> Context {
        self.context_of(&self.visitor)
    }

    fn segment(&self) -> Option<usize> {
        Some(self.visitor.country * DEVICES.len() + self.visitor.device)
    }

    fn rate(&self, arm: usize, _: u64) -> f64 {
        logistic(self.log_odds(arm))
    }

    fn best_rate(&self, _: u64) -> f64 {
        let scores = (0..ARMS).map(|arm| self.log_odds(arm));
        logistic(scores.fold(f64::MIN, f64::max))
    }
}

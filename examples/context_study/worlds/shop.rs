//! A shop whose items come and go, and have a category, a brand and a price.

use std::array;
use std::ops::Range;

use multiarm::Generator;
use multiarm::contextual::Context;
use multiarm::rand::seq::index;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::sim::Environment;

use super::{logistic, logit, normal};

/// The usual length of a run.
pub const VISITORS: u64 = 100_000;

/// Each visitor is shown one of this many random items.
pub const CANDIDATES: usize = 50;

/// The oldest item is replaced after this many visitors.
const TURNOVER: u64 = 50;

const CATEGORIES: usize = 20;
const BRANDS: usize = 100;
const SEGMENTS: usize = 10;
const DEVICES: usize = 3;

#[derive(Clone, Copy)]
pub struct Item {
    pub category: usize,
    pub brand: usize,
    /// The logarithm of the price, in standard deviations from its mean.
    pub dearness: f64,
    /// The effect that no attribute explains.
    own: f64,
    /// The effects of its attributes that are the same for all visitors.
    explained: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Visitor {
    pub segment: usize,
    pub device: usize,
    pub age: f64,
}

impl Visitor {
    pub fn context(&self) -> Context {
        Context::new()
            .category("segment", self.segment)
            .category("device", self.device)
            .number("age", self.age)
    }

    /// The age, in about its standard deviations from its mean.
    pub fn seniority(&self) -> f64 {
        (self.age - 44.0) / 15.0
    }
}

#[derive(Clone)]
pub struct Shop {
    /// Every item that will be live, the oldest first.
    pub items: Vec<Item>,
    live: usize,
    segment_with_category: [[f64; CATEGORIES]; SEGMENTS],
    dearness_on_device: [f64; DEVICES],
    age_in_category: [f64; CATEGORIES],
    flat: bool,
    described: bool,
    pub visitor: Visitor,
    candidates: Vec<usize>,
}

impl Shop {
    /// A shop of 1,000 items, for a run of the usual length.
    pub fn usual(seed: u64) -> Self {
        Self::new(1_000, VISITORS, seed)
    }

    /// A shop with this many `live` items, and enough new ones for so many `visitors`.
    pub fn new(live: usize, visitors: u64, seed: u64) -> Self {
        let rng = &mut Generator::seed_from_u64(!seed);
        let by_category: [f64; CATEGORIES] = array::from_fn(|_| normal(rng, 0.4));
        let by_brand: [f64; BRANDS] = array::from_fn(|_| normal(rng, 0.3));
        let item = |rng: &mut Generator| {
            let (category, brand) = (rng.random_range(0..CATEGORIES), rng.random_range(0..BRANDS));
            let dearness = normal(rng, 1.0);
            Item {
                category,
                brand,
                dearness,
                own: logit(0.03) + normal(rng, 0.3),
                explained: by_category[category] + by_brand[brand] - 0.3 * dearness,
            }
        };
        let items = live + (visitors / TURNOVER) as usize;
        Self {
            segment_with_category: array::from_fn(|_| array::from_fn(|_| normal(rng, 0.5))),
            dearness_on_device: array::from_fn(|_| normal(rng, 0.2)),
            age_in_category: array::from_fn(|_| normal(rng, 0.2)),
            items: (0..items).map(|_| item(rng)).collect(),
            live,
            flat: false,
            described: true,
            visitor: Visitor::default(),
            candidates: Vec::new(),
        }
    }

    /// Leaves only each item's own effect, so that attributes are useless.
    pub fn flat(self) -> Self {
        Self { flat: true, ..self }
    }

    /// Keeps the attributes from the bandit.
    pub fn undescribed(mut self) -> Self {
        self.described = false;
        self
    }

    fn log_odds(&self, arm: usize) -> f64 {
        let (item, visitor) = (&self.items[arm], &self.visitor);
        if self.flat {
            return item.own;
        }
        item.own
            + item.explained
            + self.segment_with_category[visitor.segment][item.category]
            + self.dearness_on_device[visitor.device] * item.dearness
            + self.age_in_category[item.category] * visitor.seniority()
    }
}

impl Environment for Shop {
    fn arms(&self) -> usize {
        self.items.len()
    }

    fn live(&self, play: u64) -> Range<usize> {
        let oldest = ((play / TURNOVER) as usize).min(self.items.len() - self.live);
        oldest..oldest + self.live
    }

    fn attributes(&self, arm: usize) -> Option<Context> {
        let item = &self.items[arm];
        self.described.then(|| {
            Context::new()
                .category("category", item.category)
                .category("brand", item.brand)
                .number("price", 40.0 * (0.5 * item.dearness).exp())
        })
    }

    fn arrive(&mut self, play: u64, rng: &mut Generator) {
        self.visitor = Visitor {
            segment: rng.random_range(0..SEGMENTS),
            device: rng.random_range(0..DEVICES),
            age: rng.random_range(18.0..70.0),
        };
        let oldest = self.live(play).start;
        let places = index::sample(rng, self.live, CANDIDATES);
        self.candidates.clear();
        self.candidates
            .extend(places.iter().map(|place| oldest + place));
    }

    fn context(&self) -> Context {
        self.visitor.context()
    }

    fn eligible(&self) -> Option<&[usize]> {
        Some(&self.candidates)
    }

    fn rate(&self, arm: usize, _: u64) -> f64 {
        logistic(self.log_odds(arm))
    }

    fn best_rate(&self, _: u64) -> f64 {
        let scores = self.candidates.iter().map(|&arm| self.log_odds(arm));
        logistic(scores.fold(f64::MIN, f64::max))
    }
}

//! A simulated page with eight arms, on which visitors click about 4% of the time.

use std::array;
use std::collections::VecDeque;

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::distr::weighted::WeightedIndex;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Generator};
use rand_distr::StandardNormal;

pub const ARMS: usize = 8;
const COUNTRIES: usize = 20;
const DEVICES: [&str; 3] = ["phone", "tablet", "desktop"];
const REFERRERS: usize = 50;

/// The log-odds of a click is a sum of effects: of the arm, the country and the device, and of the
/// arm with each of country, device and age. The referrer has none.
pub struct World {
    rng: Generator,
    countries: WeightedIndex<f64>,
    names: Vec<String>,
    by_country: [[f64; ARMS]; COUNTRIES],
    by_device: [[f64; ARMS]; DEVICES.len()],
    by_age: [f64; ARMS],
}

#[derive(Clone, Copy)]
pub struct Visitor {
    pub country: usize,
    pub device: usize,
    pub age: f64,
    pub referrer: usize,
    /// The visitor clicks on an arm whose rate is above this.
    pub threshold: f64,
}

/// How many plays late each kind of result is reported.
#[derive(Clone, Copy)]
pub struct Delay {
    pub clicks: u64,
    pub misses: u64,
}

impl Delay {
    pub const NONE: Self = Self::all(0);

    pub const fn all(plays: u64) -> Self {
        Self {
            clicks: plays,
            misses: plays,
        }
    }
}

impl World {
    /// `spread` is the deviation of the effects by which context changes the best arm.
    pub fn new(spread: f64, seed: u64) -> Self {
        let mut rng = Generator::seed_from_u64(!seed);
        let mut normal = |deviation: f64| deviation * rng.sample::<f64, _>(StandardNormal);
        let base = (0.04_f64 / 0.96).ln();
        let by_arm: [f64; ARMS] = array::from_fn(|_| base + normal(0.2));
        let mut effects = |start: [f64; ARMS]| {
            let shared = normal(0.4);
            start.map(|effect| effect + shared + normal(spread))
        };
        let by_country = array::from_fn(|_| effects(by_arm));
        let by_device = array::from_fn(|_| effects([0.0; ARMS]));
        let by_age = array::from_fn(|_| normal(spread));
        let chances = (1..=COUNTRIES).map(|rank| 1.0 / rank as f64);
        Self {
            rng,
            countries: WeightedIndex::new(chances).unwrap(),
            names: (0..REFERRERS).map(|number| format!("v{number}")).collect(),
            by_country,
            by_device,
            by_age,
        }
    }

    pub fn visitor(&mut self) -> Visitor {
        Visitor {
            country: self.rng.sample(&self.countries),
            device: self.rng.random_range(0..DEVICES.len()),
            age: self.rng.random_range(18.0..70.0),
            referrer: self.rng.random_range(0..REFERRERS),
            threshold: self.rng.random(),
        }
    }

    /// So many visitors, each with the arms' rates.
    pub fn visits(&mut self, count: u64) -> Vec<(Visitor, [f64; ARMS])> {
        let visit = |_| {
            let visitor = self.visitor();
            (visitor, self.rates(&visitor))
        };
        (0..count).map(visit).collect()
    }

    pub fn context(&self, visitor: &Visitor) -> Context {
        Context::new()
            .category("country", &self.names[visitor.country])
            .category("device", DEVICES[visitor.device])
            .number("age", visitor.age)
            .category("referrer", &self.names[visitor.referrer])
    }

    pub fn rates(&self, visitor: &Visitor) -> [f64; ARMS] {
        array::from_fn(|arm| {
            let log_odds = self.by_country[visitor.country][arm]
                + self.by_device[visitor.device][arm]
                + self.by_age[arm] * (visitor.age - 44.0) / 15.0;
            1.0 / (1.0 + (-log_odds).exp())
        })
    }

    /// Whether the visitor clicks on `arm`, and the clicks expected to be lost by showing it.
    fn show(&self, visitor: &Visitor, arm: usize) -> (bool, f64) {
        let rates = self.rates(visitor);
        let best = rates.into_iter().fold(0.0, f64::max);
        (visitor.threshold < rates[arm], best - rates[arm])
    }

    /// The regret of a bandit that sees no context.
    pub fn plain_regret(mut self, visits: u64, seed: u64) -> f64 {
        let mut bandit = Bandit::builder(0..ARMS).seed(seed).build().unwrap();
        let visit = |_| {
            let (visitor, arm) = (self.visitor(), bandit.select());
            let (clicked, loss) = self.show(&visitor, arm);
            bandit.update(arm, clicked).unwrap();
            loss
        };
        (0..visits).map(visit).sum()
    }

    /// The regret of `bandit`. `extend` is given the context and the number of a visit, and may add
    /// features.
    pub fn regret(
        &mut self,
        bandit: &mut ContextualBandit<usize>,
        visits: u64,
        delay: Delay,
        mut extend: impl FnMut(Context, u64) -> Context,
    ) -> f64 {
        let mut pending = [VecDeque::new(), VecDeque::new()];
        let visit = |number| {
            let visitor = self.visitor();
            let context = extend(self.context(&visitor), number);
            let arm = bandit.select(&context).unwrap();
            let (clicked, loss) = self.show(&visitor, arm);
            let due = number + if clicked { delay.clicks } else { delay.misses };
            pending[usize::from(clicked)].push_back((due, context, arm));
            for (queue, clicked) in pending.iter_mut().zip([false, true]) {
                if queue.front().is_some_and(|&(due, ..)| due == number) {
                    let (_, context, arm) = queue.pop_front().unwrap();
                    bandit.update(&context, arm, clicked).unwrap();
                }
            }
            loss
        };
        (0..visits).map(visit).sum()
    }
}

/// Adds two useless features: a value that never returns, and a number that only grows.
pub fn with_id_and_time(context: Context, visit: u64) -> Context {
    context
        .category("user", visit)
        .number("time", 1_800_000_000 + visit)
}

pub fn bandit(seed: u64) -> ContextualBandit<usize> {
    ContextualBandit::builder(0..ARMS)
        .seed(seed)
        .build()
        .unwrap()
}

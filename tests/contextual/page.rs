//! A page whose best arm depends on the visitor's country, device and age.

use multiarm::Generator;
use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub const ARMS: usize = 8;
const COUNTRIES: usize = 10;
const DEVICES: [&str; 3] = ["phone", "tablet", "desktop"];

pub struct Page {
    rng: Generator,
    /// What each arm adds to the log-odds: for each country, each device, and a unit of age.
    effects: Vec<[f64; ARMS]>,
}

pub struct Visitor {
    pub context: Context,
    pub rates: [f64; ARMS],
    /// The visitor clicks on an arm whose rate is above this.
    pub luck: f64,
}

impl Page {
    pub fn new(seed: u64) -> Self {
        let mut rng = Generator::seed_from_u64(!seed);
        let effects = |_| [(); ARMS].map(|()| 0.4 * rng.sample::<f64, _>(StandardNormal));
        let effects = (0..=COUNTRIES + DEVICES.len()).map(effects).collect();
        Self { rng, effects }
    }

    pub fn visitor(&mut self) -> Visitor {
        let country = self.rng.random_range(0..COUNTRIES);
        let device = self.rng.random_range(0..DEVICES.len());
        let age = self.rng.random_range(18.0..70.0);
        let rate = |arm: usize| {
            let effect = |place: usize| self.effects[place][arm];
            let of_age = effect(COUNTRIES + DEVICES.len()) * (age - 44.0) / 15.0;
            1.0 / (1.0 + f64::exp(2.5 - effect(country) - effect(COUNTRIES + device) - of_age))
        };
        Visitor {
            context: Context::new()
                .category("country", country)
                .category("device", DEVICES[device])
                .number("age", age),
            rates: std::array::from_fn(rate),
            luck: self.rng.random(),
        }
    }

    pub fn serve(&mut self, bandit: &mut ContextualBandit<usize>, visits: usize) {
        for _ in 0..visits {
            let Visitor {
                context,
                rates,
                luck,
            } = self.visitor();
            let arm = bandit.select(&context).unwrap();
            bandit.update(&context, arm, luck < rates[arm]).unwrap();
        }
    }
}

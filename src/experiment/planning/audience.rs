//! What visitors do with one arm, drawn as whole counts rather than view by view.

use rand::RngExt;
use rand_distr::{Binomial, Distribution};

use crate::Generator;
use crate::store::{Counts, FULL_SQUARE_UNIT, MOMENT_UNIT, VALUE_UNIT};

/// The most orders that are drawn for one cell.
const MOST_DRAWS: u64 = 32;

/// An order's share of the cap: capped, its square and its cube; then uncapped, and its square.
type Powers = [f64; 5];

pub(super) struct Audience {
    pub rate: f64,
    /// The share of views that have each guardrail's event.
    pub harms: Vec<f64>,
    /// Empty if only conversions count.
    orders: Vec<Powers>,
    mean_order: Powers,
}

impl Audience {
    /// `orders` are shares of the cap, and each is as likely as the others.
    pub fn new(rate: f64, orders: impl Iterator<Item = f64>) -> Self {
        let powers = |order: f64| {
            let capped = order.min(1.0);
            [
                capped,
                capped * capped,
                capped.powi(3),
                order,
                order * order,
            ]
        };
        let orders: Vec<Powers> = orders.map(powers).collect();
        let mean = |power: usize| {
            orders.iter().map(|order| order[power]).sum::<f64>() / orders.len() as f64
        };
        Self {
            rate,
            harms: Vec::new(),
            mean_order: if orders.is_empty() {
                [1.0; 5]
            } else {
                std::array::from_fn(mean)
            },
            orders,
        }
    }

    /// What a view earns on average, with no cap.
    pub fn mean_reward(&self) -> f64 {
        let [.., uncapped, _] = self.mean_order;
        self.rate * uncapped
    }

    /// The counts of so many `views`, for an experiment whose cap, if it has one, is 1.
    pub fn draw(&self, views: u64, rng: &mut Generator) -> Counts {
        let conversions = binomial(views, self.rate, rng);
        let mut counts = Counts {
            views,
            conversions,
            ..Counts::default()
        };
        if conversions > 0 && !self.orders.is_empty() {
            let [capped, squares, cubes, value, full_squares] = self.draw_orders(conversions, rng);
            counts.value = (value * VALUE_UNIT) as u64;
            counts.capped = (capped * VALUE_UNIT) as u64;
            counts.squares = (squares * MOMENT_UNIT) as u64;
            counts.cubes = (cubes * MOMENT_UNIT) as u64;
            counts.full_value = counts.value;
            counts.full_squares = (full_squares * FULL_SQUARE_UNIT) as u64;
        }
        counts
    }

    /// The sums over `count` orders. Only a few are drawn, and their distance from the mean is
    /// stretched, which gives the sums their true means and covariances.
    fn draw_orders(&self, count: u64, rng: &mut Generator) -> Powers {
        let draws = count.min(MOST_DRAWS);
        let stretch = (count as f64 / draws as f64).sqrt();
        let mut sums = self
            .mean_order
            .map(|mean| mean * (count as f64 - stretch * draws as f64));
        for _ in 0..draws {
            let order = &self.orders[rng.random_range(0..self.orders.len())];
            for (sum, power) in sums.iter_mut().zip(order) {
                *sum += stretch * power;
            }
        }
        sums
    }
}

pub(super) fn binomial(trials: u64, chance: f64, rng: &mut Generator) -> u64 {
    let binomial = Binomial::new(trials, chance.min(1.0));
    binomial.expect("the chance is from 0 to 1").sample(rng)
}

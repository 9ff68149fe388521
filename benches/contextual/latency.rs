//! Five routes, whose latencies differ by the type of a request and by its region.

use std::array;
use std::collections::VecDeque;

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Generator, RewardScale};
use rand_distr::StandardNormal;

const ROUTES: usize = 5;
const REGIONS: usize = 5;

/// The typical milliseconds of each type of request.
const TYPES: [f64; 4] = [40.0, 100.0, 200.0, 400.0];
const SEGMENTS: usize = TYPES.len() * REGIONS;

/// The deviation of the logarithm of one latency.
const NOISE: f64 = 0.25;

/// What the best route depends on.
#[derive(Clone, Copy, Debug)]
pub enum Dependence {
    Nothing,
    /// On the type and on the region, as a product of two effects.
    Each,
    /// On the pair, with nothing in common between pairs.
    Pair,
}

pub const DEPENDENCES: [Dependence; 3] = [Dependence::Nothing, Dependence::Each, Dependence::Pair];

pub struct World {
    rng: Generator,
    seed: u64,
    /// The mean latency in each segment, of each route.
    means: [[f64; ROUTES]; SEGMENTS],
}

fn scale() -> RewardScale {
    RewardScale::new(500, 0).unwrap()
}

impl World {
    pub fn new(dependence: Dependence, seed: u64) -> Self {
        let mut rng = Generator::seed_from_u64(!seed);
        let mut normals = || -> [f64; ROUTES] { array::from_fn(|_| rng.sample(StandardNormal)) };
        let (by_route, by_region) = (normals(), normals());
        let with_type = TYPES.map(|_| normals());
        let with_region = [(); REGIONS].map(|()| normals());
        let means = array::from_fn(|segment| {
            let (kind, region, with_pair) = (segment / REGIONS, segment % REGIONS, normals());
            array::from_fn(|route| {
                let interaction = match dependence {
                    Dependence::Nothing => 0.0,
                    Dependence::Each => {
                        0.15 * (with_type[kind][route] + with_region[region][route])
                    }
                    Dependence::Pair => 0.2 * with_pair[route],
                };
                TYPES[kind] * (0.1 * by_route[route] + 0.2 * by_region[region] + interaction).exp()
            })
        });
        Self { rng, seed, means }
    }

    /// A latency, and the milliseconds expected to be lost by this route.
    fn send(&mut self, segment: usize, route: usize) -> (f64, f64) {
        let means = self.means[segment];
        let noise = NOISE * self.rng.sample::<f64, _>(StandardNormal) - NOISE * NOISE / 2.0;
        let best = means.into_iter().fold(f64::INFINITY, f64::min);
        (means[route] * noise.exp(), means[route] - best)
    }

    /// The regret of one plain bandit, or of one for each segment.
    pub fn plain_regret(mut self, requests: u64, segmented: bool) -> f64 {
        let count = if segmented { SEGMENTS } else { 1 };
        let build = |index| {
            let seed = self.seed * SEGMENTS as u64 + index as u64;
            Bandit::builder(0..ROUTES).scale(scale()).seed(seed).build()
        };
        let mut bandits: Vec<_> = (0..count).map(|index| build(index).unwrap()).collect();
        let request = |_| {
            let segment = self.rng.random_range(0..SEGMENTS);
            let bandit = &mut bandits[segment % count];
            let route = bandit.select();
            let (latency, loss) = self.send(segment, route);
            bandit.update(route, latency).unwrap();
            loss
        };
        (0..requests).map(request).sum()
    }

    /// The regret of a contextual bandit, whose results are `delay` plays late.
    pub fn regret(mut self, requests: u64, delay: usize) -> f64 {
        let builder = ContextualBandit::builder(0..ROUTES).scale(scale());
        let mut bandit = builder.seed(self.seed).build().unwrap();
        let mut pending = VecDeque::new();
        let request = |_| {
            let segment = self.rng.random_range(0..SEGMENTS);
            let context = Context::new()
                .category("type", segment / REGIONS)
                .category("region", segment % REGIONS);
            let route = bandit.select(&context).unwrap();
            let (latency, loss) = self.send(segment, route);
            pending.push_back((context, route, latency));
            if pending.len() > delay {
                let (context, route, latency) = pending.pop_front().unwrap();
                bandit.update(&context, route, latency).unwrap();
            }
            loss
        };
        (0..requests).map(request).sum()
    }
}

//! Five routes, whose latencies differ by the type of a request and by its region.

use std::array;

use multiarm::contextual::Context;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::sim::Environment;
use multiarm::{Generator, RewardScale};

use super::{noise, normal};

const ROUTES: usize = 5;
const REGIONS: usize = 5;

/// The typical milliseconds of each type of request.
const TYPES: [f64; 4] = [40.0, 100.0, 200.0, 400.0];
const SEGMENTS: usize = TYPES.len() * REGIONS;

/// What the best route depends on.
#[derive(Clone, Copy)]
pub enum Dependence {
    Nothing,
    /// On the type and on the region, as a product of two effects.
    Each,
    /// On the pair, with nothing in common between pairs.
    Pair,
}

#[derive(Clone)]
pub struct Latency {
    /// The mean latency in each segment, of each route.
    means: [[f64; ROUTES]; SEGMENTS],
    segment: usize,
}

impl Latency {
    pub fn new(dependence: Dependence, seed: u64) -> Self {
        let rng = &mut Generator::seed_from_u64(!seed);
        let mut normals = || -> [f64; ROUTES] { array::from_fn(|_| normal(rng, 1.0)) };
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
        Self { means, segment: 0 }
    }
}

impl Environment for Latency {
    fn arms(&self) -> usize {
        ROUTES
    }

    fn scale(&self) -> Option<RewardScale> {
        RewardScale::new(500, 0).ok()
    }

    fn arrive(&mut self, _: u64, rng: &mut Generator) {
        self.segment = rng.random_range(0..SEGMENTS);
    }

    fn context(&self) -> Context {
        Context::new()
            .category("type", self.segment / REGIONS)
            .category("region", self.segment % REGIONS)
    }

    fn segment(&self) -> Option<usize> {
        Some(self.segment)
    }

    fn rate(&self, route: usize, _: u64) -> f64 {
        self.means[self.segment][route]
    }

    fn reward(&mut self, route: usize, play: u64, rng: &mut Generator) -> f64 {
        self.rate(route, play) * noise(rng, 0.25)
    }
}

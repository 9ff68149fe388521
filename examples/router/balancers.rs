//! The rules that load balancers use.

use multiarm::Generator;
use multiarm::rand::SeedableRng;
use multiarm::rand::seq::SliceRandom;

use super::world::{Rule, TIME_OUT};

/// The milliseconds over which a peak latency decays.
const DECAY: f64 = 10_000.0;

#[derive(Clone, Copy)]
pub enum Kind {
    Shuffle,
    /// The fewest requests in flight.
    LeastBusy,
    /// The least of (recent peak latency) × (requests in flight + 1), as in Finagle and tower.
    PeakEwma,
}

pub struct Balancer {
    kind: Kind,
    in_flight: [f64; 3],
    /// Each back end's peak latency, and the time that it stands for.
    peaks: [(f64, f64); 3],
    rng: Generator,
}

impl Balancer {
    pub fn new(kind: Kind, seed: u64) -> Self {
        Self {
            kind,
            in_flight: [0.0; 3],
            peaks: [(1_000.0, 0.0); 3],
            rng: Generator::seed_from_u64(seed),
        }
    }

    /// The share of a back end's peak that is left `now`.
    fn kept(&self, back_end: usize, now: f64) -> f64 {
        ((self.peaks[back_end].1 - now) / DECAY).exp()
    }
}

impl Rule for Balancer {
    type Request = usize;

    fn send(&mut self, now: f64) -> (usize, usize) {
        let mut order = [0, 1, 2];
        order.shuffle(&mut self.rng);
        let cost = |&each: &usize| match self.kind {
            Kind::Shuffle => 0.0,
            Kind::LeastBusy => self.in_flight[each],
            Kind::PeakEwma => {
                self.peaks[each].0 * self.kept(each, now) * (self.in_flight[each] + 1.0)
            }
        };
        let chosen = order
            .into_iter()
            .min_by(|a, b| cost(a).total_cmp(&cost(b)))
            .unwrap_or(0);
        self.in_flight[chosen] += 1.0;
        (chosen, chosen)
    }

    fn reply(&mut self, back_end: usize, millis: Option<f64>, now: f64) {
        let (millis, kept) = (millis.unwrap_or(TIME_OUT), self.kept(back_end, now));
        let peak = millis.max(kept * self.peaks[back_end].0 + (1.0 - kept) * millis);
        self.peaks[back_end] = (peak, now);
        self.in_flight[back_end] -= 1.0;
    }
}

//! Hits every cold arm independently, each with its own chance, without visiting the others.
//!
//! Arms own equal slots on a line, and a Poisson process is laid along it. An arm with n slots of
//! rate r is hit with probability 1 − exp(−n·r), wherever its slots lie, so more can be appended
//! at any time. Finding the owner of a hit is one array read.

use crate::math::Variates;
use crate::rng::Generator;

/// The least total rate that the line is laid out for, which leaves room to grow.
const MIN_RATE: f64 = 0.1;

#[derive(Clone, Debug, Default)]
pub(super) struct PoissonProcess {
    owners: Vec<u32>,
    slot_rate: f64,
    slots_per_rate: f64,
    /// The expected number of hits.
    rate: f64,
    room: usize,
}

impl PoissonProcess {
    /// The slots to spread the rate over. Each arm wastes up to one, so small lines can afford more.
    fn resolution(arms: usize) -> usize {
        2 * arms + (14 * arms).min(8_192)
    }

    /// Empties the line, and makes room for `arms` arms.
    pub fn reserve(&mut self, arms: usize) {
        self.room = 3 * Self::resolution(arms) / 2 + arms;
        self.owners.clear();
        self.rate = 0.0;
        self.owners.reserve_exact(self.room);
    }

    /// Empties the line, and sizes its slots for `arms` arms whose rates sum to `total`.
    pub fn reset(&mut self, arms: usize, total: f64) {
        self.reserve(arms);
        self.slot_rate = total.max(MIN_RATE) / Self::resolution(arms) as f64;
        self.slots_per_rate = 1.0 / self.slot_rate;
    }

    /// The expected number of hits.
    #[inline]
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// Brings an arm that has `owned` slots above `rate`, and returns how many it then has, or
    /// `None` if there is no room.
    pub fn grant(&mut self, arm: usize, owned: u32, rate: f64) -> Option<u32> {
        let slots = ((rate * self.slots_per_rate) as u32)
            .saturating_add(1)
            .max(owned);
        let length = self.owners.len() + (slots - owned) as usize;
        (length <= self.room).then(|| {
            self.owners.resize(length, arm as u32);
            self.rate = length as f64 * self.slot_rate;
            slots
        })
    }

    /// The chance that an arm with this many slots is hit.
    pub fn hit_probability(&self, slots: u32) -> f64 {
        -(-f64::from(slots) * self.slot_rate).exp_m1()
    }

    /// Replaces `hits` with the owners of fresh hits, of which the first is at `first`, an
    /// exponential variate. An arm may appear more than once.
    #[inline(always)]
    pub fn sample(
        &self,
        first: f64,
        hits: &mut Vec<u32>,
        variates: &Variates,
        rng: &mut Generator,
    ) {
        hits.clear();
        let mut position = first;
        while position < self.rate {
            hits.extend(
                self.owners
                    .get((position * self.slots_per_rate) as u32 as usize),
            );
            position += variates.exponential(rng);
        }
    }

    #[cfg(test)]
    pub fn owners(&self) -> &[u32] {
        &self.owners
    }
}

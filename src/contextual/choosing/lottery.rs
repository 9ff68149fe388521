//! The rule for choosing: a softmax of the indexes, whose probabilities are exact and cost nothing.
//!
//! Its temperature is a share of the leader's bonus. So arms share the plays while the results
//! cannot tell them apart, and results that come late do not send every play the same way.

use rand::RngExt;

use super::index::Candidate;
use crate::contextual::model::OWED_SHARE;
use crate::policy::EvenShare;
use crate::rng::Generator;

/// The temperature, as a share of the leader's bonus.
const TEMPERATURE: f64 = 0.2;

/// An arm this many temperatures behind the leader has no chance.
const REACH: f64 = 12.0;

/// The candidates of one choice. It is reused, so that a round does not allocate.
#[derive(Debug, Default)]
pub(crate) struct Lottery {
    pub candidates: Vec<Candidate>,
    /// The place and the weight of each candidate within reach, and the sum of the weights.
    weights: Vec<(usize, f64)>,
    total: f64,
    /// The places of those that are owed plays.
    owed: Vec<usize>,
    temperature: f64,
}

impl Lottery {
    /// Works out the chances, once all the candidates are in.
    #[inline]
    pub fn close(&mut self) {
        let higher = |best: (f64, f32), next: &Candidate| {
            // The leader cannot be predicted, so a branch here would often be mispredicted.
            std::hint::select_unpredictable(next.index > best.0, (next.index, next.bonus), best)
        };
        let (top, bonus) = self
            .candidates
            .iter()
            .fold((f64::NEG_INFINITY, 0.0), higher);
        self.temperature = TEMPERATURE * f64::from(bonus) + 1e-12;
        self.weights.clear();
        self.owed.clear();
        self.total = 0.0;
        let (least, coldness) = (top - REACH * self.temperature, self.temperature.recip());
        for (place, candidate) in self.candidates.iter().enumerate() {
            if candidate.index >= least {
                let weight = f64::from((((candidate.index - top) * coldness) as f32).exp());
                self.weights.push((place, weight));
                self.total += weight;
            }
            if candidate.is_owed {
                self.owed.push(place);
            }
        }
    }

    #[inline]
    fn owed_share(&self) -> f64 {
        if self.owed.is_empty() {
            0.0
        } else {
            OWED_SHARE
        }
    }

    #[inline]
    fn draw_owed(&self, rng: &mut Generator) -> Option<usize> {
        let takes_play = !self.owed.is_empty() && rng.random::<f64>() < self.owed_share();
        takes_play.then(|| self.owed[rng.random_range(0..self.owed.len())])
    }

    #[inline]
    fn draw_by_weight(&self, rng: &mut Generator) -> usize {
        let mut left = rng.random::<f64>() * self.total;
        let mut place = 0;
        for &(next, weight) in &self.weights {
            place = std::hint::select_unpredictable(left >= 0.0, next, place);
            left -= weight;
        }
        place
    }

    /// The place of the chosen candidate.
    #[inline]
    pub fn draw(&self, floor: Option<EvenShare>, rng: &mut Generator) -> usize {
        if floor.is_some_and(|floor| floor.takes_play(rng)) {
            return rng.random_range(0..self.candidates.len());
        }
        self.draw_owed(rng)
            .unwrap_or_else(|| self.draw_by_weight(rng))
    }

    /// The chance that [`draw`](Self::draw) returns this place.
    #[inline]
    pub fn chance(&self, place: usize, floor: Option<EvenShare>) -> f64 {
        let found = self
            .weights
            .binary_search_by_key(&place, |&(place, _)| place);
        let mut chance = (1.0 - self.owed_share())
            * found.map_or(0.0, |found| self.weights[found].1 / self.total);
        if self.candidates[place].is_owed {
            chance += self.owed_share() / self.owed.len() as f64;
        }
        (floor.map_or(chance, |floor| floor.mix(chance, self.candidates.len()))).min(1.0)
    }

    /// The places of `count` candidates. The first is as [`draw`](Self::draw) gives it.
    ///
    /// To sort the indexes plus Gumbel noise is to draw from the softmax without replacement.
    pub fn rank(&self, count: usize, floor: Option<EvenShare>, rng: &mut Generator) -> Vec<usize> {
        let (count, all) = (count.min(self.candidates.len()), self.candidates.len());
        if count == 0 {
            return Vec::new();
        }
        let first = self
            .draw_owed(rng)
            .unwrap_or_else(|| self.draw_by_weight(rng));
        let mut values: Vec<_> = self
            .candidates
            .iter()
            .map(|each| each.index)
            .zip(0..)
            .collect();
        let descending = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
        let least =
            values.select_nth_unstable_by(count - 1, descending).1.0 - REACH * self.temperature;
        values.retain(|&(index, place)| index >= least && place != first);
        for (index, _) in &mut values {
            *index -= self.temperature * (-rng.random::<f64>().ln()).ln();
        }
        if count <= values.len() {
            values.select_nth_unstable_by(count - 1, descending);
        }
        values[..count - 1].sort_unstable_by(descending);
        let rest = values[..count - 1].iter().map(|&(_, place)| place);
        let ranking = std::iter::once(first).chain(rest).collect();
        match floor {
            Some(floor) => floor.rank(ranking, count, rng, |rng| rng.random_range(0..all)),
            None => ranking,
        }
    }
}

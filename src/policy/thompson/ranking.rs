//! The highest few of many draws.

use std::cmp::Ordering;

use super::plain::Draw;
use crate::math::{Beta, Odds, Variates};
use crate::rng::Generator;

/// Keeps the highest `count` of the draws that it is offered, in constant time for each on average.
///
/// Draws that may be among those gather in a list, which is cut back to `count` from time to time.
#[derive(Clone, Debug)]
pub(super) struct Ranking {
    candidates: Vec<Draw>,
    count: usize,
    /// The lowest draw kept at the last cut.
    cutoff: Odds,
    /// Whether a draw has been added since then.
    grown: bool,
}

impl Ranking {
    /// A ranking that keeps `count` draws, which is at least 1.
    pub fn new(count: usize) -> Self {
        Self {
            candidates: Vec::with_capacity(limit(count)),
            count,
            cutoff: Odds::LEAST,
            grown: false,
        }
    }

    /// Starts again, to keep `count` draws.
    pub fn reset(&mut self, count: usize) {
        self.candidates.clear();
        (self.count, self.cutoff, self.grown) = (count, Odds::LEAST, false);
    }

    #[inline]
    pub fn offer(&mut self, draw: Draw) {
        if draw.value > self.cutoff {
            self.candidates.push(draw);
            self.grown = true;
            if self.candidates.len() == limit(self.count) {
                self.cut();
            }
        }
    }

    /// Offers one draw for each of `arms`, which are positions with their shapes.
    #[inline(never)]
    pub fn draw(&mut self, arms: impl Iterator<Item = (usize, Beta)>, rng: &mut Generator) {
        let (variates, mut local) = (Variates::get(), rng.clone());
        for (arm, shapes) in arms {
            let value = shapes.prepared().draw(variates, &mut local);
            self.offer(Draw { arm, value });
        }
        *rng = local;
    }

    /// The value that a draw must beat to be kept. It never falls.
    pub fn cutoff(&mut self) -> Odds {
        if self.grown && self.candidates.len() >= self.count {
            self.cut();
        }
        self.cutoff
    }

    /// The highest draw.
    pub fn best(&self) -> Draw {
        let draws = self.candidates.iter().copied();
        draws.fold(Draw::NONE, Draw::higher)
    }

    /// The positions of the arms kept, best first.
    pub fn arms(&mut self) -> Vec<usize> {
        if self.candidates.len() > self.count {
            self.cut();
        }
        self.candidates.sort_unstable_by(best_first);
        self.candidates.iter().map(|draw| draw.arm).collect()
    }

    #[inline(never)]
    fn cut(&mut self) {
        let last = self.count - 1;
        let (_, lowest, _) = self.candidates.select_nth_unstable_by(last, best_first);
        (self.cutoff, self.grown) = (lowest.value, false);
        self.candidates.truncate(self.count);
    }
}

/// The length at which the list is cut. A cut takes time in proportion to it.
fn limit(count: usize) -> usize {
    4 * count + 64
}

fn best_first(a: &Draw, b: &Draw) -> Ordering {
    b.value.total_cmp(&a.value)
}

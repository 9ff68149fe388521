//! Thompson sampling as it is defined: one draw for each arm.

use crate::math::{Odds, Sampler};
use crate::rng::Generator;

/// An arm and the value drawn for it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Drawn {
    pub arm: usize,
    pub value: Odds,
}

impl Drawn {
    /// Loses to every draw.
    pub const NONE: Self = Self {
        arm: 0,
        value: Odds::LEAST,
    };

    /// The higher of the two. Draws carry too many digits to tie.
    #[inline]
    pub fn max(self, other: Self) -> Self {
        std::hint::select_unpredictable(other.value > self.value, other, self)
    }
}

/// The highest of one draw for each of `arms`.
#[inline]
pub(super) fn best(
    samplers: &[Sampler],
    arms: impl Iterator<Item = usize>,
    rng: &mut Generator,
) -> Drawn {
    let mut best = Drawn::NONE;
    for arm in arms {
        let value = samplers[arm].draw(rng);
        best = best.max(Drawn { arm, value });
    }
    best
}

/// One draw for each of `arms`.
pub(super) fn draw_each(
    samplers: &[Sampler],
    arms: impl Iterator<Item = usize>,
    rng: &mut Generator,
) -> Vec<Drawn> {
    arms.map(|arm| Drawn {
        arm,
        value: samplers[arm].draw(rng),
    })
    .collect()
}

/// The arms of the `count` highest draws, best first.
pub(super) fn top(mut draws: Vec<Drawn>, count: usize) -> Vec<usize> {
    let best_first = |a: &Drawn, b: &Drawn| b.value.total_cmp(&a.value);
    if count < draws.len() {
        draws.select_nth_unstable_by(count, best_first);
        draws.truncate(count);
    }
    draws.sort_unstable_by(best_first);
    draws.iter().map(|drawn| drawn.arm).collect()
}

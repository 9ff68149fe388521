//! Thompson sampling as it is defined: one draw for each arm.

use crate::math::{Beta, Odds, Variates};
use crate::rng::Generator;

/// An arm and the value drawn for it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Draw {
    pub arm: usize,
    pub value: Odds,
}

impl Draw {
    /// The higher of the two. Draws carry too many digits to tie.
    #[inline]
    pub fn max(self, other: Self) -> Self {
        std::hint::select_unpredictable(other.value > self.value, other, self)
    }
}

/// The highest of one draw for each of the `chosen` arms. With none, it loses to every draw.
#[inline(always)]
pub(super) fn best(
    arms: &[Beta],
    chosen: impl Iterator<Item = usize>,
    rng: &mut Generator,
) -> Draw {
    // A local copy of the generator can stay in registers.
    let (variates, mut local) = (Variates::get(), rng.clone());
    let mut best = Draw {
        arm: 0,
        value: Odds::LEAST,
    };
    for arm in chosen {
        let value = arms[arm].draw(variates, &mut local);
        best = best.max(Draw { arm, value });
    }
    *rng = local;
    best
}

/// One draw for each of the `chosen` arms.
pub(super) fn draws(
    arms: &[Beta],
    chosen: impl Iterator<Item = usize>,
    rng: &mut Generator,
) -> impl Iterator<Item = Draw> {
    let variates = Variates::get();
    chosen.map(move |arm| Draw {
        arm,
        value: arms[arm].draw(variates, rng),
    })
}

/// The `count` highest draws, best first.
pub(super) fn top(mut draws: Vec<Draw>, count: usize) -> Vec<Draw> {
    let best_first = |a: &Draw, b: &Draw| b.value.total_cmp(&a.value);
    if count < draws.len() {
        draws.select_nth_unstable_by(count, best_first);
        draws.truncate(count);
    }
    draws.sort_unstable_by(best_first);
    draws
}

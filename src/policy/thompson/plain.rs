//! Thompson sampling as it is defined: one draw for each arm.

use std::borrow::Borrow;

use crate::math::{Odds, PreparedBeta, Variates};
use crate::rng::Generator;

/// An arm and the value drawn for it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Draw {
    pub arm: usize,
    pub value: Odds,
}

impl Draw {
    /// Loses to every real draw.
    pub const NONE: Self = Self {
        arm: 0,
        value: Odds::LEAST,
    };

    /// The higher of the two, without a branch. Draws carry too many digits to tie.
    #[inline]
    pub fn higher(self, other: Self) -> Self {
        std::hint::select_unpredictable(other.value > self.value, other, self)
    }
}

/// The highest of one draw for each of `arms`, which are positions with their distributions.
#[inline(always)]
pub(super) fn best(
    arms: impl Iterator<Item = (usize, impl Borrow<PreparedBeta>)>,
    rng: &mut Generator,
) -> Draw {
    // A local copy of the generator can stay in registers.
    let (variates, mut local) = (Variates::get(), rng.clone());
    let mut best = Draw::NONE;
    for (arm, beta) in arms {
        let value = beta.borrow().draw(variates, &mut local);
        best = best.higher(Draw { arm, value });
    }
    *rng = local;
    best
}

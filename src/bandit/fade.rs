//! The clock behind a half-life.

use crate::error::{Error, require};

/// Fading touches every arm, so it is done in this many steps for each half-life.
const STEPS: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Fade {
    pub half_life: u64,
    /// Plays since the last step.
    pub elapsed: u64,
    /// Selections since the last result: the time that has passed when results come in bulk. The
    /// size of a bulk says nothing, since it may be one arm's part of a batch, or old history.
    pub selections: u64,
}

impl Fade {
    pub fn new(half_life: u64) -> Result<Self, Error> {
        require(
            half_life > 0,
            "the half-life",
            half_life as f64,
            "at least 1",
        )?;
        Ok(Self {
            half_life,
            elapsed: 0,
            selections: 0,
        })
    }

    /// The plays in one step.
    #[inline]
    pub fn step(&self) -> u64 {
        (self.half_life / STEPS).max(1)
    }

    /// Lets `plays` pass. When that completes a step, returns the share of evidence to keep.
    #[inline]
    pub fn advance(&mut self, plays: u64) -> Option<f64> {
        self.selections = 0;
        self.elapsed = self.elapsed.saturating_add(plays);
        (self.elapsed >= self.step()).then(|| {
            let elapsed = std::mem::take(&mut self.elapsed);
            (-(elapsed as f64) / self.half_life as f64).exp2()
        })
    }
}

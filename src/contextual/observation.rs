//! A result that the model has yet to learn.

use super::context::Context;

#[derive(Debug)]
pub(super) struct Observation {
    pub context: Context,
    pub arm: usize,
    /// In the user's units, since the scale may widen meanwhile.
    pub amount: f64,
}

impl Observation {
    /// What it counts for against a limit on memory: its features, and one more.
    pub fn size(&self) -> usize {
        1 + self.context.features().len()
    }
}

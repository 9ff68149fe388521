//! A policy's own state, as it goes into a snapshot.

use crate::error::Error;

/// What a policy remembers beyond the posteriors, as plain numbers whose meaning is its own.
///
/// ```
/// let plays_so_far = multiarm::policy::Memory { counts: vec![120], amounts: Vec::new() };
/// assert!(plays_so_far.check_lengths(1, 0).is_ok());
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    /// Whole numbers, such as plays and positions.
    pub counts: Vec<u64>,
    /// Fractional numbers.
    pub amounts: Vec<f64>,
}

impl Memory {
    /// Checks that there are this many counts and amounts. Their values are yours to check.
    ///
    /// # Errors
    /// [`Error::InvalidSnapshot`] if not.
    pub fn check_lengths(&self, counts: usize, amounts: usize) -> Result<(), Error> {
        let found = (self.counts.len(), self.amounts.len());
        ensure(
            found == (counts, amounts),
            format_args!(
                "{found:?} counts and amounts, where it needs {:?}",
                (counts, amounts)
            ),
        )
    }
}

/// Refuses a memory that holds `what`, unless `ok`.
pub(super) fn ensure(ok: bool, what: impl std::fmt::Display) -> Result<(), Error> {
    if ok {
        return Ok(());
    }
    let reason = format!("the policy's memory holds {what}");
    Err(Error::InvalidSnapshot { reason })
}

//! The limit on names.

use crate::Error;
use crate::error::require;

/// The most bytes in the name of an experiment, of one of its arms, or of a replicated bandit.
pub const MAX_NAME_BYTES: usize = 256;

pub(crate) fn check_name(name: &str) -> Result<(), Error> {
    let (bytes, allowed) = (name.len(), format_args!("from 1 to {MAX_NAME_BYTES}"));
    let is_allowed = (1..=MAX_NAME_BYTES).contains(&bytes);
    require(
        is_allowed,
        "the number of bytes in a name",
        bytes as f64,
        allowed,
    )
    .map(drop)
}

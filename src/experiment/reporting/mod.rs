//! What a user reads: the report, the verdict and the history.

pub(super) mod figures;
pub(super) mod history;
pub(super) mod lift;
mod printing;
pub(super) mod report;
pub(super) mod span;
pub(super) mod verdict;

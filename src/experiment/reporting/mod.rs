//! What a user reads: the report, the verdict and the history.

pub(super) mod arm;
pub(super) mod figures;
pub(super) mod history;
pub(super) mod lift;
pub(super) mod report;
pub(super) mod span;
mod summary;
mod tables;
pub(super) mod verdict;

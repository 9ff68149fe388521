//! What a user reads: the report, the verdict and the history.

pub(super) mod history;
pub(super) mod report;
pub(super) mod verdict;

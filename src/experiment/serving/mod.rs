//! The request path: assigning arms and taking conversions, with no I/O.

pub(super) mod assignment;
pub(super) mod desk;

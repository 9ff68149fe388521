//! The request path: assigning arms and taking conversions, with no I/O.
//!
//! A sync publishes a `Routing` by swapping a pointer. Each thread counts views in a `Shard` of its
//! own, and conversions wait in one `ConversionBuffer`, until the next sync takes them.

pub(super) mod assignment;
pub(super) mod conversions;
pub(super) mod request_path;
pub(super) mod routing;
pub(super) mod shard;

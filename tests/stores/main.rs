//! The stores, on the real things. The Redis tests start their own servers.

mod conformance;
#[cfg(all(unix, any(feature = "sqlite", feature = "redis")))]
mod fleet;
#[cfg(any(feature = "sqlite", feature = "redis"))]
mod format;
#[cfg(all(unix, feature = "redis"))]
mod redis_access;
#[cfg(all(unix, feature = "redis"))]
mod redis_faults;
#[cfg(all(unix, feature = "redis"))]
mod server;
#[cfg(feature = "sqlite")]
mod sqlite;
mod support;

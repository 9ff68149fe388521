//! The stores, on the real things. The Redis tests start their own servers.

mod clocks;
mod conformance;
mod features;
#[cfg(all(unix, any(feature = "sqlite", feature = "redis")))]
mod fleet;
#[cfg(all(unix, any(feature = "sqlite", feature = "redis")))]
mod forks;
#[cfg(any(feature = "sqlite", feature = "redis"))]
mod format;
mod life_cycle;
mod raw;
#[cfg(all(unix, feature = "redis"))]
mod redis_access;
#[cfg(all(unix, feature = "redis"))]
mod redis_faults;
#[cfg(all(unix, feature = "redis"))]
mod redis_loss;
#[cfg(all(unix, feature = "redis"))]
mod server;
#[cfg(feature = "sqlite")]
mod sqlite;
mod support;
mod users;
mod values;

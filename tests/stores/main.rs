//! The stores, on the real things. The tests of Redis and PostgreSQL start their own servers.

// Which helpers are used depends on which stores are compiled in.
#![cfg_attr(
    not(all(feature = "sqlite", feature = "redis-tls", feature = "postgres-tls")),
    allow(dead_code, unused_imports, unused_macros)
)]

mod agreement;
mod clocks;
#[cfg(feature = "conformance")]
mod conformance;
mod faulty;
mod features;
#[cfg(unix)]
mod fleet;
#[cfg(all(unix, feature = "replicated"))]
mod forks;
#[cfg(any(feature = "sqlite", feature = "redis"))]
mod format;
mod life_cycle;
#[cfg(all(unix, feature = "postgres"))]
mod postgres_access;
#[cfg(all(unix, feature = "postgres"))]
mod postgres_faults;
#[cfg(all(unix, feature = "postgres"))]
mod postgres_server;
#[cfg(unix)]
mod proxy;
#[cfg(all(unix, feature = "redis"))]
mod redis_access;
#[cfg(all(unix, feature = "redis"))]
mod redis_faults;
#[cfg(all(unix, feature = "redis"))]
mod redis_loss;
#[cfg(all(unix, feature = "redis"))]
mod redis_server;
mod simulation;
#[cfg(feature = "sqlite")]
mod sqlite;
mod support;
mod users;
mod values;

//! Tests of bandits across replicas, through the public API.

mod arms;
mod context;
mod deferring;
mod faults;
#[allow(dead_code, reason = "the stores' tests use the rest")]
#[path = "../stores/faulty.rs"]
mod faulty;
mod format;
mod joining;
#[cfg(all(unix, feature = "postgres"))]
#[allow(dead_code, reason = "the stores' tests use the rest")]
#[path = "../stores/postgres_server.rs"]
mod postgres_server;
#[cfg(all(unix, any(feature = "sqlite", feature = "redis", feature = "postgres")))]
mod processes;
#[cfg(all(unix, feature = "redis"))]
#[allow(dead_code, reason = "the stores' tests use the rest")]
#[path = "../stores/redis_server.rs"]
mod redis_server;
mod sharing;
mod support;

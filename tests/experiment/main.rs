//! `Experiment` through its public API, on `MemoryStore` and a clock that the tests move.

mod arms;
mod counting;
mod opening;
mod restoring;
#[path = "../../examples/verdict_study/scenario.rs"]
mod scenario;
mod study;
mod support;
mod syncing;
mod tickets;
mod verdicts;
mod weights;

//! `Experiment` through its public API, on `MemoryStore` and a clock that the tests move.

mod aging;
mod arms;
mod clocks;
mod counting;
mod finishing;
mod left_out;
mod opening;
mod plans;
mod reports;
mod restoring;
#[path = "../../examples/verdict_study/scenario.rs"]
mod scenario;
mod sharing;
mod study;
mod support;
mod syncing;
mod tickets;
mod verdicts;
mod weights;
#[path = "../../examples/verdict_study/worlds.rs"]
mod worlds;

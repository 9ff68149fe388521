//! `Experiment` through its public API, on `MemoryStore` and a clock that the tests move.

mod aging;
mod arms;
#[path = "../../examples/verdict_study/banners.rs"]
mod banners;
mod clocks;
mod counting;
#[path = "../../examples/verdict_study/delays.rs"]
mod delays;
mod finishing;
mod learning;
mod left_out;
mod opening;
mod plans;
mod reports;
mod restoring;
#[path = "../../examples/verdict_study/scenario.rs"]
mod scenario;
mod sharing;
#[path = "../../examples/verdict_study/site.rs"]
mod site;
mod study;
mod support;
mod syncing;
mod tickets;
mod verdicts;
mod weights;
#[path = "../../examples/verdict_study/worlds.rs"]
mod worlds;

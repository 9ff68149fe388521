//! `Experiment` through its public API, on `MemoryStore` and a clock that the tests move.

mod aging;
mod amounts;
mod arms;
#[path = "../../examples/verdict_study/banners.rs"]
mod banners;
#[path = "../../examples/verdict_study/checkout.rs"]
mod checkout;
mod clocks;
mod control;
mod counting;
#[path = "../../examples/verdict_study/delays.rs"]
mod delays;
mod exclusions;
mod finishing;
mod guardrails;
mod learning;
mod left_out;
mod logins;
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

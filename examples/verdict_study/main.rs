//! Measures how often verdicts are wrong, and how soon they come. Prints the tables of
//! `docs/verdicts.md`.
//!
//! ```text
//! cargo run --release --features experiment,rayon --example verdict_study [-- PART...]
//! ```
//!
//! The parts are `low-2`, `low-4`, `high-2`, `high-4`, `explore`, `margin` and `newcomer`.

mod scenario;

use std::time::Duration;

use rayon::prelude::*;
use scenario::{Run, Scenario, equal_arms, four_headlines, long_duel, newcomer};

fn main() -> Result<(), String> {
    let parts: [(&str, fn()); 7] = [
        ("low-2", || false_winners(0.02, 2)),
        ("low-4", || false_winners(0.02, 4)),
        ("high-2", || false_winners(0.5, 2)),
        ("high-4", || false_winners(0.5, 4)),
        ("explore", explore),
        ("margin", margin),
        ("newcomer", newcomer_share),
    ];
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    if let Some(unknown) = chosen
        .iter()
        .find(|name| parts.iter().all(|(part, _)| part != name))
    {
        return Err(format!(
            "no part {unknown}; there are {}",
            parts.map(|(name, _)| name).join(", ")
        ));
    }
    for (name, part) in parts {
        if chosen.is_empty() || chosen.iter().any(|chosen| chosen == name) {
            part();
            println!();
        }
    }
    Ok(())
}

fn false_winners(rate: f64, arms: usize) {
    println!(
        "| {arms} equal arms near {}% | False winner | A lift interval missed |\n|---|---|---|",
        rate * 100.0
    );
    for (name, scenario) in equal_arms(rate, arms) {
        let runs = play(&scenario);
        println!(
            "| {name} | {} | {} |",
            share(&runs, |run| run.wrong),
            share(&runs, |run| run.lift_missed)
        );
    }
}

fn explore() {
    println!(
        "| `explore` | Reward lost | Right winner | Wrong verdict | Median views to a winner |\n|---|---|---|---|---|"
    );
    let row = |name: String, scenario| {
        let runs = play(&scenario);
        println!(
            "| {name} | {} | {} | {} | {} |",
            mean(&runs, |run| run.reward_lost),
            share(&runs, |run| run.winner.is_some_and(|(arm, _)| arm == 3)),
            share(&runs, |run| run.wrong),
            median_views(&runs, |run| run.winner),
        );
    };
    for explore in [0.05, 0.1, 0.2, 0.5, 1.0] {
        row(explore.to_string(), four_headlines(explore));
    }
    for explore in [0.2, 0.5] {
        let scenario = Scenario {
            window: Duration::from_hours(1),
            ..four_headlines(explore)
        };
        row(format!("{explore}, with a window of six periods"), scenario);
    }
}

fn margin() {
    println!(
        "| Rates | `explore` | A verdict | Wrong verdict | Median views |\n|---|---|---|---|---|"
    );
    for (rates, explore) in [
        ([0.02, 0.02], 0.2),
        ([0.02, 0.02], 1.0),
        ([0.02, 0.02102], 0.2),
        ([0.5, 0.5255], 0.2),
    ] {
        let runs = play(&long_duel(rates, explore));
        println!(
            "| {rates:?} | {explore} | {} | {} | {} |",
            share(&runs, |run| run.good_enough.is_some()),
            share(&runs, |run| run.wrong),
            median_views(&runs, |run| run.good_enough),
        );
    }
}

fn newcomer_share() {
    let runs = play(&newcomer());
    let last_share = |run: &Run| run.last_report.arms()[3].share;
    println!(
        "A better arm, added as rates halve, ends with {} of the traffic, and most of it in {} of runs.",
        mean(&runs, last_share),
        share(&runs, |run| last_share(run) > 0.5),
    );
}

fn play(scenario: &Scenario) -> Vec<Run> {
    let runs = if scenario.periods <= 100 { 1_000 } else { 200 };
    (0..runs)
        .into_par_iter()
        .map(|seed| scenario.run(seed).expect("the scenario is valid"))
        .collect()
}

fn mean(runs: &[Run], value: impl Fn(&Run) -> f64) -> String {
    format!(
        "{:.1}%",
        100.0 * runs.iter().map(value).sum::<f64>() / runs.len() as f64
    )
}

fn share(runs: &[Run], holds: impl Fn(&Run) -> bool) -> String {
    mean(runs, |run| f64::from(holds(run)))
}

/// Over all runs, with a run that had no such verdict counted as the longest.
fn median_views(runs: &[Run], verdict: impl Fn(&Run) -> Option<(usize, u64)>) -> String {
    let mut views: Vec<u64> = runs
        .iter()
        .filter_map(verdict)
        .map(|(_, views)| views)
        .collect();
    views.sort_unstable();
    views
        .get(runs.len() / 2)
        .map_or("not reached".into(), u64::to_string)
}

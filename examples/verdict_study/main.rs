//! Measures how often verdicts are wrong, and how soon they come. Prints the figures of
//! `docs/studies.md`.
//!
//! ```text
//! cargo run --release --features experiment,rayon --example verdict_study [-- PART...]
//! ```
//!
//! The parts are named in `PARTS`. With none, it runs them all.

mod banners;
mod checkout;
mod delays;
mod lists;
mod scenario;
mod site;
mod worlds;

use std::time::{Duration, Instant};

use multiarm::experiment::{ArmReport, Plan, Verdict};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Error, Generator};
use rand_distr::StandardNormal;
use rayon::prelude::*;
use scenario::{ORDER_SPREAD, PERIOD, PERIODS_A_DAY, Run, Scenario, Sighting};

const PARTS: [(&str, fn()); 20] = [
    ("low-2", || wrong_verdicts(worlds::equal_arms(0.02, 2), 200)),
    ("low-4", || wrong_verdicts(worlds::equal_arms(0.02, 4), 200)),
    ("high-2", || wrong_verdicts(worlds::equal_arms(0.5, 2), 200)),
    ("high-4", || wrong_verdicts(worlds::equal_arms(0.5, 4), 200)),
    ("hard", || wrong_verdicts(lists::hard_cases(), 400)),
    ("explore-0.05", || races(0.05, 100)),
    ("explore-0.2", || races(0.2, 300)),
    ("explore-0.3", || races(0.3, 300)),
    ("explore-1", || races(1.0, 100)),
    ("prices", prices),
    ("late", late),
    ("margin", margin),
    ("newcomer", newcomer),
    ("bias", bias),
    ("delays", delays),
    ("banners", banners),
    ("checkouts", checkouts),
    ("harmless", harmless),
    ("plans", plans),
    ("planning-time", planning_time),
];

fn main() -> Result<(), String> {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    let names = PARTS.map(|(name, _)| name);
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("no part {unknown}; there are {}", names.join(", ")));
    }
    for (name, part) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|chosen| chosen == name) {
            println!("## {name}\n");
            part();
            println!();
        }
    }
    Ok(())
}

fn header(columns: &[&str]) {
    println!(
        "| {} |\n{}|",
        columns.join(" | "),
        "|---".repeat(columns.len())
    );
}

fn wrong_verdicts(scenarios: Vec<(&str, Scenario)>, runs: u64) {
    header(&["Scenario", "A wrong verdict", "A lift interval missed"]);
    for (name, scenario) in scenarios {
        let runs = play(&scenario, runs);
        let wrong = share(&runs, |run| run.wrong);
        let missed = if scenario.has_true_lifts() {
            share(&runs, |run| run.lift_missed)
        } else {
            "-".into()
        };
        println!("| {name} | {wrong} | {missed} |");
    }
}

const RACE_COLUMNS: [&str; 5] = [
    "Scenario",
    "Median views to a winner",
    "Lost until then",
    "Lost in all",
    "A wrong verdict",
];

fn race_row(name: &str, runs: &[Run]) {
    println!(
        "| {name} | {} | {:.0} | {:.0} | {} |",
        views_text(views_by(runs, 50, |run| run.winner)),
        mean(runs, |run| run
            .winner
            .map_or(run.lost, |winner| winner.lost)),
        mean(runs, |run| run.lost),
        share(runs, |run| run.wrong),
    );
}

fn races(explore: f64, runs: u64) {
    header(&RACE_COLUMNS);
    for (name, scenario) in worlds::races(explore) {
        race_row(name, &play(&scenario, runs));
    }
}

fn prices() {
    header(&RACE_COLUMNS);
    for (cap, explore) in [
        (300.0, 0.2),
        (300.0, 0.3),
        (300.0, 0.5),
        (300.0, 1.0),
        (2_000.0, 0.3),
    ] {
        let runs = play(&worlds::prices(cap, explore), 200);
        race_row(&format!("cap {cap}, explore {explore}"), &runs);
    }
}

fn late() {
    header(&[
        "Scenario",
        "A winner",
        "A wrong verdict",
        "The window was blamed",
    ]);
    for (name, scenario) in lists::late_cases() {
        let runs = play(&scenario, 200);
        println!(
            "| {name} | {} | {} | {} |",
            share(&runs, |run| run.winner.is_some()),
            share(&runs, |run| run.wrong),
            share(&runs, |run| run.blamed_window),
        );
    }
}

fn margin() {
    header(&[
        "Rates",
        "`explore`",
        "Median views to a verdict",
        "A wrong verdict",
    ]);
    for (rates, explore) in [
        ([0.02, 0.02], 0.3),
        ([0.02, 0.02], 1.0),
        ([0.02, 0.02102], 0.3),
        ([0.5, 0.5255], 0.3),
    ] {
        let runs = play(&worlds::long_duel(rates, explore), 100);
        let views = views_text(views_by(&runs, 50, |run| run.verdict));
        println!(
            "| {rates:?} | {explore} | {views} | {} |",
            share(&runs, |run| run.wrong)
        );
    }
}

fn newcomer() {
    let runs = play(&worlds::newcomer(), 400);
    let last_share = |run: &Run| run.last_report.arms()[3].share;
    println!(
        "A better arm, added as rates halve, ends with {:.0}% of the traffic, and most of it in {} of runs.",
        100.0 * mean(&runs, last_share),
        share(&runs, |run| last_share(run) > 0.5),
    );
}

fn bias() {
    let scenario = worlds::quiet_site();
    let runs = play(&scenario, 200);
    header(&["True rate", "Bias of `rate`", "Bias of raw counts"]);
    for (arm, rate) in scenario.rates.iter().enumerate() {
        let bias = |estimate: fn(&ArmReport) -> f64| {
            100.0 * (mean(&runs, |run| estimate(&run.last_report.arms()[arm])) / rate - 1.0)
        };
        let reported = bias(|arm| arm.rate.unwrap_or(0.0));
        let raw = bias(|arm| arm.conversions as f64 / arm.views as f64);
        println!("| {rate} | {reported:+.1}% | {raw:+.1}% |");
    }
}

fn delays() {
    header(&[
        "World",
        "Lost",
        "The worst run",
        "An even split",
        "A wrong verdict",
    ]);
    for (name, world) in lists::delayed() {
        let runs = each_seed(100, |seed| world.run(seed));
        println!(
            "| {name} | {:.0} | {:.0} | {:.0} | {} |",
            mean(&runs, |run| run.lost),
            runs.iter().map(|run| run.lost).fold(0.0, f64::max),
            world.lost_evenly(),
            share(&runs, |run| run.wrong),
        );
    }
}

fn banners() {
    header(&[
        "Banners",
        "Earned",
        "The worst run",
        "An even split",
        "The worst rate is off by",
    ]);
    for (name, world) in lists::banners() {
        let runs = each_seed(4, |seed| world.run(seed));
        println!(
            "| {name} | {:.1}% | {:.1}% | {:.1}% | {:.0}% |",
            100.0 * mean(&runs, |run| run.earned),
            100.0 * runs.iter().map(|run| run.earned).fold(1.0, f64::min),
            100.0 * mean(&runs, |run| run.earned_evenly),
            100.0
                * runs
                    .iter()
                    .map(|run| run.worst_rate_error)
                    .fold(0.0, f64::max),
        );
    }
}

fn checkouts() {
    header(&[
        "World",
        "Stopped",
        "Hours to the stop: median, most",
        "Named first: 0, 1",
        "Named at the end: 0, 1",
    ]);
    for (name, world) in lists::checkouts() {
        let runs = each_seed(50, |seed| world.run(seed));
        let stops = runs.iter().filter_map(|run| run.stopped);
        let mut hours: Vec<_> = stops.map(|time| time.as_secs() / 3_600).collect();
        hours.sort_unstable();
        let hours = hours.last().map_or("-".into(), |most| {
            format!("{}, {most}", hours[hours.len() / 2])
        });
        let first = |arm| {
            share(&runs, |run| {
                run.first.is_some_and(|(named, _)| named == arm)
            })
        };
        let last = |arm: &str| {
            share(
                &runs,
                |run| matches!(run.last_report.verdict(), Verdict::Winner(named) | Verdict::GoodEnough(named) if named == arm),
            )
        };
        println!(
            "| {name} | {} | {hours} | {}, {} | {}, {} |",
            share(&runs, |run| run.stopped.is_some()),
            first(0),
            first(1),
            last("0"),
            last("1"),
        );
    }
}

fn harmless() {
    header(&[
        "World",
        "An arm was stopped",
        "A winner, with no arm stopped",
    ]);
    for (name, world) in lists::harmless_checkouts() {
        let runs = each_seed(300, |seed| world.run(seed));
        println!(
            "| {name} | {} | {} |",
            share(&runs, |run| run.stopped.is_some()),
            share(&runs, |run| run.stopped.is_none()
                && run.won.contains(&true)),
        );
    }
}

fn plans() {
    header(&["Scenario", "Median, planned over run", "80%", "Loss"]);
    for (name, scenario) in lists::planned() {
        let ((plan, _), runs) = (timed_plan(&scenario), play(&scenario, 400));
        let [median, slow] =
            [(plan.median, 50), (plan.percentile_80, 80)].map(|(time, percent)| {
                let views = time.div_duration_f64(PERIOD) * scenario.views_a_period as f64;
                views
                    / views_by(&runs, percent, |run| run.verdict)
                        .map_or(f64::NAN, |views| views as f64)
            });
        let loss = plan.lost / mean(&runs, |run| run.lost);
        println!("| {name} | {median:.2} | {slow:.2} | {loss:.2} |");
    }
}

fn planning_time() {
    header(&["Scenario", "Runs", "Planning took"]);
    for (name, scenario) in lists::planned().into_iter().chain(lists::slow_to_plan()) {
        let (plan, took) = timed_plan(&scenario);
        println!("| {name} | {} | {took:.1?} |", plan.runs);
    }
}

fn timed_plan(scenario: &Scenario) -> (Plan, Duration) {
    let mut rng = Generator::seed_from_u64(0);
    let mut order =
        |median: f64| median * (ORDER_SPREAD * rng.sample::<f64, _>(StandardNormal)).exp();
    let (builder, views_a_day) = (scenario.builder(), scenario.views_a_period * PERIODS_A_DAY);
    let medians = scenario.values.iter().flat_map(|(_, medians)| medians);
    let orders = medians.map(|&median| (0..1_000_000).map(|_| order(median)).collect());
    let arms: Vec<(f64, Vec<f64>)> = scenario.rates.iter().copied().zip(orders).collect();

    let start = Instant::now();
    let plan = match scenario.values {
        Some(_) => builder.plan_values(&arms, views_a_day),
        None => builder.plan(&scenario.rates, views_a_day),
    };
    (plan.expect("the scenario is valid"), start.elapsed())
}

fn play(scenario: &Scenario, runs: u64) -> Vec<Run> {
    each_seed(runs, |seed| scenario.run(seed))
}

fn each_seed<T: Send>(runs: u64, run: impl Fn(u64) -> Result<T, Error> + Sync) -> Vec<T> {
    let run = |seed| run(seed).expect("the scenario is valid");
    (0..runs).into_par_iter().map(run).collect()
}

fn mean<T>(runs: &[T], value: impl Fn(&T) -> f64) -> f64 {
    runs.iter().map(value).sum::<f64>() / runs.len() as f64
}

fn share<T>(runs: &[T], holds: impl Fn(&T) -> bool) -> String {
    format!("{:.1}%", 100.0 * mean(runs, |run| f64::from(holds(run))))
}

/// The views by which `percent` of all runs had such a verdict, if so many did.
fn views_by(
    runs: &[Run],
    percent: usize,
    verdict: impl Fn(&Run) -> Option<Sighting>,
) -> Option<u64> {
    let mut views: Vec<u64> = runs
        .iter()
        .filter_map(verdict)
        .map(|seen| seen.views)
        .collect();
    views.sort_unstable();
    views.get(runs.len() * percent / 100).copied()
}

fn views_text(views: Option<u64>) -> String {
    views.map_or("not reached".into(), |views| views.to_string())
}

//! Two tables in `docs/studies.md`: every policy's regret on yes/no rewards and on amounts.
//!
//! It takes several minutes. An argument keeps only the policies whose names contain it, or, if it
//! is `amounts`, only that table.

mod common;

use std::process::ExitCode;

use common::Outcome;
use multiarm::RewardScale;
use multiarm::policy::PolicyConfig::{self, *};
use multiarm::sim::{Amounts, Bernoulli, Environment, Late, Payout, Simulation, Switching};

const TEN_LOW_RATES: [f64; 10] = [0.1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01];

/// A policy's settings, given the plays of a run and the number of arms.
type Settings = fn(u64, u64) -> PolicyConfig;

const POLICIES: [(&str, Settings); 10] = [
    ("Gittins, horizon known", |plays, _| Gittins {
        horizon: Some(plays),
    }),
    ("Gittins, no horizon", |_, _| Gittins { horizon: None }),
    ("Thompson", |_, _| Thompson),
    ("KL-UCB", |_, _| KlUcb),
    ("UCB1", |_, _| Ucb1),
    ("ε-decreasing after 5% of the plays", |plays, _| {
        EpsilonDecreasing {
            warm_up: plays / 20,
            scale: None,
        }
    }),
    ("ε-greedy, 0.1", |_, _| EpsilonGreedy { epsilon: 0.1 }),
    ("Fixed exploration for 10% of the plays", |plays, arms| {
        FixedExploration {
            plays_each: plays / 10 / arms,
        }
    }),
    ("Win-stay, lose-shift", |_, _| WinStayLoseShift),
    ("Uniform", |_, _| Uniform),
];

fn main() -> ExitCode {
    common::finish(run(&std::env::args().nth(1).unwrap_or_default()))
}

fn run(filter: &str) -> Outcome {
    if filter == "amounts" {
        return amounts_table(&POLICIES);
    }
    let policies = POLICIES.into_iter();
    let policies: Vec<_> = policies.filter(|(name, _)| name.contains(filter)).collect();
    yes_no_table(&policies)?;
    println!();
    amounts_table(&policies)
}

fn yes_no_table(policies: &[(&str, Settings)]) -> Outcome {
    println!(
        "| Policy | Two machines | Ten random | Ten low | Two random | Late, 100 | Late, 500 | Reversal |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for &(name, settings) in policies {
        let cells = [
            regret(settings, Bernoulli::new([0.5, 0.4])?, 1, 2_000, 10_000)?,
            regret(settings, Bernoulli::random(10)?, 1, 1_000, 10_000)?,
            regret(settings, Bernoulli::new(TEN_LOW_RATES)?, 1, 20_000, 2_000)?,
            regret(settings, Bernoulli::random(2)?, 1, 60, 100_000)?,
            regret(settings, Bernoulli::random(10)?, 100, 5_000, 2_000)?,
            regret(settings, Bernoulli::random(10)?, 500, 5_000, 2_000)?,
            reversal(settings)?,
        ];
        println!("| {name} | {} |", cells.join(" | "));
    }
    Ok(())
}

fn amounts_table(policies: &[(&str, Settings)]) -> Outcome {
    println!("| Policy | Prices | Latency | Normal | Time-outs | Jackpot |");
    println!("|---|---|---|---|---|---|");
    for &(name, settings) in policies {
        let mut cells = Vec::new();
        for (arms, plays) in amounts()? {
            let policy = settings(plays, arms.arms() as u64);
            let simulation = Simulation::new(arms, plays).runs(100);
            let summary = simulation
                .progress(common::progress_bar())
                .run(|| policy.build().expect("the settings are valid"))?;
            cells.push(format!("{:.0}", summary.regret));
        }
        println!("| {name} | {} |", cells.join(" | "));
    }
    Ok(())
}

/// The set-ups whose rewards are amounts, each with its number of plays.
fn amounts() -> Outcome<[(Amounts, u64); 5]> {
    let set_up = |worst: i32, best: i32, payouts: Vec<Result<Payout, _>>| {
        let payouts: Result<Vec<_>, _> = payouts.into_iter().collect();
        Amounts::new(RewardScale::new(worst, best)?, payouts?)
    };
    let prices = [(0.036, 30.0), (0.03, 42.0), (0.02, 54.0)]
        .map(|(buyers, order)| Payout::log_normal(order, 0.8)?.with_chance(buyers));
    let latency = [100.0, 110.0, 120.0, 130.0, 140.0].map(|ms| Payout::log_normal(ms, 0.25));
    let normal = [1.0, 0.8, 0.6, 0.4, 0.2].map(|mean| Payout::normal(mean, 1.0));
    let time_outs = [
        Payout::normal(80.0, 5.0)?.or(0.02, Payout::fixed(5_000.0)?),
        Payout::normal(120.0, 5.0),
        Payout::normal(140.0, 5.0),
    ];
    let jackpot = [
        Payout::fixed(200.0)?.with_chance(0.01),
        Payout::normal(1.5, 0.1),
        Payout::normal(1.0, 0.1),
    ];
    Ok([
        (set_up(0, 1_000, prices.into())?, 100_000),
        (set_up(1_000, 0, latency.into())?, 5_000),
        (set_up(-5, 6, normal.into())?, 5_000),
        (set_up(5_000, 0, time_outs.into())?, 20_000),
        (set_up(0, 200, jackpot.into())?, 20_000),
    ])
}

/// The mean regret, and in brackets its 99th percentile.
fn regret(
    settings: Settings,
    machines: Bernoulli,
    batch: u64,
    plays: u64,
    runs: u64,
) -> Outcome<String> {
    let policy = settings(plays, machines.arms() as u64);
    let simulation = Simulation::new(Late::in_batches(machines, batch)?, plays).runs(runs);
    let summary = simulation
        .progress(common::progress_bar())
        .run(|| policy.build().expect("the settings are valid"))?;
    let digits = if plays < 100 { 3 } else { 1 };
    Ok(format!(
        "{:.digits$} ({:.0})",
        summary.regret, summary.regret_p99
    ))
}

/// The new best arm's share of the 50,000 plays after a reversal, under a half-life.
fn reversal(settings: Settings) -> Outcome<String> {
    let policy = settings(150_000, 3);
    let machines = Switching::new([0.10, 0.06, 0.03])?.then(100_000, [0.03, 0.06, 0.10])?;
    let simulation = Simulation::new(machines, 150_000)
        .runs(50)
        .checkpoints(3)
        .half_life(5_000);
    let summary = simulation
        .progress(common::progress_bar())
        .run(|| policy.build().expect("the settings are valid"))?;
    Ok(format!("{:.0}%", summary.curve[2].shares[2].scaled(100.0)))
}

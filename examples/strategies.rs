//! Every strategy on two machines. With feature `plot` it writes charts too.

#[cfg(feature = "plot")]
#[path = "common/charts.rs"]
mod charts;
mod common;

use std::process::ExitCode;

use common::Outcome;
use multiarm::Bandit;
use multiarm::analysis::ab_test;
use multiarm::policy::PolicyConfig::{self, *};
use multiarm::sim::{Bernoulli, Simulation, Summary};

const PLAYS: u64 = 2_000;
/// Each with its runs: fewer for those whose rounds cost more.
const STRATEGIES: [(&str, PolicyConfig, u64); 10] = [
    ("Uniform", Uniform, 5_000),
    ("Win-stay, lose-shift", WinStayLoseShift, 5_000),
    (
        "100 plays each, then commit",
        FixedExploration { plays_each: 100 },
        10_000,
    ),
    (
        "250 plays each, then commit",
        FixedExploration { plays_each: 250 },
        10_000,
    ),
    (
        "ε-decreasing after 100",
        EpsilonDecreasing {
            warm_up: 100,
            scale: None,
        },
        10_000,
    ),
    ("ε-greedy, 0.1", EpsilonGreedy { epsilon: 0.1 }, 5_000),
    ("UCB1", Ucb1, 2_000),
    ("KL-UCB", KlUcb, 1_000),
    ("Thompson", Thompson, 5_000),
    (
        "Gittins, horizon known",
        Gittins {
            horizon: Some(PLAYS),
        },
        1_000,
    ),
];

fn main() -> ExitCode {
    common::finish(run())
}

fn run() -> Outcome {
    println!(
        "Two machines pay $1 on 50% and 40% of plays. Always playing the better one would win"
    );
    println!("$1,000 in 2,000 plays. Means over many runs, ± one standard error.\n");
    println!("{:>72}{:>27}", "", "runs with p < 0.05 (%)");
    println!(
        "{:<28}{:>14}{:>14}{:>16}{:>13}{:>14}",
        "strategy", "winnings ($)", "regret ($)", "wrong pick (%)", "these two", "two equal"
    );
    let mut results = Vec::new();
    for (name, policy, runs) in STRATEGIES {
        let summary = simulate([0.5, 0.4], policy, runs)?;
        let on_equals = simulate([0.5, 0.5], policy, runs)?;
        let significant = |summary: &Summary| {
            summary
                .measured
                .map(|share| share.scaled(100.0))
                .ok_or("nothing was measured")
        };
        println!(
            "{name:<28}{:14.1}{:14.1}{:16.2}{:13.1}{:14.1}",
            summary.winnings,
            summary.regret,
            summary.identification_error.scaled(100.0),
            significant(&summary)?,
            significant(&on_equals)?,
        );
        results.push((name, summary));
    }
    println!(
        "\nA wrong pick is a run that ends believing in the worse machine. The last column is the"
    );
    println!("A/B test's false alarms on all of a run's plays: only a fixed split promises 5%.");
    #[cfg(feature = "plot")]
    draw(&results)?;
    Ok(())
}

fn simulate(rates: [f64; 2], policy: PolicyConfig, runs: u64) -> Outcome<Summary> {
    let simulation = Simulation::new(Bernoulli::new(rates)?, PLAYS).runs(runs);
    let mut simulation = simulation
        .measure(is_significant)
        .progress(common::progress_bar());
    Ok(simulation.run(|| policy.build().expect("the settings are valid"))?)
}

/// 1 if the classic test finds a difference at the 5% level, and else 0.
fn is_significant(bandit: &Bandit<usize>) -> f64 {
    let sides: Vec<_> = bandit
        .iter()
        .map(|(_, arm)| (arm.successes() as u64, arm.plays()))
        .collect();
    f64::from(ab_test(sides[0], sides[1]).is_ok_and(|test| test.p_value < 0.05))
}

#[cfg(feature = "plot")]
fn draw(results: &[(&str, Summary)]) -> Outcome {
    use multiarm::plot;

    let title = "Two machines that pay 50% and 40%";
    // The first two never learn, and would squeeze the rest into a corner.
    let learners = || results[2..].iter().map(|(name, summary)| (name, summary));
    Ok(charts::save(&[
        ("strategies_regret", plot::regret(title, learners())?),
        ("strategies_payout", plot::payout_rate(title, learners())?),
    ])?)
}

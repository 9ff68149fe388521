//! Estimates from a log what each arm would have earned, had it been shown to everyone.
//!
//! The argument is a CSV file of `arm,reward,probability`, with one row for each play. The
//! probability is the one that the arm had when it was chosen.
//!
//! `--range 0..500` gives the least and the greatest reward that a play could have.
//! `--encoding windows-1250` names the encoding of a file that is not in Unicode.

#[path = "../common/arguments.rs"]
mod arguments;
#[path = "../common/mod.rs"]
mod common;
mod log;
#[path = "../common/table.rs"]
mod table;

use std::ops::RangeInclusive;
use std::process::ExitCode;

use arguments::Arguments;
use common::Outcome;
use log::{Log, Play};
use multiarm::analysis::{Evaluation, Logged, evaluate, evaluate_within};
use multiarm::policy::{Floor, Thompson};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Generator};
use unicode_width::UnicodeWidthStr;

fn main() -> ExitCode {
    common::finish(run())
}

fn run() -> Outcome {
    let arguments = Arguments::parse(&["--encoding", "--range"])?;
    let range = arguments.options.get("--range").map(|text| {
        let ends = text.split_once("..");
        ends.and_then(|(least, greatest)| Some(least.parse().ok()?..=greatest.parse().ok()?))
            .ok_or_else(|| format!("--range is {text:?}; expected two numbers, as in 0..500"))
    });
    let range = range.transpose()?;
    match arguments.read(|text| print_estimates(&Log::read(text)?, range))? {
        Some(()) => Ok(()),
        None => print_estimates(&generate()?, None),
    }
}

fn print_estimates(log: &Log, range: Option<RangeInclusive<f64>>) -> Outcome {
    let range = range.or(log.is_yes_no().then_some(0.0..=1.0));
    // A new policy is the probability that it would give each play's arm.
    let estimate = |new_policy: &dyn Fn(&Play) -> f64| {
        let logged = |play: &Play| Logged::new(play.reward, play.probability, new_policy(play));
        let rows = log.plays.iter().map(logged);
        match &range {
            Some(range) => evaluate_within(rows, range.clone()),
            None => evaluate(rows),
        }
    };
    let as_logged = estimate(&|play| play.probability)?;
    let even_split = estimate(&|_| 1.0 / log.arms.len() as f64)?;

    let mut totals = vec![(0_u64, 0.0); log.arms.len()];
    for play in &log.plays {
        totals[play.arm].0 += 1;
        totals[play.arm].1 += play.reward;
    }
    let (mut rows, mut progress) = (Vec::new(), common::progress_bar());
    for (arm, (name, (plays, sum))) in log.arms.iter().zip(totals).enumerate() {
        let always = estimate(&|play| f64::from(play.arm == arm))?;
        let name = name.replace(char::is_control, " ");
        rows.push((name, Some((plays, sum / plays as f64)), always));
        progress(rows.len() as u64, log.arms.len() as u64);
    }
    rows.sort_by(|a, b| b.2.value.total_cmp(&a.2.value));
    let all_plays = Some((as_logged.plays, as_logged.value));
    rows.push(("(even split)".to_owned(), None, even_split));
    rows.push(("(as logged)".to_owned(), all_plays, as_logged));

    print_table(&rows, range == Some(0.0..=1.0));
    if range.is_none() {
        println!(
            "\nThe rewards are taken as amounts with no limit. Give one, as in --range 0..500, to"
        );
        println!("allow for rare rewards that the log lacks, and to make every interval finite.");
    }
    Ok(())
}

/// A policy's name, its plays and mean reward in the log, and its evaluation.
type TableRow = (String, Option<(u64, f64)>, Evaluation);

fn print_table(rows: &[TableRow], are_rates: bool) {
    let figure = |value: f64| match are_rates {
        true => format!("{:.2}%", 100.0 * value),
        false => format!("{value:.3}"),
    };
    let width = rows.iter().map(|row| row.0.width()).fold(0, usize::max);
    let print = |name: &str, [plays, raw, value, interval, effective, untried]: [&str; 6]| {
        let padding = " ".repeat(width - name.width());
        print!("{name}{padding} {plays:>9} {raw:>10} {value:>10} ");
        println!("{interval:>22} {effective:>16} {untried:>8}");
    };
    print(
        "arm",
        [
            "plays",
            "raw rate",
            "estimate",
            "95% interval",
            "effective plays",
            "untried",
        ],
    );
    for (name, observed, estimate) in rows {
        let (plays, raw) = observed.map_or_else(Default::default, |(plays, mean)| {
            (plays.to_string(), figure(mean))
        });
        let (low, high) = estimate.interval;
        print(
            name,
            [
                &plays,
                &raw,
                &figure(estimate.value),
                &format!("{} to {}", figure(low), figure(high)),
                &format!("{:.0}", estimate.effective_plays),
                &format!("{:.0}%", 100.0 * estimate.untried),
            ],
        );
    }
}

/// The log of a bandit whose arms all lose appeal, so that those it drops early look too good.
fn generate() -> Outcome<Log> {
    const ARMS: [(&str, f64); 3] = [("plain", 0.08), ("question", 0.09), ("number", 0.10)];
    const PLAYS: u32 = 50_000;
    println!("No file was given, so this log is generated. Pass a CSV file of");
    println!("{} to evaluate your own.\n", log::COLUMNS.join(","));
    let truth = ARMS.map(|(name, rate)| format!("{name} {:.0}%", 100.0 * rate));
    println!(
        "All rates fall as time passes. Their true means: {}\n",
        truth.join(", ")
    );

    let policy = Floor::new(Thompson::new(), 0.2)?;
    let mut bandit = Bandit::builder(0..ARMS.len())
        .policy(policy)
        .seed(1)
        .build()?;
    let (mut log, mut rng) = (Log::default(), Generator::seed_from_u64(2));
    for play in 0..PLAYS {
        let decision = bandit.decide()?;
        let (name, mean_rate) = ARMS[decision.arm];
        let appeal = 1.5 - f64::from(play) / f64::from(PLAYS);
        let clicked = rng.random_bool(appeal * mean_rate);
        bandit.update(decision.arm, clicked)?;
        log.push(name, f64::from(clicked), decision.probability);
    }
    Ok(log)
}

//! The tables of `docs/context.md`.
//!
//! ```text
//! cargo bench --bench contextual                    # the simulations and the speed
//! cargo bench --bench contextual -- clicks          # or latency, or intervals
//! cargo bench --bench contextual -- data FOLDER     # every CSV file in the folder
//! cargo bench --bench contextual -- speed [PYTHON]  # a Python with vowpalwabbit, to compare
//! ```

mod clicks;
mod datasets;
mod latency;
mod speed;

use std::error::Error;
use std::process::ExitCode;

use self::datasets::Dataset;

const SPREADS: [f64; 3] = [0.0, 0.15, 0.5];
const WORLDS: u64 = 48;
const VISITS: u64 = 100_000;
const REQUESTS: u64 = 20_000;
const DELAY: usize = 200;

fn main() -> ExitCode {
    // Cargo adds `--bench`, and leaves it out when it only tests that a benchmark starts.
    let (flags, words): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .partition(|word| word.starts_with("--"));
    if words.is_empty() && !flags.iter().any(|flag| flag == "--bench") {
        return ExitCode::SUCCESS;
    }
    match run(&words.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(words: &[&str]) -> Result<(), Box<dyn Error>> {
    match words {
        [] => {
            for table in ["clicks", "latency", "intervals", "speed"] {
                run(&[table])?;
                println!();
            }
        }
        ["clicks"] => click_table(),
        ["latency"] => latency_table(),
        ["intervals"] => interval_table()?,
        ["data", folder] => data_table(folder)?,
        ["speed"] => speed::run(None)?,
        ["speed", python] => speed::run(Some(python))?,
        _ => {
            return Err(
                "expected clicks, latency, intervals, data FOLDER or speed [PYTHON]".into(),
            );
        }
    }
    Ok(())
}

/// The mean of `run` over so many seeds, and its standard error.
fn mean(seeds: u64, run: impl Fn(u64) -> f64) -> (f64, f64) {
    let (values, count): (Vec<_>, _) = ((0..seeds).map(run).collect(), seeds as f64);
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, (squares / (count - 1.0) / count).sqrt())
}

fn print_header(first: &str, columns: &[&str]) {
    print!("{first:<12}");
    columns.iter().for_each(|name| print!("{name:>20}"));
    println!();
}

fn print_row(first: String, columns: &[&dyn Fn(u64) -> f64]) {
    print!("{first:<12}");
    for column in columns {
        let (mean, error) = mean(WORLDS, column);
        print!("{:>20}", format!("{mean:.0} ± {error:.0}"));
    }
    println!();
}

fn click_table() {
    println!("Clicks lost in {VISITS} visits, over {WORLDS} worlds");
    let columns = ["no context", "contextual", "200 late", "with id and time"];
    print_header("spread", &columns);
    for spread in SPREADS {
        let world = |seed| clicks::World::new(spread, seed);
        let regret = |seed, delay, extend: fn(_, _) -> _| {
            world(seed).regret(&mut clicks::bandit(seed), VISITS, delay, extend)
        };
        print_row(
            spread.to_string(),
            &[
                &|seed| world(seed).plain_regret(VISITS, seed),
                &|seed| regret(seed, 0, |context, _| context),
                &|seed| regret(seed, DELAY, |context, _| context),
                &|seed| {
                    regret(seed, 0, |context, visit| {
                        context.category("user", visit).number("time", visit)
                    })
                },
            ],
        );
    }
}

fn latency_table() {
    println!("Milliseconds lost in {REQUESTS} requests, over {WORLDS} worlds");
    let columns = ["one bandit", "one a segment", "contextual", "200 late"];
    print_header("depends on", &columns);
    for dependence in latency::DEPENDENCES {
        let world = |seed| latency::World::new(dependence, seed);
        print_row(
            format!("{dependence:?}"),
            &[
                &|seed| world(seed).plain_regret(REQUESTS, false),
                &|seed| world(seed).plain_regret(REQUESTS, true),
                &|seed| world(seed).regret(REQUESTS, 0),
                &|seed| world(seed).regret(REQUESTS, DELAY),
            ],
        );
    }
}

fn interval_table() -> Result<(), multiarm::Error> {
    const PROBES: u64 = 100;
    println!("How often the 95% interval holds the true rate, after {VISITS} visits");
    print_header("spread", &["any arm", "the leader"]);
    for spread in SPREADS {
        let (mut any, mut leader) = (0.0, 0.0);
        for seed in 0..WORLDS {
            let (mut world, mut bandit) = (clicks::World::new(spread, seed), clicks::bandit(seed));
            world.regret(&mut bandit, VISITS, 0, |context, _| context);
            for _ in 0..PROBES {
                let visitor = world.visitor();
                let (report, rates) = (
                    bandit.report(&world.context(&visitor))?,
                    world.rates(&visitor),
                );
                let covers = |row: &multiarm::analysis::ArmReport<usize>| {
                    f64::from((row.interval.0..=row.interval.1).contains(&rates[row.arm]))
                };
                any += report.arms.iter().map(covers).sum::<f64>() / clicks::ARMS as f64;
                leader += report.leader().map_or(0.0, covers);
            }
        }
        let [any, leader] = [any, leader].map(|sum| 100.0 * sum / (WORLDS * PROBES) as f64);
        println!("{spread:<12}{any:>19.1}%{leader:>19.1}%");
    }
    Ok(())
}

fn data_table(folder: &str) -> Result<(), Box<dyn Error>> {
    const SEEDS: u64 = 10;
    let entries = std::fs::read_dir(folder).map_err(|error| format!("{folder}: {error}"))?;
    let mut paths = Vec::new();
    for entry in entries {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "csv"));
    paths.sort();
    if paths.is_empty() {
        return Err(format!("{folder} has no CSV files").into());
    }

    println!("Mean reward over one pass, with {SEEDS} seeds");
    let mut total = 0.0;
    for path in &paths {
        let in_file = |error: &dyn Error| format!("{}: {error}", path.display());
        let set = Dataset::read(path).map_err(|error| in_file(&*error))?;
        let rewards: Result<Vec<_>, _> = (0..SEEDS).map(|seed| set.play(seed)).collect();
        let rewards = rewards.map_err(|error| in_file(&error))?;
        let (reward, error) = mean(SEEDS, |seed| rewards[seed as usize]);
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        println!("{name:<12}{reward:>8.3} ± {error:.3}");
        total += reward;
    }
    println!("{:<12}{:>8.3}", "mean", total / paths.len() as f64);
    Ok(())
}

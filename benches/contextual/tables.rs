//! The tables of regret, coverage and reward.

use std::error::Error;

use multiarm::analysis::ArmReport;

use crate::clicks::{self, Delay};
use crate::datasets::{Cell, Dataset};
use crate::latency;
use crate::vowpal_wabbit::{Examples, SQUARE_CB};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SPREADS: [f64; 3] = [0.0, 0.15, 0.5];
const VISITS: u64 = 100_000;
const REQUESTS: u64 = 20_000;

/// The mean of `run` over so many seeds, and its standard error.
fn mean(seeds: u64, run: impl Fn(u64) -> Outcome<f64>) -> Outcome<(f64, f64)> {
    let values = (0..seeds).map(run).collect::<Outcome<Vec<_>>>()?;
    let count = seeds as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Ok((mean, (squares / (count - 1.0) / count).sqrt()))
}

/// Prints the mean of `run` over so many `worlds`, for each of three `kinds` of world.
fn print_row<K: Copy>(
    name: &str,
    worlds: u64,
    kinds: [K; 3],
    run: impl Fn(K, u64) -> Outcome<f64>,
) -> Outcome {
    print!("{name:<40}{worlds:>4} worlds");
    for kind in kinds {
        let (mean, error) = mean(worlds, |seed| run(kind, seed))?;
        print!("{:>16}", format!("{mean:.1} ± {error:.1}"));
    }
    println!();
    Ok(())
}

pub fn clicks(python: Option<&str>) -> Outcome {
    const WORLDS: u64 = 100;
    println!("Clicks lost in {VISITS} visits, for spreads of {SPREADS:?}");
    print_row("Bandit", WORLDS, SPREADS, |spread, seed| {
        Ok(clicks::World::new(spread, seed).plain_regret(VISITS, seed))
    })?;
    let contextual = |name, delay, extend: fn(_, _) -> _| {
        print_row(name, WORLDS, SPREADS, |spread, seed| {
            let mut world = clicks::World::new(spread, seed);
            Ok(world.regret(&mut clicks::bandit(seed), VISITS, delay, extend))
        })
    };
    let same = |context, _| context;
    contextual("ContextualBandit", Delay::NONE, same)?;
    contextual("  results 200 plays late", Delay::all(200), same)?;
    let misses_late = Delay {
        clicks: 0,
        misses: 5_000,
    };
    contextual("  clicks at once, misses 5,000 late", misses_late, same)?;
    contextual(
        "  with a user id and a timestamp",
        Delay::NONE,
        clicks::with_id_and_time,
    )?;
    if let Some(python) = python {
        print_row(
            "Vowpal Wabbit, SquareCB",
            WORLDS / 4,
            SPREADS,
            |spread, seed| {
                let visits = clicks::World::new(spread, seed).visits(VISITS);
                Ok(Examples::of_visits(&visits)?.run(python, SQUARE_CB)?.loss)
            },
        )?;
    }
    Ok(())
}

pub fn latency() -> Outcome {
    let kinds = latency::DEPENDENCES;
    println!("Seconds lost in {REQUESTS} requests, when the best route depends on {kinds:?}");
    let row = |name, regret: fn(latency::World) -> f64| {
        print_row(name, 100, kinds, |kind, seed| {
            Ok(regret(latency::World::new(kind, seed)) / 1000.0)
        })
    };
    row("One Bandit", |world| world.plain_regret(REQUESTS, false))?;
    row("A Bandit for each segment", |world| {
        world.plain_regret(REQUESTS, true)
    })?;
    row("ContextualBandit", |world| world.regret(REQUESTS, 0))?;
    row("  results 200 plays late", |world| {
        world.regret(REQUESTS, 200)
    })
}

pub fn intervals() -> Outcome {
    const PROBES: u64 = 25;
    println!("Percentage of 95% intervals that hold the true rate, for spreads of {SPREADS:?}");
    print_row(
        &format!("After {VISITS} visits"),
        40,
        SPREADS,
        |spread, seed| {
            let (mut world, mut bandit) = (clicks::World::new(spread, seed), clicks::bandit(seed));
            world.regret(&mut bandit, VISITS, Delay::NONE, |context, _| context);
            let mut covered = 0;
            for (visitor, rates) in world.visits(PROBES) {
                let covers = |row: &&ArmReport<usize>| {
                    (row.interval.0..=row.interval.1).contains(&rates[row.arm])
                };
                let report = bandit.report(&world.context(&visitor))?;
                covered += report.arms.iter().filter(covers).count();
            }
            Ok(100.0 * covered as f64 / (PROBES as usize * clicks::ARMS) as f64)
        },
    )
}

pub fn data(folder: &str, python: Option<&str>) -> Outcome {
    const SEEDS: u64 = 10;
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(folder).map_err(|error| format!("{folder}: {error}"))? {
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
        let in_file = |error: Box<dyn Error>| format!("{}: {error}", path.display());
        let set = Dataset::read(path).map_err(in_file)?;
        let (reward, error) = mean(SEEDS, |seed| Ok(set.play(seed)?)).map_err(in_file)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        print!("{name:<12}{reward:>8.3} ± {error:.3}");
        if let Some(python) = python {
            print!(
                "    Vowpal Wabbit at its best {:.3}",
                best_of_vowpal_wabbit(&set, python)?
            );
        }
        println!();
        total += reward;
    }
    println!("{:<12}{:>8.3}", "mean", total / paths.len() as f64);
    Ok(())
}

/// Its best mean reward under six ways to explore, each with two encodings of the loss.
fn best_of_vowpal_wabbit(set: &Dataset, python: &str) -> Outcome<f64> {
    const WAYS: [&str; 6] = [
        "",
        "--epsilon 0",
        "--squarecb",
        "--squarecb --gamma_scale 1000",
        "--regcbopt",
        "--cover 3",
    ];
    // It reads `name:number` as a number and any other word as a category.
    let lines = set.rows.iter().map(|row| {
        let word = |(column, cell): (usize, &Cell)| match cell {
            Cell::Number(number) => format!(" x{column}:{number}"),
            Cell::Category(text) => format!(" x{column}={}", text.escape_unicode()),
        };
        let words: String = row.cells.iter().enumerate().map(word).collect();
        format!("{} |{words}", row.arm + 1)
    });
    let examples = Examples::new(lines)?;
    let mut best = 0_f64;
    for way in WAYS {
        for (win, miss) in [(0, 1), (-1, 0)] {
            let options = format!(
                "--cbify {} --cb_explore_adf {way} --loss0 {win} --loss1 {miss}",
                set.arms
            );
            best = best.max(1.0 - examples.run(python, &options)?.loss / set.rows.len() as f64);
        }
    }
    Ok(best)
}

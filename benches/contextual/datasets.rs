//! Classification sets as bandit problems: the arm in the column `arm` pays 1, and the others 0.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

use csv::{Reader, StringRecord};
use multiarm::contextual::{Context, ContextualBandit};
use multiarm::sim::Estimate;

use crate::Outcome;
use crate::vowpal_wabbit::Examples;

pub struct Dataset {
    pub arms: usize,
    pub rows: Vec<Row>,
}

pub struct Row {
    /// The arm that pays.
    pub arm: usize,
    pub cells: Vec<Cell>,
    context: Context,
}

pub enum Cell {
    Number(f64),
    Category(String),
}

impl Dataset {
    /// A column is a number if all its cells are, and otherwise a category.
    pub fn read(path: &Path) -> Outcome<Self> {
        let mut reader = Reader::from_path(path)?;
        let header = reader.headers()?.clone();
        let records: Vec<_> = reader.records().collect::<Result<_, _>>()?;
        let answer = header.iter().position(|name| name == "arm");
        let answer = answer.ok_or("the header has no column \"arm\"")?;
        if records.is_empty() {
            return Err("there are no rows below the header".into());
        }
        let numeric = |column: usize| records.iter().all(|row| row[column].parse::<f64>().is_ok());
        let numeric: Vec<_> = (0..header.len()).map(numeric).collect();

        let arms: BTreeSet<_> = records.iter().map(|record| &record[answer]).collect();

        let row = |record: &StringRecord| {
            let (mut context, mut cells) = (Context::new(), Vec::new());
            for column in (0..header.len()).filter(|&column| column != answer) {
                let (name, text) = (&header[column], &record[column]);
                let cell;
                (context, cell) = match text.parse() {
                    Ok(number) if numeric[column] => {
                        (context.number(name, number), Cell::Number(number))
                    }
                    _ => (
                        context.category(name, text),
                        Cell::Category(text.to_owned()),
                    ),
                };
                cells.push(cell);
            }
            let arm = arms.range(..&record[answer]).count();
            Row {
                arm,
                cells,
                context,
            }
        };
        Ok(Self {
            arms: arms.len(),
            rows: records.iter().map(row).collect(),
        })
    }

    /// The mean reward over one pass.
    pub fn play(&self, seed: u64) -> Result<f64, multiarm::Error> {
        let mut bandit = ContextualBandit::builder(0..self.arms).seed(seed).build()?;
        let mut wins = 0.0;
        for row in &self.rows {
            let arm = bandit.select(&row.context)?;
            bandit.update(&row.context, arm, arm == row.arm)?;
            wins += f64::from(arm == row.arm);
        }
        Ok(wins / self.rows.len() as f64)
    }
}

pub fn print_rewards(folder: &str, python: Option<&str>) -> Outcome {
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
        let rewards = (0..SEEDS).map(|seed| Ok(set.play(seed)?));
        let reward = rewards.collect::<Outcome<Estimate>>().map_err(in_file)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        print!("{name:<12}{reward:16.3}");
        if let Some(python) = python {
            print!(
                "    Vowpal Wabbit at its best {:.3}",
                best_of_vowpal_wabbit(&set, python)?
            );
        }
        println!();
        total += reward.mean;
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

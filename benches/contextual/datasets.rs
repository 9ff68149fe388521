//! Classification sets as bandit problems: the arm in the column `arm` pays 1, and the others 0.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::sim::Estimate;

use crate::vowpal_wabbit::Examples;
use crate::{Outcome, table};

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
    /// A column is a number if most of its cells are, and then all must be. Any other is a category.
    pub fn read(path: &Path) -> Outcome<Self> {
        let (text, _) = table::decode(&std::fs::read(path)?, None)?;
        let number = |cell: &str| {
            cell.replace(',', ".")
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
        };
        // The first pass finds the arms, and each column's numbers less its other cells.
        let (mut arms, mut leads) = (BTreeSet::new(), Vec::new());
        table::read(&text, &["arm"], |row| {
            arms.insert(row.text("arm")?);
            leads.resize(row.others().count(), 0);
            for (lead, (_, cell)) in leads.iter_mut().zip(row.others()) {
                *lead += if number(&cell).is_some() { 1 } else { -1 };
            }
            Ok(())
        })?;
        if leads.is_empty() {
            return Err("there are no rows, or no columns beside \"arm\"".into());
        }

        let mut rows = Vec::new();
        table::read(&text, &["arm"], |row| {
            let (mut context, mut cells) = (Context::new(), Vec::new());
            for (&lead, (name, cell)) in leads.iter().zip(row.others()) {
                if lead > 0 {
                    let problem = || format!("{name} is {cell:?}, in a column of plain numbers");
                    let number = number(&cell).ok_or_else(problem)?;
                    context = context.number(name, number);
                    cells.push(Cell::Number(number));
                } else {
                    context = context.category(name, &cell);
                    cells.push(Cell::Category(cell));
                }
            }
            let arm = arms.range(..row.text("arm")?).count();
            rows.push(Row {
                arm,
                cells,
                context,
            });
            Ok(())
        })?;
        Ok(Self {
            arms: arms.len(),
            rows,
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

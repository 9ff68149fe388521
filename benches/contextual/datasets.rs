//! Classification sets as bandit problems: the arm in the column `arm` pays 1, and the others 0.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

use csv::{Reader, StringRecord};
use multiarm::contextual::{Context, ContextualBandit};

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
    pub fn read(path: &Path) -> Result<Self, Box<dyn Error>> {
        let mut reader = Reader::from_path(path)?;
        let header = reader.headers()?.clone();
        let records: Vec<_> = reader.records().collect::<Result<_, _>>()?;
        let answer = header.iter().position(|name| name == "arm");
        let answer = answer.ok_or("the header has no column \"arm\"")?;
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

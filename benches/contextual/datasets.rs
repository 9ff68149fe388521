//! Classification sets as bandit problems: the arm in the column `arm` pays 1, and the others 0.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

use csv::{Reader, StringRecord};
use multiarm::contextual::{Context, ContextualBandit};

pub struct Dataset {
    /// Each row's context, and the arm that pays.
    rows: Vec<(Context, String)>,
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

        let row = |record: &StringRecord| {
            let mut context = Context::new();
            for column in (0..header.len()).filter(|&column| column != answer) {
                let (name, cell) = (&header[column], &record[column]);
                context = match cell.parse::<f64>() {
                    Ok(number) if numeric[column] => context.number(name, number),
                    _ => context.category(name, cell),
                };
            }
            (context, record[answer].to_owned())
        };
        let rows = records.iter().map(row).collect();
        Ok(Self { rows })
    }

    /// The mean reward over one pass.
    pub fn play(&self, seed: u64) -> Result<f64, multiarm::Error> {
        let arms: BTreeSet<_> = self.rows.iter().map(|(_, answer)| answer).collect();
        let mut bandit = ContextualBandit::builder(arms).seed(seed).build()?;
        let mut wins = 0.0;
        for (context, answer) in &self.rows {
            let arm = bandit.select(context)?;
            bandit.update(context, arm, arm == answer)?;
            wins += f64::from(arm == answer);
        }
        Ok(wins / self.rows.len() as f64)
    }
}

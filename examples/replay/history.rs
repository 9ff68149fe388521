//! Reading past tests from a CSV file.

use std::fmt;

use indexmap::IndexMap;

use crate::table::{self, Row};

const COLUMNS: [&str; 4] = ["test", "arm", "impressions", "clicks"];
/// Every impression is replayed with every strategy, so more than this would take hours.
const MAX_IMPRESSIONS: u64 = 2_000_000_000;
/// How many lines of each kind are printed.
const LISTED: usize = 10;

/// Each arm's clicks and impressions.
pub type Test = Vec<(u64, u64)>;

#[derive(Debug, Default)]
pub struct History {
    /// Each test's arms by name, with their clicks and impressions.
    tests: IndexMap<String, IndexMap<String, (u64, u64)>>,
    /// What became of the rows that add up others.
    notes: Vec<String>,
}

impl History {
    /// Reads a file of the [`COLUMNS`]. Arms that were never shown have no rate to replay, and are
    /// left out, as are rows of totals.
    pub fn read(text: &str) -> Result<Self, String> {
        let mut history = Self::default();
        // The clicks and impressions of all rows, and of those since the test last changed.
        let (mut all, mut run, mut last_test) = ((0, 0), (0, 0), String::new());
        table::read(text, &COLUMNS, |row| {
            let (impressions, clicks) = (count(row, "impressions")?, count(row, "clicks")?);
            let (test, arm) = (row.text("test"), row.text("arm"));
            let names = [&test, &arm].into_iter().flatten();
            let label = names.cloned().collect::<Vec<_>>().join(", ");
            let says_total = label.to_lowercase().contains("total");
            if says_total && [all, run].contains(&(clicks, impressions)) {
                history.notes.push(format!(
                    "Left out {label:?}, which adds up the rows above it"
                ));
                return Ok(());
            }
            let (test, arm) = (test?, arm?);
            if clicks > impressions {
                return Err(format!(
                    "{clicks} clicks in {impressions} impressions; clicks cannot exceed impressions"
                ));
            }
            if impressions > MAX_IMPRESSIONS - all.1 {
                return Err(format!(
                    "the impressions pass the limit of {MAX_IMPRESSIONS} in all"
                ));
            }
            let arms = history.tests.entry(test.clone()).or_default();
            if arms.len() > 1 && impressions > 0 && run == (clicks, impressions) {
                history.notes.push(format!(
                    "Kept {label:?}, though it adds up the rows above it"
                ));
            }
            if arms.insert(arm.clone(), (clicks, impressions)).is_some() {
                return Err(format!("test {test:?} already has an arm {arm:?}"));
            }
            if test != last_test {
                (run, last_test) = ((0, 0), test);
            }
            for sum in [&mut all, &mut run] {
                *sum = (sum.0 + clicks, sum.1 + impressions);
            }
            Ok(())
        })?;
        history.tests.retain(|_, arms| {
            arms.retain(|_, &mut (_, impressions)| impressions > 0);
            !arms.is_empty()
        });
        if history.tests.is_empty() {
            return Err(format!(
                "no impressions; expected rows of {}",
                COLUMNS.join(",")
            ));
        }
        Ok(history)
    }

    pub fn tests(&self) -> Vec<Test> {
        let counts = |arms: &IndexMap<_, _>| arms.values().copied().collect();
        self.tests.values().map(counts).collect()
    }
}

/// What was read, so that a row that was taken wrongly can be seen.
impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |(test, arms): (&String, &IndexMap<String, _>)| {
            format!("Test {test:?} has the arms {:?}", arms.keys())
        };
        let tests: Vec<_> = self.tests.iter().map(line).collect();
        let lone = self.tests.iter().filter(|(_, arms)| arms.len() == 1);
        let lone: Vec<_> = lone
            .map(|(test, _)| format!("Test {test:?} has only one arm"))
            .collect();
        for lines in [&tests, &lone, &self.notes] {
            for line in lines.iter().take(LISTED) {
                writeln!(f, "{line}")?;
            }
            if lines.len() > LISTED {
                writeln!(f, "  and {} more", lines.len() - LISTED)?;
            }
        }
        Ok(())
    }
}

fn count(row: &Row, column: &str) -> Result<u64, String> {
    let (cell, number) = (row.text(column)?, row.number(column)?);
    // "2.000" is two, or two thousand.
    let ambiguous = cell
        .split_once(['.', ','])
        .is_some_and(|(_, decimals)| decimals == "000");
    if ambiguous || number < 0.0 || number.fract() != 0.0 {
        return Err(format!(
            "{column} is {cell:?}; it must be a count, with no thousands separator"
        ));
    }
    Ok(number as u64)
}

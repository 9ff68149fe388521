//! Reading past tests from a CSV file.

use indexmap::IndexMap;

use crate::table::{self, Row};

const COLUMNS: [&str; 4] = ["test", "arm", "impressions", "clicks"];
/// Every impression is replayed with every strategy, so more than this would take hours.
const MAX_IMPRESSIONS: u64 = 2_000_000_000;

/// Each arm's clicks and impressions.
pub type Test = Vec<(u64, u64)>;

/// The tests in a file of the [`COLUMNS`]. Arms that were never shown have no rate to replay, and
/// are left out.
pub fn read(file: &[u8]) -> Result<Vec<Test>, String> {
    let mut tests: IndexMap<String, IndexMap<String, (u64, u64)>> = IndexMap::new();
    let mut total = 0_u64;
    table::read(file, &COLUMNS, |row| {
        let (test, arm) = (row.text("test")?, row.text("arm")?);
        let (impressions, clicks) = (count(row, "impressions")?, count(row, "clicks")?);
        if clicks > impressions {
            return Err(format!(
                "{clicks} clicks in {impressions} impressions; clicks cannot exceed impressions"
            ));
        }
        let arms = tests.entry(test.to_owned()).or_default();
        if arms.insert(arm.to_owned(), (clicks, impressions)).is_some() {
            return Err(format!("test {test:?} already has an arm {arm:?}"));
        }
        total = total.saturating_add(impressions);
        if total > MAX_IMPRESSIONS {
            return Err(format!(
                "the impressions pass the limit of {MAX_IMPRESSIONS} in all"
            ));
        }
        Ok(())
    })?;
    let shown = |arms: IndexMap<_, _>| {
        arms.into_values()
            .filter(|&(_, views)| views > 0)
            .collect::<Test>()
    };
    let tests: Vec<_> = tests
        .into_values()
        .map(shown)
        .filter(|test| !test.is_empty())
        .collect();
    if tests.is_empty() {
        return Err(format!(
            "no impressions; expected rows of {}",
            COLUMNS.join(",")
        ));
    }
    Ok(tests)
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

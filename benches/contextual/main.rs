//! The tables of `docs/context.md`.
//!
//! ```text
//! cargo bench --bench contextual                          # the simulations and the speed
//! cargo bench --bench contextual -- clicks [PYTHON]
//! cargo bench --bench contextual -- latency
//! cargo bench --bench contextual -- intervals
//! cargo bench --bench contextual -- data FOLDER [PYTHON]  # every CSV file in the folder
//! cargo bench --bench contextual -- speed [PYTHON]
//! ```
//!
//! `PYTHON` is an interpreter that has the package `vowpalwabbit`, to compare with.

mod clicks;
mod datasets;
mod latency;
mod speed;
mod tables;
mod vowpal_wabbit;

use std::error::Error;
use std::process::ExitCode;

const USAGE: &str =
    "expected clicks [PYTHON], latency, intervals, data FOLDER [PYTHON] or speed [PYTHON]";

fn main() -> ExitCode {
    // Cargo adds `--bench`, and leaves it out when it only tests that a benchmark starts.
    let (flags, words): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .partition(|word| word.starts_with("--"));
    if !flags.iter().any(|flag| flag == "--bench") {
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
    match *words {
        [] => ["clicks", "latency", "intervals", "speed"]
            .into_iter()
            .try_for_each(|table| run(&[table])),
        ["clicks"] => tables::clicks(None),
        ["clicks", python] => tables::clicks(Some(python)),
        ["latency"] => tables::latency(),
        ["intervals"] => tables::intervals(),
        ["data", folder] => tables::data(folder, None),
        ["data", folder, python] => tables::data(folder, Some(python)),
        ["speed"] => speed::run(None),
        ["speed", python] => speed::run(Some(python)),
        _ => Err(USAGE.into()),
    }
}

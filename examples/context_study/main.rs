//! How a contextual bandit does in named and random worlds, beside a `Bandit` for each segment.
//!
//! ```text
//! cargo run --release --example context_study -- named [WORLD...] [runs=100]
//! cargo run --release --example context_study -- tune [FAMILY...] [worlds=40] [runs=3]
//! cargo run --release --example context_study -- report [FAMILY...] [worlds=40] [runs=3]
//! cargo run --release --example context_study -- world FAMILY number=N [runs=3]
//! ```
//!
//! The start of a name is enough. `worlds` counts those of each family. Defaults may be tuned on the
//! even-numbered worlds, which `tune` plays. The odd ones are kept for `report`.

#[expect(
    dead_code,
    reason = "the tables appear row by row, with no progress bar"
)]
#[path = "../common/mod.rs"]
mod common;
mod named;
mod survey;
mod trial;
mod worlds;

use std::process::ExitCode;

use common::Outcome;
use worlds::random::{FAMILIES, Family};

const USAGE: &str =
    "expected named, tune, report or world; then names, runs=N, worlds=N or number=N";

fn main() -> ExitCode {
    common::finish(run())
}

fn run() -> Outcome {
    let mut words = std::env::args().skip(1);
    let table = words.next().ok_or(USAGE)?;
    let (mut runs, mut worlds, mut number) = (if table == "named" { 100 } else { 3 }, 40, 0);
    let mut starts = Vec::new();
    for word in words {
        let (setting, least, value) = match word.split_once('=') {
            Some(("runs", value)) => (&mut runs, 1, value),
            Some(("worlds", value)) => (&mut worlds, 1, value),
            Some(("number", value)) => (&mut number, 0, value),
            Some(_) => return Err(USAGE.into()),
            None => {
                starts.push(word.to_lowercase());
                continue;
            }
        };
        let value = value.parse().ok().filter(|&value: &u64| value >= least);
        *setting = value.ok_or(format!("{word}: expected a whole number from {least}"))?;
    }

    let family_name = |family: &Family| format!("{family:?}").to_lowercase();
    let names: Vec<_> = match table.as_str() {
        "named" => named::names().map(String::from).collect(),
        _ => FAMILIES.iter().map(family_name).collect(),
    };
    let known = |start: &&String| names.iter().any(|name| name.starts_with(*start));
    if let Some(start) = starts.iter().find(|start| !known(start)) {
        return Err(format!("{start:?} starts none of: {}", names.join(", ")).into());
    }
    let wanted =
        |name: &str| starts.is_empty() || starts.iter().any(|start| name.starts_with(start));

    let numbers: Vec<_> = match table.as_str() {
        "named" => return Ok(named::print(wanted, runs)?),
        "tune" => (0..worlds).map(|index| 2 * index).collect(),
        "report" => (0..worlds).map(|index| 2 * index + 1).collect(),
        "world" => vec![number],
        _ => return Err(USAGE.into()),
    };
    let mut families = FAMILIES.to_vec();
    families.retain(|family| wanted(&family_name(family)));
    Ok(survey::print(&families, &numbers, runs)?)
}

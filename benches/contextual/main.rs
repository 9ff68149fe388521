//! A contextual bandit's speed and memory, and its rewards beside those of other learners.
//!
//! ```text
//! cargo bench --bench contextual                           # all that needs no file
//! cargo bench --bench contextual -- speed [PYTHON]         # rounds of the click world
//! cargo bench --bench contextual -- catalogue [PYTHON]     # rounds of the shop
//! cargo bench --bench contextual -- lengths                # rounds with vectors
//! cargo bench --bench contextual -- memory
//! cargo bench --bench contextual -- clicks PYTHON          # regret beside Vowpal Wabbit's
//! cargo bench --bench contextual -- shop PYTHON            # the same, in the shop
//! cargo bench --bench contextual -- data FOLDER [PYTHON]   # every CSV file in the folder
//! cargo bench --bench contextual -- vectors FILE [linucb]  # a CSV file's numbers as one vector
//! ```
//!
//! `PYTHON` is an interpreter that has the package `vowpalwabbit`, to compare with. The example
//! `context_study` has the worlds, and measures regret in many more of them.

mod clicks;
mod datasets;
mod linucb;
mod memory;
mod shop;
#[expect(dead_code, reason = "the examples use more of it")]
#[path = "../../examples/common/table.rs"]
mod table;
mod timing;
mod vectors;
mod vowpal_wabbit;
#[expect(dead_code, reason = "only the study plays them all")]
#[path = "../../examples/context_study/worlds/mod.rs"]
mod worlds;

use std::process::ExitCode;

use multiarm::contextual::ContextualBandit;
use multiarm::sim::Environment;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "expected speed [PYTHON], catalogue [PYTHON], lengths, memory, clicks PYTHON, \
                     shop PYTHON, data FOLDER [PYTHON] or vectors FILE [linucb]";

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

fn run(words: &[&str]) -> Outcome {
    match *words {
        [] => ["speed", "catalogue", "lengths", "memory"]
            .into_iter()
            .try_for_each(|table| run(&[table])),
        ["speed"] => clicks::print_speed(None),
        ["speed", python] => clicks::print_speed(Some(python)),
        ["catalogue"] => shop::print_speed(None),
        ["catalogue", python] => shop::print_speed(Some(python)),
        ["lengths"] => vectors::print_speed(),
        ["memory"] => memory::print(),
        ["clicks", python] => clicks::print_regrets(python),
        ["shop", python] => shop::print_regrets(python),
        ["data", folder] => datasets::print_rewards(folder, None),
        ["data", folder, python] => datasets::print_rewards(folder, Some(python)),
        ["vectors", file] => vectors::print_rewards(file, false),
        ["vectors", file, "linucb"] => vectors::print_rewards(file, true),
        _ => Err(USAGE.into()),
    }
}

/// A bandit with the arms that are live at first, and their attributes.
fn open(world: &impl Environment) -> Outcome<ContextualBandit<usize>> {
    let mut bandit = ContextualBandit::builder(world.live(0)).seed(1).build()?;
    for arm in world.live(0) {
        if let Some(attributes) = world.attributes(arm) {
            bandit.set_attributes(arm, &attributes)?;
        }
    }
    Ok(bandit)
}

//! The simulator, and the known results that it must reproduce.

mod classics;
mod context;
mod payouts;
mod regrets;
mod runner;
mod visitors;
mod worlds;

use multiarm::sim::{Bernoulli, Estimate, Simulation};

/// A best arm of 0.1, and three each of 0.05, 0.02 and 0.01.
const TEN_LOW_RATES: [f64; 10] = [0.1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01];

fn machines(rates: &[f64], plays: u64, runs: u64) -> Simulation<'static, Bernoulli> {
    Simulation::new(Bernoulli::new(rates).unwrap(), plays).runs(runs)
}

/// Within four standard errors of a figure that has its own standard error, or rounding, `error`.
#[track_caller]
fn assert_matches(found: Estimate, expected: f64, error: f64) {
    let tolerance = 4.0 * found.std_error.hypot(error);
    assert!(
        (found.mean - expected).abs() <= tolerance,
        "{found:.4} is not {expected}"
    );
}

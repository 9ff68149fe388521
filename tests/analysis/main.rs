//! Posterior analysis and the evaluation of logs, against references, closed forms and their laws.

mod ab;
mod closed_forms;
mod fit;
mod logs;
mod properties;
mod reference;
mod report;

use multiarm::{Posterior, Prior};

/// Beta(α, β) for any shapes from 0.01 up to the limit on plays.
fn beta(alpha: f64, beta: f64) -> Posterior {
    let prior = Prior::new(alpha.min(1e12), beta.min(1e12)).unwrap();
    Posterior::new(prior, alpha - prior.alpha(), beta - prior.beta()).unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64, what: impl std::fmt::Debug) {
    let error = (found - expected).abs();
    assert!(
        error <= tolerance,
        "{what:?}: {found:e} is {error:e} from {expected:e}"
    );
}

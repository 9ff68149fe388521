//! Off-policy evaluation: what a new policy would have earned on logged plays.
//!
//! `row` checks the rows, `sums` gathers them in one pass, and `interval` bounds the result.

mod interval;
mod row;
mod sums;

use std::borrow::Borrow;

use crate::error::Error;
pub use row::Logged;
use sums::Sums;

/// The result of [`evaluate`]. Every estimate is of the mean reward, in the log's units.
///
/// A row's *weight* is the new policy's probability of its arm over the logged probability.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Evaluation {
    /// The self-normalised estimate: the weighted mean of the rewards.
    ///
    /// If no row has any weight, it is the log's own mean, and the interval is as wide as can be.
    pub value: f64,
    /// The 95% confidence interval around `value`.
    ///
    /// It allows for any reward in the [`untried`](Self::untried) plays. If the rewards are amounts
    /// outside 0 to 1, nothing bounds that, and an end is then infinite.
    pub interval: (f64, f64),
    /// How many plays of the new policy the log is worth: (Σ weight)² / Σ weight².
    pub effective_plays: f64,
    /// The share of the new policy's plays that the log has nothing to say about, since it never
    /// tried them. It is 0 unless the weights fall short by more than chance explains.
    pub untried: f64,
    /// The inverse-probability estimate: the mean of weight × reward. It has no bias if the log
    /// could try all that the new policy does, but usually varies more than `value`.
    pub inverse_probability: f64,
    /// The doubly robust estimate, if the rows carry [predictions](Logged::with_predictions).
    pub doubly_robust: Option<f64>,
    /// The number of rows.
    pub plays: u64,
}

/// Estimates the mean reward that a new policy would have had on the plays in a log.
///
/// Give it every row, including those whose arm the new policy would never play. It takes one pass
/// and constant memory.
///
/// ```
/// use multiarm::analysis::{Logged, evaluate};
///
/// // The arm, its probability and the reward. What would always playing "b" have earned?
/// let log = [("a", 0.75, 0), ("b", 0.25, 1), ("a", 0.5, 1), ("b", 0.5, 0)];
/// let always_b = evaluate(log.map(|(arm, probability, reward)| {
///     Logged::new(reward, probability, f64::from(arm == "b"))
/// }))?;
/// assert!((always_b.value - 2.0 / 3.0).abs() < 1e-12);
/// assert!(always_b.interval.0 < 0.1 && always_b.interval.1 > 0.9); // Four rows say little.
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// # Errors
/// [`Error::InvalidLog`], which names the row, if the log is empty, a row is outside the limits of
/// [`Logged::new`], or only some rows carry predictions.
pub fn evaluate(log: impl IntoIterator<Item: Borrow<Logged>>) -> Result<Evaluation, Error> {
    let mut log = log.into_iter().map(|row| *row.borrow());
    let first = log.next().ok_or_else(|| Error::InvalidLog {
        row: 1,
        reason: "there is none; the log is empty".to_owned(),
    })?;
    let mut sums = Sums::new(first.reward);
    for (row, logged) in (1..).zip([first].into_iter().chain(log)) {
        logged
            .check(&first)
            .map_err(|reason| Error::InvalidLog { row, reason })?;
        sums.add(&logged);
    }
    let plays = sums.rewards.count as f64;
    Ok(Evaluation {
        value: sums.value(),
        interval: interval::interval(&sums),
        effective_plays: sums.effective_plays(),
        untried: interval::untried(&sums).map_or(0.0, |untried| untried.share),
        inverse_probability: sums.by_weight.mean * sums.by_weight.total / plays,
        doubly_robust: first.predictions.map(|_| sums.doubly_robust / plays),
        plays: sums.rewards.count,
    })
}

//! Off-policy evaluation: what a new policy would have earned on logged plays.
//!
//! `row` checks the rows, `sums` gathers them in one pass, `weights` checks the log as a whole, and
//! `interval` bounds the result.

mod interval;
mod row;
mod sums;
mod weights;

use std::borrow::Borrow;
use std::ops::RangeInclusive;

use crate::error::{Error, require};
pub use row::Logged;
use row::MAX_AMOUNT;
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
    /// It allows for any reward in the [`untried`](Self::untried) plays. For amounts whose range was
    /// not [given](evaluate_within), nothing bounds those, and an end is then infinite. Both ends are
    /// infinite if such amounts have under 400 effective plays, or if under ten of the rows with
    /// weight differ from their commonest reward.
    pub interval: (f64, f64),
    /// How many plays of the new policy the log is worth: (Σ weight)² / Σ weight².
    pub effective_plays: f64,
    /// The share of the new policy's plays that the log has nothing to say about, since it never
    /// tried them. It is what the rows [declare](Logged::with_unsupported), unless the weights fall
    /// further short than chance explains.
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
/// and constant memory. For amounts, prefer [`evaluate_within`].
///
/// ```
/// use multiarm::analysis::{Logged, evaluate};
///
/// // The arm, its probability and the reward. What would always playing "b" have earned?
/// let log = [("a", 0.75, false), ("b", 0.25, true), ("a", 0.5, true), ("b", 0.5, false)];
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
/// [`Logged::new`], only some rows carry predictions, or the weights average more than 1 by far
/// more than chance explains.
pub fn evaluate(log: impl IntoIterator<Item: Borrow<Logged>>) -> Result<Evaluation, Error> {
    estimate(log, None)
}

/// The same as [`evaluate`], for amounts that always lie in a range. The interval then allows for
/// rare `rewards` that the log happens to lack, and is always finite.
///
/// ```
/// use multiarm::analysis::{Logged, evaluate_within};
///
/// // Each play costs 1, and a sale would bring in 50. These 20 plays had none.
/// let estimate = evaluate_within([Logged::new(-1, 1.0, 1.0); 20], -1.0..=49.0)?;
/// assert!(estimate.value == -1.0 && estimate.interval.1 > 5.0);
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// # Errors
/// As for [`evaluate`], or if a reward is outside the range, or the range does not rise or is not
/// within ±1e30.
pub fn evaluate_within(
    log: impl IntoIterator<Item: Borrow<Logged>>,
    rewards: RangeInclusive<f64>,
) -> Result<Evaluation, Error> {
    let (least, greatest) = rewards.into_inner();
    for end in [least, greatest] {
        require(
            end.abs() <= MAX_AMOUNT,
            "an end of the rewards",
            end,
            "within ±1e30",
        )?;
    }
    require(
        greatest > least,
        "the greatest reward",
        greatest,
        format_args!("above the least, {least}"),
    )?;
    estimate(log, Some((least, greatest)))
}

fn estimate(
    log: impl IntoIterator<Item: Borrow<Logged>>,
    range: Option<(f64, f64)>,
) -> Result<Evaluation, Error> {
    let (least, greatest) = range.unwrap_or((-MAX_AMOUNT, MAX_AMOUNT));
    let mut log = log.into_iter().map(|row| *row.borrow());
    let first = log.next().ok_or_else(|| Error::InvalidLog {
        row: 1,
        reason: "there is none; the log is empty".to_owned(),
    })?;
    let mut sums = Sums::new(first.reward);
    for (row, logged) in (1..).zip([first].into_iter().chain(log)) {
        logged
            .check(&first, &(least..=greatest))
            .map_err(|reason| Error::InvalidLog { row, reason })?;
        sums.add(&logged);
    }
    let row = sums.rewards.count;
    weights::check(&sums).map_err(|reason| Error::InvalidLog { row, reason })?;
    let known = range.or(sums.is_yes_no.then_some((0.0, 1.0)));
    let (plays, untried) = (sums.rewards.count as f64, weights::untried(&sums));
    Ok(Evaluation {
        value: sums.value(),
        interval: interval::interval(&sums, known, &untried),
        effective_plays: sums.effective_plays(),
        untried: untried.share,
        inverse_probability: sums.by_weight.mean * sums.by_weight.total / plays,
        doubly_robust: first.predictions.map(|_| sums.doubly_robust / plays),
        plays: sums.rewards.count,
    })
}

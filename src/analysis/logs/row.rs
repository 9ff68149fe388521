//! One row of a log, and its limits.

use std::ops::RangeInclusive;

use crate::reward::Reward;

// Within these limits, no sum of squares or cubes can overflow.
const MIN_PROBABILITY: f64 = 1e-100;
pub(super) const MAX_AMOUNT: f64 = 1e30;

/// Probabilities logged to four digits can add up to this far from 1.
pub(super) const ROUNDING: f64 = 1e-3;

/// One logged play, as [`evaluate`](super::evaluate) needs it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Logged {
    pub(super) reward: f64,
    pub(super) is_yes_no: bool,
    probability: f64,
    new_probability: f64,
    pub(super) unsupported: f64,
    pub(super) predictions: Option<Predictions>,
}

/// What a model of the rewards expected of one play.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Predictions {
    pub logged_arm: f64,
    pub new_policy: f64,
}

impl Logged {
    /// A play's reward, the probability that its arm had when it was chosen, and the probability
    /// that the new policy would give the same arm.
    ///
    /// The reward is a `bool` for yes or no. Any number is an amount, and must be within ±1e30. The
    /// logged probability is from 1e-100 to 1, and the new one from 0 to 1.
    /// [`evaluate`](super::evaluate) checks them.
    #[inline]
    pub fn new<R: Reward>(reward: R, probability: f64, new_probability: f64) -> Self {
        Self {
            reward: reward.value(),
            is_yes_no: R::IS_YES_NO,
            probability,
            new_probability,
            unsupported: 0.0,
            predictions: None,
        }
    }

    /// Adds the `share` of this play that the new policy would give to arms that had no chance when
    /// it was logged, such as those that were not eligible. The interval allows for any reward there.
    ///
    /// ```
    /// use multiarm::analysis::{Logged, evaluate};
    ///
    /// // The new policy always plays an arm that one visitor in 50 could not be shown.
    /// let log = (0..1_000).map(|visitor| match visitor % 50 {
    ///     0 => Logged::new(false, 1.0, 0.0).with_unsupported(1.0),
    ///     _ => Logged::new(false, 0.5, f64::from(visitor % 2)),
    /// });
    /// let estimate = evaluate(log)?;
    /// assert!(estimate.untried == 0.02 && estimate.interval.1 > 0.02);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    #[inline]
    #[must_use]
    pub fn with_unsupported(mut self, share: f64) -> Self {
        self.unsupported = share;
        self
    }

    /// Adds a model's predictions, for the doubly robust estimate: the reward that it expects of
    /// the logged arm, and the one that it expects of the new policy, which is the sum over all
    /// arms of new probability × predicted reward. The model must not have seen this row's reward.
    ///
    /// ```
    /// use multiarm::analysis::{Logged, evaluate};
    ///
    /// // The new policy splits evenly between the logged arm, predicted at 0.2, and one at 0.4.
    /// let row = Logged::new(true, 0.8, 0.5).with_predictions(0.2, 0.5 * 0.2 + 0.5 * 0.4);
    /// let estimate = evaluate([row])?.doubly_robust.unwrap();
    /// assert!((estimate - (0.3 + 0.5 / 0.8 * (1.0 - 0.2))).abs() < 1e-12);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    #[inline]
    #[must_use]
    pub fn with_predictions(self, logged_arm: f64, new_policy: f64) -> Self {
        let predictions = Some(Predictions {
            logged_arm,
            new_policy,
        });
        Self {
            predictions,
            ..self
        }
    }

    /// The importance weight: how much more often the new policy would play this row's arm.
    #[inline]
    pub(super) fn weight(&self) -> f64 {
        self.new_probability / self.probability
    }

    /// Says what is wrong with this row, in a log that starts with `first` and whose `rewards` are
    /// in this range.
    #[inline]
    pub(super) fn check(&self, first: &Self, rewards: &RangeInclusive<f64>) -> Result<(), String> {
        let amount = |name, value| within(name, value, -MAX_AMOUNT, MAX_AMOUNT);
        within("the reward", self.reward, *rewards.start(), *rewards.end())?;
        within("the probability", self.probability, MIN_PROBABILITY, 1.0)?;
        within(
            "the new policy's probability",
            self.new_probability,
            0.0,
            1.0,
        )?;
        let left = (1.0 - self.new_probability + ROUNDING).min(1.0);
        within("the unsupported share", self.unsupported, 0.0, left)?;
        match (self.predictions, first.predictions) {
            (None, None) => Ok(()),
            (Some(predicted), Some(_)) => {
                amount("the prediction for the logged arm", predicted.logged_arm)?;
                amount("the prediction for the new policy", predicted.new_policy)
            }
            (Some(_), None) => Err("it has predictions, but row 1 has none".to_owned()),
            (None, Some(_)) => Err("it has no predictions, but row 1 has them".to_owned()),
        }
    }
}

#[inline]
fn within(name: &str, value: f64, low: f64, high: f64) -> Result<(), String> {
    if (low..=high).contains(&value) {
        return Ok(());
    }
    Err(format!(
        "{name} is {value:?}; it must be from {low:?} to {high:?}"
    ))
}

//! One row of a log, and its limits.

use crate::reward::Reward;

// Within these limits, no sum of squares or cubes can overflow.
const MIN_PROBABILITY: f64 = 1e-100;
const MAX_AMOUNT: f64 = 1e30;

/// One logged play, as [`evaluate`](super::evaluate) needs it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Logged {
    pub(super) reward: f64,
    probability: f64,
    new_probability: f64,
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
    /// The reward is a `bool` or any amount within ±1e30. The logged probability is from 1e-100 to
    /// 1, and the new one from 0 to 1. [`evaluate`](super::evaluate) checks them.
    #[inline]
    pub fn new(reward: impl Reward, probability: f64, new_probability: f64) -> Self {
        Self {
            reward: reward.value(),
            probability,
            new_probability,
            predictions: None,
        }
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

    /// Says what is wrong with this row, in a log that starts with `first`.
    #[inline]
    pub(super) fn check(&self, first: &Self) -> Result<(), String> {
        let amount = |name, value| within(name, value, -MAX_AMOUNT, MAX_AMOUNT);
        amount("the reward", self.reward)?;
        within("the probability", self.probability, MIN_PROBABILITY, 1.0)?;
        within(
            "the new policy's probability",
            self.new_probability,
            0.0,
            1.0,
        )?;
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

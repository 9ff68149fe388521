//! The one error type.

/// Why a call was refused. A failed call changes nothing.
///
/// ```
/// use multiarm::{Bandit, Error};
///
/// let mut bandit = Bandit::new(["a", "b"])?;
/// let error = bandit.update("a", 50).unwrap_err();
/// assert!(matches!(error, Error::InvalidReward { .. }));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The list of arms was empty.
    #[error("no arms were given; at least one is needed")]
    NoArms,

    /// An arm was listed or added twice.
    #[error("arm {arm} appears twice; arms must be distinct")]
    DuplicateArm {
        /// The arm, as far as it can be printed.
        arm: String,
    },

    /// An arm was never added, or has been removed.
    #[error("unknown arm {arm}; only an arm that was added and not removed can be named")]
    UnknownArm {
        /// The arm, as far as it can be printed.
        arm: String,
    },

    /// Removing the arm would leave none to choose.
    #[error("arm {arm} is the last one; at least one must remain")]
    LastArm {
        /// The arm, as far as it can be printed.
        arm: String,
    },

    /// The list of eligible arms was empty.
    #[error("no arm is eligible; at least one is needed")]
    NoEligibleArm,

    /// A reward was not a number from 0 to 1.
    #[error("reward is {value:?}; it must be from 0 to 1 (RewardScale maps other ranges)")]
    InvalidReward {
        /// The reward given.
        value: f64,
    },

    /// A number was outside its allowed range.
    #[error("{name} is {value:?}; it must be {allowed}")]
    OutOfRange {
        /// What the number stands for.
        name: &'static str,
        /// The number given.
        value: f64,
        /// The values that are allowed.
        allowed: String,
    },

    /// An arm would pass the limit on plays.
    #[error("an arm would have {plays} plays; at most 1e15 are allowed")]
    TooManyPlays {
        /// The count that the call would have led to.
        plays: u128,
    },

    /// A count of successes was larger than its count of plays.
    #[error("{successes} successes in {plays} plays; successes cannot exceed plays")]
    MoreSuccessesThanPlays {
        /// The successes given.
        successes: u64,
        /// The plays given.
        plays: u64,
    },

    /// There was too little data for the estimate asked for.
    #[error("too little data: {reason}")]
    NotEnoughData {
        /// What was given, and what is needed.
        reason: String,
    },

    /// A saved bandit cannot be restored.
    #[error("invalid snapshot: {reason}")]
    InvalidSnapshot {
        /// What is wrong with it.
        reason: String,
    },

    /// A chart cannot be drawn.
    #[cfg(feature = "plot")]
    #[error("cannot draw the chart: {reason}")]
    Chart {
        /// What is wrong with its data.
        reason: String,
    },
}

/// Passes `value` on if `ok`; otherwise names it and what is allowed.
pub(crate) fn require(
    ok: bool,
    name: &'static str,
    value: f64,
    allowed: impl ToString,
) -> Result<f64, Error> {
    if ok {
        return Ok(value);
    }
    Err(Error::OutOfRange {
        name,
        value,
        allowed: allowed.to_string(),
    })
}

/// Passes `value` on if it is a probability.
pub(crate) fn require_unit(name: &'static str, value: f64) -> Result<f64, Error> {
    require((0.0..=1.0).contains(&value), name, value, "from 0 to 1")
}

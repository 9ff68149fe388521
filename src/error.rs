//! The one error type.

/// Why a call failed.
///
/// A call that is refused changes nothing. A write to a store may have taken effect though its reply
/// was lost, and a sync that reports lost or expired events has stored all the others.
///
/// ```
/// use multiarm::{Bandit, Error};
///
/// let mut bandit = Bandit::new(["a", "b"])?;
/// let error = bandit.update("a", 50).unwrap_err();
/// assert!(matches!(error, Error::InvalidReward { .. }));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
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
    #[error("reward is {value:?}; it must be from 0 to 1 (build with a scale for amounts)")]
    InvalidReward {
        /// The reward given.
        value: f64,
    },

    /// A success was reported with no amount, on a scale where 1 is not better than 0.
    #[error(
        "`true` has no amount on this scale; give a number, or `false` for a failure, which counts \
         as {worst:?}"
    )]
    AmountNeeded {
        /// The worst end of the scale.
        worst: f64,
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

    /// A policy does not know the probability of its choice.
    #[error(
        "policy {policy}, or a `Wrapper` around it, does not give the probabilities of the \
         eligible arms; use a policy that implements `Policy::probabilities`"
    )]
    NoProbabilities {
        /// The policy's name.
        policy: String,
    },

    /// A context cannot be used.
    #[error("invalid context: {reason}")]
    InvalidContext {
        /// What is wrong with it.
        reason: String,
    },

    /// A log of past choices cannot be used.
    #[error("row {row} of the log: {reason}")]
    InvalidLog {
        /// The row, counted from 1.
        row: u64,
        /// What is wrong with it.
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

    /// An arm of an experiment has been retired, which is for good.
    #[cfg(feature = "store")]
    #[error("arm {arm} is retired; to try it again, add it under a new name")]
    RetiredArm {
        /// The arm.
        arm: String,
    },

    /// An experiment would pass a limit on arms.
    #[cfg(feature = "store")]
    #[error("too many arms; an experiment may have {active} active, and {total} in all")]
    TooManyArms {
        /// The limit on active arms.
        active: usize,
        /// The limit on active and retired arms together.
        total: usize,
    },

    /// An experiment or a replicated bandit was opened with settings or arms that it was not created with.
    #[cfg(feature = "store")]
    #[error("what is stored under this name differs: {differences}")]
    SettingsDiffer {
        /// Each difference, with the stored value first.
        differences: String,
    },

    /// Text was not a ticket that this experiment or bandit signed.
    #[cfg(feature = "store")]
    #[error("invalid ticket: {reason}")]
    InvalidTicket {
        /// What is wrong with it.
        reason: &'static str,
    },

    /// A replica has no room for another conversion until it syncs.
    #[cfg(feature = "store")]
    #[error("{limit} conversions already wait for the store; no more are taken until a sync")]
    BufferFull {
        /// How many it holds.
        limit: usize,
    },

    /// Events reached the store too late to be counted. The sync stored all others.
    #[cfg(feature = "store")]
    #[error(
        "{views} views and {conversions} conversions expired; a replica must sync \
         within a day of their window"
    )]
    EventsExpired {
        /// The views refused. If a reply was lost, some may have been stored before.
        views: u64,
        /// The conversions refused, likewise.
        conversions: u64,
    },

    /// A store could not be reached, or could not do what was asked. It may work later.
    #[cfg(feature = "store")]
    #[error("the store failed: {reason}")]
    Store {
        /// The cause, which never holds a password. It is also the error's `source`.
        #[source]
        reason: StoreCause,
    },

    /// A store no longer has what a replica read from it. The replica rejoins at its next sync.
    #[cfg(feature = "store")]
    #[error("the store has lost data that it had")]
    StoreReset,

    /// A store lost data, and this replica has rejoined the experiment with what is left.
    #[cfg(feature = "store")]
    #[error(
        "the store lost data, which took {views} views and {conversions} conversions with it; \
         counting goes on"
    )]
    EventsLost {
        /// The views, of any replica, that this one knows to be lost. There may be more.
        views: u64,
        /// The conversions, likewise.
        conversions: u64,
    },

    /// The store has no experiment of this name.
    #[cfg(feature = "store")]
    #[error("the store has no experiment {name}")]
    UnknownExperiment {
        /// The name.
        name: String,
    },

    /// The experiment has been finished, so its arms can change no more.
    #[cfg(feature = "store")]
    #[error("the experiment is finished, with all traffic on arm {arm}")]
    Finished {
        /// The arm that it was finished with.
        arm: String,
    },

    /// The experiment or bandit has been deleted since this replica opened it.
    #[cfg(feature = "store")]
    #[error("it has been deleted from the store, so nothing more is stored")]
    Deleted,

    /// An experiment, a replicated bandit or a store was opened before a fork, and is used after it.
    #[cfg(feature = "store")]
    #[error("it was opened before the process forked; open it in each child, after the fork")]
    Forked,

    /// `convert` was called on an experiment with values, or `convert_value` on one without.
    #[cfg(feature = "store")]
    #[error("{}", if *has_values {
        "the experiment has values, so call `add_value` or `convert_value`, and not `convert`"
    } else {
        "the experiment has no values, so call `convert`, or create one with `values(cap)`"
    })]
    MixedConversions {
        /// Whether the experiment was created with `values`.
        has_values: bool,
    },

    /// A call or a setting needs a control arm that is active.
    #[cfg(feature = "experiment")]
    #[error(
        "{needed_for} needs an active control arm; name one with `control` when the experiment is \
         created, and do not retire it"
    )]
    NoControl {
        /// What needs it.
        needed_for: &'static str,
    },

    /// An experiment has no guardrail of this name.
    #[cfg(feature = "experiment")]
    #[error("unknown guardrail {name}; the experiment has {known}")]
    UnknownGuardrail {
        /// The name.
        name: String,
        /// The guardrails that it has.
        known: String,
    },

    /// Results of a replicated bandit were lost. It goes on learning from what is left.
    #[cfg(feature = "store")]
    #[error("{results} results were lost; learning goes on")]
    ResultsLost {
        /// The results that this replica knows to be lost. There may be more.
        results: u64,
    },

    /// A replica has no room for another deferred play. That play was cancelled.
    #[cfg(feature = "replicated")]
    #[error(
        "{plays} deferred plays already wait on this replica, which is all that it holds; use a \
         shorter window, or more replicas"
    )]
    TooManyDeferred {
        /// How many wait.
        plays: usize,
    },

    /// An arm of a replicated bandit does not come back from serde as it was.
    #[cfg(feature = "replicated")]
    #[error("an arm cannot be stored: {reason}")]
    InvalidArm {
        /// What went wrong.
        reason: String,
    },

    /// The store has no replicated bandit of this name.
    #[cfg(feature = "replicated")]
    #[error("the store has no bandit {name}")]
    UnknownBandit {
        /// The name.
        name: String,
    },

    /// A store holds damaged data, another program's or a newer release's. It was left as it is.
    #[cfg(feature = "store")]
    #[error("the store cannot be used: {reason}")]
    StoreFormat {
        /// What was found.
        reason: String,
    },
}

#[cfg(feature = "store")]
impl Error {
    /// An [`Error::Store`] from an error or a message, for a store of your own.
    pub fn store(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let cause = cause.into();
        Self::store_with_text(cause.to_string(), cause)
    }

    /// An [`Error::Store`] whose text says more than its source does.
    pub(crate) fn store_with_text(
        text: String,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        let source = source.into().into();
        Self::Store {
            reason: StoreCause { text, source },
        }
    }

    #[cfg(any(feature = "experiment", feature = "replicated"))]
    pub(crate) fn newer_store(
        found: impl std::fmt::Display,
        known: impl std::fmt::Display,
    ) -> Self {
        Self::StoreFormat {
            reason: format!("it has format {found}, and this release reads only up to {known}"),
        }
    }
}

/// Why a store failed. It dereferences to the underlying error, such as SQLite's or Redis's, and
/// two are equal if their texts are.
#[cfg(feature = "store")]
#[derive(Clone)]
pub struct StoreCause {
    text: String,
    source: std::sync::Arc<dyn std::error::Error + Send + Sync>,
}

#[cfg(feature = "store")]
mod store_cause {
    use std::fmt;
    use std::ops::Deref;
    use std::panic::{RefUnwindSafe, UnwindSafe};

    use super::StoreCause;

    impl Deref for StoreCause {
        type Target = dyn std::error::Error + Send + Sync;

        fn deref(&self) -> &Self::Target {
            &*self.source
        }
    }

    impl<T: Into<String>> From<T> for StoreCause {
        fn from(text: T) -> Self {
            let text = text.into();
            let source = Box::<dyn std::error::Error + Send + Sync>::from(&*text).into();
            Self { text, source }
        }
    }

    impl PartialEq for StoreCause {
        fn eq(&self, other: &Self) -> bool {
            self.text == other.text
        }
    }

    impl fmt::Display for StoreCause {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(&self.text)
        }
    }

    impl fmt::Debug for StoreCause {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            fmt::Debug::fmt(&self.text, f)
        }
    }

    // The source is only ever read, so a panic cannot leave it half changed.
    impl UnwindSafe for StoreCause {}
    impl RefUnwindSafe for StoreCause {}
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

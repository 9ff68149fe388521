//! Saving and restoring a bandit.

mod format;

use std::hash::Hash;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::format::{ArmV1, FadeV1, PriorV1, V1, Versioned};
use super::fade::Fade;
use super::state::Bandit;
use crate::error::{Error, require};
use crate::policy::{Memory, Policy};
use crate::posterior::Posterior;
use crate::prior::Prior;

/// A bandit's arms, priors, counts and policy, in a versioned form for any serde format.
///
/// It holds no generator state, so replicas restored from one snapshot do not move in step. It is
/// checked when it is restored.
///
/// ```
/// use multiarm::{Bandit, Snapshot};
///
/// let mut bandit = Bandit::new(["a".to_string(), "b".to_string()])?;
/// bandit.record("a", 46, 338)?;
/// let json = serde_json::to_string(&bandit.snapshot())?;
///
/// let restored = serde_json::from_str::<Snapshot<String>>(&json)?.restore()?;
/// assert_eq!(restored.posterior("a"), bandit.posterior("a"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A [`Bandit`] itself serializes as its snapshot, and deserializes by restoring one. Go through
/// `Snapshot` for a policy of your own, or for a format such as postcard that drops error messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Snapshot<A>(Versioned<A>);

impl<A: Clone + Eq + Hash> Bandit<A> {
    /// Everything needed to carry on after a restart.
    pub fn snapshot(&self) -> Snapshot<A> {
        let store = |prior: Prior| PriorV1 {
            alpha: prior.alpha(),
            beta: prior.beta(),
        };
        let arms = self.iter().map(|(arm, posterior)| ArmV1 {
            arm: arm.clone(),
            prior: store(posterior.prior()),
            plays: posterior.plays(),
            successes: posterior.successes(),
            failures: posterior.failures(),
        });
        let Memory { counts, amounts } = self.policy.save();
        Snapshot(Versioned::V1(V1 {
            policy: self.policy.config(),
            policy_counts: counts,
            policy_amounts: amounts,
            prior: store(self.prior),
            fade: self.fade.map(
                |Fade {
                     half_life,
                     elapsed,
                     selections,
                 }| FadeV1 {
                    half_life,
                    elapsed,
                    selections,
                },
            ),
            arms: arms.collect(),
        }))
    }
}

impl<A: Clone + Eq + Hash> Snapshot<A> {
    /// The bandit as it was, with a fresh random seed.
    ///
    /// # Errors
    /// If the snapshot is inconsistent or of a newer version, or its policy is not a built-in one.
    pub fn restore(self) -> Result<Bandit<A>, Error> {
        let saved = self.current()?;
        let missing = || invalid("its policy is not a built-in one; pass it to restore_with");
        let policy = saved.policy.ok_or_else(missing)?.build().map_err(invalid)?;
        rebuild(saved, policy, true)
    }

    /// The bandit with this `policy`: your own, or another than it had.
    ///
    /// The policy gets back its [`Memory`] if its [`config`](Policy::config) is the one that was
    /// saved, as it is for any two policies of your own. Otherwise it starts from the counts alone.
    ///
    /// # Errors
    /// If the snapshot is inconsistent or of a newer version, or the policy refuses the memory.
    pub fn restore_with(self, policy: impl Into<Box<dyn Policy>>) -> Result<Bandit<A>, Error> {
        let (saved, policy) = (self.current()?, policy.into());
        let same = saved.policy == policy.config();
        rebuild(saved, policy, same)
    }

    fn current(self) -> Result<V1<A>, Error> {
        match self.0 {
            Versioned::V1(saved) => Ok(saved),
            Versioned::Newer(version) => Err(invalid(format_args!(
                "its format version is {version}, newer than the 1 that this release of multiarm reads"
            ))),
        }
    }
}

fn rebuild<A: Clone + Eq + Hash>(
    saved: V1<A>,
    policy: Box<dyn Policy>,
    remember: bool,
) -> Result<Bandit<A>, Error> {
    let fade = saved.fade.map(read_fade).transpose()?;
    let read = |(position, arm)| {
        read_posterior(arm, fade.is_some())
            .map_err(|error| invalid(format_args!("at position {position}, {error}")))
    };
    let posteriors = saved
        .arms
        .iter()
        .enumerate()
        .map(read)
        .collect::<Result<_, _>>()?;
    let prior = Prior::new(saved.prior.alpha, saved.prior.beta).map_err(invalid)?;
    let arms = saved.arms.into_iter().map(|stored| stored.arm).collect();
    let mut bandit =
        Bandit::assemble(arms, posteriors, prior, policy, fade, None).map_err(invalid)?;
    if remember {
        let memory = Memory {
            counts: saved.policy_counts,
            amounts: saved.policy_amounts,
        };
        bandit.policy.load(&memory, &bandit.posteriors)?;
    }
    Ok(bandit)
}

fn read_fade(
    FadeV1 {
        half_life,
        elapsed,
        selections,
    }: FadeV1,
) -> Result<Fade, Error> {
    let fade = Fade {
        elapsed,
        selections,
        ..Fade::new(half_life).map_err(invalid)?
    };
    if elapsed >= fade.step() {
        return Err(invalid(format_args!(
            "{elapsed} plays have passed of a fading step of {}",
            fade.step()
        )));
    }
    Ok(fade)
}

fn read_posterior<A>(arm: &ArmV1<A>, fades: bool) -> Result<Posterior, Error> {
    let prior = Prior::new(arm.prior.alpha, arm.prior.beta)?;
    let mut posterior = Posterior::from(prior);
    posterior.check_room(arm.plays.into())?;
    // Each fractional reward may have been rounded by half a unit in the sum's last place.
    let plays = arm.plays as f64;
    let slack = plays * (f64::EPSILON * (plays + 8.0)).min(1e-3);
    for (name, count) in [("successes", arm.successes), ("failures", arm.failures)] {
        require(count >= 0.0, name, count, "at least 0")?;
    }
    let sum = arm.successes + arm.failures;
    let ok = sum <= plays + slack && (fades || sum >= plays - slack);
    let bound = if fades { "at most" } else { "equal to" };
    require(
        ok,
        "the sum of successes and failures",
        sum,
        format_args!("{bound} the {plays} plays"),
    )?;
    posterior.add(arm.successes, arm.failures, arm.plays);
    Ok(posterior)
}

fn invalid(reason: impl ToString) -> Error {
    let reason = reason.to_string();
    Error::InvalidSnapshot { reason }
}

impl<A: Clone + Eq + Hash + Serialize> Serialize for Bandit<A> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.snapshot().serialize(serializer)
    }
}

impl<'de, A: Clone + Eq + Hash + Deserialize<'de>> Deserialize<'de> for Bandit<A> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Snapshot::deserialize(deserializer)?
            .restore()
            .map_err(serde::de::Error::custom)
    }
}

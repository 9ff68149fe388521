//! Saving and restoring a bandit.

pub(crate) mod changes;
mod checks;
mod restore;
mod save;
mod v1;
mod v2;
mod v3;
pub(crate) mod version;

use std::hash::Hash;

use serde::de::VariantAccess;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::restore::restore;
use self::v1::V1;
use self::v2::V2;
use self::v3::V3;
use self::version::{Versions, invalid, too_new};
use super::state::Bandit;
use crate::error::Error;
use crate::policy::{Floor, Policy};

/// A bandit's arms, results, settings and policy, in a versioned form for any serde format.
///
/// It holds no generator state, so replicas restored from one snapshot do not move in step. Nor does
/// it hold what a shared bandit knows of load, which is soon learned again. It is checked when it is
/// restored.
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

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename = "Snapshot", rename_all = "lowercase")]
enum Versioned<A> {
    V1(V1<A>),
    V2(V2<A>),
    V3(V3<A>),
    #[serde(skip)]
    Newer(u64),
}

const TAGS: &[&str] = &["v1", "v2", "v3"];

impl<A: Clone + Eq + Hash> Bandit<A> {
    /// Everything needed to carry on after a restart. It takes time in proportion to the arms.
    pub fn snapshot(&self) -> Snapshot<A> {
        Snapshot(Versioned::V3(save::save(self)))
    }
}

impl<A: Clone + Eq + Hash> Snapshot<A> {
    /// The bandit as it was, with a fresh random seed.
    ///
    /// # Errors
    /// If the snapshot is inconsistent or of a newer version, or its policy is not a built-in one.
    pub fn restore(self) -> Result<Bandit<A>, Error> {
        let saved = self.latest()?;
        let missing = || invalid("its policy is not a built-in one; pass it to restore_with");
        let stored = &saved.bandit.policy;
        let mut policy = stored.config.ok_or_else(missing)?.build();
        if stored.floor != 0.0 {
            policy = policy.and_then(|inner| Ok(Floor::new(inner, stored.floor)?.into()));
        }
        restore(saved, policy.map_err(invalid)?)
    }

    /// The bandit with this `policy`: your own, or another than it had.
    ///
    /// The policy gets back its [`Memory`](crate::policy::Memory) if it has the
    /// [name](Policy::name) that was saved. Otherwise it starts from the counts alone.
    ///
    /// # Errors
    /// If the snapshot is inconsistent or of a newer version, or the policy refuses its memory.
    pub fn restore_with(self, policy: impl Into<Box<dyn Policy>>) -> Result<Bandit<A>, Error> {
        restore(self.latest()?, policy.into())
    }

    /// The same snapshot with other arms, which `map` is given in order of position.
    #[cfg(feature = "replicated")]
    pub(crate) fn map_arms<B>(
        self,
        mut map: impl FnMut(A) -> Result<B, Error>,
    ) -> Result<Snapshot<B>, Error> {
        let (all, mut arms) = (self.latest()?, Vec::new());
        let saved = all.bandit;
        for old in saved.arms {
            arms.push(v2::ArmV2 {
                arm: map(old.arm)?,
                posterior: old.posterior,
                in_flight: old.in_flight,
                added_at: old.added_at,
                fading_lag: old.fading_lag,
            });
        }
        let bandit = V2 {
            policy: saved.policy,
            time: saved.time,
            prior: saved.prior,
            scale: saved.scale,
            fade: saved.fade,
            prior_learning: saved.prior_learning,
            changes: saved.changes,
            arms,
        };
        Ok(Snapshot(Versioned::V3(V3 {
            bandit,
            prior_kind: all.prior_kind,
            stated: all.stated,
            prior_products: all.prior_products,
            detectors: all.detectors,
        })))
    }

    fn latest(self) -> Result<V3<A>, Error> {
        match self.0 {
            Versioned::V1(saved) => saved.migrate().map(V3::from),
            Versioned::V2(saved) => Ok(saved.into()),
            Versioned::V3(saved) => Ok(saved),
            Versioned::Newer(version) => Err(too_new(version, TAGS.len())),
        }
    }
}

impl<'de, A: Deserialize<'de>> Versions<'de> for Versioned<A> {
    const NAME: &'static str = "Snapshot";
    const TAGS: &'static [&'static str] = TAGS;

    fn read<V: VariantAccess<'de>>(version: u64, content: V) -> Result<Self, V::Error> {
        match version {
            1 => content.newtype_variant().map(Self::V1),
            2 => content.newtype_variant().map(Self::V2),
            _ => content.newtype_variant().map(Self::V3),
        }
    }

    fn newer(version: u64) -> Self {
        Self::Newer(version)
    }
}

impl<'de, A: Deserialize<'de>> Deserialize<'de> for Versioned<A> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        version::deserialize(deserializer)
    }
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

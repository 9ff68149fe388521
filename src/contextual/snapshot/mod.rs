//! Saving and restoring a contextual bandit.

mod baseline;
mod checks;
mod migrate;
mod restore;
mod save;
mod v1;
mod v2;

use std::hash::Hash;

use serde::de::VariantAccess;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::v1::V1;
use self::v2::V2;
use super::bandit::ContextualBandit;
use crate::bandit::snapshot::version::{self, Versions, invalid, too_new};
use crate::error::Error;

/// A contextual bandit's arms, settings and results, in a versioned form for any serde format.
///
/// It holds the context of each result that is kept: features' names, the hashes of categories and
/// tags, and numbers and vectors as they were given. So guard it as you would a log of your
/// visitors. It holds no generator state. It is checked when it is restored.
///
/// ```
/// use multiarm::contextual::{Context, ContextualBandit, Snapshot};
///
/// let mut bandit = ContextualBandit::new(0..3)?;
/// let context = Context::new().category("country", "de");
/// bandit.update(&context, 2, true)?;
/// let json = serde_json::to_string(&bandit.snapshot())?;
///
/// let restored = serde_json::from_str::<Snapshot<i32>>(&json)?.restore()?;
/// assert_eq!(restored.report(&context)?.leader().unwrap().arm, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A [`ContextualBandit`] itself serializes as its snapshot, and deserializes by restoring one. Go
/// through `Snapshot` for a format such as postcard that drops error messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Snapshot<A>(Versioned<A>);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename = "ContextualSnapshot", rename_all = "lowercase")]
enum Versioned<A> {
    V1(Box<V1<A>>),
    V2(Box<V2<A>>),
    #[serde(skip)]
    Newer(u64),
}

const TAGS: &[&str] = &["v1", "v2"];

impl<A: Clone + Eq + Hash> ContextualBandit<A> {
    /// Everything needed to carry on after a restart. It takes time in proportion to the results
    /// that are kept.
    pub fn snapshot(&self) -> Snapshot<A> {
        Snapshot(Versioned::V2(Box::new(save::save(self))))
    }
}

impl<A: Clone + Eq + Hash> Snapshot<A> {
    /// The bandit as it was, with a fresh random seed. This fits the results, which can take a
    /// second. The fit goes further than a running bandit's, so rates may differ by a small part of
    /// their intervals.
    ///
    /// # Errors
    /// If the snapshot is inconsistent or of a newer version.
    pub fn restore(self) -> Result<ContextualBandit<A>, Error> {
        match self.0 {
            Versioned::V1(saved) => restore_v1(*saved).map_err(invalid),
            Versioned::V2(saved) => restore::restore(*saved).map_err(invalid),
            Versioned::Newer(version) => Err(too_new(version, TAGS.len())),
        }
    }
}

#[cfg(feature = "replicated")]
impl<A> Snapshot<A> {
    /// The same with each arm converted, in the order of their positions.
    pub(crate) fn map_arms<B>(
        self,
        convert: impl FnMut(A) -> Result<B, Error>,
    ) -> Result<Snapshot<B>, Error> {
        Ok(Snapshot(match self.0 {
            Versioned::V1(saved) => Versioned::V1(Box::new(saved.map_arms(convert)?)),
            Versioned::V2(saved) => Versioned::V2(Box::new(saved.map_arms(convert)?)),
            Versioned::Newer(version) => Versioned::Newer(version),
        }))
    }
}

fn restore_v1<A: Clone + Eq + Hash>(saved: V1<A>) -> Result<ContextualBandit<A>, Error> {
    let (saved, waiting) = migrate::migrate(saved)?;
    let mut bandit = restore::restore(saved)?;
    // Format 1 left these out of its rates, so they are learned after the rates have been restored.
    for (arm, context, sums) in waiting {
        (bandit.learner).enqueue(
            &bandit.states[arm].profile,
            &context,
            sums,
            bandit.in_flight.time(),
        );
    }
    Ok(bandit)
}

impl<'de, A: Deserialize<'de>> Versions<'de> for Versioned<A> {
    const NAME: &'static str = "ContextualSnapshot";
    const TAGS: &'static [&'static str] = TAGS;

    fn read<V: VariantAccess<'de>>(version: u64, content: V) -> Result<Self, V::Error> {
        match version {
            1 => content.newtype_variant().map(Self::V1),
            _ => content.newtype_variant().map(Self::V2),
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

impl<A: Clone + Eq + Hash + Serialize> Serialize for ContextualBandit<A> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.snapshot().serialize(serializer)
    }
}

impl<'de, A: Clone + Eq + Hash + Deserialize<'de>> Deserialize<'de> for ContextualBandit<A> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let restored = Snapshot::deserialize(deserializer)?.restore();
        restored.map_err(serde::de::Error::custom)
    }
}

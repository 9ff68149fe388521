//! What is stored. A released version never changes: add the next one, and a migration to it.
//!
//! The version is an external tag and the arms are a sequence, because postcard cannot read
//! internal tags and JSON maps take only string keys.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, EnumAccess, IgnoredAny, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::policy::PolicyConfig;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename = "Snapshot", rename_all = "lowercase")]
pub(super) enum Versioned<A> {
    V1(V1<A>),
    /// Only the number is read, so that restoring can say what is wrong in any format.
    #[serde(skip)]
    Newer(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct V1<A> {
    /// `None` for a user's own.
    pub policy: Option<PolicyConfig>,
    /// Each policy's `save` says what these hold.
    pub policy_counts: Vec<u64>,
    pub policy_amounts: Vec<f64>,
    pub prior: PriorV1,
    pub fade: Option<FadeV1>,
    pub arms: Vec<ArmV1<A>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ArmV1<A> {
    pub arm: A,
    pub prior: PriorV1,
    pub plays: u64,
    pub successes: f64,
    pub failures: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PriorV1 {
    pub alpha: f64,
    pub beta: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FadeV1 {
    pub half_life: u64,
    pub elapsed: u64,
    pub selections: u64,
}

impl<'de, A: Deserialize<'de>> Deserialize<'de> for Versioned<A> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let visitor = VersionedVisitor {
            can_skip: deserializer.is_human_readable(),
            arm: PhantomData,
        };
        deserializer.deserialize_enum("Snapshot", &["v1"], visitor)
    }
}

struct VersionedVisitor<A> {
    /// Whether the format can, and must, pass over a value of unknown shape.
    can_skip: bool,
    arm: PhantomData<A>,
}

impl<'de, A: Deserialize<'de>> Visitor<'de> for VersionedVisitor<A> {
    type Value = Versioned<A>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a multiarm snapshot")
    }

    fn visit_enum<E: EnumAccess<'de>>(self, data: E) -> Result<Self::Value, E::Error> {
        let (Version(version), content) = data.variant()?;
        if version == 1 {
            return content.newtype_variant().map(Versioned::V1);
        }
        if self.can_skip {
            content.newtype_variant::<IgnoredAny>()?;
        }
        Ok(Versioned::Newer(version))
    }
}

/// The tag: `v1` by name, or 0 by number.
struct Version(u64);

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_identifier(VersionVisitor)
    }
}

struct VersionVisitor;

impl Visitor<'_> for VersionVisitor {
    type Value = Version;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the version of a multiarm snapshot, such as v1")
    }

    fn visit_u64<E: de::Error>(self, index: u64) -> Result<Version, E> {
        Ok(Version(index.saturating_add(1)))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Version, E> {
        let number = name
            .strip_prefix('v')
            .and_then(|digits| digits.parse().ok());
        let version = number.filter(|&number| number > 0).map(Version);
        version.ok_or_else(|| E::invalid_value(de::Unexpected::Str(name), &self))
    }
}

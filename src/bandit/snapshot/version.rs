//! The version tag that every snapshot starts with.
//!
//! It is an external enum tag, `v1` by name or 0 by number, because postcard cannot read internal
//! tags. Of a newer version only the number is read, so that restoring can say what is wrong in any
//! serde format.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, EnumAccess, IgnoredAny, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::Error;

/// An enum with a variant for each released version, in order, and one for any newer version.
pub(crate) trait Versions<'de>: Sized {
    /// The enum's name, as it serializes.
    const NAME: &'static str;
    /// The released versions' tags, from `v1` on.
    const TAGS: &'static [&'static str];

    /// Reads the `content` of a released version, counted from 1.
    fn read<V: VariantAccess<'de>>(version: u64, content: V) -> Result<Self, V::Error>;

    fn newer(version: u64) -> Self;
}

pub(crate) fn deserialize<'de, T: Versions<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    let visitor = VersionsVisitor {
        can_skip: deserializer.is_human_readable(),
        versions: PhantomData,
    };
    deserializer.deserialize_enum(T::NAME, T::TAGS, visitor)
}

/// Refuses a snapshot for this `reason`.
pub(crate) fn invalid(reason: impl ToString) -> Error {
    let reason = reason.to_string();
    Error::InvalidSnapshot { reason }
}

/// Refuses a snapshot of a `version` beyond the `latest` that is known.
pub(crate) fn too_new(version: u64, latest: usize) -> Error {
    invalid(format_args!(
        "its format version is {version}, newer than the {latest} that this release of multiarm reads"
    ))
}

struct VersionsVisitor<T> {
    /// Whether the format can, and must, pass over a value of unknown shape.
    can_skip: bool,
    versions: PhantomData<T>,
}

impl<'de, T: Versions<'de>> Visitor<'de> for VersionsVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a multiarm snapshot")
    }

    fn visit_enum<E: EnumAccess<'de>>(self, data: E) -> Result<T, E::Error> {
        let (Version(version), content) = data.variant()?;
        if version <= T::TAGS.len() as u64 {
            return T::read(version, content);
        }
        if self.can_skip {
            content.newtype_variant::<IgnoredAny>()?;
        }
        Ok(T::newer(version))
    }
}

/// A version, counted from 1.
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

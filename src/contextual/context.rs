//! What is known before a choice: named categories and numbers.

use std::fmt::{self, Write};

use num_traits::ToPrimitive;

use super::key::Key;
use crate::error::Error;
use crate::reward::number;

/// Longer names are cut where they are shown, though all of a name tells it from another.
const SHOWN_BYTES: usize = 120;

/// What is known about one visitor or request, as named categories and raw numbers.
///
/// ```
/// use multiarm::contextual::Context;
///
/// let context = Context::new()
///     .category("country", "de")
///     .category("subscriber", true)
///     .number("age", 31);
/// ```
///
/// Features need no declaring, encoding or scaling, and their order makes no difference. Leave out
/// any that is unknown.
///
/// Building a context cannot fail. The bandit refuses one that has a NaN or infinite number, a
/// name twice, or more than [`MAX_FEATURES`](Self::MAX_FEATURES) features.
#[derive(Clone, Default)]
#[must_use]
pub struct Context {
    /// In the order of their keys, which finds a repeat and makes sums the same in any order.
    features: Vec<Feature>,
    /// The features' names, end to end.
    names: String,
    /// The first thing found wrong.
    fault: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Feature {
    /// The key of the whole name.
    pub name_key: Key,
    pub value: Value,
    name_start: u32,
    name_end: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Value {
    Category(Key),
    Number(f64),
}

impl Context {
    /// The most features that one context may have.
    pub const MAX_FEATURES: usize = 1024;

    /// A context with no features.
    #[inline]
    pub fn new() -> Self {
        // Room for a typical context, so that it is built with no reallocation.
        Self {
            features: Vec::with_capacity(8),
            names: String::with_capacity(64),
            fault: None,
        }
    }

    /// Adds a feature whose values have no order, such as a country, a flag or an id.
    ///
    /// Two values are the same if they print the same. Only a hash of that text is kept.
    #[inline(always)]
    pub fn category(mut self, name: impl AsRef<str>, value: impl fmt::Display) -> Self {
        let mut key = Key::EMPTY;
        match write!(key, "{value}") {
            Ok(()) => self.add(name.as_ref(), Value::Category(key)),
            Err(_) => self.refuse(name.as_ref(), "has a value that cannot be printed"),
        }
        self
    }

    /// Adds a quantity, in any unit. Its effect need not be a straight line.
    #[inline(always)]
    pub fn number(mut self, name: impl AsRef<str>, value: impl ToPrimitive) -> Self {
        let value = number(value);
        if value.is_finite() {
            self.add(name.as_ref(), Value::Number(value));
        } else {
            self.refuse_number(name.as_ref(), value);
        }
        self
    }

    #[inline(always)]
    fn add(&mut self, name: &str, value: Value) {
        // Inlining lets the compiler hash and copy a literal name as a constant.
        self.insert(name, Key::of(name), value);
    }

    /// Adds a feature whose name has this key.
    #[inline(always)]
    pub(super) fn insert(&mut self, name: &str, key: Key, value: Value) {
        let position = self.features.partition_point(|other| other.name_key < key);
        let repeated = self
            .features
            .get(position)
            .is_some_and(|next| next.name_key == key);
        if repeated || self.features.len() == Self::MAX_FEATURES {
            return self.refuse_extra(name, repeated);
        }
        let name_start = self.names.len() as u32;
        self.names.push_str(shown(name));
        let feature = Feature {
            name_key: key,
            value,
            name_start,
            name_end: self.names.len() as u32,
        };
        self.features.insert(position, feature);
    }

    #[cold]
    fn refuse_extra(&mut self, name: &str, repeated: bool) {
        if repeated {
            self.refuse(name, "appears twice; names must be distinct");
        } else {
            let limit = Self::MAX_FEATURES;
            self.refuse(name, format_args!("is past the limit of {limit} features"));
        }
    }

    #[cold]
    fn refuse_number(&mut self, name: &str, value: f64) {
        self.refuse(
            name,
            format_args!("is {value}; a number must be finite, or left out if unknown"),
        );
    }

    #[cold]
    fn refuse(&mut self, name: &str, fault: impl fmt::Display) {
        self.fault
            .get_or_insert_with(|| format!("feature {:?} {fault}", shown(name)));
    }

    /// Passes if the context may be used.
    #[inline]
    pub(super) fn check(&self) -> Result<(), Error> {
        match &self.fault {
            None => Ok(()),
            Some(reason) => Err(Error::InvalidContext {
                reason: reason.clone(),
            }),
        }
    }

    #[inline]
    pub(super) fn features(&self) -> &[Feature] {
        &self.features
    }

    pub(super) fn name(&self, feature: &Feature) -> &str {
        &self.names[feature.name_start as usize..feature.name_end as usize]
    }
}

impl Feature {
    /// A name that is a category in one context and a number in another is two features.
    #[inline]
    pub fn key(&self) -> Key {
        match self.value {
            Value::Category(_) => self.name_key,
            Value::Number(_) => self.name_key.join(Key::EMPTY),
        }
    }
}

#[inline]
fn shown(name: &str) -> &str {
    let mut end = name.len().min(SHOWN_BYTES);
    while !name.is_char_boundary(end) {
        end -= 1;
    }
    &name[..end]
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Context");
        for feature in &self.features {
            let name = self.name(feature);
            match feature.value {
                Value::Category(key) => fields.field(name, &format_args!("#{:016x}", key.0)),
                Value::Number(number) => fields.field(name, &number),
            };
        }
        match &self.fault {
            Some(fault) => fields.field("fault", fault).finish(),
            None => fields.finish(),
        }
    }
}

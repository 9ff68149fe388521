//! What is known of a visitor or an arm: named categories, numbers, tags and vectors.

use std::fmt::{self, Write};

use num_traits::ToPrimitive;

use super::field::{Form, MAX_LENGTH, Value, fields, join_pair, name_of};
use super::key::Key;
use super::packed::{Packed, shown};
use crate::error::Error;
use crate::reward::number;

/// What is known about one visitor or request, or about an arm, as named features.
///
/// ```
/// use multiarm::contextual::Context;
///
/// let context = Context::new()
///     .category("country", "de")
///     .number("age", 31)
///     .tags("likes", ["jazz", "film"])
///     .vector("query", &[0.12, -0.40, 0.77]);
/// ```
///
/// Features need no declaring, encoding or scaling, and their order makes no difference. Leave out
/// any that is unknown.
///
/// Building a context cannot fail. The bandit refuses one that has a NaN or an infinity, a name
/// twice, more than [`MAX_FEATURES`](Self::MAX_FEATURES) features, or a vector of the wrong length.
#[derive(Clone, Default)]
#[must_use]
pub struct Context {
    packed: Packed,
    features: usize,
    /// The first thing found wrong.
    fault: Option<String>,
}

impl Context {
    /// The most features that one context may have. A vector or a set of tags is one.
    pub const MAX_FEATURES: usize = 1024;

    /// The most coordinates that a vector may have.
    pub const MAX_VECTOR_LENGTH: usize = MAX_LENGTH;

    /// A context with no features.
    #[inline]
    pub fn new() -> Self {
        Self {
            packed: Packed::new(),
            ..Self::default()
        }
    }

    /// Adds a feature whose values have no order, such as a country, a flag or an id.
    ///
    /// Two values are the same if they print the same. Only a hash of that text is kept.
    #[inline(always)]
    pub fn category(mut self, name: impl AsRef<str>, value: impl fmt::Display) -> Self {
        match key_of(value) {
            Some(key) => self.add(name.as_ref(), Form::Category, key, &[]),
            None => self.refuse(name.as_ref(), UNPRINTABLE),
        }
        self
    }

    /// Adds a quantity, in any unit. Its effect need not be a straight line.
    #[inline(always)]
    pub fn number(mut self, name: impl AsRef<str>, value: impl ToPrimitive) -> Self {
        let value = number(value);
        if value.is_finite() {
            self.add(name.as_ref(), Form::Number, value.to_bits(), &[]);
        } else {
            self.refuse_number(name.as_ref(), value);
        }
        self
    }

    /// Adds a set of values, such as interests or keywords. Their order and any repeats make no
    /// difference, and an empty set is the same as none. As for a category, only hashes are kept.
    pub fn tags(
        mut self,
        name: impl AsRef<str>,
        values: impl IntoIterator<Item: fmt::Display>,
    ) -> Self {
        match values.into_iter().map(key_of).collect::<Option<Vec<_>>>() {
            Some(keys) if keys.is_empty() => {}
            Some(mut keys) => {
                keys.sort_unstable();
                keys.dedup();
                self.add(name.as_ref(), Form::Tags, keys.len() as u64, &keys);
            }
            None => self.refuse(name.as_ref(), UNPRINTABLE),
        }
        self
    }

    /// Adds a vector, such as an embedding, of any norm. It has from 1 to 4,096 coordinates, and a
    /// bandit holds each name to the length that it first had.
    pub fn vector(mut self, name: impl AsRef<str>, coordinates: &[f32]) -> Self {
        let (name, length) = (name.as_ref(), coordinates.len());
        // A fold has no early exit, so it runs in vector lanes.
        let all_finite = || coordinates.iter().fold(true, |all, x| all & x.is_finite());
        if !(1..=MAX_LENGTH).contains(&length) {
            let fault = format!("has length {length}; a vector's must be from 1 to {MAX_LENGTH}");
            self.refuse(name, fault);
        } else if all_finite() {
            let (pairs, odd) = coordinates.as_chunks::<2>();
            let words = pairs.iter().map(|pair| join_pair(pair));
            let words: Vec<_> = words.chain(odd.chunks(1).map(join_pair)).collect();
            self.add(name, Form::Vector, length as u64, &words);
        } else if let Some(place) = coordinates.iter().position(|x| !x.is_finite()) {
            let value = coordinates[place];
            let fault = format!("has {value} at index {place}; a vector must be finite");
            self.refuse(name, fault);
        }
        self
    }

    /// Inlining lets the compiler hash and copy a literal name as a constant.
    #[inline(always)]
    fn add(&mut self, label: &str, form: Form, second: u64, extra: &[u64]) {
        let head = [name_of(Key::of(label), form), second];
        if self.features == Self::MAX_FEATURES {
            self.refuse_past_limit(label);
        } else if self.packed.add(self.features, label, head, extra) {
            self.features += 1;
        } else {
            self.refuse(label, "appears twice; names must be distinct");
        }
    }

    #[cold]
    fn refuse_past_limit(&mut self, name: &str) {
        let limit = Self::MAX_FEATURES;
        self.refuse(name, format_args!("is past the limit of {limit} features"));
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

    /// The context's packed form, if it may be used.
    #[inline]
    pub(crate) fn packed(&self) -> Result<&Packed, Error> {
        match self.fault.clone() {
            Some(reason) => Err(Error::InvalidContext { reason }),
            None => Ok(&self.packed),
        }
    }
}

const UNPRINTABLE: &str = "has a value that cannot be printed";

#[inline(always)]
fn key_of(value: impl fmt::Display) -> Option<u64> {
    let mut key = Key::EMPTY;
    write!(key, "{value}").ok().map(|()| key.0)
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = f.debug_struct("Context");
        for (field, name) in fields(&self.packed.words).zip(self.packed.labels()) {
            match field.value() {
                Value::Category(key) => list.field(name, &format_args!("#{key:016x}")),
                Value::Number(number) => list.field(name, &number),
                Value::Tags(tags) => list.field(name, &format_args!("{} tags", tags.len())),
                Value::Vector(length, _) => list.field(name, &format_args!("{length} coordinates")),
            };
        }
        match &self.fault {
            Some(fault) => list.field("fault", fault).finish(),
            None => list.finish(),
        }
    }
}

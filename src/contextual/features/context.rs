//! What is known of a visitor or an arm: named categories, numbers, tags and vectors.

use std::fmt::{self, Write};

use num_traits::ToPrimitive;

use super::field::{Form, MAX_LENGTH, join_pair, name_of};
use super::key::Key;
use super::packed::Packed;
use crate::error::Error;
use crate::reward::number;

/// Longer names are cut where they are shown, though all of a name tells it from another.
const SHOWN_BYTES: usize = 120;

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
    /// In the order of their names' keys, which finds a repeat and makes any order pack the same.
    features: Vec<Feature>,
    /// The features' names, end to end.
    labels: String,
    /// The words of tags and vectors, end to end.
    extra: Vec<u64>,
    /// The first thing found wrong.
    fault: Option<String>,
}

#[derive(Clone, Copy)]
struct Feature {
    /// Its first two words when packed.
    name: u64,
    second: u64,
    label_start: u32,
    label_end: u32,
    extra_start: usize,
}

impl Context {
    /// The most features that one context may have. A vector or a set of tags is one.
    pub const MAX_FEATURES: usize = 1024;

    /// The most coordinates that a vector may have.
    pub const MAX_VECTOR_LENGTH: usize = MAX_LENGTH;

    /// A context with no features.
    #[inline]
    pub fn new() -> Self {
        // Room for a typical context, so that it is built with no reallocation.
        Self {
            features: Vec::with_capacity(8),
            labels: String::with_capacity(64),
            ..Self::default()
        }
    }

    /// Adds a feature whose values have no order, such as a country, a flag or an id.
    ///
    /// Two values are the same if they print the same. Only a hash of that text is kept.
    #[inline(always)]
    pub fn category(mut self, name: impl AsRef<str>, value: impl fmt::Display) -> Self {
        match key_of(value) {
            Some(key) => self.add(name.as_ref(), Form::Category, key),
            None => self.refuse(name.as_ref(), UNPRINTABLE),
        }
        self
    }

    /// Adds a quantity, in any unit. Its effect need not be a straight line.
    #[inline(always)]
    pub fn number(mut self, name: impl AsRef<str>, value: impl ToPrimitive) -> Self {
        let value = number(value);
        if value.is_finite() {
            self.add(name.as_ref(), Form::Number, value.to_bits());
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
            Some(mut keys) => {
                keys.sort_unstable();
                keys.dedup();
                self.add(name.as_ref(), Form::Tags, keys.len() as u64);
                self.extra.extend(keys);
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
            self.add(name, Form::Vector, length as u64);
            let (pairs, odd) = coordinates.as_chunks::<2>();
            self.extra.extend(pairs.iter().map(|pair| join_pair(pair)));
            self.extra.extend(odd.chunks(1).map(join_pair));
        } else if let Some(place) = coordinates.iter().position(|x| !x.is_finite()) {
            let value = coordinates[place];
            let fault = format!("has {value} at index {place}; a vector must be finite");
            self.refuse(name, fault);
        }
        self
    }

    /// Inlining lets the compiler hash and copy a literal name as a constant.
    #[inline(always)]
    fn add(&mut self, label: &str, form: Form, second: u64) {
        let key = Key::of(label);
        // All the forms of one name lie between these two.
        let (least, most) = (name_of(key, Form::Category), name_of(key, Form::Vector));
        let position = self.features.partition_point(|other| other.name < least);
        let repeated = (self.features.get(position)).is_some_and(|next| next.name <= most);
        if repeated || self.features.len() == Self::MAX_FEATURES {
            return self.refuse_extra(label, repeated);
        }
        let label_start = self.labels.len() as u32;
        self.labels.push_str(shown(label));
        let feature = Feature {
            name: name_of(key, form),
            second,
            label_start,
            label_end: self.labels.len() as u32,
            extra_start: self.extra.len(),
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

    /// The context's packed form, if it may be used.
    pub(crate) fn packed(&self) -> Result<Packed, Error> {
        let mut packed = Packed::default();
        self.pack_into(&mut packed).map(|()| packed)
    }

    /// [`packed`](Self::packed), into a value whose memory is reused.
    #[inline]
    pub(crate) fn pack_into(&self, packed: &mut Packed) -> Result<(), Error> {
        if let Some(reason) = self.fault.clone() {
            return Err(Error::InvalidContext { reason });
        }
        packed.words.clear();
        packed.labels.clear();
        packed.text.clone_from(&self.labels);
        for feature in &self.features {
            let form = Form::of(feature.name);
            if form == Form::Tags && feature.second == 0 {
                continue;
            }
            packed.words.extend([feature.name, feature.second]);
            packed.labels.push((feature.label_start, feature.label_end));
            let extra = form.extra_words(feature.second);
            if extra > 0 {
                packed
                    .words
                    .extend(&self.extra[feature.extra_start..][..extra]);
            }
        }
        Ok(())
    }
}

const UNPRINTABLE: &str = "has a value that cannot be printed";

#[inline(always)]
fn key_of(value: impl fmt::Display) -> Option<u64> {
    let mut key = Key::EMPTY;
    write!(key, "{value}").ok().map(|()| key.0)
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
            let name = &self.labels[feature.label_start as usize..feature.label_end as usize];
            let second = feature.second;
            match Form::of(feature.name) {
                Form::Category => fields.field(name, &format_args!("#{second:016x}")),
                Form::Number => fields.field(name, &f64::from_bits(second)),
                Form::Tags => fields.field(name, &format_args!("{second} tags")),
                Form::Vector => fields.field(name, &format_args!("{second} coordinates")),
            };
        }
        match &self.fault {
            Some(fault) => fields.field("fault", fault).finish(),
            None => fields.finish(),
        }
    }
}

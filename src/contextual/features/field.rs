//! A context as a list of 64-bit words, which is how results keep theirs.
//!
//! Each feature begins with the key of its name, whose lowest two bits give its [`Form`]. A category
//! has its value's key next, and a number its bits. Tags and vectors have their length, and then
//! the tags' keys in order, or the coordinates two to a word. Snapshots and stores hold this format.

use super::key::Key;

/// The most coordinates of a vector.
pub(super) const MAX_LENGTH: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Category,
    Number,
    Tags,
    Vector,
}

const FORM_BITS: u64 = 3;

impl Form {
    #[inline]
    pub fn of(name: u64) -> Self {
        [Self::Category, Self::Number, Self::Tags, Self::Vector][(name & FORM_BITS) as usize]
    }

    /// How many words follow a feature's first two, given the second.
    #[inline]
    pub(super) fn extra_words(self, second: u64) -> usize {
        match self {
            Self::Category | Self::Number => 0,
            Self::Tags => second as usize,
            Self::Vector => (second as usize).div_ceil(2),
        }
    }
}

/// The first word of a feature. A name that is used in two forms is two features.
#[inline]
pub(crate) fn name_of(key: Key, form: Form) -> u64 {
    key.0 & !FORM_BITS | form as u64
}

/// One feature of a packed context.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field<'a> {
    pub name: u64,
    pub value: Value<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Value<'a> {
    Category(u64),
    Number(f64),
    Tags(&'a [u64]),
    /// The length, and the coordinates two to a word.
    Vector(usize, &'a [u64]),
}

/// The features of a packed context.
#[inline]
pub(crate) fn fields(mut words: &[u64]) -> impl Iterator<Item = Field<'_>> {
    std::iter::from_fn(move || {
        let (&[name, second], rest) = words.split_first_chunk()?;
        words = rest;
        let mut extra = |form: Form| words.split_off(..form.extra_words(second));
        let value = match Form::of(name) {
            Form::Category => Value::Category(second),
            Form::Number => Value::Number(f64::from_bits(second)),
            Form::Tags => Value::Tags(extra(Form::Tags)?),
            Form::Vector => Value::Vector(second as usize, extra(Form::Vector)?),
        };
        Some(Field { name, value })
    })
}

/// The word for one or two coordinates.
#[inline]
pub(super) fn join_pair(pair: &[f32]) -> u64 {
    let bits = |place: usize| pair.get(place).map_or(0, |x| u64::from(x.to_bits()));
    bits(0) | bits(1) << 32
}

#[inline]
pub(super) fn split_pair(word: u64) -> [f32; 2] {
    [word as u32, (word >> 32) as u32].map(f32::from_bits)
}

/// Whether words that were read back are whole features in order, with finite numbers.
#[cfg(feature = "serde")]
pub(crate) fn is_well_formed(words: &[u64]) -> bool {
    let (mut used, mut last) = (0, None);
    let is_valid = |field: Field| {
        let (valid, extra) = match field.value {
            Value::Category(_) => (true, 0),
            Value::Number(number) => (number.is_finite(), 0),
            Value::Tags(tags) => (!tags.is_empty(), tags.len()),
            Value::Vector(length, pairs) => {
                let mut coordinates = pairs.iter().copied().flat_map(split_pair);
                let fits = (1..=MAX_LENGTH).contains(&length);
                (fits && coordinates.all(f32::is_finite), pairs.len())
            }
        };
        used += 2 + extra;
        valid && last.replace(field.name) < Some(field.name)
    };
    fields(words).all(is_valid) && used == words.len()
}

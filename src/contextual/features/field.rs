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
        match name & FORM_BITS {
            0 => Self::Category,
            1 => Self::Number,
            2 => Self::Tags,
            _ => Self::Vector,
        }
    }
}

/// The first word of a feature. A name that is used in two forms is two features.
#[inline]
pub(crate) fn name_of(key: Key, form: Form) -> u64 {
    key_of_name(key.0) | form as u64
}

/// What all the forms of a name have in common.
#[inline]
pub(super) fn key_of_name(name: u64) -> u64 {
    name & !FORM_BITS
}

/// One feature of a packed context.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field<'a> {
    pub name: u64,
    pub(super) second: u64,
    /// The words after those two.
    pub(super) extra: &'a [u64],
}

impl<'a> Field<'a> {
    #[inline]
    pub fn value(&self) -> Value<'a> {
        match Form::of(self.name) {
            Form::Category => Value::Category(self.second),
            Form::Number => Value::Number(f64::from_bits(self.second)),
            Form::Tags => Value::Tags(self.extra),
            Form::Vector => Value::Vector(self.second as usize, self.extra),
        }
    }

    /// A vector's length, and 0 for any other form.
    #[inline]
    pub(super) fn length(&self) -> usize {
        usize::from(Form::of(self.name) == Form::Vector) * self.second as usize
    }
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
        let extra;
        (extra, words) = match Form::of(name) {
            Form::Category | Form::Number => (&rest[..0], rest),
            // A word holds one tag, or two coordinates.
            form => {
                let per_word = 1 + usize::from(form == Form::Vector);
                rest.split_at_checked((second as usize).div_ceil(per_word))?
            }
        };
        Some(Field {
            name,
            second,
            extra,
        })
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
        let valid = match field.value() {
            Value::Category(_) => true,
            Value::Number(number) => number.is_finite(),
            Value::Tags(tags) => !tags.is_empty(),
            Value::Vector(length, pairs) => {
                let mut coordinates = pairs.iter().copied().flat_map(split_pair);
                (1..=MAX_LENGTH).contains(&length) && coordinates.all(f32::is_finite)
            }
        };
        used += 2 + field.extra.len();
        valid && last.replace(field.name) < Some(field.name)
    };
    fields(words).all(is_valid) && used == words.len()
}

//! A context in the form that plays, snapshots and stores keep.

use std::hash::{Hash, Hasher};

use super::field::{fields, key_of_name};

/// Longer names are cut where they are shown, though all of a name tells it from another.
const SHOWN_BYTES: usize = 120;

/// A valid context, in a form that means the same in every process. It holds the names of features,
/// but no category's or tag's text. Two are equal if their features are.
// It is `pub` only because a play's type names it. No path outside the crate leads to it.
#[derive(Clone, Debug, Default)]
pub struct Packed {
    /// In the format of `field`, and in the order of the names' keys. So any order packs the same.
    pub(in crate::contextual) words: Vec<u64>,
    /// For each feature as it was added: its first word, the length of its name, and that name.
    labels: Vec<u8>,
}

impl Packed {
    /// It has room for a typical context, which is then built with no reallocation.
    #[inline]
    pub(super) fn new() -> Self {
        Self {
            words: Vec::with_capacity(16),
            labels: Vec::with_capacity(120),
        }
    }

    /// Adds a feature to the `count` that it has, unless the name is there in any form. Returns whether
    /// it did.
    #[inline(always)]
    pub(super) fn add(&mut self, count: usize, label: &str, head: [u64; 2], extra: &[u64]) -> bool {
        let mut start = 0;
        // Without tags and vectors each feature has two words, so a search can skip the earlier ones.
        if self.words.len() == 2 * count {
            let is_earlier = |&[name, _]: &[u64; 2]| name < key_of_name(head[0]);
            start = 2 * self.words.as_chunks().0.partition_point(is_earlier);
        }
        for field in fields(&self.words[start..]) {
            if key_of_name(field.name) == key_of_name(head[0]) {
                return false;
            } else if field.name > head[0] {
                break;
            }
            start += 2 + field.extra.len();
        }
        let (length, end) = (self.words.len(), start + 2 + extra.len());
        self.words.extend(head);
        self.words.extend_from_slice(extra);
        if start < length {
            self.words.copy_within(start..length, end);
            self.words[start..start + 2].copy_from_slice(&head);
            self.words[start + 2..end].copy_from_slice(extra);
        }
        self.add_label(head[0], label);
        true
    }

    #[inline(always)]
    fn add_label(&mut self, name: u64, label: &str) {
        let label = shown(label);
        let mut head = [label.len() as u8; 9];
        head[..8].copy_from_slice(&name.to_le_bytes());
        self.labels.extend_from_slice(&head);
        self.labels.extend_from_slice(label.as_bytes());
    }

    /// The features' names, in the order of the fields.
    pub(super) fn labels(&self) -> impl ExactSizeIterator<Item = &str> {
        let (mut rest, mut found) = (&self.labels[..], Vec::with_capacity(8));
        while let Some((&[name @ .., length], after)) = rest.split_first_chunk::<9>() {
            let label;
            (label, rest) = after.split_at(length.into());
            found.push((u64::from_le_bytes(name), label));
        }
        found.sort_unstable();
        (found.into_iter()).map(|(_, label)| str::from_utf8(label).expect("a name is text"))
    }
}

#[inline]
pub(super) fn shown(name: &str) -> &str {
    let mut end = name.len().min(SHOWN_BYTES);
    while !name.is_char_boundary(end) {
        end -= 1;
    }
    &name[..end]
}

impl PartialEq for Packed {
    fn eq(&self, other: &Self) -> bool {
        self.words == other.words
    }
}

impl Eq for Packed {}

impl Hash for Packed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.words.hash(state);
    }
}

/// It is saved as the bytes of its words, lowest first, and then its names. Reading checks it, and needs
/// a format from which bytes can be borrowed, such as postcard.
#[cfg(feature = "serde")]
mod saving {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Packed;
    use crate::contextual::features::{fields, is_well_formed};

    impl Serialize for Packed {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let bytes: Vec<_> = self.words.iter().map(|word| word.to_le_bytes()).collect();
            (bytes.as_flattened(), self.labels().collect::<Vec<_>>()).serialize(serializer)
        }
    }

    impl<'de> Deserialize<'de> for Packed {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let (bytes, names): (&[u8], Vec<&str>) = Deserialize::deserialize(deserializer)?;
            let (words, rest) = bytes.as_chunks();
            let words: Vec<_> = words.iter().copied().map(u64::from_le_bytes).collect();
            if !rest.is_empty() || !is_well_formed(&words) || fields(&words).count() != names.len()
            {
                return Err(D::Error::custom("the context is damaged"));
            }
            let mut packed = Self::default();
            packed
                .labels
                .reserve(names.iter().map(|name| 9 + name.len()).sum());
            for (field, label) in fields(&words).zip(names) {
                packed.add_label(field.name, label);
            }
            Ok(Self { words, ..packed })
        }
    }
}

//! A context in the form that plays, snapshots and stores keep.

use std::hash::{Hash, Hasher};

/// A valid context, in a form that means the same in every process. It holds the names of features,
/// but no category's or tag's text. Two are equal if their features are.
// It is `pub` only because a play's type names it. No path outside the crate leads to it.
#[derive(Clone, Debug, Default)]
pub struct Packed {
    /// In the format of `field`.
    pub(in crate::contextual) words: Vec<u64>,
    /// For each field, where its name lies in `text`.
    pub(super) labels: Vec<(u32, u32)>,
    pub(super) text: String,
}

impl Packed {
    /// The name of the feature at this place among the fields.
    pub(super) fn label(&self, place: usize) -> &str {
        let (start, end) = self.labels[place];
        &self.text[start as usize..end as usize]
    }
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

/// It is saved as its words and then its names. It is checked when it is read.
#[cfg(feature = "serde")]
mod saving {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Packed;
    use crate::contextual::features::{fields, is_well_formed};

    impl Serialize for Packed {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let labels: Vec<_> = (0..self.labels.len())
                .map(|place| self.label(place))
                .collect();
            (&self.words, labels).serialize(serializer)
        }
    }

    impl<'de> Deserialize<'de> for Packed {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let (words, names): (Vec<u64>, Vec<String>) = Deserialize::deserialize(deserializer)?;
            if !is_well_formed(&words) || fields(&words).count() != names.len() {
                return Err(D::Error::custom("the context is damaged"));
            }
            let mut end = 0;
            let place = |name: &String| {
                end += name.len() as u32;
                (end - name.len() as u32, end)
            };
            let (labels, text) = (names.iter().map(place).collect(), names.concat());
            Ok(Self {
                words,
                labels,
                text,
            })
        }
    }
}

//! What is remembered of features' names: their text, a vector's length, and when they are known.

use std::sync::Arc;

use super::field::{Value, fields};
use super::key::Table;
use super::packed::Packed;
use crate::error::Error;

/// At this many names, those that the model does not use are forgotten.
const MAX_NAMES: usize = 8192;

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub label: Arc<str>,
    /// A vector's length, and 0 for any other form.
    pub length: usize,
    /// Whether it has been known at a choice, and not only with a result.
    pub offered: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    /// It is copied on a change while a fit reads it.
    table: Arc<Table<Name>>,
    /// The names and lengths of the context last offered. Most contexts repeat them.
    last_offered: Vec<(u64, usize)>,
}

fn shape(packed: &Packed) -> impl Iterator<Item = (u64, usize)> {
    fields(&packed.words).map(|field| match field.value {
        Value::Vector(length, _) => (field.name, length),
        _ => (field.name, 0),
    })
}

impl Names {
    pub fn get(&self, name: u64) -> Option<&Name> {
        self.table.get(&name)
    }

    /// Checks each vector's length. Returns whether [`note`](Self::note) has anything to learn.
    #[inline]
    pub fn check(&self, packed: &Packed, offered: bool) -> Result<bool, Error> {
        if shape(packed).eq(self.last_offered.iter().copied()) {
            return Ok(false);
        }
        for (name, length) in shape(packed) {
            if let Some(known) = self.get(name).filter(|known| known.length != length) {
                let (label, before) = (&known.label, known.length);
                let reason = format!(
                    "feature {label:?} has length {length}, and had {before} before; \
                     one name keeps one length"
                );
                return Err(Error::InvalidContext { reason });
            }
        }
        Ok(offered || shape(packed).any(|(name, _)| self.get(name).is_none()))
    }

    /// Takes note of a checked context's names, and returns whether any is new or newly offered.
    pub fn note(&mut self, packed: &Packed, offered: bool, in_use: impl Fn(u64) -> bool) -> bool {
        if self.table.len() >= MAX_NAMES {
            Arc::make_mut(&mut self.table).retain(|&name, _| in_use(name));
            self.last_offered.clear();
        }
        let mut changed = false;
        for (place, (name, length)) in shape(packed).enumerate() {
            if self.get(name).is_none_or(|known| offered && !known.offered) {
                self.insert(name, packed.label(place), length, offered);
                changed = true;
            }
        }
        if offered {
            self.last_offered.clear();
            self.last_offered.extend(shape(packed));
        }
        changed
    }

    pub fn insert(&mut self, name: u64, label: &str, length: usize, offered: bool) {
        let label = label.into();
        let known = Name {
            label,
            length,
            offered,
        };
        Arc::make_mut(&mut self.table).insert(name, known);
    }

    /// Every name, in the order of the keys.
    #[cfg(feature = "serde")]
    pub fn sorted(&self) -> Vec<(u64, &Name)> {
        let mut all: Vec<_> = self.table.iter().map(|(&key, name)| (key, name)).collect();
        all.sort_unstable_by_key(|&(key, _)| key);
        all
    }
}

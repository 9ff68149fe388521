//! What is remembered of features' names: their text, a vector's length, and when they are known.

use std::sync::Arc;

use super::field::fields;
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
    fields(&packed.words).map(|field| (field.name, field.length()))
}

impl Names {
    pub fn get(&self, name: u64) -> Option<&Name> {
        self.table.get(&name)
    }

    /// Checks each vector's length. Returns whether [`note`](Self::note) has anything to learn.
    #[inline]
    pub fn check(&self, packed: &Packed, offered: bool) -> Result<bool, Error> {
        let mut fields = shape(packed);
        if (self.last_offered.iter()).all(|&last| fields.next() == Some(last))
            && fields.next().is_none()
        {
            return Ok(false);
        }
        self.check_each(packed, offered)
    }

    fn check_each(&self, packed: &Packed, offered: bool) -> Result<bool, Error> {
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
        let is_news = |(name, _)| self.get(name).is_none_or(|known| offered && !known.offered);
        let changed = shape(packed).any(is_news);
        if changed {
            for ((name, length), label) in shape(packed).zip(packed.labels()) {
                let offered = offered || self.get(name).is_some_and(|known| known.offered);
                self.insert(name, label, length, offered);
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

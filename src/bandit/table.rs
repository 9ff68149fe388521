//! From an arm's name to its position, and back.

use std::hash::Hash;

use indexmap::{Equivalent, IndexMap};

use super::arm_ref::{ArmRef, Lookup};
use super::label::label;
use crate::error::Error;

/// Distinct arms, at least one, at positions that only a removal changes.
pub(crate) struct ArmTable<A> {
    /// Each arm's serial number, which tells it from an earlier arm of the same name. The table is
    /// searched by hash but only walked by position, so the random hasher affects no choice.
    arms: IndexMap<A, u64, foldhash::fast::RandomState>,
    next_serial: u64,
    /// The position last chosen, which the next update usually names: that saves a hash.
    last: usize,
    /// Kept between calls, so that a filtered selection does not allocate.
    eligible: Vec<usize>,
}

impl<A> ArmTable<A> {
    pub fn len(&self) -> usize {
        self.arms.len()
    }

    pub fn get(&self, position: usize) -> Option<&A> {
        self.arms.get_index(position).map(|(arm, _)| arm)
    }

    /// The arms, in order of position.
    pub fn iter(&self) -> indexmap::map::Keys<'_, A, u64> {
        self.arms.keys()
    }

    #[inline]
    pub(super) fn serial(&self, position: usize) -> u64 {
        self.arms[position]
    }
}

impl<A: Clone + Eq + Hash> ArmTable<A> {
    pub fn new(list: Vec<A>) -> Result<Self, Error> {
        if list.is_empty() {
            return Err(Error::NoArms);
        }
        let mut table = Self {
            arms: IndexMap::with_capacity_and_hasher(list.len(), Default::default()),
            next_serial: 0,
            last: 0,
            eligible: Vec::new(),
        };
        list.into_iter().try_for_each(|arm| table.add(arm))?;
        Ok(table)
    }

    /// Puts a new arm in the last position.
    pub fn add(&mut self, arm: A) -> Result<(), Error> {
        match self.arms.entry(arm) {
            indexmap::map::Entry::Occupied(entry) => Err(Error::DuplicateArm {
                arm: label(entry.key()),
            }),
            indexmap::map::Entry::Vacant(entry) => {
                entry.insert(self.next_serial);
                self.next_serial += 1;
                Ok(())
            }
        }
    }

    /// Removes an arm and returns its position, which the last arm takes.
    pub fn remove(&mut self, arm: &impl ArmRef<A>) -> Result<usize, Error> {
        let position = self.position(arm)?;
        if self.len() == 1 {
            let arm = label(arm.key());
            return Err(Error::LastArm { arm });
        }
        self.arms.swap_remove_index(position);
        Ok(position)
    }

    #[inline]
    pub fn find<R: ArmRef<A>>(&self, arm: &R) -> Option<usize> {
        let lookup = Lookup::<A, R>(arm.key());
        match self.get(self.last) {
            Some(last) if lookup.equivalent(last) => Some(self.last),
            _ => self.arms.get_index_of(&lookup),
        }
    }

    /// The position of an arm that must be there.
    #[inline]
    pub fn position(&self, arm: &impl ArmRef<A>) -> Result<usize, Error> {
        self.find(arm).ok_or_else(|| Error::UnknownArm {
            arm: label(arm.key()),
        })
    }

    /// The positions of these arms: increasing, distinct, and at least one.
    pub fn eligible(
        &mut self,
        arms: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<&[usize], Error> {
        self.eligible.clear();
        for arm in arms {
            self.eligible.push(self.position(&arm)?);
        }
        if self.eligible.is_empty() {
            return Err(Error::NoEligibleArm);
        }
        self.eligible.sort_unstable();
        self.eligible.dedup();
        Ok(&self.eligible)
    }

    /// The arm at a position that has just been chosen.
    #[inline]
    pub fn chosen(&mut self, position: usize) -> A {
        self.last = position;
        self.get(position).expect("an arm was chosen").clone()
    }
}

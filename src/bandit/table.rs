//! From an arm's name to its position, and back.

use std::hash::Hash;

use indexmap::IndexSet;

use super::arm_ref::{ArmRef, Lookup};
use super::label::label;
use crate::error::Error;

/// Distinct arms, at least one, at positions that only a removal changes.
#[expect(
    missing_debug_implementations,
    reason = "it cannot be named outside the crate"
)]
pub struct ArmTable<A> {
    /// It is searched by hash but only walked by position, so the random hasher affects no choice.
    arms: IndexSet<A, foldhash::fast::RandomState>,
    /// The position last chosen, which the next update usually names: that saves a hash.
    last: usize,
    /// Made on first use, so that a bandit with fixed arms and no filter stays small.
    extras: Option<Box<Extras>>,
}

#[derive(Default)]
struct Extras {
    /// By position, each added arm's serial number, which tells it from an earlier arm of the same
    /// name. The first arms have 0, and the list is empty until one is added.
    serials: Vec<u64>,
    last_serial: u64,
    /// Kept between calls, so that a filtered selection does not allocate.
    eligible: Vec<usize>,
}

impl<A> ArmTable<A> {
    pub(crate) fn len(&self) -> usize {
        self.arms.len()
    }

    pub(crate) fn get(&self, position: usize) -> Option<&A> {
        self.arms.get_index(position)
    }

    /// The arms, in order of position.
    pub(crate) fn iter(&self) -> indexmap::set::Iter<'_, A> {
        self.arms.iter()
    }

    #[inline]
    pub(crate) fn serial(&self, position: usize) -> u64 {
        let serials = self.extras.as_ref().map(|extras| &extras.serials[..]);
        *serials.unwrap_or_default().get(position).unwrap_or(&0)
    }

    /// Gives an arm the serial number by which all replicas know it.
    #[cfg(feature = "replicated")]
    pub(crate) fn set_serial(&mut self, position: usize, serial: u64) {
        let serials = &mut self.extras.get_or_insert_default().serials;
        serials.resize(self.arms.len(), 0);
        serials[position] = serial;
    }
}

impl<A: Clone + Eq + Hash> ArmTable<A> {
    pub(crate) fn new(list: Vec<A>) -> Result<Self, Error> {
        if list.is_empty() {
            return Err(Error::NoArms);
        }
        let mut table = Self {
            arms: IndexSet::with_capacity_and_hasher(list.len(), Default::default()),
            last: 0,
            extras: None,
        };
        list.into_iter().try_for_each(|arm| table.insert(arm))?;
        Ok(table)
    }

    /// Puts a new arm in the last position.
    pub(crate) fn add(&mut self, arm: A) -> Result<(), Error> {
        self.insert(arm)?;
        let extras = self.extras.get_or_insert_default();
        extras.last_serial += 1;
        extras.serials.resize(self.arms.len() - 1, 0);
        extras.serials.push(extras.last_serial);
        Ok(())
    }

    fn insert(&mut self, arm: A) -> Result<(), Error> {
        match self.arms.insert_full(arm) {
            (_, true) => Ok(()),
            (position, false) => Err(Error::DuplicateArm {
                arm: label(&self.arms[position]),
            }),
        }
    }

    /// Removes an arm and returns its position, which the last arm takes.
    pub(crate) fn remove(&mut self, arm: &impl ArmRef<A>) -> Result<usize, Error> {
        let position = self.position(arm)?;
        if self.len() == 1 {
            let arm = label(arm.key());
            return Err(Error::LastArm { arm });
        }
        self.arms.swap_remove_index(position);
        if let Some(extras) = &mut self.extras
            && !extras.serials.is_empty()
        {
            extras.serials.swap_remove(position);
        }
        Ok(position)
    }

    #[inline]
    pub(crate) fn find<R: ArmRef<A>>(&self, arm: &R) -> Option<usize> {
        let search = || self.arms.get_index_of(&Lookup::<A, R>(arm.key()));
        self.if_last_chosen(arm).or_else(search)
    }

    /// The position of `arm` if it is the one last chosen, which takes no hash.
    #[inline]
    pub(super) fn if_last_chosen<R: ArmRef<A>>(&self, arm: &R) -> Option<usize> {
        (R::key_of(self.get(self.last)?) == arm.key()).then_some(self.last)
    }

    /// The position of an arm that must be there.
    #[inline]
    pub(crate) fn position(&self, arm: &impl ArmRef<A>) -> Result<usize, Error> {
        self.find(arm).ok_or_else(|| Error::UnknownArm {
            arm: label(arm.key()),
        })
    }

    /// The positions of these arms: increasing, distinct, and at least one.
    pub(crate) fn eligible(
        &mut self,
        arms: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<&[usize], Error> {
        let mut positions = std::mem::take(&mut self.extras.get_or_insert_default().eligible);
        positions.clear();
        for arm in arms {
            positions.push(self.position(&arm)?);
        }
        if positions.is_empty() {
            return Err(Error::NoEligibleArm);
        }
        positions.sort_unstable();
        positions.dedup();
        let kept = &mut self.extras.get_or_insert_default().eligible;
        *kept = positions;
        Ok(kept)
    }

    /// The arm at a position that has just been chosen.
    #[inline]
    pub(crate) fn chosen(&mut self, position: usize) -> A {
        self.last = position;
        self.get(position).expect("an arm was chosen").clone()
    }
}

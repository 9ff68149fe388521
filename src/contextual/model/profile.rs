//! An arm as its results know it: which arm it is, and the attributes that it had at the time.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use crate::contextual::features::digest;

#[derive(Debug)]
pub(crate) struct Profile {
    /// Tells the arm from every other that the bandit has had.
    pub serial: u64,
    /// The same for equal profiles.
    pub hash: u64,
    attributes: Box<[u64]>,
    /// If it has no attributes, the first that its arm was given. They apply to earlier results too.
    first_attributes: OnceLock<Box<[u64]>>,
    /// Shared by all the profiles of an arm.
    retired: Arc<AtomicBool>,
}

impl Profile {
    /// The first profile of an arm.
    pub fn new(serial: u64, attributes: &[u64]) -> Arc<Self> {
        Self::sharing(serial, serial, attributes, Arc::default())
    }

    fn sharing(serial: u64, seed: u64, attributes: &[u64], retired: Arc<AtomicBool>) -> Arc<Self> {
        Arc::new(Self {
            serial,
            hash: digest(seed, attributes),
            attributes: attributes.into(),
            first_attributes: OnceLock::new(),
            retired,
        })
    }

    /// Another profile of the same arm.
    pub fn sibling(&self, attributes: &[u64]) -> Arc<Self> {
        // An arm whose attributes were taken away must differ from one that has yet to be given any.
        let seed = if attributes.is_empty() {
            !self.serial
        } else {
            self.serial
        };
        Self::sharing(self.serial, seed, attributes, Arc::clone(&self.retired))
    }

    /// The profile of the same arm once its attributes have been set.
    pub fn described(&self, attributes: &[u64]) -> Arc<Self> {
        if self.attributes.is_empty() && !attributes.is_empty() {
            self.first_attributes.get_or_init(|| attributes.into());
        }
        self.sibling(attributes)
    }

    /// The attributes, packed.
    #[inline]
    pub fn attributes(&self) -> &[u64] {
        self.first_attributes.get().unwrap_or(&self.attributes)
    }

    /// Notes that the arm will not be chosen again. Its results still teach what arms share.
    pub fn retire(&self) {
        self.retired.store(true, Ordering::Relaxed);
    }

    pub fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Relaxed)
    }
}

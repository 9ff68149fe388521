//! Indices that have been computed before.

use super::rule::IndexRule;

/// Slots that each hold one index beside its inputs.
///
/// An index is a pure function of its inputs, so a slot is never stale, whatever the policy has
/// been told, and arms with equal counts tie exactly.
#[derive(Clone, Debug, Default)]
pub(super) struct IndexCache {
    slots: Vec<Slot>,
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    counts: (f64, f64),
    exploration: f64,
    index: f64,
}

impl Slot {
    /// NaN equals nothing, so this matches no inputs.
    const EMPTY: Self = Self {
        counts: (f64::NAN, f64::NAN),
        exploration: f64::NAN,
        index: f64::NAN,
    };

    #[inline]
    fn holds(&self, counts: (f64, f64), exploration: f64) -> bool {
        self.counts == counts && self.exploration == exploration
    }
}

impl IndexCache {
    pub fn resize(&mut self, slots: usize) {
        self.slots.resize(slots, Slot::EMPTY);
    }

    /// The index, from this slot if it is there. Otherwise it is computed, and kept there.
    #[inline]
    pub fn get<R: IndexRule>(&mut self, slot: usize, counts: (f64, f64), exploration: f64) -> f64 {
        if R::CHEAP {
            return R::index(counts, exploration);
        }
        let slot = &mut self.slots[slot];
        if !slot.holds(counts, exploration) {
            *slot = Slot {
                counts,
                exploration,
                index: R::index(counts, exploration),
            };
        }
        slot.index
    }

    /// [`get`](Self::get) from a slot chosen by a hash of the counts, which equal arms share.
    #[inline]
    pub fn get_shared<R: IndexRule>(&mut self, counts: (f64, f64), exploration: f64) -> f64 {
        // Fibonacci hashing: the high bits of the product depend on all bits of the key.
        let key = counts.0.to_bits().rotate_left(32) ^ counts.1.to_bits();
        let hash = (key ^ (key >> 24)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let slot = (hash * self.slots.len() as u64) >> 32;
        self.get::<R>(slot as usize, counts, exploration)
    }

    /// The index, if this slot holds it.
    pub fn peek(&self, slot: usize, counts: (f64, f64), exploration: f64) -> Option<f64> {
        let slot = self.slots.get(slot)?;
        slot.holds(counts, exploration).then_some(slot.index)
    }
}

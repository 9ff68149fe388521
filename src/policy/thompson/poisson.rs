//! Picks out a few of many arms, each independently with its own probability, without visiting
//! the others.
//!
//! A line is cut into slots of equal width, and each arm owns some. The points of a Poisson
//! process of rate 1 are laid along it, so the gaps between them are exponential variates. An arm
//! is *hit* if a point falls in one of its slots. Disjoint parts of a Poisson process are
//! independent, so an arm whose slots have a total width w is hit with probability 1 − exp(−w),
//! independently of the other arms and wherever its slots lie. More slots can therefore be
//! appended at any time, and finding the owner of a point is one array read.

/// The least length that a line is laid out for. Without it, a line of nearly massless arms would
/// have slots so narrow that the first arm to gain mass would need more than there is room for.
const MIN_LENGTH: f64 = 0.1;

#[derive(Clone, Debug)]
pub(super) struct PoissonProcess {
    /// The arm that owns each slot.
    owners: Vec<u16>,
    /// The most slots that there may be, so that growing never allocates.
    max_slots: usize,
    slot_width: f64,
    slots_per_unit: f64,
    length: f64,
}

impl PoissonProcess {
    /// An empty line that can be laid out for `arms` arms without allocating.
    pub fn with_capacity(arms: usize) -> Self {
        Self {
            owners: Vec::with_capacity(max_slots(arms)),
            max_slots: 0,
            slot_width: 1.0,
            slots_per_unit: 1.0,
            length: 0.0,
        }
    }

    /// Empties the line, and sizes its slots for `arms` arms that need a `total` width.
    pub fn reset(&mut self, arms: usize, total: f64) {
        self.max_slots = max_slots(arms);
        self.owners.clear();
        self.owners.reserve(self.max_slots);
        self.slot_width = total.max(MIN_LENGTH) / resolution(arms) as f64;
        self.slots_per_unit = 1.0 / self.slot_width;
        self.length = 0.0;
    }

    /// The length of the line, which is also the expected number of points on it.
    #[inline]
    pub fn length(&self) -> f64 {
        self.length
    }

    /// Adds to the `owned` slots of `arm` until they are more than `width` wide. Returns how many
    /// it then has, or `None` if the line is full.
    pub fn grant(&mut self, arm: usize, owned: u32, width: f64) -> Option<u32> {
        let needed = ((width * self.slots_per_unit) as u32).saturating_add(1);
        let slots = needed.max(owned);
        let total = self.owners.len() + (slots - owned) as usize;
        (total <= self.max_slots).then(|| {
            self.owners.resize(total, arm as u16);
            self.length = total as f64 * self.slot_width;
            slots
        })
    }

    /// The probability that an arm with this many slots is hit.
    pub fn hit_probability(&self, slots: u32) -> f64 {
        -(-f64::from(slots) * self.slot_width).exp_m1()
    }

    /// The arm that owns the slot at `point`, which is less than the length. Rounding can put a
    /// point one slot past the end, where none does.
    #[inline]
    pub fn owner(&self, point: f64) -> Option<u16> {
        let slot = (point * self.slots_per_unit) as u32;
        self.owners.get(slot as usize).copied()
    }

    #[cfg(test)]
    pub fn owners(&self) -> &[u16] {
        &self.owners
    }
}

/// A width that is hit with at least this `probability`, for probabilities up to 0.35.
///
/// The exact width is −ln(1 − x) = x + x²(1/2 + x/3 + …), and the bracket is below 3/4 there.
pub(super) const fn width_for(probability: f64) -> f64 {
    probability * (1.0 + 0.75 * probability)
}

/// How many slots the arms' total width is cut into.
///
/// Rounding up wastes as much as a slot for each arm, so three slots an arm waste at most a third of
/// the hits. A small line fits the processor's cache anyway, so it gets up to 32 slots an arm, and
/// at most 16,384 more in all.
fn resolution(arms: usize) -> usize {
    3 * arms + (arms * (arms + 1).min(29)).min(16_384)
}

/// Room for that rounding, and for the total width to grow. A half-life widens all arms together,
/// and an arm that finds the line full must be drawn at every selection. That is dear only if there
/// are many, so the room rises with the arms, from 1.5 to 5 times the width.
fn max_slots(arms: usize) -> usize {
    resolution(arms) * (3 + arms / 8).min(10) / 2 + arms
}

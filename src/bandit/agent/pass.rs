//! Spreading a pass over many arms across many results, so that no one call is slow.

/// The most arms that the policy is told of in one call.
pub(super) const BATCH: usize = 256;

/// The most arms that one call may visit, however many plays it reports.
const MOST_AT_ONCE: usize = 16 * BATCH;

/// A pass over a list of arms, from its end to its start, in batches that plays pay for.
///
/// It goes backwards so that a `swap_remove` from the list never makes it miss an arm.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pass {
    /// The places below this have yet to be visited.
    left: usize,
    /// The visits that have been paid for and not made.
    credit: usize,
}

impl Pass {
    /// A pass over `length` places. Its first batch is free, so a short list is done at once.
    pub fn over(length: usize) -> Self {
        Self {
            left: length,
            credit: BATCH,
        }
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.left == 0
    }

    /// Pays for `visits` more visits.
    #[inline]
    pub fn earn(&mut self, visits: u64) {
        self.credit = (self.credit as u64)
            .saturating_add(visits)
            .min(MOST_AT_ONCE as u64) as usize;
    }

    /// The next places to visit in a list that now has this `length`, if they have been paid for.
    #[inline]
    pub fn next_batch(&mut self, length: usize) -> Option<impl Iterator<Item = usize> + use<>> {
        self.left = self.left.min(length);
        let size = self.left.min(BATCH);
        if size == 0 || self.credit < size {
            return None;
        }
        self.credit -= size;
        self.left -= size;
        Some((self.left..self.left + size).rev())
    }
}

//! What each step costs, in units of one Beta draw. The figures are rough timings, and affect only
//! when and where a sampler is rebuilt, never the probabilities.

/// One hit: two exponential variates, and sometimes the test for acceptance.
pub(super) const HIT_COST: f64 = 2.0;
/// One evaluation of a density from its shapes.
pub(super) const EVALUATION_COST: f64 = 6.0;
/// A rebuild, for each arm: a few passes to find the threshold, and then an evaluation.
pub(super) const REBUILD_COST: f64 = 16.0;
/// The share of a fresh sampler's work that counts as waste. Posteriors narrow as they learn, so a
/// rebuild may save work even when the work has not grown.
pub(super) const STALENESS_COST: f64 = 0.05;

/// Says when a sampler is due for a rebuild: once the work that a fresh one would have saved adds
/// up to the cost of building it. As in the ski-rental problem, waste and rebuilding then cost
/// about the same, so neither can dominate.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    /// The waste still allowed.
    left: f64,
    /// The work in each selection that a rebuild would not save.
    unavoidable: f64,
}

impl Budget {
    /// A budget that lasts for this much `waste`, for a sampler that should do `work` each time.
    pub fn new(waste: f64, work: f64) -> Self {
        Self {
            left: waste,
            unavoidable: (1.0 - STALENESS_COST) * work,
        }
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.left <= 0.0
    }

    #[inline]
    pub fn overspent(&self) -> f64 {
        -self.left
    }

    /// Counts a selection whose first stage took this much `work`. Even the cheapest counts for a
    /// little, so that every sampler is rebuilt in the end.
    #[inline]
    pub fn charge_selection(&mut self, work: f64) {
        self.left -= (work - self.unavoidable).max(STALENESS_COST);
    }

    /// Counts work that is all waste, such as a fallback.
    #[inline]
    pub fn charge(&mut self, waste: f64) {
        self.left -= waste;
    }
}

//! How far an arm's draw is moved up, and how widely it is spread.
//!
//! Both are in posterior deviations, and are revised when the priors are. The constants were tuned
//! on the worlds and data sets of the benchmark.

use super::dispersion::Dispersion;
use super::weights::LANES;

/// The optimism of an arm that has had at least an even share of the results. If it falls short of
/// that by some factor, its optimism grows by the factor's fourth root. The model is approximate and
/// can be too sure that an arm is poor, and this gives such an arm another try in the end.
const LEAST_OPTIMISM: f64 = 0.7;

/// The spread for yes/no rewards. Precise rewards get more: one of them can change the best arm,
/// so the plays that are made before it arrives should not all go the same way.
const LEAST_SPREAD: f64 = 0.25;

/// The spread when a feature comes only with results. A position can be told apart from the arm
/// that holds it only if the arms change places often enough.
const RESULT_ONLY_SPREAD: f64 = 0.5;

#[derive(Clone, Debug)]
pub(super) struct Exploration {
    pub spread: f64,
    /// For each arm, padded to whole blocks.
    pub optimism: Vec<f64>,
    /// For each arm, the model's count of results when it was added.
    pub added_at: Vec<u64>,
}

impl Exploration {
    pub fn new(arms: usize) -> Self {
        Self {
            spread: LEAST_SPREAD,
            optimism: vec![LEAST_OPTIMISM; arms.next_multiple_of(LANES)],
            added_at: vec![0; arms],
        }
    }

    pub fn add_arm(&mut self, results: u64) {
        self.optimism.truncate(self.added_at.len());
        self.added_at.push(results);
        self.pad();
    }

    /// Removes an arm. The last takes its position.
    pub fn remove_arm(&mut self, arm: usize) {
        self.optimism[arm] = self.optimism[self.added_at.len() - 1];
        self.added_at.swap_remove(arm);
        self.pad();
    }

    fn pad(&mut self) {
        let length = self.added_at.len().next_multiple_of(LANES);
        self.optimism.resize(length, LEAST_OPTIMISM);
    }

    /// `result_only` is whether any feature comes only with results.
    pub fn revise_spread(&mut self, dispersion: &Dispersion, result_only: bool) {
        self.spread = LEAST_SPREAD * dispersion.widening();
        if result_only {
            self.spread = self.spread.max(RESULT_ONLY_SPREAD);
        }
    }

    /// Each arm's dispersion counts its own share of the `results`, up to `window` of them.
    pub fn revise_optimism(&mut self, results: u64, window: u64, arms: &[Dispersion]) {
        for (arm, dispersion) in arms.iter().enumerate() {
            let age = (results - self.added_at[arm]).min(window);
            let even_share = age as f64 / arms.len() as f64;
            let shortfall = ((even_share + 1.0) / (dispersion.count + 1.0)).max(1.0);
            self.optimism[arm] = LEAST_OPTIMISM * shortfall.sqrt().sqrt();
        }
    }
}

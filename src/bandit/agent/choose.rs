//! Choosing arms.

use super::Agent;
use crate::error::Error;
use crate::policy::Arms;

const INELIGIBLE: &str = "the policy must choose an eligible arm";

/// How far from 1 a policy's probabilities may sum.
const TOLERANCE: f64 = 1e-4;

impl Agent {
    /// Starts a play of one of the `eligible` arms, or of any if that is `None`.
    #[inline(always)]
    pub fn select(&mut self, eligible: Option<&[usize]>) -> usize {
        let arms = self
            .notifier
            .view(&self.posteriors, &self.in_flight, eligible);
        let arm = self.notifier.policy.select(&arms, &mut self.rng);
        // Without a filter, the account refuses a position that is out of range.
        assert!(eligible.is_none() || arms.is_eligible(arm), "{INELIGIBLE}");
        self.in_flight.start(arm);
        arm
    }

    /// Starts a play of each of up to `count` arms, best first.
    pub fn select_many(&mut self, eligible: Option<&[usize]>, count: usize) -> Vec<usize> {
        if count == 0 {
            return Vec::new();
        }
        let arms = self
            .notifier
            .view(&self.posteriors, &self.in_flight, eligible);
        let policy = &mut self.notifier.policy;
        let chosen = policy.select_many(&arms, count.min(arms.count()), &mut self.rng);
        let all_eligible = chosen.iter().all(|&arm| arms.is_eligible(arm));
        assert!(all_eligible, "{INELIGIBLE}");
        for &arm in &chosen {
            self.in_flight.start(arm);
        }
        chosen
    }

    /// Starts a play, and gives the probability that its arm had.
    pub fn decide(&mut self, eligible: Option<&[usize]>) -> Result<(usize, f64), Error> {
        let chances = self.probabilities(eligible);
        let chances = chances.filter(|chances| is_distribution(chances, &self.view(eligible)));
        let chances = chances.ok_or_else(|| Error::NoProbabilities {
            policy: self.notifier.policy.name(),
        })?;
        let arm = self.select(eligible);
        // A chance that is too small to compute is still not zero, since the arm was chosen.
        Ok((arm, chances[arm].clamp(f64::MIN_POSITIVE, 1.0)))
    }

    /// Each arm's chance of being the next choice, by position.
    pub fn probabilities(&self, eligible: Option<&[usize]>) -> Option<Vec<f64>> {
        self.notifier.policy.probabilities(&self.view(eligible))
    }
}

/// Whether the eligible arms share all the chance. It is not so if a policy ignores the filter.
fn is_distribution(chances: &[f64], arms: &Arms) -> bool {
    let sums_to_one = |sum: f64| (sum - 1.0).abs() <= TOLERANCE;
    chances.len() == arms.posteriors().len()
        && sums_to_one(arms.iter().map(|(arm, _)| chances[arm]).sum())
}

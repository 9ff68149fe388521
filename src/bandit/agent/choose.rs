//! Choosing arms.

use rand::RngExt;

use super::Agent;
use crate::error::Error;
use crate::policy::Arms;

const INELIGIBLE: &str = "the policy must choose an eligible arm";

/// How far from 1 a policy's probabilities may sum.
const TOLERANCE: f64 = 1e-4;

/// The chance of an arm that was chosen though its computed chance was zero. Thompson sampling's
/// quadrature leaves out tails of about this size.
const UNCOMPUTED_CHANCE: f64 = 1e-8;

/// The chance that a probe which is due is made now. It is not 1, so that in a log no arm ever has a
/// chance of zero that the policy did not give it.
const PROBE_CHANCE: f64 = 0.5;

impl Agent {
    /// Starts a play of one of the `eligible` arms, or of any if that is `None`.
    #[inline(always)]
    pub fn select(&mut self, eligible: Option<&[usize]>) -> usize {
        if self
            .options
            .as_ref()
            .is_some_and(|options| options.changes.is_some())
            && let Some(arm) = self.probe(eligible)
        {
            self.in_flight.start(arm);
            return arm;
        }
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
        let probe = self.probe(eligible);
        let arms = self
            .notifier
            .view(&self.posteriors, &self.in_flight, eligible);
        let policy = &mut self.notifier.policy;
        let mut chosen = policy.select_many(&arms, count.min(arms.count()), &mut self.rng);
        let all_eligible = chosen.iter().all(|&arm| arms.is_eligible(arm));
        assert!(all_eligible, "{INELIGIBLE}");
        // A probe takes the last place.
        if let Some(arm) = probe.filter(|arm| !chosen.contains(arm)) {
            chosen.pop();
            chosen.push(arm);
        }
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
        let computed = Some(chances[arm].min(1.0)).filter(|&chance| chance > 0.0);
        Ok((arm, computed.unwrap_or(UNCOMPUTED_CHANCE)))
    }

    /// Each arm's chance of being the next choice, by position.
    pub fn probabilities(&self, eligible: Option<&[usize]>) -> Option<Vec<f64>> {
        let (policy, arms) = (&self.notifier.policy, self.view(eligible));
        let mut chances = policy.probabilities(&arms)?;
        if let Some(probed) = self.due_probe(eligible) {
            let (floor, even) = (policy.floor(), 1.0 / arms.count() as f64);
            for (arm, chance) in chances.iter_mut().enumerate() {
                let spread = floor * even * f64::from(arms.is_eligible(arm));
                let in_probe = spread + (1.0 - floor) * f64::from(arm == probed);
                *chance += PROBE_CHANCE * (in_probe - *chance);
            }
        }
        Some(chances)
    }

    /// The arm to play in place of the policy's choice, if a probe is due.
    #[inline(never)]
    fn probe(&mut self, eligible: Option<&[usize]>) -> Option<usize> {
        let arm = self.due_probe(eligible)?;
        if !self.rng.random_bool(PROBE_CHANCE) {
            return None;
        }
        // A floor holds for every selection, so it takes its share of these too.
        if self.rng.random::<f64>() < self.notifier.policy.floor() {
            let arms = self
                .notifier
                .view(&self.posteriors, &self.in_flight, eligible);
            return Some(arms.random(&mut self.rng));
        }
        let probes = &mut self.options.as_mut()?.changes.as_mut()?.probes;
        probes.made(arm, self.in_flight.time());
        Some(arm)
    }

    #[inline]
    fn due_probe(&self, eligible: Option<&[usize]>) -> Option<usize> {
        let is_eligible = |arm| eligible.is_none_or(|list| list.binary_search(&arm).is_ok());
        let probes = &self.options().changes.as_ref()?.probes;
        probes.due(self.in_flight.time(), is_eligible)
    }
}

/// Whether the eligible arms share all the chance. It is not so if a policy ignores the filter.
fn is_distribution(chances: &[f64], arms: &Arms) -> bool {
    let sums_to_one = |sum: f64| (sum - 1.0).abs() <= TOLERANCE;
    chances.len() == arms.posteriors().len()
        && sums_to_one(arms.iter().map(|(arm, _)| chances[arm]).sum())
}

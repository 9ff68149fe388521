//! Telling the policy what has changed.

use crate::bandit::in_flight::InFlight;
use crate::policy::{Arms, Change, Outcome, Policy};
use crate::posterior::Posterior;
use crate::sums::Sums;

/// The policy, and the count of its notifications that [`Arms::revision`] shows.
pub(in crate::bandit) struct Notifier {
    pub policy: Box<dyn Policy>,
    revision: u64,
}

impl Notifier {
    pub(super) fn start(policy: Box<dyn Policy>, posteriors: &[Posterior]) -> Self {
        let mut notifier = Self {
            policy,
            revision: 0,
        };
        notifier.changed(Change::Started, posteriors);
        notifier
    }

    /// The arms as the policy sees them.
    #[inline]
    pub(super) fn view<'a>(
        &self,
        posteriors: &'a [Posterior],
        in_flight: &'a InFlight,
        eligible: Option<&'a [usize]>,
    ) -> Arms<'a> {
        let arms = in_flight.view(posteriors, self.revision);
        eligible.map_or(arms, |positions| arms.narrowed(positions))
    }

    #[inline]
    pub(super) fn updated(&mut self, arm: usize, sums: Sums, posterior: &Posterior) {
        let outcome = Outcome {
            successes: sums.successes,
            failures: sums.failures,
        };
        self.revision += 1;
        self.policy.updated(arm, outcome, posterior);
    }

    pub(super) fn revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        if !arms.is_empty() {
            self.revision += 1;
            self.policy.revised(arms, posteriors);
        }
    }

    pub(super) fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        self.revision += 1;
        self.policy.changed(change, posteriors);
    }
}

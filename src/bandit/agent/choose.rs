//! Choosing arms.

use super::Agent;
use crate::bandit::detours::{Chooser, Detours};
use crate::bandit::load::Start;
use crate::error::Error;
use crate::policy::{Arms, eligible_probabilities};

const INELIGIBLE: &str = "the policy must choose an eligible arm";

/// How far from 1 a policy's probabilities may sum.
const TOLERANCE: f64 = 1e-4;

/// The chance of an arm that was chosen though its computed chance was zero. Thompson sampling's
/// quadrature leaves out tails of about this size.
const UNCOMPUTED_CHANCE: f64 = 1e-8;

impl Agent {
    /// Starts a play of one of the `eligible` arms, or of any if that is `None`.
    #[inline(always)]
    pub fn select(&mut self, eligible: Option<&[usize]>) -> usize {
        let arm = if self.options.is_none() && eligible.is_none() {
            let arms = self.notifier.plain_view(&self.posteriors, &self.in_flight);
            self.notifier.policy.select(&arms, &mut self.rng)
        } else {
            self.choose_in_general(eligible)
        };
        // Without a filter, the account refuses a position that is out of range.
        self.in_flight.start(arm);
        arm
    }

    /// The choice with options or a filter, kept out of line so that the rest is short.
    #[inline(never)]
    fn choose_in_general(&mut self, eligible: Option<&[usize]>) -> usize {
        self.end_batches();
        let Some(detours) = self.detours(eligible) else {
            return self.ask_policy(eligible);
        };
        match detours.draw(self.notifier.policy.floor(), &mut self.rng) {
            Chooser::Policy(answering) => self.ask_policy(answering.or(eligible)),
            other => self.take_detour(&other, eligible),
        }
    }

    #[inline(always)]
    fn ask_policy(&mut self, eligible: Option<&[usize]>) -> usize {
        let (policy, arms) =
            self.notifier
                .policy_and_view(&self.posteriors, &self.in_flight, eligible);
        let arm = policy.select(&arms, &mut self.rng);
        assert!(eligible.is_none() || arms.is_eligible(arm), "{INELIGIBLE}");
        arm
    }

    /// The arm of a probe, or else one that the floor draws.
    fn take_detour(&mut self, chooser: &Chooser, eligible: Option<&[usize]>) -> usize {
        let Chooser::Probe(arm) = *chooser else {
            return self
                .notifier
                .view(&self.posteriors, &self.in_flight, eligible)
                .random(&mut self.rng);
        };
        let changes = self
            .options
            .as_mut()
            .and_then(|options| options.changes.as_mut());
        Detours::probed(
            arm,
            changes,
            self.notifier.load_mut(),
            self.in_flight.time(),
        );
        arm
    }

    /// Makes the play of `arm` that has just been chosen one of the shared form.
    #[inline]
    pub fn start_play(&mut self, arm: usize) -> Start {
        let now = self.in_flight.time();
        let start = self.load().start(arm);
        self.reopen_choice(arm);
        self.notifier.load_changed(arm, &self.posteriors);
        while let Some(late) = self.load().next_overdue(now) {
            self.notifier.load_changed(late, &self.posteriors);
        }
        start
    }

    /// Has a policy that has committed think again, if the new load of `arm` matters.
    #[inline]
    pub(super) fn reopen_choice(&mut self, arm: usize) {
        if self.load().matters(arm) {
            self.in_flight.totals.changes_detected += 1;
        }
    }

    /// Starts a play of each of up to `count` arms, best first.
    pub fn select_many(&mut self, eligible: Option<&[usize]>, count: usize) -> Vec<usize> {
        if count == 0 {
            return Vec::new();
        }
        self.end_batches();
        let probe = self.detours(eligible).and_then(|detours| {
            match detours.draw(self.notifier.policy.floor(), &mut self.rng) {
                Chooser::Policy(_) => None,
                other => Some(self.take_detour(&other, eligible)),
            }
        });
        let (policy, arms) =
            self.notifier
                .policy_and_view(&self.posteriors, &self.in_flight, eligible);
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
        self.end_batches();
        let chances = self.probabilities(eligible);
        // They do not sum to 1 if a policy ignores the filter.
        let chances =
            chances.filter(|chances| (chances.iter().sum::<f64>() - 1.0).abs() <= TOLERANCE);
        let chances = chances.ok_or_else(|| Error::NoProbabilities {
            policy: self.notifier.policy.name(),
        })?;
        let arm = self.select(eligible);
        let place = eligible.map_or(arm, |list| list.partition_point(|&other| other < arm));
        let computed = Some(chances[place].min(1.0)).filter(|&chance| chance > 0.0);
        Ok((arm, computed.unwrap_or(UNCOMPUTED_CHANCE)))
    }

    /// Each eligible arm's chance of being the next choice, in order of position.
    pub fn probabilities(&self, eligible: Option<&[usize]>) -> Option<Vec<f64>> {
        let (policy, arms) = (&*self.notifier.policy, self.view(eligible));
        let Some(detours) = self.detours(eligible) else {
            return eligible_probabilities(policy, &arms);
        };
        let offered = self.view(detours.answering().or(eligible));
        let mut own = eligible_probabilities(policy, &offered)?.into_iter();
        let chances = arms.iter().map(|(arm, _)| {
            let chance = if offered.is_eligible(arm) {
                own.next()?
            } else {
                0.0
            };
            Some(detours.chance(arm, chance, policy.floor(), arms.count()))
        });
        chances.collect()
    }

    /// Ends the batches of results that answered no play.
    #[inline]
    pub fn end_batches(&mut self) {
        if let Some(changes) = self
            .options
            .as_mut()
            .and_then(|options| options.changes.as_mut())
        {
            changes.end_batches(&mut self.in_flight);
        }
    }

    #[inline]
    fn detours(&self, eligible: Option<&[usize]>) -> Option<Detours> {
        let changes = self.options().changes.as_ref();
        Detours::new(
            changes,
            self.notifier.load(),
            self.in_flight.time(),
            eligible,
        )
    }

    fn view<'a>(&'a self, eligible: Option<&'a [usize]>) -> Arms<'a> {
        self.notifier
            .view(&self.posteriors, &self.in_flight, eligible)
    }
}

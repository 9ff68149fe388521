//! What the policy is shown, and telling it what has changed.

use crate::bandit::in_flight::InFlight;
use crate::bandit::load::Load;
use crate::policy::{Arms, Change, Outcome, Policy};
use crate::posterior::Posterior;
use crate::sums::Sums;

/// The policy, and the count of its notifications that [`Arms::revision`] shows.
pub(in crate::bandit) struct Notifier {
    pub policy: Box<dyn Policy>,
    revision: u64,
    /// `None` until the first play of the shared form.
    under_load: Option<Box<UnderLoad>>,
}

/// The load, and the posteriors that the policy is shown in view of it.
struct UnderLoad {
    load: Load,
    /// Empty until load bears on some arm.
    shown: Vec<Posterior>,
}

impl UnderLoad {
    /// Brings what is shown of `arm` up to date, and says whether that moved it.
    #[inline]
    fn refresh(&mut self, arm: usize, posteriors: &[Posterior]) -> bool {
        let own = &posteriors[arm];
        let judged = self.load.judge(arm, own.sums, own.plays());
        if self.shown.is_empty() {
            if judged.is_none() {
                return false;
            }
            self.shown = posteriors.to_vec();
        }
        let mut posterior = *own;
        posterior.sums = judged.unwrap_or(own.sums);
        std::mem::replace(&mut self.shown[arm], posterior).sums != posterior.sums
    }
}

impl Notifier {
    pub(super) fn start(policy: Box<dyn Policy>, posteriors: &[Posterior]) -> Self {
        let mut notifier = Self {
            policy,
            revision: 0,
            under_load: None,
        };
        notifier.changed(Change::Started, posteriors);
        notifier
    }

    #[inline]
    pub fn load(&self) -> Option<&Load> {
        self.under_load.as_ref().map(|under| &under.load)
    }

    #[inline]
    pub(super) fn load_mut(&mut self) -> Option<&mut Load> {
        self.under_load.as_mut().map(|under| &mut under.load)
    }

    /// The load, which is made by `new` if there is none yet.
    #[inline]
    pub(super) fn load_or(&mut self, new: impl FnOnce() -> Load) -> &mut Load {
        let new = || {
            Box::new(UnderLoad {
                load: new(),
                shown: Vec::new(),
            })
        };
        &mut self.under_load.get_or_insert_with(new).load
    }

    /// The arms as the policy of a bandit that is not shared sees them.
    #[inline]
    pub(super) fn plain_view<'a>(
        &self,
        posteriors: &'a [Posterior],
        in_flight: &'a InFlight,
    ) -> Arms<'a> {
        in_flight.view(posteriors, self.revision)
    }

    /// The arms as the policy sees them.
    pub(super) fn view<'a>(
        &'a self,
        posteriors: &'a [Posterior],
        in_flight: &'a InFlight,
        eligible: Option<&'a [usize]>,
    ) -> Arms<'a> {
        narrow(
            self.plain_view(shown(&self.under_load, posteriors), in_flight),
            eligible,
        )
    }

    /// The policy, and its [`view`](Self::view).
    #[inline]
    pub(super) fn policy_and_view<'a>(
        &'a mut self,
        posteriors: &'a [Posterior],
        in_flight: &'a InFlight,
        eligible: Option<&'a [usize]>,
    ) -> (&'a mut dyn Policy, Arms<'a>) {
        let arms = self.plain_view(shown(&self.under_load, posteriors), in_flight);
        (&mut *self.policy, narrow(arms, eligible))
    }

    #[inline]
    pub(super) fn updated(&mut self, arm: usize, sums: Sums, posteriors: &[Posterior]) {
        if let Some(under) = &mut self.under_load {
            under.refresh(arm, posteriors);
        }
        self.revision += 1;
        self.policy.updated(
            arm,
            outcome(sums),
            &shown(&self.under_load, posteriors)[arm],
        );
    }

    /// [`updated`](Self::updated) for a bandit that is not shared.
    #[inline]
    pub(super) fn updated_plainly(&mut self, arm: usize, sums: Sums, posterior: &Posterior) {
        self.revision += 1;
        self.policy.updated(arm, outcome(sums), posterior);
    }

    pub(super) fn revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        if let Some(under) = &mut self.under_load {
            for &arm in arms {
                under.load.fade_to(arm, posteriors[arm].sums.count());
                under.refresh(arm, posteriors);
            }
        }
        if !arms.is_empty() {
            self.tell_revised(arms, posteriors);
        }
    }

    /// Follows a change in the load of `arm`.
    #[inline]
    pub(super) fn load_changed(&mut self, arm: usize, posteriors: &[Posterior]) {
        if self
            .under_load
            .as_mut()
            .is_some_and(|under| under.refresh(arm, posteriors))
        {
            self.tell_revised(&[arm], posteriors);
        }
    }

    fn tell_revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        self.revision += 1;
        self.policy
            .revised(arms, shown(&self.under_load, posteriors));
    }

    pub(super) fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        if let Some(under) = &mut self.under_load {
            match change {
                Change::Added => under.load.add_arm(),
                Change::Removed(arm) => under.load.remove_arm(arm),
                Change::Started | Change::Faded => {
                    under.shown.clear();
                    (0..posteriors.len()).for_each(|arm| _ = under.refresh(arm, posteriors));
                }
            }
            if !under.shown.is_empty() {
                change.apply(&mut under.shown, posteriors.len(), |arm| posteriors[arm]);
            }
        }
        self.revision += 1;
        self.policy
            .changed(change, shown(&self.under_load, posteriors));
    }
}

#[inline]
fn shown<'a>(
    under_load: &'a Option<Box<UnderLoad>>,
    posteriors: &'a [Posterior],
) -> &'a [Posterior] {
    match under_load {
        Some(under) if !under.shown.is_empty() => &under.shown,
        _ => posteriors,
    }
}

#[inline]
fn narrow<'a>(arms: Arms<'a>, eligible: Option<&'a [usize]>) -> Arms<'a> {
    eligible.map_or(arms, |positions| arms.narrowed(positions))
}

#[inline]
fn outcome(sums: Sums) -> Outcome {
    Outcome {
        successes: sums.successes,
        failures: sums.failures,
    }
}

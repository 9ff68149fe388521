//! The part of a bandit that chooses and learns. It knows arms by position only.
//!
//! `choose` and `learn` are the two halves of a round. The other files are options that they call.

pub(super) mod changes;
mod choose;
mod fade;
mod learn;
mod notifier;
mod pass;
mod prior_learning;

use std::num::NonZeroU64;

use self::changes::Changes;
pub(super) use self::fade::Fade;
pub(super) use self::notifier::Notifier;
use self::prior_learning::{MOST_ARMS_WITHOUT, PriorLearning};
use super::in_flight::InFlight;
use crate::policy::{Arms, Change, Policy};
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::rng::{Generator, generator};
use crate::scale::RewardScale;

pub(super) struct Agent {
    pub posteriors: Vec<Posterior>,
    pub in_flight: InFlight,
    pub notifier: Notifier,
    pub rng: Generator,
    /// The prior of an arm that is added without one.
    pub prior: Prior,
    pub scale: Option<RewardScale>,
    pub fade: Option<Box<Fade>>,
    pub changes: Option<Box<Changes>>,
    /// Whether the prior is learned once there are enough arms.
    pub learns_prior: bool,
    /// Made only when it is needed, so that a small bandit stays small.
    pub prior_learning: Option<Box<PriorLearning>>,
}

impl Agent {
    /// An agent with no option turned on.
    pub fn new(
        posteriors: Vec<Posterior>,
        prior: Prior,
        policy: Box<dyn Policy>,
        seed: Option<u64>,
    ) -> Self {
        Self {
            in_flight: InFlight::new(posteriors.len()),
            notifier: Notifier::start(policy, &posteriors),
            posteriors,
            rng: generator(seed),
            prior,
            scale: None,
            fade: None,
            changes: None,
            learns_prior: false,
            prior_learning: None,
        }
    }

    pub fn set_fade(&mut self, fade: Fade) {
        self.in_flight.totals.half_life = NonZeroU64::new(fade.half_life);
        self.fade = Some(Box::new(fade));
    }

    /// Has the prior learned whenever there are enough arms. A half-life must be set first.
    pub fn learn_prior(&mut self) {
        self.learns_prior = true;
        if self.posteriors.len() > MOST_ARMS_WITHOUT {
            self.prior_learning();
        }
    }

    pub fn prior_learning(&mut self) -> &mut PriorLearning {
        let start = || Box::new(PriorLearning::new(&self.posteriors, self.fade.is_some()));
        self.prior_learning.get_or_insert_with(start)
    }

    /// The arms as the policy sees them.
    #[inline]
    fn view<'a>(&'a self, eligible: Option<&'a [usize]>) -> Arms<'a> {
        self.notifier
            .view(&self.posteriors, &self.in_flight, eligible)
    }

    pub fn add_arm(&mut self, own_prior: Option<Prior>) {
        self.posteriors.push(own_prior.unwrap_or(self.prior).into());
        self.in_flight.add_arm();
        if let Some(fade) = &mut self.fade {
            fade.add_arm();
        }
        if let Some(changes) = &mut self.changes {
            changes.add_arm();
        }
        if let Some(learning) = &mut self.prior_learning {
            learning.add_arm(self.posteriors.len());
        }
        if self.learns_prior {
            self.learn_prior();
            if own_prior.is_some() {
                let arm = self.posteriors.len() - 1;
                self.prior_learning().exempt.insert(arm);
            }
        }
        self.notifier.changed(Change::Added, &self.posteriors);
    }

    /// Removes an arm. The last arm takes its position.
    pub fn remove_arm(&mut self, arm: usize) -> Posterior {
        let posterior = self.posteriors.swap_remove(arm);
        self.in_flight.remove_arm(arm, posterior.plays());
        if let Some(fade) = &mut self.fade {
            fade.remove_arm(arm);
        }
        if let Some(changes) = &mut self.changes {
            changes.remove_arm(arm);
        }
        if let Some(learning) = &mut self.prior_learning {
            learning.remove_arm(arm, self.posteriors.len());
        }
        self.notifier
            .changed(Change::Removed(arm), &self.posteriors);
        posterior
    }
}

//! The part of a bandit that chooses and learns. It knows arms by position only.
//!
//! `choose` and `learn` are the two halves of a round. The other files are options that they call.

mod choose;
mod fade;
mod learn;
mod notifier;
mod options;
mod pass;
mod prior_learning;

use std::num::NonZeroU64;

pub(super) use self::fade::Fade;
use self::notifier::Notifier;
use self::options::Options;
use self::prior_learning::{MOST_ARMS_WITHOUT, PriorLearning};
use super::in_flight::InFlight;
use crate::policy::{Arms, Change, Policy};
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::rng::{Generator, generator};

pub(super) struct Agent {
    pub posteriors: Vec<Posterior>,
    pub in_flight: InFlight,
    pub notifier: Notifier,
    pub rng: Generator,
    /// The prior of an arm that is added without one.
    pub prior: Prior,
    /// Whether the prior is learned once there are enough arms.
    pub learns_prior: bool,
    /// `None` until one is in use, so that a plain bandit stays small and a round checks one thing.
    options: Option<Box<Options>>,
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
            learns_prior: false,
            options: None,
        }
    }

    #[inline]
    pub fn options(&self) -> &Options {
        self.options.as_deref().unwrap_or(Options::NONE)
    }

    pub fn options_mut(&mut self) -> &mut Options {
        self.options.get_or_insert_default()
    }

    pub fn set_fade(&mut self, fade: Fade) {
        self.in_flight.totals.half_life = NonZeroU64::new(fade.half_life);
        self.options_mut().fade = Some(fade);
    }

    /// Has the prior learned whenever there are enough arms. A half-life must be set first.
    pub fn learn_prior(&mut self) {
        self.learns_prior = true;
        if self.posteriors.len() > MOST_ARMS_WITHOUT {
            self.prior_learning();
        }
    }

    pub fn prior_learning(&mut self) -> &mut PriorLearning {
        let options = self.options.get_or_insert_default();
        let start = || PriorLearning::new(&self.posteriors, options.fade.is_some());
        options.prior_learning.get_or_insert_with(start)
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
        if let Some(options) = &mut self.options {
            options.add_arm();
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
        if let Some(options) = &mut self.options {
            options.remove_arm(arm, self.posteriors.len());
        }
        self.notifier
            .changed(Change::Removed(arm), &self.posteriors);
        posterior
    }
}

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
#[cfg(feature = "replicated")]
mod remote;
mod scales;

use std::num::NonZeroU64;

pub(super) use self::fade::Fade;
use self::notifier::Notifier;
use self::options::Options;
pub(super) use self::prior_learning::{CommonPrior, PriorKind};
use self::prior_learning::{MOST_ARMS_WITHOUT, PriorLearning};
pub(super) use self::scales::Scales;
use super::in_flight::InFlight;
use super::load::Load;
use crate::policy::{Change, Policy};
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::rng::{Generator, generator};
use crate::scale::RewardScale;
use crate::sums::Sums;

pub(super) struct Agent {
    pub posteriors: Vec<Posterior>,
    pub in_flight: InFlight,
    pub notifier: Notifier,
    pub rng: Generator,
    pub prior: CommonPrior,
    /// `None` until one is in use, so that a plain bandit stays small and a round checks one thing.
    options: Option<Box<Options>>,
}

impl Agent {
    /// An agent with no option turned on.
    pub fn new(
        posteriors: Vec<Posterior>,
        prior: CommonPrior,
        policy: Box<dyn Policy>,
        seed: Option<u64>,
    ) -> Self {
        Self {
            in_flight: InFlight::new(posteriors.len()),
            notifier: Notifier::start(policy, &posteriors),
            posteriors,
            rng: generator(seed),
            prior,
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

    /// The scale that the user gave.
    #[inline]
    pub fn stated_scale(&self) -> Option<RewardScale> {
        self.options().scales.as_ref().map(|scales| scales.stated)
    }

    /// The scale that the posteriors are about.
    #[inline]
    pub fn support(&self) -> RewardScale {
        self.options()
            .scales
            .as_ref()
            .map_or(RewardScale::UNIT, |scales| scales.support)
    }

    /// The load, which is kept from the first play of the shared form.
    #[inline]
    fn load(&mut self) -> &mut Load {
        self.notifier.load_or(|| {
            // This also makes the options, without which a round would take the plain path.
            let options = self.options.get_or_insert_default();
            let failure = options
                .scales
                .map_or(Sums::of(0.0), |scales| scales.failure());
            Load::new(self.posteriors.len(), failure, options.changes.is_some())
        })
    }

    /// Has the prior follow the results, if it is of a kind that does so with this scale and this
    /// many arms. A half-life must be set first.
    pub fn follow_results(&mut self) {
        let kind = self.prior.kind;
        if (kind.is_learned() && self.posteriors.len() > MOST_ARMS_WITHOUT)
            || (kind.is_flat() && self.options().scales.is_some())
        {
            self.prior_learning();
        }
    }

    pub fn prior_learning(&mut self) -> &mut PriorLearning {
        let options = self.options.get_or_insert_default();
        let start = || PriorLearning::new(&self.posteriors, options.fade.is_some());
        options.prior_learning.get_or_insert_with(start)
    }

    pub fn add_arm(&mut self, own_prior: Option<Prior>) {
        self.posteriors.push(Posterior::unplayed(
            own_prior.map_or(self.prior.results, |own| own.results()),
        ));
        self.in_flight.add_arm();
        if let Some(options) = &mut self.options {
            options.add_arm();
        }
        self.follow_results();
        if own_prior.is_some()
            && (self.prior.kind.is_learned() || self.options().prior_learning.is_some())
        {
            let arm = self.posteriors.len() - 1;
            self.prior_learning().exempt.insert(arm);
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

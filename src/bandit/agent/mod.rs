//! The part of a bandit that chooses and learns. It knows arms by position only.
//!
//! `choose` and `learn` are the two halves of a round. The other files are options that they call.

mod choose;
mod fade;
mod learn;
mod notifier;
mod pass;

pub(super) use self::fade::Fade;
pub(super) use self::notifier::Notifier;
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
        }
    }

    pub fn set_fade(&mut self, fade: Fade) {
        self.in_flight.totals.half_life = Some(fade.half_life);
        self.fade = Some(Box::new(fade));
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
        self.notifier.changed(Change::Added, &self.posteriors);
    }

    /// Removes an arm. The last arm takes its position.
    pub fn remove_arm(&mut self, arm: usize) -> Posterior {
        let posterior = self.posteriors.swap_remove(arm);
        self.in_flight.remove_arm(arm, posterior.plays());
        if let Some(fade) = &mut self.fade {
            fade.remove_arm(arm);
        }
        self.notifier
            .changed(Change::Removed(arm), &self.posteriors);
        posterior
    }
}

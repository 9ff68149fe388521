//! Learning from results.

use super::Agent;
use crate::error::Error;
use crate::moments::Moments;
use crate::policy::Change;
use crate::prior::Prior;
use crate::scale::RewardScale;
use crate::sums::Sums;

impl Agent {
    /// Learns one result, in the user's units.
    #[inline(always)]
    pub fn update(&mut self, arm: usize, value: f64) -> Result<(), Error> {
        self.posteriors[arm].check_room(1)?;
        let reward = match self.scale {
            None if (0.0..=1.0).contains(&value) => value,
            None => return Err(Error::InvalidReward { value }),
            Some(scale) => self.reward_for(scale, value)?,
        };
        self.in_flight.finish(arm);
        self.learn(arm, Sums::of(reward), 1);
        Ok(())
    }

    /// Ends a play with the worst reward. An arm at its limit of plays only ends it.
    pub fn fail(&mut self, arm: usize) {
        let worst = self.scale.map_or(0.0, |scale| scale.worst());
        if self.update(arm, worst).is_err() {
            self.cancel(arm);
        }
    }

    /// Ends a play with no result.
    pub fn cancel(&mut self, arm: usize) {
        if self.in_flight.counts()[arm] > 0 {
            self.in_flight.cancel(arm);
            let posterior = &self.posteriors[arm];
            self.notifier.updated(arm, Sums::default(), posterior);
        }
    }

    /// Learns yes/no results in bulk.
    pub fn record(&mut self, arm: usize, successes: u64, failures: u64) -> Result<(), Error> {
        self.posteriors[arm].check_room(u128::from(successes) + u128::from(failures))?;
        let mut sums = Sums::yes_no(successes as f64, failures as f64);
        if let Some(mut scale) = self.scale {
            let amounts = [(1.0, sums.successes), (0.0, sums.failures)];
            let present = amounts.into_iter().filter(|&(_, count)| count > 0.0);
            for (amount, _) in present.clone() {
                scale = scale.widened_to(amount)?;
            }
            self.set_scale(scale);
            sums = Sums::default();
            present.for_each(|(amount, count)| sums += Sums::of(scale.position(amount)) * count);
        }
        self.learn_in_bulk(arm, sums, successes + failures);
        Ok(())
    }

    /// Learns amounts in bulk.
    pub fn record_amounts(
        &mut self,
        arm: usize,
        plays: u64,
        moments: Moments,
    ) -> Result<(), Error> {
        self.posteriors[arm].check_room(plays.into())?;
        let sums = match self.scale {
            None => moments.unit_sums()?,
            Some(scale) => {
                let scale = moments.widen(scale)?;
                self.set_scale(scale);
                moments.sums_on(&scale)
            }
        };
        self.learn_in_bulk(arm, sums, plays);
        Ok(())
    }

    fn learn_in_bulk(&mut self, arm: usize, sums: Sums, plays: u64) {
        self.in_flight.finish_many(arm, plays);
        self.learn(arm, sums, plays);
    }

    #[inline(always)]
    fn learn(&mut self, arm: usize, sums: Sums, plays: u64) {
        if self.fade.is_some() | self.changes.is_some() | self.prior_learning.is_some() {
            return self.learn_with_options(arm, sums, plays);
        }
        self.add(arm, sums, plays);
    }

    #[inline(always)]
    fn add(&mut self, arm: usize, sums: Sums, plays: u64) {
        let posterior = &mut self.posteriors[arm];
        posterior.add(sums, plays);
        self.notifier.updated(arm, sums, posterior);
    }

    #[inline(never)]
    fn learn_with_options(&mut self, arm: usize, sums: Sums, plays: u64) {
        let now = self.in_flight.time();
        if let Some(fade) = &mut self.fade {
            fade.before_result(arm, now, &mut self.posteriors, &mut self.notifier);
        }
        self.add(arm, sums, plays);
        let in_flight = self.in_flight.counts()[arm];
        if let Some(changes) = &mut self.changes
            && let Some(since) = changes.observe(arm, (sums, plays), in_flight, now)
        {
            self.forget_all_but(arm, since);
        }
        if let Some(learning) = &mut self.prior_learning {
            let (prior, notifier) = (&mut self.prior, &mut self.notifier);
            learning.after_results(arm, (sums, plays), prior, &mut self.posteriors, notifier);
        }
    }

    /// Leaves an arm only its results `since` a change.
    #[cold]
    fn forget_all_but(&mut self, arm: usize, since: Sums) {
        let evidence = &mut self.posteriors[arm].sums;
        // A half-life may have forgotten more already.
        if since.count() < evidence.count() {
            *evidence = since;
        }
        self.in_flight.totals.changes_detected += 1;
        self.notifier.revised(&[arm], &self.posteriors);
    }

    #[inline(never)]
    fn reward_for(&mut self, scale: RewardScale, amount: f64) -> Result<f64, Error> {
        let scale = scale.widened_to(amount)?;
        self.set_scale(scale);
        Ok(scale.position(amount))
    }

    #[inline]
    fn set_scale(&mut self, wider: RewardScale) {
        if let Some(old) = self.scale.replace(wider).filter(|&old| old != wider) {
            self.convert(&old, &wider);
        }
    }

    /// Restates all that is known on a wider scale. This visits every arm.
    #[cold]
    fn convert(&mut self, old: &RewardScale, wider: &RewardScale) {
        // The flat prior spans whatever the scale is. Any other names an amount, and keeps to it.
        let convert_prior = |prior: Prior| {
            if prior == Prior::default() {
                return prior;
            }
            let moved = old.convert(Sums::yes_no(prior.alpha(), prior.beta()), wider);
            Prior::clamped(moved.successes, moved.failures)
        };
        self.prior = convert_prior(self.prior);
        for posterior in &mut self.posteriors {
            posterior.prior = convert_prior(posterior.prior);
            posterior.sums = old.convert(posterior.sums, wider);
        }
        if let Some(changes) = &mut self.changes {
            changes.convert(|sums| old.convert(sums, wider));
        }
        if let Some(learning) = &mut self.prior_learning {
            for sums in learning.unfaded.iter_mut().flatten() {
                *sums = old.convert(*sums, wider);
            }
        }
        self.notifier.changed(Change::Faded, &self.posteriors);
    }
}

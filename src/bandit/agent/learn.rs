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
    pub fn update(&mut self, arm: usize, value: f64, is_yes_no: bool) -> Result<(), Error> {
        let is_plain = self.options.is_none() && (0.0..=1.0).contains(&value);
        if !is_plain || self.posteriors[arm].is_full() {
            return self.update_in_general(arm, value, is_yes_no);
        }
        self.in_flight.finish(arm);
        let (posterior, sums) = (&mut self.posteriors[arm], Sums::of(value));
        posterior.add(sums, 1);
        self.notifier.updated(arm, sums, posterior);
        Ok(())
    }

    /// [`update`](Self::update) with options or an error, kept out of line so that the rest is short.
    #[inline(never)]
    fn update_in_general(&mut self, arm: usize, value: f64, is_yes_no: bool) -> Result<(), Error> {
        self.posteriors[arm].check_room(1)?;
        let reward = match self.options().scale {
            None if (0.0..=1.0).contains(&value) => value,
            None => return Err(Error::InvalidReward { value }),
            Some(scale) => {
                if is_yes_no {
                    scale.check_yes_no()?;
                }
                let wider = scale.widened_to(value)?;
                self.widen(scale, wider);
                wider.position(value)
            }
        };
        self.in_flight.finish(arm);
        self.learn(arm, Sums::of(reward), 1);
        Ok(())
    }

    /// Ends a play with the worst reward. An arm at its limit of plays only ends it.
    pub fn fail(&mut self, arm: usize) {
        let worst = self.options().scale.map_or(0.0, |scale| scale.worst());
        if self.update(arm, worst, false).is_err() {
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
        if let Some(old) = self.options().scale {
            old.check_yes_no()?;
            let mut scale = old;
            let amounts = [(1.0, sums.successes), (0.0, sums.failures)];
            let present = amounts.into_iter().filter(|&(_, count)| count > 0.0);
            for (amount, _) in present.clone() {
                scale = scale.widened_to(amount)?;
            }
            self.widen(old, scale);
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
        let sums = match self.options().scale {
            None => moments.unit_sums()?,
            Some(scale) => {
                let wider = moments.widen(scale)?;
                self.widen(scale, wider);
                moments.sums_on(&wider)
            }
        };
        self.learn_in_bulk(arm, sums, plays);
        Ok(())
    }

    fn learn_in_bulk(&mut self, arm: usize, sums: Sums, plays: u64) {
        self.in_flight.finish_many(arm, plays);
        self.learn(arm, sums, plays);
    }

    /// Adds results that have been checked, and that the account of plays in flight has seen.
    #[inline(always)]
    fn learn(&mut self, arm: usize, sums: Sums, plays: u64) {
        let (posteriors, notifier) = (&mut self.posteriors, &mut self.notifier);
        let (mut options, now) = (self.options.as_deref_mut(), self.in_flight.time());
        if let Some(fade) = options.as_mut().and_then(|options| options.fade.as_mut()) {
            fade.before_result(arm, now, posteriors, notifier);
        }
        posteriors[arm].add(sums, plays);
        notifier.updated(arm, sums, &posteriors[arm]);

        let Some(options) = options else { return };
        if let Some(changes) = &mut options.changes
            && let Some(since) = changes.observe(arm, (sums, plays), &self.in_flight)
        {
            // A half-life may have forgotten more already.
            if since.count() < posteriors[arm].sums.count() {
                posteriors[arm].sums = since;
            }
            self.in_flight.totals.changes_detected += 1;
            notifier.revised(&[arm], posteriors);
        }
        if let Some(learning) = &mut options.prior_learning {
            learning.after_results(arm, (sums, plays), &mut self.prior, posteriors, notifier);
        }
    }

    #[inline]
    fn widen(&mut self, old: RewardScale, wider: RewardScale) {
        if old != wider {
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
        let options = self.options_mut();
        options.convert(|sums| old.convert(sums, wider));
        options.scale = Some(*wider);
        self.notifier.changed(Change::Faded, &self.posteriors);
    }
}

//! Learning from results.

use super::Agent;
use super::options::Options;
use crate::bandit::changes::Arrival;
use crate::bandit::load::Start;
use crate::error::Error;
use crate::moments::Moments;
use crate::policy::Change;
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
        self.notifier.updated_plainly(arm, sums, posterior);
        Ok(())
    }

    /// [`update`](Self::update) with options or an error, kept out of line so that the rest is short.
    #[inline(never)]
    fn update_in_general(&mut self, arm: usize, value: f64, is_yes_no: bool) -> Result<(), Error> {
        let sums = self.admit(arm, value, is_yes_no)?;
        let arrival = Arrival::of(arm, 1, false, &self.in_flight);
        self.in_flight.finish(arm);
        self.learn(arm, sums, 1, arrival);
        Ok(())
    }

    /// Ends a play of the shared form with a result. One that is refused cancels the play.
    #[inline]
    pub fn finish_play(
        &mut self,
        arm: usize,
        start: Start,
        value: f64,
        is_yes_no: bool,
    ) -> Result<(), Error> {
        let sums = self
            .admit(arm, value, is_yes_no)
            .inspect_err(|_| self.cancel_play(arm, start))?;
        self.load().end(arm, start, Some(sums));
        self.reopen_choice(arm);
        self.in_flight.finish(arm);
        self.learn(arm, sums, 1, Arrival::Play(start));
        Ok(())
    }

    /// Ends a play of the shared form with no result.
    pub fn cancel_play(&mut self, arm: usize, start: Start) {
        self.load().end(arm, start, None);
        self.reopen_choice(arm);
        self.in_flight.cancel(arm);
        self.notifier
            .updated(arm, Sums::default(), &self.posteriors);
    }

    /// Ends a play with no result.
    pub fn cancel(&mut self, arm: usize) {
        if self.in_flight.counts()[arm] > 0 {
            self.in_flight.cancel(arm);
            self.notifier
                .updated(arm, Sums::default(), &self.posteriors);
        }
    }

    /// Learns yes/no results in bulk.
    pub fn record(&mut self, arm: usize, successes: u64, failures: u64) -> Result<(), Error> {
        self.posteriors[arm].check_room(u128::from(successes) + u128::from(failures))?;
        let admit = |value, count| match count {
            0 => Ok(None),
            _ => RewardScale::admit(self.stated_scale(), value, true)
                .map(|amount| Some((amount, count))),
        };
        let amounts = [admit(1.0, successes)?, admit(0.0, failures)?]
            .into_iter()
            .flatten();
        for (amount, count) in amounts.clone() {
            (0..count.min(2)).try_for_each(|_| self.make_room(amount))?;
        }
        let support = self.support();
        let sums = amounts.map(|(amount, count)| Sums::of(support.position(amount)) * count as f64);
        self.learn_in_bulk(arm, sums.sum(), successes + failures);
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
        moments.admit(self.stated_scale())?;
        if let Some(scales) = self.options().scales {
            let wider = moments.widen(scales.support)?;
            // The sums show how good their best amount and their second best must be.
            let best = moments.widen(scales.up_to_best())?.best();
            let (low, high) = wider.bounds();
            self.widen(wider);
            for amount in [Some(best), moments.second_best(&wider)]
                .into_iter()
                .flatten()
            {
                self.make_room(amount.clamp(low, high))?;
            }
        }
        self.learn_in_bulk(arm, moments.sums_on(&self.support()), plays);
        Ok(())
    }

    fn learn_in_bulk(&mut self, arm: usize, sums: Sums, plays: u64) {
        let arrival = Arrival::of(arm, plays, true, &self.in_flight);
        self.in_flight.finish_many(arm, plays);
        self.learn(arm, sums, plays, arrival);
    }

    /// Checks one result, makes room for it, and gives its sums.
    #[inline(always)]
    fn admit(&mut self, arm: usize, value: f64, is_yes_no: bool) -> Result<Sums, Error> {
        self.posteriors[arm].check_room(1)?;
        let mut amount = RewardScale::admit(self.stated_scale(), value, is_yes_no)?;
        let Some(Options {
            scales: Some(scales),
            changes,
            ..
        }) = self.options.as_deref_mut()
        else {
            return Ok(Sums::of(amount));
        };
        if let Some(changes) = changes {
            amount = changes.temper(arm, self.posteriors[arm].plays(), amount, &scales.stated);
        }
        self.make_room(amount)?;
        Ok(Sums::of(self.support().position(amount)))
    }

    /// Adds results that have been checked, and that the account of plays in flight has seen.
    #[inline(always)]
    fn learn(&mut self, arm: usize, sums: Sums, plays: u64, arrival: Arrival) {
        let (posteriors, notifier) = (&mut self.posteriors, &mut self.notifier);
        let (mut options, now) = (self.options.as_deref_mut(), self.in_flight.time());
        if let Some(fade) = options.as_mut().and_then(|options| options.fade.as_mut()) {
            fade.before_result(arm, now, posteriors, notifier);
        }
        posteriors[arm].add(sums, plays);
        notifier.updated(arm, sums, posteriors);

        let Some(options) = options else { return };
        if let Some(changes) = &mut options.changes {
            let (results, evidence) = ((sums, plays, arrival), &mut posteriors[arm].sums);
            if changes.observe(
                arm,
                results,
                evidence,
                &mut self.in_flight,
                notifier.load_mut(),
            ) {
                notifier.revised(&[arm], posteriors);
            } else {
                notifier.load_changed(arm, posteriors);
            }
        }
        if let Some(learning) = &mut options.prior_learning {
            let scales = options.scales.as_ref();
            learning.after_results(
                arm,
                (sums, plays),
                (&mut self.prior, scales),
                posteriors,
                notifier,
            );
        }
    }

    /// Has the scales take in an amount that has been admitted.
    #[inline]
    fn make_room(&mut self, amount: f64) -> Result<(), Error> {
        let Some(scales) = &self.options().scales else {
            return Ok(());
        };
        self.widen(scales.support.widened_to(amount)?);
        let options = self.options_mut();
        if options
            .scales
            .as_mut()
            .is_some_and(|scales| scales.note(amount))
            && let Some(learning) = &mut options.prior_learning
        {
            learning.next_fit = 0;
        }
        Ok(())
    }

    #[inline]
    fn widen(&mut self, wider: RewardScale) {
        if self.support() != wider {
            self.convert(&self.support(), &wider);
        }
    }

    /// Restates all that is known on a wider scale. This visits every arm.
    #[cold]
    fn convert(&mut self, old: &RewardScale, wider: &RewardScale) {
        let convert = |sums| old.convert(sums, wider);
        self.prior.results = convert(self.prior.results);
        for posterior in &mut self.posteriors {
            (posterior.prior, posterior.sums) = (convert(posterior.prior), convert(posterior.sums));
        }
        self.options_mut().convert(wider, convert);
        if let Some(load) = self.notifier.load_mut() {
            load.convert(convert);
        }
        self.notifier.changed(Change::Faded, &self.posteriors);
    }
}

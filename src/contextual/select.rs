//! Asking a contextual bandit for arms.

use std::hash::Hash;

use rand::RngExt;

use super::bandit::ContextualBandit;
use super::choosing::{Indexes, Lottery};
use super::features::{Context, Encoded, Packed};
use crate::bandit::detours::{Chooser, Detours};
use crate::bandit::{ArmRef, Decision};
use crate::error::Error;

/// Memory that choices reuse.
#[derive(Default)]
pub(super) struct Scratch {
    pub indexes: Indexes,
    pub lottery: Lottery,
    pub attributes: Encoded,
    eligible: Vec<usize>,
}

impl<A: Clone + Eq + Hash> ContextualBandit<A> {
    /// Chooses an arm for `context`, at a cost that grows with its features times the arms.
    ///
    /// # Errors
    /// If the context is invalid.
    pub fn select(&mut self, context: &Context) -> Result<A, Error> {
        let (arm, _) = self.with_packed(context, |bandit, context| bandit.choose(context, None))?;
        Ok(self.arms.chosen(arm))
    }

    /// Chooses among the `eligible` arms only, at a cost that depends on their number. Their order
    /// and any repeats make no difference.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let mut bandit = ContextualBandit::new(["news", "sport", "travel"])?;
    /// let context = Context::new().number("age", 31);
    /// assert_ne!(bandit.select_among(&context, ["news", "travel"])?, "sport");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the context is invalid, or the list is empty or has an unknown arm.
    pub fn select_among(
        &mut self,
        context: &Context,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<A, Error> {
        let (arm, _) = self.with_packed(context, |bandit, context| {
            bandit.among(context, eligible, Self::choose)
        })?;
        Ok(self.arms.chosen(arm))
    }

    /// Chooses `count` distinct arms, best first, or all of them if there are fewer. Each
    /// is a play, and needs a result: see [`update`](Self::update).
    ///
    /// # Errors
    /// If the context is invalid.
    pub fn select_many(&mut self, context: &Context, count: usize) -> Result<Vec<A>, Error> {
        self.with_packed(context, |bandit, context| bandit.rank(context, None, count))
    }

    /// [`select_many`](Self::select_many) among the `eligible` arms only.
    ///
    /// # Errors
    /// If the context is invalid, or the list is empty or has an unknown arm.
    pub fn select_many_among(
        &mut self,
        context: &Context,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
        count: usize,
    ) -> Result<Vec<A>, Error> {
        self.with_packed(context, |bandit, context| {
            bandit.among(context, eligible, |bandit, context, eligible| {
                bandit.rank(context, eligible, count)
            })
        })
    }

    /// Chooses an arm as [`select`](Self::select) does, and gives the probability that it had. That
    /// costs no more.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let mut bandit = ContextualBandit::builder(0..4).floor(0.05).build()?;
    /// let decision = bandit.decide(&Context::new().category("country", "de"))?;
    /// assert!((decision.probability - 0.25).abs() < 1e-6);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the context is invalid.
    pub fn decide(&mut self, context: &Context) -> Result<Decision<A>, Error> {
        let choice = self.with_packed(context, |bandit, context| bandit.choose(context, None))?;
        Ok(self.decision(choice))
    }

    /// [`decide`](Self::decide) among the `eligible` arms only.
    ///
    /// # Errors
    /// If the context is invalid, or the list is empty or has an unknown arm.
    pub fn decide_among(
        &mut self,
        context: &Context,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
    ) -> Result<Decision<A>, Error> {
        let choice = self.with_packed(context, |bandit, context| {
            bandit.among(context, eligible, Self::choose)
        })?;
        Ok(self.decision(choice))
    }

    /// Calls `work` with the positions of the eligible arms.
    pub(super) fn among<T>(
        &mut self,
        context: &Packed,
        eligible: impl IntoIterator<Item: ArmRef<A>>,
        work: impl FnOnce(&mut Self, &Packed, Option<&[usize]>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut positions = std::mem::take(&mut self.scratch.eligible);
        self.arms.eligible(eligible)?.clone_into(&mut positions);
        let outcome = work(self, context, Some(&positions));
        self.scratch.eligible = positions;
        outcome
    }

    /// Starts a play of one of the `eligible` arms, or of any. Returns its position, and the chance
    /// that it had.
    pub(super) fn choose(
        &mut self,
        context: &Packed,
        eligible: Option<&[usize]>,
    ) -> Result<(usize, f64), Error> {
        let detours = self.prepare(context, eligible)?;
        let detour = detours
            .as_ref()
            .and_then(|detours| self.take_detour(detours, eligible));
        let lottery = &self.scratch.lottery;
        let arm = detour
            .unwrap_or_else(|| lottery.candidates[lottery.draw(self.floor, &mut self.rng)].arm);
        let count = eligible.map_or(self.states.len(), <[usize]>::len);
        let chance = self.chance(lottery, detours.as_ref(), arm, count);
        self.start(context, arm);
        self.learner.after_choice(self.situation());
        Ok((arm, chance))
    }

    /// The chance of an arm, which is one of `count` eligible ones.
    #[inline]
    pub(super) fn chance(
        &self,
        lottery: &Lottery,
        detours: Option<&Detours>,
        arm: usize,
        count: usize,
    ) -> f64 {
        let place = lottery
            .candidates
            .binary_search_by_key(&arm, |candidate| candidate.arm);
        let chance = place.map_or(0.0, |place| lottery.chance(place, self.floor));
        let floor = self.floor.map_or(0.0, |floor| floor.get());
        detours
            .map_or(chance, |detours| detours.chance(arm, chance, floor, count))
            .min(1.0)
    }

    fn decision(&mut self, (arm, probability): (usize, f64)) -> Decision<A> {
        let arm = self.arms.chosen(arm);
        Decision { arm, probability }
    }

    fn rank(
        &mut self,
        context: &Packed,
        eligible: Option<&[usize]>,
        count: usize,
    ) -> Result<Vec<A>, Error> {
        let detours = self.prepare(context, eligible)?;
        if detours
            .as_ref()
            .is_some_and(|detours| detours.answering().is_some())
        {
            // A ranking may need every arm, even those that have stalled.
            self.score(context, eligible);
        }
        let lottery = &self.scratch.lottery;
        let mut ranking = lottery.rank(count, self.floor, &mut self.rng);
        ranking
            .iter_mut()
            .for_each(|place| *place = lottery.candidates[*place].arm);
        // A probe takes the last place.
        if let Some(detours) = detours.filter(|_| count > 0)
            && let Some(arm) = self.take_detour(&detours, eligible)
            && !ranking.contains(&arm)
        {
            ranking.pop();
            ranking.push(arm);
        }
        ranking.iter().for_each(|&arm| self.start(context, arm));
        self.learner.after_choice(self.situation());
        Ok(ranking
            .into_iter()
            .map(|arm| self.arms.chosen(arm))
            .collect())
    }

    /// The arm of a probe or of the floor, if the lottery is not to make this choice.
    #[cold]
    fn take_detour(&mut self, detours: &Detours, eligible: Option<&[usize]>) -> Option<usize> {
        match detours.draw(self.floor.map_or(0.0, |floor| floor.get()), &mut self.rng) {
            Chooser::Policy(_) => None,
            Chooser::Floor => Some(match eligible {
                Some(arms) => arms[self.rng.random_range(0..arms.len())],
                None => self.rng.random_range(0..self.states.len()),
            }),
            Chooser::Probe(arm) => {
                let monitor = self.monitor.as_mut()?;
                Detours::probed(
                    arm,
                    monitor.changes.as_mut(),
                    monitor.load.as_mut(),
                    self.in_flight.time(),
                );
                Some(arm)
            }
        }
    }

    /// Checks the context, and sets up the lottery. Returns what may take the choice from it.
    #[inline]
    fn prepare(
        &mut self,
        context: &Packed,
        eligible: Option<&[usize]>,
    ) -> Result<Option<Detours>, Error> {
        if self.learner.features.check(context, true)? {
            self.learner.note_features(context, true);
        }
        if self.monitor.is_some() {
            self.settle_changes();
        }
        let detours = (self.monitor.as_ref())
            .and_then(|monitor| monitor.detours(self.in_flight.time(), eligible));
        self.score(
            context,
            detours.as_ref().and_then(Detours::answering).or(eligible),
        );
        Ok(detours)
    }

    /// Sets up the lottery among these `arms`, or among all.
    fn score(&mut self, context: &Packed, arms: Option<&[usize]>) {
        let Scratch {
            indexes,
            lottery,
            attributes,
            ..
        } = &mut self.scratch;
        let (model, encoded) = self.learner.encode(&context.words);
        indexes.begin(model, encoded);
        let count = arms.map_or(self.states.len(), <[usize]>::len);
        let candidate = |place: usize| {
            let arm = arms.map_or(place, |arms| arms[place]);
            let state = &mut self.states[arm];
            if !model.is_current(&state.item) {
                model.describe(&state.profile, &mut state.item, attributes);
            }
            let shift = self
                .monitor
                .as_ref()
                .map_or(0.0, |monitor| monitor.shift(arm));
            indexes.candidate(
                (model, encoded),
                arm,
                &state.item,
                shift + model.offset(&context.words, state.item.serial),
            )
        };
        lottery.candidates.clear();
        lottery.candidates.extend((0..count).map(candidate));
        lottery.close();
    }

    #[inline]
    fn start(&mut self, context: &Packed, arm: usize) {
        self.in_flight.start(arm);
        (self.learner.late).start(
            &self.states[arm].profile,
            &context.words,
            self.in_flight.total(),
        );
    }
}

//! Asking a contextual bandit for arms.

use std::hash::Hash;
use std::hint::black_box;

use rand::RngExt;

use super::bandit::ContextualBandit;
use super::choosing::{Indexes, Lottery};
use super::features::{Context, Encoded, Packed};
use super::model::{Item, Model};
use super::monitor::Monitor;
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
        let (arm, _) = self.choose(context.packed()?, None)?;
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
        let (arm, _) = self.among(context.packed()?, eligible, Self::choose)?;
        Ok(self.arms.chosen(arm))
    }

    /// Chooses `count` distinct arms, best first, or all of them if there are fewer. Each
    /// is a play, and needs a result: see [`update`](Self::update).
    ///
    /// # Errors
    /// If the context is invalid.
    pub fn select_many(&mut self, context: &Context, count: usize) -> Result<Vec<A>, Error> {
        self.rank(context.packed()?, None, count)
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
        self.among(context.packed()?, eligible, |bandit, context, eligible| {
            bandit.rank(context, eligible, count)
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
        let choice = self.choose(context.packed()?, None)?;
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
        let choice = self.among(context.packed()?, eligible, Self::choose)?;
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
        self.prepare(context)?;
        let (arm, chance) = match self.detours(eligible) {
            Some(detours) => self.choose_with_detours(context, eligible, &detours),
            None => {
                self.score(context, eligible);
                let lottery = &self.scratch.lottery;
                let place = lottery.draw(self.floor, &mut self.rng);
                (
                    lottery.candidates[place].arm,
                    lottery.chance(place, self.floor),
                )
            }
        };
        self.start(context, arm);
        self.learner.after_choice(self.situation());
        Ok((arm, chance))
    }

    #[cold]
    fn choose_with_detours(
        &mut self,
        context: &Packed,
        eligible: Option<&[usize]>,
        detours: &Detours,
    ) -> (usize, f64) {
        self.score(context, detours.answering().or(eligible));
        let (detour, lottery) = (self.take_detour(detours, eligible), &self.scratch.lottery);
        let arm = detour
            .unwrap_or_else(|| lottery.candidates[lottery.draw(self.floor, &mut self.rng)].arm);
        let count = eligible.map_or(self.states.len(), <[usize]>::len);
        (arm, self.chance(lottery, Some(detours), arm, count))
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
        self.prepare(context)?;
        // A ranking may need every arm, even those that have stalled.
        self.score(context, eligible);
        let lottery = &self.scratch.lottery;
        let mut ranking = lottery.rank(count, self.floor, &mut self.rng);
        ranking
            .iter_mut()
            .for_each(|place| *place = lottery.candidates[*place].arm);
        // A probe takes the last place.
        if let Some(detours) = self.detours(eligible).filter(|_| count > 0)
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

    /// Checks the context, and does what is due before a choice.
    #[inline]
    fn prepare(&mut self, context: &Packed) -> Result<(), Error> {
        if self.learner.features.check(context, true)? {
            self.learner.note_features(context, true);
        }
        if self.monitor.is_some() {
            self.settle_changes();
        }
        Ok(())
    }

    /// What may take the next choice from the lottery.
    #[inline(always)]
    pub(super) fn detours(&self, eligible: Option<&[usize]>) -> Option<Detours> {
        self.monitor
            .as_ref()?
            .detours(self.in_flight.time(), eligible)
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
        // In a large catalogue each arm misses the processor's cache. In short loops the misses overlap.
        let states = || arms.into_iter().flatten().map(|&arm| &self.states[arm]);
        black_box(states().fold(0, |sum, state| sum ^ state.plays ^ state.item.serial));
        black_box(states().fold(0, |sum, state| {
            sum ^ model.prefetch(&state.profile, &state.item)
        }));

        let has_offsets = self.monitor.is_some() || model.has_baseline();
        lottery.candidates.clear();
        for place in 0..count {
            let arm = arms.map_or(place, |arms| arms[place]);
            let state = &mut self.states[arm];
            if !model.is_current(&state.item, state.plays > 0) {
                model.describe(&state.profile, &mut state.item, attributes);
            }
            let mut candidate = indexes.candidate((model, encoded), arm, &state.item);
            if has_offsets {
                candidate.index +=
                    offset(model, self.monitor.as_deref(), context, arm, &state.item);
            }
            lottery.candidates.push(candidate);
        }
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

/// What an arm's load and the model's baseline add to its index.
#[inline(never)]
pub(super) fn offset(
    model: &Model,
    monitor: Option<&Monitor>,
    context: &Packed,
    arm: usize,
    item: &Item,
) -> f64 {
    monitor.map_or(0.0, |monitor| monitor.shift(arm)) + model.offset(&context.words, item.serial)
}

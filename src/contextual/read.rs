//! Reading a contextual bandit, which changes none of its choices.

use std::hash::Hash;

use super::bandit::ContextualBandit;
use super::choosing::{Draw, Influence, influences, mean_at_highest, win_probabilities};
use super::features::{Context, Encoded, Packed};
use super::model::{Item, logistic};
use super::select::{Scratch, offset};
use crate::analysis::{ArmReport, Report};
use crate::bandit::ArmRef;
use crate::bandit::detours::Detours;
use crate::error::Error;
use crate::math::Z_95;
use crate::scale::RewardScale;

/// Influences are worked out among at most this many arms.
const ARMS_FOR_INFLUENCES: usize = 64;

impl<A: Clone + Eq + Hash> ContextualBandit<A> {
    /// How many arms there are: always at least one.
    pub fn arm_count(&self) -> usize {
        self.arms.len()
    }

    /// The arms, in the order given until one is removed.
    pub fn arms(&self) -> impl ExactSizeIterator<Item = &A> {
        self.arms.iter()
    }

    /// How many plays of `arm` have no result yet, or `None` if it is not one of the bandit's.
    pub fn in_flight(&self, arm: impl ArmRef<A>) -> Option<u64> {
        Some(self.in_flight.counts()[self.arms.find(&arm)?])
    }

    /// The scale of amounts, as far as it has widened, if the bandit has one.
    pub fn scale(&self) -> Option<RewardScale> {
        self.has_scale.then_some(self.learner.scale)
    }

    /// Where the arms stand in `context`: each one's expected reward, its interval, and its chance
    /// of being the best. `plays` counts the arm's results in all contexts. It takes a few
    /// microseconds for each arm, and now and then a few milliseconds. The first reading after a large
    /// batch of results, or after a sudden change in them, fits them all first, which can take a second.
    ///
    /// Give it the features that results have, a position included. One that is left out counts as
    /// having no effect, which is not the same as its average effect.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let mut bandit = ContextualBandit::new(["a", "b"])?;
    /// let context = Context::new().category("country", "de");
    /// for visit in 0..1_000 {
    ///     bandit.update(&context, "a", visit % 10 == 0)?;
    /// }
    /// let (low, high) = bandit.report(&context)?.arms[0].interval;
    /// assert!(low < 0.1 && 0.1 < high);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the context is invalid.
    pub fn report(&self, context: &Context) -> Result<Report<A>, Error> {
        let packed = self.check(context)?;
        let model = self.learner.reading(self.situation());
        let (mut context, mut attributes, mut item) =
            (Encoded::default(), Encoded::default(), Item::default());
        model.rows.encode(&packed.words, &mut context);
        let misfit = self.learner.misfit(model, self.in_flight.time());
        let (mut draws, mut deviations) = (Vec::new(), Vec::new());
        for (arm, state) in self.states.iter().enumerate() {
            model.describe(&state.profile, &mut item, &mut attributes);
            let mut estimate = model.estimate(&context, &item);
            estimate.own_variance += misfit;
            let mean = estimate.mean + model.offset(&packed.words, item.serial);
            // What arms share moves them together, so it does not change which is the best.
            draws.push(Draw::new(arm, mean, estimate.own_variance.sqrt()));
            deviations.push((estimate.own_variance + estimate.shared_variance).sqrt());
        }
        let best = mean_at_highest(&draws, logistic);

        let changes = self
            .monitor
            .as_ref()
            .and_then(|monitor| monitor.changes.as_ref());
        let load = self
            .monitor
            .as_ref()
            .and_then(|monitor| monitor.load.as_ref());
        let rows = self.arms.iter().zip(&draws).zip(win_probabilities(&draws));
        let arms = rows.map(|((arm, draw), prob_best)| {
            let at = |side: f64| {
                model
                    .scale
                    .amount(logistic(draw.mean + side * Z_95 * deviations[draw.arm]))
            };
            ArmReport {
                arm: arm.clone(),
                plays: self.states[draw.arm].plays,
                rate: at(0.0),
                interval: (at(-1.0).min(at(1.0)), at(-1.0).max(at(1.0))),
                prob_best,
                expected_loss: (best - mean_at_highest(&[*draw], logistic)).max(0.0)
                    * model.scale.range(),
                change: changes.and_then(|changes| changes.last(draw.arm, &self.learner.scale)),
                load: load.and_then(|load| load.effect(draw.arm, &self.learner.scale)),
                stalled: load.is_some_and(|load| load.is_stalled(draw.arm)),
            }
        });
        Ok(Report {
            arms: arms.collect(),
            scale: self.scale(),
        })
    }

    /// The features, attributes and pairs of the two that change which arm is best, the most
    /// valuable first. Features that come only with results are left out. It looks at a sample of
    /// the contexts and of the arms, and takes some tens of milliseconds at most, beside any fit
    /// that a [`report`](Self::report) would need.
    ///
    /// ```
    /// use multiarm::contextual::{Context, ContextualBandit};
    ///
    /// let mut bandit = ContextualBandit::new(["short", "long"])?;
    /// for visit in 0..1_000 {
    ///     let on_phone = visit % 2 == 0;
    ///     let context = Context::new().category("phone", on_phone).number("hour", visit % 23);
    ///     let article = bandit.select(&context)?;
    ///     bandit.update(&context, article, (article == "short") == on_phone)?;
    /// }
    /// assert_eq!(bandit.influences()[0].feature, "phone");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn influences(&self) -> Vec<Influence> {
        let (learner, mut scratch) = (&self.learner, Encoded::default());
        let model = learner.reading(self.situation());
        let sample = (self.states.iter()).step_by(self.states.len().div_ceil(ARMS_FOR_INFLUENCES));
        let mut items = vec![Item::default(); sample.len()];
        for (state, item) in sample.zip(&mut items) {
            model.describe(&state.profile, item, &mut scratch);
        }
        influences(
            model,
            learner.cells(),
            &items,
            [&learner.features, &learner.attributes],
        )
    }

    /// Each arm's chance of being returned by the next [`select`](Self::select) for `context`.
    ///
    /// # Errors
    /// If the context is invalid.
    pub fn probabilities(&self, context: &Context) -> Result<Vec<(A, f64)>, Error> {
        let (context, model) = (self.check(context)?, self.learner.model());
        let (mut scratch, mut item) = (Scratch::default(), Item::default());
        let monitor = self.monitor.as_deref();
        let detours = self.detours(None);
        let answering = detours.as_ref().and_then(Detours::answering);
        let mut encoded = Encoded::default();
        model.rows.encode(&context.words, &mut encoded);
        scratch.indexes.begin(model, &encoded);
        for (arm, state) in self.states.iter().enumerate() {
            if answering.is_none_or(|arms| arms.binary_search(&arm).is_ok()) {
                model.describe(&state.profile, &mut item, &mut scratch.attributes);
                let mut candidate = scratch.indexes.candidate((model, &encoded), arm, &item);
                candidate.index += offset(model, monitor, context, arm, &item);
                scratch.lottery.candidates.push(candidate);
            }
        }
        scratch.lottery.close();
        let chances = (0..)
            .map(|arm| self.chance(&scratch.lottery, detours.as_ref(), arm, self.states.len()));
        Ok(self.arms.iter().cloned().zip(chances).collect())
    }

    /// The packed form of a context that the bandit would accept.
    pub(crate) fn check<'a>(&self, context: &'a Context) -> Result<&'a Packed, Error> {
        let packed = context.packed()?;
        self.learner.features.check(packed, false).map(|_| packed)
    }
}

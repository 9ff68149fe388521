//! Reading a contextual bandit. It ends a batch of results, and changes nothing else.

use std::hash::Hash;

use super::bandit::ContextualBandit;
use super::choice::Draws;
use super::context::Context;
use super::features::CONSTANT;
use super::highest::{Draw, mean_at_highest, win_probabilities};
use super::influence::{Influence, influences};
use super::model::logistic;
use super::weights::Normal;
use crate::analysis::{ArmReport, Report};
use crate::bandit::ArmRef;
use crate::error::Error;
use crate::scale::RewardScale;

/// The deviations on each side of a normal's mean that hold 95% of it.
const Z_95: f64 = 1.959_963_984_540_054;

/// An arm is played only in some contexts, where its features' weights can stand in for each other.
/// The model takes them to be independent, and so is too sure of their sum elsewhere. This factor on
/// their variances was set so that intervals hold the truth about as often as they claim, on the
/// benchmark's click worlds.
const VARIANCE_INFLATION: f64 = 2.5;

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
        self.settings.scale
    }

    /// Where the arms stand in `context`: each one's expected reward, its interval, and its chance
    /// of being the best. `plays` counts the arm's results in all contexts. It takes a few
    /// microseconds for each arm.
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
        context.check()?;
        let (shared, own) = self.scores(context);
        let draw = |(arm, own): (_, &Normal)| Draw::new(arm, own.mean, own.variance.sqrt());
        let draws: Vec<_> = own.iter().enumerate().map(draw).collect();
        let reward_at = |own: f64| {
            let mean = shared.mean + own;
            Normal { mean, ..shared }.expected_reward()
        };
        let best = mean_at_highest(&draws, reward_at);

        let units = self.units();
        let rows = self.arms.iter().zip(&draws).zip(win_probabilities(&draws));
        let arms = rows.map(|((arm, &draw), prob_best)| {
            let reward = mean_at_highest(&[draw], reward_at);
            let reach = Z_95 * (shared.variance + own[draw.arm].variance).sqrt();
            let end = |side: f64| units.amount(logistic(shared.mean + draw.mean + side * reach));
            ArmReport {
                arm: arm.clone(),
                plays: self.plays[draw.arm],
                rate: units.amount(reward),
                interval: (end(-1.0).min(end(1.0)), end(-1.0).max(end(1.0))),
                prob_best,
                expected_loss: (best - reward).max(0.0) * units.range(),
                change: None,
                load: None,
                stalled: false,
            }
        });
        Ok(Report {
            arms: arms.collect(),
            scale: self.settings.scale,
        })
    }

    /// The features that change which arm is best, the most valuable first. Those that come only
    /// with results are left out. It takes time in proportion to the weights.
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
        let (features, model) = self.learned();
        influences(features, model, self.units().range())
    }

    /// Each arm's chance of being returned by the next [`select`](Self::select) for `context`. It
    /// takes a few microseconds for each arm.
    ///
    /// # Errors
    /// If the context is invalid.
    pub fn probabilities(&self, context: &Context) -> Result<Vec<(A, f64)>, Error> {
        context.check()?;
        let (features, model) = self.learned();
        let (mut terms, mut draws) = (Vec::new(), Draws::default());
        if features.offer_matters(context) {
            // This is rare, and a copy keeps the answer exact.
            let (mut features, mut model) = (features.clone(), model.clone());
            features.encode_choice(context, &mut model, &mut terms);
            draws.prepare_all(&model, &terms);
        } else {
            features.encode(context, &mut terms, |_| ());
            draws.prepare_all(model, &terms);
        }
        let chances = draws.probabilities(self.settings.floor);
        Ok(self.arms.iter().cloned().zip(chances).collect())
    }

    /// The part of the score that all arms share, and each arm's own.
    fn scores(&self, context: &Context) -> (Normal, Vec<Normal>) {
        let (features, model) = self.learned();
        let (mut shared, mut unseen) = (model.intercept, Normal::default());
        let mut terms = Vec::new();
        // A value that has not been seen has weights of zero, as uncertain as its prior says.
        features.encode(context, &mut terms, |group| {
            shared.variance += model.groups[group].shared_prior.recip();
            unseen.variance += model.groups[group].prior().recip();
        });
        let mut own = vec![unseen; self.arms.len()];
        for term in &terms {
            shared.add(term.input, model.shared(term));
            for (arm, own) in own.iter_mut().enumerate() {
                let mut weight = model.own(term, arm);
                if term.group != CONSTANT {
                    weight.variance *= VARIANCE_INFLATION;
                }
                own.add(term.input, weight);
            }
        }
        (shared, own)
    }
}

//! Change detection and load, by the code that a [`Bandit`](crate::Bandit) uses.
//!
//! Both look at an arm's results whatever their context, on the scale as far as it has widened.

use super::model::logit;
use crate::bandit::InFlight;
use crate::bandit::changes::{Arrival, Changes};
use crate::bandit::detours::Detours;
use crate::bandit::load::Load;
use crate::sums::Sums;

/// An arm's rewards are levelled once it has had this many results, with the worth of this many of
/// each outcome. Before that, its mean is too rough to level them to.
const RESULTS_TO_LEVEL: f64 = 100.0;
const OUTCOMES_TO_LEVEL: f64 = 20.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Evidence {
    /// The results since the arm's last change, and how many it has had in all.
    pub sums: Sums,
    pub plays: u64,
    /// The time to which a half-life has been applied.
    pub time: u64,
    /// How many of its changes the model has been told of.
    pub changes: u64,
}

#[derive(Debug)]
pub(super) struct Monitor {
    pub changes: Option<Changes>,
    /// It is kept from the first play of the shared form.
    pub load: Option<Load>,
    /// By position.
    pub evidence: Vec<Evidence>,
    /// The arms that may have changed since the model was last told.
    pub revised: Vec<usize>,
}

impl Monitor {
    pub fn new(arms: usize, changes: Option<Changes>) -> Box<Self> {
        Box::new(Self {
            changes,
            load: None,
            evidence: vec![Evidence::default(); arms],
            revised: Vec::new(),
        })
    }

    /// Takes the context out of `sums` of rewards whose mean the model `predicts`.
    ///
    /// An arm's mean moves whenever it is chosen for other visitors, which is no change in the arm.
    /// So its rewards are shrunk toward one end, by the factor that takes the prediction to the
    /// arm's overall mean. They stay from 0 to 1, and their mean moves only if the model is wrong.
    pub fn level(&self, arm: usize, sums: Sums, predicts: impl FnOnce() -> f64) -> Sums {
        let all = self.evidence[arm].sums;
        if self.changes.is_none()
            || all.count() < RESULTS_TO_LEVEL
            || all.successes.min(all.failures) <= OUTCOMES_TO_LEVEL * all.dispersion()
        {
            return sums;
        }
        let shrink = |toward: f64, away: f64, factor: f64| {
            // For the side s that shrinks, Σ fs(1 − fs) = f Σ s(1 − s) + f(1 − f) Σ s².
            let products = factor * (sums.products + (1.0 - factor) * (away - sums.products));
            (toward + (1.0 - factor) * away, factor * away, products)
        };
        let (predicted, mean) = (predicts(), all.mean());
        let (failures, successes, products);
        if predicted > mean {
            (failures, successes, products) =
                shrink(sums.failures, sums.successes, mean / predicted);
        } else {
            (successes, failures, products) = shrink(
                sums.successes,
                sums.failures,
                (1.0 - mean) / (1.0 - predicted),
            );
        }
        Sums {
            successes,
            failures,
            products,
        }
    }

    /// Takes in results of `arm`, which the account of plays `in_flight` has seen.
    pub fn observe(
        &mut self,
        arm: usize,
        (sums, plays, arrival): (Sums, u64, Arrival),
        half_life: Option<u64>,
        in_flight: &mut InFlight,
    ) {
        let evidence = &mut self.evidence[arm];
        if let Some(half_life) = half_life {
            let elapsed = in_flight.time().saturating_sub(evidence.time);
            evidence.time += elapsed;
            evidence.sums = evidence.sums * (-(elapsed as f64) / half_life as f64).exp2();
            if let Some(load) = &mut self.load {
                load.fade_to(arm, evidence.sums.count());
            }
        }
        if let (Some(load), Arrival::Play(start)) = (&mut self.load, arrival) {
            load.end(arm, start, Some(sums));
        }
        evidence.sums += sums;
        evidence.plays += plays;
        if let Some(changes) = &mut self.changes
            && changes.observe(
                arm,
                (sums, plays, arrival),
                &mut evidence.sums,
                in_flight,
                self.load.as_mut(),
            )
            && !self.revised.contains(&arm)
        {
            self.revised.push(arm);
        }
    }

    #[inline]
    pub fn detours(&self, now: u64, eligible: Option<&[usize]>) -> Option<Detours> {
        Detours::new(self.changes.as_ref(), self.load.as_ref(), now, eligible)
    }

    /// What the arm's present load adds to its score.
    #[inline]
    pub fn shift(&self, arm: usize) -> f64 {
        let Evidence { sums, plays, .. } = &self.evidence[arm];
        let judged = (self.load.as_ref()).and_then(|load| load.judge(arm, *sums, *plays));
        judged.map_or(0.0, |judged| {
            // A load with few results is given one more at the best end, so that it is tried again.
            let usual = (sums.successes + 1.0) / (sums.count() + 1.0).max(2.0);
            let usual = usual.min(1.0 - 0.5 / (sums.count() + 1.0).powi(2));
            logit((judged.successes + 0.5 + 0.5 * usual) / (judged.count() + 1.0)) - logit(usual)
        })
    }

    pub fn add_arm(&mut self) {
        self.evidence.push(Evidence::default());
        self.changes.iter_mut().for_each(Changes::add_arm);
        self.load.iter_mut().for_each(Load::add_arm);
    }

    /// Removes an arm. The last arm takes its position.
    pub fn remove_arm(&mut self, arm: usize) {
        self.evidence.swap_remove(arm);
        (self.changes.iter_mut()).for_each(|changes| changes.remove_arm(arm));
        self.load.iter_mut().for_each(|load| load.remove_arm(arm));
        self.revised.retain(|&other| other != arm);
        for moved in self
            .revised
            .iter_mut()
            .filter(|other| **other == self.evidence.len())
        {
            *moved = arm;
        }
    }

    /// Restates everything on a wider scale.
    #[cold]
    pub fn convert(&mut self, convert: impl Fn(Sums) -> Sums + Copy) {
        (self.evidence.iter_mut()).for_each(|evidence| evidence.sums = convert(evidence.sums));
        (self.changes.iter_mut()).for_each(|changes| changes.convert(convert));
        self.load.iter_mut().for_each(|load| load.convert(convert));
    }
}

//! Noticing when an arm's results change, and probing an arm that has fallen until it recovers.
//!
//! Results that answer no play are history, such as a night's import, and may be sorted by their
//! outcome. So all that an arm gets between two choices is tested as one *batch*, in which order means
//! nothing. A change that a batch shows is provisional until the batch ends.

mod detector;

use std::collections::BTreeMap;

#[cfg(feature = "serde")]
pub(in crate::bandit) use self::detector::Losses;
use self::detector::Step;
pub(in crate::bandit) use self::detector::{Checkpoint, Detector};
use crate::analysis::ChangePoint;
use crate::bandit::in_flight::InFlight;
use crate::bandit::load::{Load, Start};
use crate::bandit::probes::Probes;
use crate::scale::RewardScale;
use crate::sums::Sums;

/// Where load matters, the results that the detector sees still vary with it by up to a quarter. So
/// a change must move their distance from the best end by more than this factor.
const LEAST_FACTOR_UNDER_LOAD: f64 = 1.5;

/// An amount is extreme if it lies over this many ranges beyond the stated scale.
const EXTREME_RANGES: f64 = 4.0;

/// An extreme amount is a lone one if, since the last, the arm's results have doubled and grown by
/// this many more.
const RESULTS_BETWEEN_LONE: u64 = 1_000;

#[derive(Clone, Debug)]
pub(crate) struct Changes {
    /// By position.
    pub(in crate::bandit) detectors: Vec<Detector>,
    pub(in crate::bandit) probes: Probes,
    /// The batches that have not ended, by position.
    batches: BTreeMap<usize, Batch>,
}

#[derive(Clone, Copy, Debug)]
struct Batch {
    step: Step,
    is_bulk: bool,
    /// The evidence that a provisional change has taken from the arm.
    set_aside: Option<Sums>,
}

/// How results came.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Arrival {
    /// They answer plays that were in flight.
    Answer,
    /// It ends a play of the shared form, whose load is known.
    Play(Start),
    /// They answer no play, and came one at a time or in bulk.
    History { is_bulk: bool },
}

impl Arrival {
    /// That of `plays` results of `arm`, which the account of plays `in_flight` has yet to see.
    #[inline]
    pub fn of(arm: usize, plays: u64, is_bulk: bool, in_flight: &InFlight) -> Self {
        if plays.max(1) <= in_flight.counts()[arm] {
            return Self::Answer;
        }
        Self::History { is_bulk }
    }
}

impl Changes {
    pub fn new(arms: usize) -> Self {
        Self {
            detectors: vec![Detector::default(); arms],
            probes: Probes::default(),
            batches: BTreeMap::new(),
        }
    }

    /// What to count an `amount` as, for an arm that has had `plays` results.
    ///
    /// A lone extreme amount is a change that ended at once. No test could ever show that, and it
    /// would weigh on the arm for good, so it counts as the `stated` end that it passed.
    #[inline]
    pub fn temper(&mut self, arm: usize, plays: u64, amount: f64, stated: &RewardScale) -> f64 {
        let (low, high) = stated.bounds();
        let end = amount.clamp(low, high);
        if (amount - end).abs() <= EXTREME_RANGES * stated.range() {
            return amount;
        }
        let last = self.detectors[arm].last_extreme.replace(plays);
        let is_lone = last.is_none_or(|last| plays >= 2 * last + RESULTS_BETWEEN_LONE);
        if is_lone { end } else { amount }
    }

    /// Takes in `plays` results of `arm`, which the account of plays `in_flight` and the `load` have
    /// seen. `evidence` is all that the arm is judged by, these results included.
    ///
    /// It returns `true` if it has revised the evidence: cut it back to the results since a change,
    /// or undone a cut that was provisional.
    #[inline]
    pub fn observe(
        &mut self,
        arm: usize,
        (sums, plays, arrival): (Sums, u64, Arrival),
        evidence: &mut Sums,
        in_flight: &mut InFlight,
        load: Option<&mut Load>,
    ) -> bool {
        let step = Step {
            sums,
            plays,
            in_flight: in_flight.counts()[arm],
        };
        if let Arrival::History { is_bulk } = arrival {
            return self.extend_batch(arm, &step, is_bulk, evidence, in_flight);
        }
        self.end_batch(arm, in_flight);
        let change = match (load, arrival) {
            (Some(load), Arrival::Play(start)) => {
                let Some(change) = self.find_under_load(arm, &step, load, start) else {
                    return false;
                };
                change
            }
            _ => self.detectors[arm].find_change(&step, 1.0),
        };
        self.advance(arm, &step, change, in_flight);
        if change.is_some() {
            cut_back(evidence, self.detectors[arm].now.sums);
        }
        change.is_some()
    }

    /// Looks for a change that the load does not explain. `None` means that the detector is not to
    /// see this result.
    #[inline]
    fn find_under_load(
        &mut self,
        arm: usize,
        step: &Step,
        load: &mut Load,
        start: Start,
    ) -> Option<Option<Checkpoint>> {
        let detector = &mut self.detectors[arm];
        // A play that is dropped has a result too, so none is lost.
        detector.losses.least = [0.0; 2];
        let mut change = None;
        if !load.matters(arm) {
            change = detector.find_change(step, 1.0);
            if change.is_some() {
                load.suspect(arm);
            }
        }
        if let Some(sums) = load.take_baseline(arm) {
            let plays = sums.count() as u64;
            detector.rebase(&Step {
                sums,
                plays,
                ..*step
            });
            // An arm with traffic enough to show an effect of load needs no probes.
            self.probes.replace(arm, None);
            return None;
        }
        if load.matters(arm) {
            if !load.is_harmless(arm, start) {
                return None;
            }
            change = detector.find_change(step, LEAST_FACTOR_UNDER_LOAD);
        }
        if change.is_some() {
            load.forget(arm);
        }
        Some(change)
    }

    #[inline]
    fn advance(
        &mut self,
        arm: usize,
        step: &Step,
        change: Option<Checkpoint>,
        in_flight: &mut InFlight,
    ) {
        let (detector, now) = (&mut self.detectors[arm], in_flight.time());
        detector.advance(step, change);
        in_flight.totals.changes_detected += u64::from(change.is_some());
        let since = &detector.now.sums;
        if change.is_some() && since.mean() < detector.mean_before {
            self.probes.fell(arm, detector.mean_before, now);
        } else if step.plays > 0 {
            self.probes
                .observe(arm, step.sums, (since, detector.results), now);
        }
    }

    #[inline(never)]
    fn extend_batch(
        &mut self,
        arm: usize,
        more: &Step,
        is_bulk: bool,
        evidence: &mut Sums,
        in_flight: &mut InFlight,
    ) -> bool {
        if self
            .batches
            .get(&arm)
            .is_some_and(|batch| batch.is_bulk != is_bulk)
        {
            self.end_batch(arm, in_flight);
        }
        // Counts of both outcomes, such as an hour's, are no part of a sorted list.
        let is_mixed = more.sums.dispersion() * more.sums.coin_variance() > 1e-12;
        let stands_alone = is_bulk && is_mixed && !self.batches.contains_key(&arm);
        let empty = Batch {
            step: Step::default(),
            is_bulk,
            set_aside: None,
        };
        let batch = self.batches.entry(arm).or_insert(empty);
        batch.step.sums += more.sums;
        batch.step.plays += more.plays;
        batch.step.in_flight = more.in_flight;

        let restored = batch.set_aside.take().inspect(|&sums| *evidence += sums);
        let detector = &self.detectors[arm];
        if let Some(start) = detector.find_change(&batch.step, 1.0) {
            let all = *evidence;
            cut_back(evidence, detector.now.sums - start.sums + batch.step.sums);
            batch.set_aside = Some(all - *evidence);
        }
        let is_revised = batch.set_aside.or(restored).is_some();
        if stands_alone {
            self.end_batch(arm, in_flight);
        }
        is_revised
    }

    #[inline]
    fn end_batch(&mut self, arm: usize, in_flight: &mut InFlight) {
        if !self.batches.is_empty()
            && let Some(Batch { step, .. }) = self.batches.remove(&arm)
        {
            let change = self.detectors[arm].find_change(&step, 1.0);
            self.advance(arm, &step, change, in_flight);
        }
    }

    /// Ends every batch, as a choice must. That changes no arm's evidence.
    #[inline]
    pub fn end_batches(&mut self, in_flight: &mut InFlight) {
        while !self.batches.is_empty()
            && let Some(&arm) = self.batches.keys().next()
        {
            self.end_batch(arm, in_flight);
        }
    }

    /// The arm's last change, provisional or not, in these `units`.
    pub fn last(&self, arm: usize, units: &RewardScale) -> Option<ChangePoint> {
        let (mut detector, mut probing) =
            (self.detectors[arm].clone(), self.probes.fall(arm).is_some());
        if let Some(Batch { step, .. }) = self.batches.get(&arm) {
            let change = detector.find_change(step, 1.0);
            detector.advance(step, change);
            probing |= change.is_some() && detector.now.sums.mean() < detector.mean_before;
        }
        (detector.changes > 0).then(|| ChangePoint {
            count: detector.changes,
            rate_before: units.amount(detector.mean_before),
            plays_since: detector.results,
            probing,
        })
    }

    pub fn add_arm(&mut self) {
        self.detectors.push(Detector::default());
    }

    /// Removes an arm. The last arm takes its position.
    pub fn remove_arm(&mut self, arm: usize) {
        self.detectors.swap_remove(arm);
        let last = self.detectors.len();
        self.probes.remove_arm(arm, last);
        self.batches.remove(&arm);
        if let Some(batch) = self.batches.remove(&last) {
            self.batches.insert(arm, batch);
        }
    }

    /// Restates everything on a wider scale.
    pub fn convert(&mut self, convert: impl Fn(Sums) -> Sums) {
        let convert_mean = |mean| convert(Sums::of(mean)).mean();
        for detector in &mut self.detectors {
            detector.mean_before = convert_mean(detector.mean_before);
            for checkpoint in detector.checkpoints() {
                checkpoint.sums = convert(checkpoint.sums);
            }
        }
        for batch in self.batches.values_mut() {
            batch.step.sums = convert(batch.step.sums);
            batch.set_aside = batch.set_aside.map(&convert);
        }
        self.probes.convert(convert_mean);
    }
}

/// Keeps only the results `since` a change, unless a half-life has forgotten more already.
fn cut_back(evidence: &mut Sums, since: Sums) {
    if since.count() < evidence.count() {
        *evidence = since;
    }
}

//! Learning the prior from the arms as they are played, and handing it out to them.
//!
//! A flat prior on a scale follows the results too: see `scales`.

mod estimate;

use std::collections::BTreeSet;

use self::estimate::Sample;
use super::notifier::Notifier;
use super::pass::{BATCH, Pass};
use super::scales::{Leader, Scales};
use crate::posterior::Posterior;
use crate::sums::Sums;

/// A bandit with no more arms than this keeps the prior that it has.
pub(super) const MOST_ARMS_WITHOUT: usize = 20;

/// The most arms that a fit looks at, and the fewest among them that must hold evidence.
const SAMPLE: usize = 4_096;
const LEAST_PLAYED: usize = 10;

/// A fit is due when the results have grown by a quarter, but within these limits.
const LEAST_INTERVAL: u64 = 20;
const MOST_INTERVAL: u64 = 20_000;

/// The arms that get a new prior for each play.
const VISITS_PER_PLAY: u64 = 4;

/// The prior of every arm that has none of its own.
#[derive(Clone, Copy, Debug)]
pub(in crate::bandit) struct CommonPrior {
    /// The results that it counts as.
    pub results: Sums,
    pub kind: PriorKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::bandit) enum PriorKind {
    /// The user gave one that is not flat.
    Given,
    /// The user asked for the flat one.
    Flat,
    /// It is flat until the arms show that to be wrong.
    FlatSoFar,
    /// It has been fitted to the arms.
    Fitted,
}

impl PriorKind {
    pub fn is_flat(self) -> bool {
        matches!(self, Self::Flat | Self::FlatSoFar)
    }

    pub fn is_learned(self) -> bool {
        matches!(self, Self::FlatSoFar | Self::Fitted)
    }
}

#[derive(Clone, Debug)]
pub(in crate::bandit) struct PriorLearning {
    /// The positions of the arms that have a prior of their own.
    pub exempt: BTreeSet<usize>,
    /// The results so far, and the number at which the next fit is due.
    pub results: u64,
    pub next_fit: u64,
    /// Each arm's sums as they would be without the half-life, if there is one. Faded sums would
    /// overrate the arms, since good results are renewed by further plays and bad ones are not.
    pub unfaded: Option<Vec<Sums>>,
    /// The arm that set the span of a flat prior.
    leader: Option<Leader>,
    /// Hands out the latest prior.
    pass: Pass,
    /// Kept between calls, so that a round does not allocate.
    batch: Vec<usize>,
    sample: Vec<Sums>,
}

impl PriorLearning {
    /// Starts with a pass, in case not all arms have the latest prior.
    pub fn new(posteriors: &[Posterior], fades: bool) -> Self {
        let arms = posteriors.len();
        Self {
            unfaded: fades.then(|| posteriors.iter().map(|arm| arm.sums).collect()),
            exempt: BTreeSet::new(),
            results: 0,
            next_fit: 0,
            leader: None,
            pass: Pass::over(arms),
            batch: Vec::with_capacity(arms.min(BATCH)),
            sample: Vec::with_capacity(arms.min(SAMPLE)),
        }
    }

    /// Counts `plays` results that `arm` has just learned, and does any work that is due.
    #[inline]
    pub(super) fn after_results(
        &mut self,
        arm: usize,
        (sums, plays): (Sums, u64),
        (prior, scales): (&mut CommonPrior, Option<&Scales>),
        posteriors: &mut [Posterior],
        notifier: &mut Notifier,
    ) {
        if let Some(unfaded) = &mut self.unfaded {
            unfaded[arm] += sums;
        }
        self.results = self.results.saturating_add(plays);
        // Among few arms the span is always that of the results so far, whatever their order.
        let is_unseated = |scales: &Scales| {
            posteriors.len() <= MOST_ARMS_WITHOUT
                && prior.kind.is_flat()
                && scales.unseats(self.leader, arm, &posteriors[arm].sums)
        };
        if (self.results >= self.next_fit && self.pass.is_done()) || scales.is_some_and(is_unseated)
        {
            self.refit(prior, scales, posteriors);
        }
        if !self.pass.is_done() {
            self.hand_out(plays, prior.results, posteriors, notifier);
        }
    }

    pub(super) fn add_arm(&mut self) {
        if let Some(unfaded) = &mut self.unfaded {
            unfaded.push(Sums::default());
        }
    }

    /// Follows the removal of `arm`, whose position the arm at `last` has taken.
    pub(super) fn remove_arm(&mut self, arm: usize, last: usize) {
        if let Some(unfaded) = &mut self.unfaded {
            unfaded.swap_remove(arm);
        }
        self.exempt.remove(&arm);
        if self.exempt.remove(&last) {
            self.exempt.insert(arm);
        }
    }

    #[cold]
    fn refit(
        &mut self,
        prior: &mut CommonPrior,
        scales: Option<&Scales>,
        posteriors: &[Posterior],
    ) {
        let arms = posteriors.len();
        // A fit looks at up to `SAMPLE` arms, however few of them have been played.
        let least = LEAST_INTERVAL.max(arms.min(SAMPLE) as u64 / 8);
        let interval = (self.results / 4).clamp(least, MOST_INTERVAL);
        self.next_fit = self.results.saturating_add(interval);
        let before = prior.results;
        if prior.kind.is_learned() && arms > MOST_ARMS_WITHOUT {
            self.fit(prior, scales, posteriors);
        }
        if let Some(scales) = scales.filter(|_| prior.kind.is_flat()) {
            let sample = sample_of(arms).map(|arm| (arm, posteriors[arm].sums));
            (prior.results, self.leader) = scales.flat_prior(sample);
        }
        if prior.results != before {
            self.pass = Pass::over(arms);
        }
    }

    fn fit(&mut self, prior: &mut CommonPrior, scales: Option<&Scales>, posteriors: &[Posterior]) {
        let arms = posteriors.len();
        let shared = sample_of(arms).filter(|arm| !self.exempt.contains(arm));
        let sums = shared.map(|arm| match &self.unfaded {
            Some(unfaded) => unfaded[arm],
            None => posteriors[arm].sums,
        });
        self.sample.clear();
        self.sample.extend(sums.filter(|sums| sums.count() > 0.0));
        if self.sample.len() < LEAST_PLAYED {
            return;
        }
        let sample = Sample::new(&mut self.sample, scales);
        let shapes = sample.estimate();
        if prior.kind.is_flat() && !sample.rejects_flat(shapes) {
            return;
        }
        let fitted = sample.as_results(shapes);
        if prior.kind.is_flat() || differs_enough(prior.results, fitted) {
            (prior.results, prior.kind) = (fitted, PriorKind::Fitted);
        }
    }

    #[inline(never)]
    fn hand_out(
        &mut self,
        plays: u64,
        prior: Sums,
        posteriors: &mut [Posterior],
        notifier: &mut Notifier,
    ) {
        self.pass.earn(plays.saturating_mul(VISITS_PER_PLAY));
        while let Some(arms) = self.pass.next_batch(posteriors.len()) {
            self.batch.clear();
            for arm in arms {
                if posteriors[arm].prior != prior && !self.exempt.contains(&arm) {
                    posteriors[arm].prior = prior;
                    self.batch.push(arm);
                }
            }
            notifier.revised(&self.batch, posteriors);
        }
    }
}

/// All positions, or one from each of `SAMPLE` equal stretches of them. Its place in the stretch
/// follows the golden ratio, so that no pattern in the order of the arms can line up with it.
fn sample_of(arms: usize) -> impl Iterator<Item = usize> {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let size = arms.min(SAMPLE);
    let stretch = arms as f64 / size as f64;
    (0..size).map(move |part| {
        let place = part as f64 + (part as f64 * GOLDEN).fract();
        ((place * stretch) as usize).min(arms - 1)
    })
}

/// Whether a new prior is worth a visit to every arm: its mean has moved by a tenth of a standard
/// deviation, or its strength by a fifth.
fn differs_enough(old: Sums, new: Sums) -> bool {
    let [before, after] = [old, new].map(Posterior::unplayed);
    let strength = |prior: &Posterior| prior.alpha() + prior.beta();
    (after.mean() - before.mean()).abs() > 0.1 * after.variance().sqrt()
        || (strength(&after) / strength(&before)).ln().abs() > 0.2
        || (new.count() / old.count()).ln().abs() > 0.2
}

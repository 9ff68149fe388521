//! How each arm's results depend on its *load*: its plays in flight when a play starts.
//!
//! A back end that queues, or refuses when it is full, is as good as its present load allows. Once an
//! arm's results are shown to depend on its load, it is judged by those that it had at the load which
//! the next play would meet. Until then it is judged by all of them, so that load costs nothing where
//! it has no effect.
//!
//! A play that is overdue counts as a failure for as long as it stays open. An arm whose plays go
//! overdue one after another has *stalled*: it gets only probes until it answers, and those plays are
//! then written off.

mod buckets;
mod deadline;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use self::buckets::{Buckets, bucket};
use self::deadline::Deadline;
use super::probes::Probes;
use crate::analysis::LoadEffect;
use crate::scale::RewardScale;
use crate::sums::Sums;

/// An arm stalls on a run of overdue plays that has a chance of under e^−this, about one in a million.
const STALL_SURPRISE: f64 = 14.0;

/// Plays that start together may all be slow together, so a shorter run never stalls an arm.
const LEAST_RUN: u64 = 4;

/// The most results that a load is judged by when changes are detected. Small changes are not
/// detected under load, so they are followed by forgetting.
const MOST_WITH_CHANGES: f64 = 1_000.0;

/// What a play knew at its start.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    number: u64,
    bucket: u32,
    /// The `Load` that counted it. Another bandit may be put under the lock before it ends.
    load: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Load {
    /// Tells it from the others in the process.
    id: u32,
    /// By position, from an arm's first play.
    arms: Vec<Option<Box<ArmLoad>>>,
    /// The position of each of those, by its id.
    positions: BTreeMap<u64, usize>,
    deadline: Deadline,
    /// Of all arms.
    answers: Answers,
    /// Holds the arms that have stalled.
    pub(super) probes: Probes,
    /// The sums of one failure.
    failure: Sums,
    most_in_bucket: f64,
}

#[derive(Clone, Debug, Default)]
struct ArmLoad {
    /// The number of its first play, which stays the same when its position changes.
    id: u64,
    /// Its open plays that are in time, and those that are overdue and not written off.
    open: u64,
    overdue: u64,
    /// Plays with lower numbers date from before a stall or a change, and are written off.
    counted_from: u64,
    /// When it last answered, and how many of the plays that started since have gone overdue.
    answered_at: u64,
    run: u64,
    is_stalled: bool,
    answers: Answers,
    buckets: Buckets,
    /// Whether load mattered when the change detector last asked.
    mattered: bool,
}

/// How many plays were answered in time with more than a failure, and how many were not.
#[derive(Clone, Copy, Debug, Default)]
struct Answers {
    given: u64,
    missed: u64,
}

impl Answers {
    /// The chance that a play is not answered, going by the plays before the last `run` that were not.
    fn chance_of_none(&self, run: u64) -> f64 {
        let missed = (self.missed - run) as f64;
        (missed + 1.0) / (missed + self.given as f64 + 2.0)
    }
}

impl Load {
    /// The load of `arms` arms, for which a dropped play has the sums `failure`.
    pub fn new(arms: usize, failure: Sums, detects_changes: bool) -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed) as u32,
            arms: vec![None; arms],
            positions: BTreeMap::new(),
            deadline: Deadline::new(),
            answers: Answers::default(),
            probes: Probes::default(),
            failure,
            most_in_bucket: if detects_changes {
                MOST_WITH_CHANGES
            } else {
                f64::INFINITY
            },
        }
    }

    /// Starts a play of `arm`. Then call [`next_overdue`](Self::next_overdue) until it gives `None`.
    #[inline]
    pub fn start(&mut self, arm: usize) -> Start {
        let state = self.arms[arm].get_or_insert_with(|| {
            let id = self.deadline.now();
            self.positions.insert(id, arm);
            Box::new(ArmLoad {
                id,
                ..ArmLoad::default()
            })
        });
        state.open += 1;
        state.buckets.start(bucket(state.open));
        Start {
            number: self.deadline.start(state.id),
            bucket: bucket(state.open) as u32,
            load: self.id,
        }
    }

    /// An arm of which a play has just become overdue. `now` is the bandit's time.
    #[inline]
    pub fn next_overdue(&mut self, now: u64) -> Option<usize> {
        loop {
            let (number, id) = self.deadline.next_overdue()?;
            if let Some(&arm) = self.positions.get(&id) {
                self.note_overdue(arm, number, now);
                return Some(arm);
            }
        }
    }

    #[cold]
    fn note_overdue(&mut self, arm: usize, number: u64, now: u64) {
        let Some(state) = &mut self.arms[arm] else {
            return;
        };
        state.open -= 1;
        if number < state.counted_from {
            return;
        }
        state.overdue += 1;
        if state.is_stalled {
            return;
        }
        state.run += u64::from(number >= state.answered_at);
        let mut records = [&mut state.answers, &mut self.answers];
        records.iter_mut().for_each(|record| record.missed += 1);
        let [own, all] = records
            .each_ref()
            .map(|record| record.chance_of_none(state.run));
        if state.run >= LEAST_RUN && -own.max(all).ln() * state.run as f64 > STALL_SURPRISE {
            // The run says nothing of how often plays are late in ordinary times.
            records
                .into_iter()
                .for_each(|record| record.missed -= state.run);
            state.is_stalled = true;
            self.probes.fell(arm, 1.0, now);
        }
    }

    /// Ends a play of `arm`, with the sums of its `result` unless it was cancelled.
    #[inline]
    pub fn end(&mut self, arm: usize, start: Start, result: Option<Sums>) {
        let Some(state) = self.arms[arm].as_mut().filter(|_| start.load == self.id) else {
            return;
        };
        // Rounding may leave a failure's sums a little apart from those that were converted.
        let is_answered =
            result.is_some_and(|sums| (sums.successes - self.failure.successes).abs() > 1e-12);
        let in_time = self.deadline.end(start.number, is_answered);
        let counts = start.number >= state.counted_from;
        state.open -= u64::from(in_time);
        state.overdue -= u64::from(!in_time && counts);
        if counts {
            state.buckets.end(start.bucket as usize);
        }
        let Some(result) = result else { return };
        for record in [&mut state.answers, &mut self.answers] {
            record.given += u64::from(in_time && is_answered);
            record.missed += u64::from(in_time && !is_answered);
        }
        if counts && !state.is_stalled {
            state
                .buckets
                .add(start.bucket as usize, result, self.most_in_bucket);
        }
        if in_time || is_answered {
            (state.answered_at, state.run) = (self.deadline.now(), 0);
            if std::mem::take(&mut state.is_stalled) {
                (state.overdue, state.counted_from) = (0, self.deadline.now());
                state.buckets.write_off_open();
                self.probes.replace(arm, None);
            }
        }
    }

    /// What to judge the next play of `arm` by, if that is not its `evidence`, which is what is left
    /// of its `plays` results.
    #[inline]
    pub fn judge(&self, arm: usize, evidence: Sums, plays: u64) -> Option<Sums> {
        let state = self.arms[arm]
            .as_ref()
            .filter(|state| state.overdue > 0 || state.buckets.matter())?;
        let sums = state.buckets.at(bucket(state.open + 1)).unwrap_or(evidence);
        // Overdue plays are a share of all the arm's plays, and take that share of what is judged.
        let weight = if plays == 0 {
            1.0
        } else {
            sums.count() / plays as f64
        };
        Some(sums + self.failure * (state.overdue as f64 * weight))
    }

    /// Whether the arm's results have been shown to depend on its load.
    #[inline]
    pub fn matters(&self, arm: usize) -> bool {
        self.arms[arm]
            .as_ref()
            .is_some_and(|state| state.buckets.matter())
    }

    pub fn is_stalled(&self, arm: usize) -> bool {
        self.arms[arm]
            .as_ref()
            .is_some_and(|state| state.is_stalled)
    }

    /// How load bears on the arm, in these `units`, if it matters.
    pub fn effect(&self, arm: usize, units: &RewardScale) -> Option<LoadEffect> {
        let (lower, load, higher) = self.arms[arm].as_ref()?.buckets.split()?;
        Some(LoadEffect {
            in_flight: load - 1,
            rate_below: units.amount(lower.mean()),
            rate_from: units.amount(higher.mean()),
        })
    }

    /// Follows a half-life, which has left the arm's evidence with this `weight`.
    pub fn fade_to(&mut self, arm: usize, weight: f64) {
        if let Some(state) = &mut self.arms[arm] {
            state.buckets.fade_to(weight);
        }
    }

    pub fn arm_count(&self) -> usize {
        self.arms.len()
    }

    pub fn add_arm(&mut self) {
        self.arms.push(None);
    }

    /// Removes an arm. The last arm takes its position.
    pub fn remove_arm(&mut self, arm: usize) {
        if let Some(removed) = self.arms.swap_remove(arm) {
            self.positions.remove(&removed.id);
        }
        if let Some(Some(moved)) = self.arms.get(arm) {
            self.positions.insert(moved.id, arm);
        }
        self.probes.remove_arm(arm, self.arms.len());
    }

    /// Restates everything on a wider scale.
    pub fn convert(&mut self, convert: impl Fn(Sums) -> Sums) {
        self.failure = convert(self.failure);
        for state in self.arms.iter_mut().flatten() {
            state.buckets.convert(&convert);
        }
    }
}

/// What change detection asks, so that it does not take a queue for an outage.
impl Load {
    /// Tests now whether load explains what looks like a change in the arm.
    pub(super) fn suspect(&mut self, arm: usize) {
        if let Some(state) = &mut self.arms[arm] {
            state.buckets.suspect();
        }
    }

    /// The results to compare later ones with, if load has just started or stopped to matter.
    #[inline]
    pub(super) fn take_baseline(&mut self, arm: usize) -> Option<Sums> {
        let state = self.arms[arm].as_mut()?;
        let matters = state.buckets.matter();
        let baseline = || {
            if matters {
                state.buckets.harmless().0
            } else {
                state.buckets.total()
            }
        };
        (std::mem::replace(&mut state.mattered, matters) != matters).then(baseline)
    }

    /// Whether a play met too little load to have been made much worse by it.
    pub(super) fn is_harmless(&self, arm: usize, start: Start) -> bool {
        self.arms[arm]
            .as_ref()
            .is_none_or(|state| (start.bucket as usize) < state.buckets.harmless().1)
    }

    /// Forgets what was learned of an arm that has changed.
    pub(super) fn forget(&mut self, arm: usize) {
        if let Some(state) = &mut self.arms[arm] {
            (state.buckets, state.mattered) = (Buckets::default(), false);
            (state.overdue, state.counted_from) = (0, self.deadline.now());
        }
    }
}

//! One thread's share of the request path: choosing arms, and counting their views.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rand::{Rng, RngExt};

use super::assignment::{Assignment, Label};
use super::routing::{Admission, Routing};
use crate::experiment::definition::settings::MAX_ACTIVE_ARMS;
use crate::experiment::definition::ticket::{HELD_OUT, View};
use crate::rng::{Generator, generator};
use crate::store::Cell;
use crate::store::replica::system_random;

/// The most cells whose views a thread holds for the store: months of them, by default.
const MAX_UNSYNCED_CELLS: usize = 100_000;

/// The views of one cell that wait for the store.
pub(crate) struct PendingViews {
    /// The id of the experiment that they were made for.
    pub experiment: u64,
    pub cell: Cell,
    pub count: u64,
    /// A stand-in view, dated at the start of their period. A store that loses the period gives its
    /// number to another, and this view and the label show whether that has happened.
    pub first: View,
    pub label: Arc<Label>,
}

/// Aligned so that no two threads' shards share a cache line.
#[repr(align(128))]
pub(crate) struct Shard {
    choices: Generator,
    ids: Generator,
    /// The time to give views, and when the shard must next look at the routing.
    time: u64,
    fresh_until: Instant,
    /// The experiment, period and slot that `arms` and `views` are for.
    experiment: u64,
    period: u32,
    period_start: u64,
    slot: Range<u64>,
    arms: Vec<(u16, f64, Arc<Label>)>,
    /// Unless everyone takes part: the share who do, and the arm that the others see.
    holdout: Option<(f64, u16, Arc<Label>)>,
    views: [u64; MAX_ACTIVE_ARMS],
    /// The views of earlier periods and slots, oldest first.
    earlier: VecDeque<PendingViews>,
    /// The views dropped from `earlier` for lack of room.
    dropped: u64,
}

impl Shard {
    pub fn new(seed: u64) -> Self {
        Self {
            choices: generator(Some(seed)),
            ids: rand::SeedableRng::from_seed(system_random()),
            time: 0,
            fresh_until: Instant::now(),
            experiment: 0,
            period: 0,
            period_start: 0,
            slot: 0..0,
            arms: Vec::new(),
            holdout: None,
            views: [0; MAX_ACTIVE_ARMS],
            earlier: VecDeque::new(),
            dropped: 0,
        }
    }

    pub fn is_stale(&self, now: Instant) -> bool {
        now >= self.fresh_until
    }

    /// Makes the next view look at the routing. If `rebuild`, it trusts nothing that it has copied.
    pub fn invalidate(&mut self, now: Instant, rebuild: bool) {
        self.fresh_until = now;
        if rebuild {
            self.file_views();
            self.slot = 0..0;
        }
    }

    /// Copies what the next millisecond's views need from `routing`.
    #[cold]
    pub fn refresh(&mut self, routing: &Routing, now: Instant) {
        self.time = routing.view_time(now);
        self.fresh_until = now + Duration::from_millis(1);
        if self.period == routing.period && self.slot.contains(&self.time) {
            return;
        }
        self.file_views();
        self.experiment = routing.cursor.id;
        (self.period, self.period_start) = (routing.period, routing.period_start);
        self.slot = routing.calendar.slot(self.time);
        let labelled = |&(id, weight)| (id, weight, routing.label(id));
        self.arms = routing.weights.iter().map(labelled).collect();
        self.holdout = match routing.admission {
            Admission::Everyone => None,
            Admission::Some { share, otherwise } => {
                Some((share, otherwise, routing.label(otherwise)))
            }
        };
    }

    /// Draws a new visitor's lot, and returns their assignment if it holds them out.
    #[inline]
    pub fn hold_out(&mut self) -> Option<Assignment> {
        let (share, arm, label) = self.holdout.as_ref()?;
        let lot = self.choices.random::<f64>();
        (lot >= *share).then(|| Assignment {
            label: Arc::clone(label),
            view: View {
                period: HELD_OUT,
                arm: *arm,
                time: self.time,
                id: self.ids.next_u64(),
                probability_bits: lot.to_bits(),
            },
        })
    }

    /// Chooses an arm by the weights, and counts a view of it if `counted`.
    #[inline]
    pub fn assign(&mut self, counted: bool) -> Assignment {
        // Counting the arms passed has no branch to mispredict. The last arm takes any rounding.
        let mut left = self.choices.random::<f64>();
        let mut place = 0;
        for (_, weight, _) in &self.arms[..self.arms.len() - 1] {
            left -= weight;
            place += usize::from(left >= 0.0);
        }
        self.views[place] += u64::from(counted);

        let (arm, weight, label) = &self.arms[place];
        let view = View {
            period: self.period,
            arm: *arm,
            time: self.time,
            id: self.ids.next_u64(),
            probability_bits: weight.to_bits(),
        };
        Assignment {
            label: Arc::clone(label),
            view,
        }
    }

    /// Moves the waiting views to `into`, and returns how many were dropped since the last call.
    pub fn take_views(&mut self, into: &mut Vec<PendingViews>) -> u64 {
        self.file_views();
        into.extend(mem::take(&mut self.earlier));
        mem::take(&mut self.dropped)
    }

    fn file_views(&mut self) {
        for (&(arm, weight, ref label), views) in self.arms.iter().zip(&mut self.views) {
            let (count, period) = (mem::take(views), self.period);
            if count == 0 {
                continue;
            }
            if self.earlier.len() == MAX_UNSYNCED_CELLS {
                self.dropped += self.earlier.pop_front().map_or(0, |oldest| oldest.count);
            }
            self.earlier.push_back(PendingViews {
                experiment: self.experiment,
                cell: Cell {
                    slot: self.slot.end,
                    period,
                    arm,
                },
                count,
                first: View {
                    period,
                    arm,
                    time: self.period_start,
                    id: 0,
                    probability_bits: weight.to_bits(),
                },
                label: Arc::clone(label),
            });
        }
    }
}

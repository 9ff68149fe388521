//! The results that this replica has learned and has yet to send.

use std::collections::VecDeque;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::Serialize;

use super::format::Segment;
use super::merging::{Recent, Rules};
use super::settings::Settings;
use crate::bandit::shared::learner::{Ending, Recorder};
use crate::mutex::lock;

/// The most bytes of merged results that wait. Past it, the oldest are lost.
pub(super) const MOST_BYTES: usize = 64 << 20;

pub(super) struct Outbox {
    settings: Settings,
    rules: Rules,
    /// How many entries of the log the replica has read.
    seen: AtomicU64,
    contents: Mutex<Contents>,
}

#[derive(Default)]
pub(super) struct Contents {
    segments: VecDeque<Segment>,
    bytes: usize,
    recent: Recent,
    /// The results that were dropped for want of room.
    lost: u64,
}

impl Outbox {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            rules: Rules::new(settings),
            seen: AtomicU64::new(0),
            contents: Mutex::default(),
        }
    }

    /// Adds a result. Call it while the bandit that learned it is locked, so that a snapshot of the
    /// bandit holds exactly the results that have been added.
    #[inline]
    pub fn push(&self, arm: u64, context: &impl Serialize, amount: f64) {
        let contents = &mut *lock(&self.contents);
        if contents.recent.len() == 0 {
            contents.recent.seen = self.seen.load(Relaxed);
        }
        contents.recent.push(arm, context, amount);
        if contents.recent.is_full(&self.rules) {
            contents.end_segment(&self.rules);
        }
    }

    pub fn note_read(&self, entries: u64) {
        self.seen.store(entries, Relaxed);
    }

    /// Takes all that waits, in constant time.
    pub fn take(&self) -> Contents {
        mem::take(&mut *lock(&self.contents))
    }

    /// The segments of what was [taken](Self::take), and how many results were lost before them.
    pub fn merge(&self, mut taken: Contents) -> (VecDeque<Segment>, u64) {
        if taken.recent.len() > 0 {
            taken.end_segment(&self.rules);
        }
        (taken.segments, taken.lost)
    }

    /// How many results wait, and how many have been lost since this was last called.
    pub fn count(&self) -> (u64, u64) {
        let contents = &mut *lock(&self.contents);
        let merged: u64 = contents
            .segments
            .iter()
            .map(|segment| segment.results)
            .sum();
        let waiting = merged + contents.recent.len() as u64;
        (waiting, mem::take(&mut contents.lost))
    }
}

impl<Context: Serialize> Recorder<Context> for Outbox {
    fn record(&self, serial: u64, context: &Context, ending: Ending) {
        if let Some(amount) = self.settings.amount(ending) {
            self.push(serial, context, amount);
        }
    }
}

impl Contents {
    #[cold]
    fn end_segment(&mut self, rules: &Rules) {
        let size = |segment: &Segment| segment.groups.0.len() + size_of::<Segment>();
        let segment = self.recent.take_segment(rules);
        self.bytes += size(&segment);
        self.segments.push_back(segment);
        while self.bytes > MOST_BYTES
            && let Some(oldest) = self.segments.pop_front()
        {
            self.bytes -= size(&oldest);
            self.lost += oldest.results;
        }
    }
}

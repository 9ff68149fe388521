//! A replica's events on their way to the store, as numbered batches.

use std::collections::BTreeMap;
use std::mem;

use super::state::State;
use crate::experiment::definition::cells::OverdueCounts;
use crate::experiment::definition::ticket::View;
use crate::experiment::serving::conversions::PendingClaim;
use crate::experiment::serving::request_path::Events;
use crate::experiment::serving::shard::PendingViews;
use crate::store::replica::system_random;
use crate::store::{Batch, Cell, Claim, Claimed, Counts};

/// A batch has at most this many cells of views and this many claims, so that it is quick to apply.
const BATCH_SIZE: usize = 10_000;

pub(super) struct Outbox {
    replica: u64,
    sequence: u64,
    /// The latest slot of the batches that the store has acknowledged.
    acknowledged_slot: u64,
    /// The events that the store has yet to acknowledge. Batches are taken from the ends.
    views: Vec<PendingViews>,
    claims: Vec<PendingClaim>,
    /// Once made, a batch keeps its events: the store may have applied it without our knowing.
    delivery: Delivery,
    /// How many of `views` and of `claims` that batch has.
    in_batch: (usize, usize),
}

#[derive(Default)]
enum Delivery {
    #[default]
    Idle,
    Sealed(Batch),
    /// Sent at least once, and not acknowledged.
    Sent(Batch),
}

impl Outbox {
    pub fn new() -> Self {
        Self {
            replica: system_random(),
            sequence: 0,
            acknowledged_slot: 0,
            views: Vec::new(),
            claims: Vec::new(),
            delivery: Delivery::Idle,
            in_batch: (0, 0),
        }
    }

    /// The events of the batch that was sent and not acknowledged, if there is one, under its number.
    pub fn unacknowledged(&self) -> Option<Batch> {
        let Delivery::Sent(batch) = &self.delivery else {
            return None;
        };
        Some(Batch {
            horizon: 0,
            checkpoint: None,
            ..batch.clone()
        })
    }

    /// Starts again as a new replica, with the same events, after the store has lost data. The store
    /// must first have taken or refused for good any [`unacknowledged`](Self::unacknowledged) batch.
    pub fn restart(&mut self) {
        (self.replica, self.delivery) = (system_random(), Delivery::Idle);
        (self.sequence, self.acknowledged_slot) = (0, 0);
    }

    /// Takes `events`. The outbox must be empty.
    pub fn fill(&mut self, events: Events) {
        (self.views, self.claims) = (events.views, events.claims);
        (self.claims).sort_unstable_by_key(|claim| std::cmp::Reverse(claim.view.key()));
    }

    pub fn is_empty(&self) -> bool {
        self.views.is_empty() && self.claims.is_empty()
    }

    pub fn has_batch(&self) -> bool {
        !matches!(self.delivery, Delivery::Idle)
    }

    /// The batch to send now, if one waits.
    pub fn send(&mut self, state: &State) -> Option<&Batch> {
        self.delivery = match mem::take(&mut self.delivery) {
            Delivery::Idle => Delivery::Idle,
            Delivery::Sealed(batch) => Delivery::Sent(batch),
            // A store that is full makes room only when the horizon moves.
            Delivery::Sent(batch) => Delivery::Sent(Batch {
                horizon: batch.horizon.max(state.horizon_due().unwrap_or(0)),
                ..batch
            }),
        };
        match &self.delivery {
            Delivery::Sent(batch) => Some(batch),
            _ => None,
        }
    }

    pub fn claims(&self) -> usize {
        self.claims.len()
    }

    /// Whether a fresh read could change what becomes of a claim. Its period may just have been
    /// started by another replica, or it may have seemed late by a clock that was wrong. An
    /// overdue one is filed under the present time.
    pub fn needs_read(&self, state: &State) -> bool {
        self.claims.iter().any(|claim| {
            let is_late = claim.claimed.in_window != Some(claim.claimed.at_any_time);
            claim.is_overdue
                || claim.view.period > state.journal().current_number()
                || (is_late && state.time.is_in_doubt())
        })
    }

    /// Drops the events that must not be stored; no batch may be waiting. Returns how many views
    /// and conversions were orphaned: made for an experiment, period or arm that the store has lost.
    pub fn review(&mut self, state: &State) -> (u64, u64) {
        let (journal, now) = (state.journal(), state.time.clock.time);
        let knows = |experiment: u64, view: &View, name: &str| {
            experiment == state.contents.cursor.id && journal.accounts_for(view, name)
        };
        let mut orphaned = (0, 0);
        self.views.retain(|views| {
            let is_known = knows(views.experiment, &views.first, &views.label.name_in_ticket);
            orphaned.0 += if is_known { 0 } else { views.count };
            is_known
        });
        self.claims.retain_mut(|claim| {
            if now <= claim.view.time + journal.calendar.window {
                // The window is still open, so a claim that seemed late was judged by a fast clock.
                claim.claimed = Claimed::new(claim.claimed.at_any_time, false);
            }
            claim.is_overdue &= now > claim.view.time + journal.calendar.retention();
            let is_known = knows(claim.experiment, &claim.view, &claim.name_in_ticket);
            orphaned.1 += u64::from(!is_known);
            is_known
        });
        orphaned
    }

    /// Makes the next batch, if there are events, a horizon or a checkpoint to send.
    pub fn seal(&mut self, state: &mut State) {
        let views = &self.views[self.views.len().saturating_sub(BATCH_SIZE)..];
        let claims = &self.claims[self.claims.len().saturating_sub(BATCH_SIZE)..];
        // The horizon moves with the last batch, so that it shuts out none of the others.
        let is_last = views.len() == self.views.len() && claims.len() == self.claims.len();
        let horizon = state.horizon_due().filter(|_| is_last);
        let checkpoint = mem::take(&mut state.checkpoint_due).then(|| state.checkpoint());
        if self.is_empty() && horizon.is_none() && checkpoint.is_none() {
            return;
        }
        let (calendar, cap) = (
            &state.journal().calendar,
            state.journal().settings.stored_cap(),
        );
        let mut additions = BTreeMap::<Cell, Counts>::new();
        let mut add = |cell, counts| additions.entry(cell).or_default().add(counts);
        (views.iter()).for_each(|views| add(views.cell, Counts::of_views(views.count)));
        let mut checked = Vec::with_capacity(claims.len());
        for pending in claims.iter().rev() {
            let (metric, view, claimed) = (pending.metric, &pending.view, pending.claimed);
            if pending.is_overdue {
                let cell = metric.overdue_cell(calendar, view, state.time.clock.time);
                add(
                    cell,
                    OverdueCounts::new(view, claimed.at_any_time, cap).into(),
                );
            } else {
                checked.push(Claim {
                    cell: metric.cell(calendar, view),
                    ticket: metric.key(view),
                    item: pending.item,
                    claimed,
                });
            }
        }
        (self.sequence, self.in_batch) = (self.sequence + 1, (views.len(), claims.len()));
        self.delivery = Delivery::Sealed(Batch {
            replica: self.replica,
            sequence: self.sequence,
            acknowledged_slot: self.acknowledged_slot,
            last_record: state.contents.last_record.clone(),
            additions: additions.into_iter().collect(),
            claims: checked,
            cap,
            horizon: horizon.unwrap_or(0),
            checkpoint,
        });
    }

    /// Removes the batch, which the store has applied with this `horizon`. Returns how many of its
    /// views and conversions were too old.
    pub fn acknowledge(&mut self, horizon: u64) -> (u64, u64) {
        let Delivery::Sent(batch) = mem::take(&mut self.delivery) else {
            return (0, 0);
        };
        self.acknowledged_slot = self.acknowledged_slot.max(batch.last_slot());
        self.views.truncate(self.views.len() - self.in_batch.0);
        self.claims.truncate(self.claims.len() - self.in_batch.1);
        let claims = batch
            .claims
            .iter()
            .filter(|claim| claim.cell.slot <= horizon);
        let mut expired = (0, claims.count() as u64);
        for &(_, counts) in batch
            .additions
            .iter()
            .filter(|(cell, _)| cell.slot <= horizon)
        {
            expired.0 += counts.views;
            expired.1 += OverdueCounts::from(counts).events;
        }
        expired
    }
}

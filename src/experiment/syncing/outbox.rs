//! A replica's events on their way to the store, as numbered batches.

use std::collections::VecDeque;
use std::mem;

use crate::experiment::definition::calendar::MAX_LAG;
use crate::experiment::definition::journal::Journal;
use crate::experiment::store::{Batch, Cell, Claim};

/// The most views' cells, and the most claims, in a batch, so that none holds the store for long.
const BATCH_SIZE: usize = 10_000;

/// A claim that has yet to be checked against the journal.
pub(crate) struct Pending {
    pub claim: Claim,
    /// The name in the ticket, if the replica had not heard of its arm.
    pub name: Option<Box<str>>,
}

impl Pending {
    fn is_stray(&self, journal: &Journal) -> bool {
        let cell = self.claim.cell;
        let is_another = |name| journal.arms[usize::from(cell.arm)].name != name;
        journal.place(cell).is_none() || self.name.as_deref().is_some_and(is_another)
    }
}

#[derive(Default)]
pub(crate) struct Outbox {
    replica: u64,
    sequence: u64,
    /// Events that are in no batch yet.
    views: Vec<(Cell, u64)>,
    claims: Vec<Pending>,
    /// Once sealed, a batch never changes: the store may have applied it without our knowing.
    batches: VecDeque<Batch>,
}

/// What became of a batch.
pub(crate) struct Delivery {
    /// The claims that no longer wait.
    pub settled: usize,
    pub expired_views: u64,
    pub expired_conversions: u64,
}

impl Outbox {
    pub fn new() -> Self {
        Self {
            replica: rand::random(),
            ..Self::default()
        }
    }

    pub fn add(&mut self, (views, claims): (Vec<(Cell, u64)>, Vec<Pending>)) {
        self.views.extend(views);
        self.claims.extend(claims);
    }

    /// Whether a claim is for a view that `journal` cannot account for.
    pub fn has_strays(&self, journal: &Journal) -> bool {
        self.claims.iter().any(|pending| pending.is_stray(journal))
    }

    /// Puts the events in batches, and returns the number of stray claims. Those are dropped,
    /// since their period and arm may yet be given to others.
    pub fn seal(&mut self, journal: &Journal, now: u64) -> usize {
        let (views, pending) = (mem::take(&mut self.views), mem::take(&mut self.claims));
        let horizon = journal.calendar.horizon(now);
        let mut claims: Vec<_> = pending
            .iter()
            .filter(|pending| !pending.is_stray(journal))
            .map(|Pending { claim, .. }| refiled(claim, journal, horizon).unwrap_or(*claim))
            .collect();
        claims.sort_unstable_by_key(|claim| claim.ticket);
        self.push(journal, &views, &claims);
        pending.len() - claims.len()
    }

    pub fn next(&self) -> Option<&Batch> {
        self.batches.front()
    }

    /// Removes the next batch, which the store has applied with this `horizon`.
    pub fn acknowledge(&mut self, journal: &Journal, horizon: u64) -> Delivery {
        let Batch { views, claims, .. } = self.batches.pop_front().unwrap_or_default();
        let again: Vec<_> = claims
            .iter()
            .filter_map(|claim| refiled(claim, journal, horizon))
            .collect();
        self.push(journal, &[], &again);
        let views = views.iter().filter(|(cell, _)| cell.slot <= horizon);
        let refused = claims.iter().filter(|claim| claim.cell.slot <= horizon);
        Delivery {
            settled: claims.len() - again.len(),
            expired_views: views.map(|(_, views)| views).sum(),
            expired_conversions: (refused.count() - again.len()) as u64,
        }
    }

    fn push(&mut self, journal: &Journal, views: &[(Cell, u64)], claims: &[Claim]) {
        let (mut views, mut claims) = (views.chunks(BATCH_SIZE), claims.chunks(BATCH_SIZE));
        while views.len() + claims.len() > 0 {
            self.sequence += 1;
            self.batches.push_back(Batch {
                replica: self.replica,
                sequence: self.sequence,
                retention: journal.calendar.retention(),
                views: views.next().unwrap_or_default().to_vec(),
                claims: claims.next().unwrap_or_default().to_vec(),
            });
        }
    }
}

/// An old cookie outlives its slot. If `claim` is late and past the `horizon`, this is the same
/// claim whole days later, in the last day, so that a day's repeats still count once.
///
/// It goes under its arm's first period: each old period would add cells to every new day.
fn refiled(claim: &Claim, journal: &Journal, horizon: u64) -> Option<Claim> {
    (claim.late && claim.cell.slot <= horizon).then(|| {
        let (calendar, arm) = (&journal.calendar, claim.cell.arm);
        let (now, viewed) = (horizon + calendar.retention(), claim.view_time());
        let time = now - (now - viewed) % MAX_LAG;
        let cell = Cell {
            slot: calendar.slot(time).end,
            period: journal.arms[usize::from(arm)].first_period,
            arm,
        };
        Claim::new(cell, time, claim.ticket as u64, true)
    })
}

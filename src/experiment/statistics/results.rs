//! A replica's copy of the counts that may still change, and the statistics kept up to date with it.
//!
//! An update costs by what changed, not by the age of the experiment.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use super::checkpoint::{Checkpoint, Fold};
use super::evidence::last_judged;
use super::overdue::Overdue;
use super::row::{Rows, Sample};
use super::totals::{ArmTotals, Totals};
use crate::experiment::definition::cells::{Address, OverdueCounts};
use crate::experiment::definition::journal::Journal;
use crate::store::{Cell, Counts};

/// The fewest rows from one snapshot to the next.
const SNAPSHOT_SPACING: u64 = 16;

#[derive(Debug)]
pub(crate) struct Results {
    pub(super) checkpoint: Checkpoint,
    /// The rows after the checkpoint.
    pub(super) rows: Rows,
    /// The cells of overdue events after the checkpoint, and the sums of all such cells.
    overdue_cells: BTreeMap<Cell, (Address, OverdueCounts)>,
    pub(super) overdue: Overdue,
    totals: ArmTotals,
    /// The checkpoint's fold, continued through the slots up to `closed`.
    pub(super) fold: Fold,
    /// Earlier states of `fold`, oldest first, so that a change to a closed slot redoes few rows.
    snapshots: Vec<Fold>,
    pub(super) closed: u64,
    /// What [`last_judged`] was when the rows were folded.
    last_judged: u64,
    now: u64,
}

impl Results {
    pub fn new(journal: &Journal) -> Self {
        Self::resume(journal, Checkpoint::default())
    }

    /// Goes on from `checkpoint`. The next update must bring every cell of a later slot.
    pub fn resume(journal: &Journal, checkpoint: Checkpoint) -> Self {
        Self {
            rows: Rows::default(),
            overdue_cells: BTreeMap::new(),
            overdue: checkpoint.overdue.clone(),
            totals: checkpoint.totals.clone(),
            fold: checkpoint.fold.clone(),
            snapshots: Vec::new(),
            closed: checkpoint.through,
            last_judged: last_judged(journal),
            now: checkpoint.through,
            checkpoint,
        }
    }

    /// Takes in the new totals of `cells`, and moves to `now`. Settled cells are passed over.
    ///
    /// If the journal [is revised](Journal::is_revised_by), the results must be made anew instead.
    pub fn update(&mut self, journal: &Journal, cells: &[(Cell, Counts)], now: u64) {
        let closed = journal.calendar.closed(now).max(self.checkpoint.through);
        // The fold must be redone from the first slot that changed, or that a clock set back reopened.
        let mut redo_from = closed + 1;
        for &(cell, counts) in cells {
            if cell.slot > self.checkpoint.through && self.set(journal, cell, counts) {
                redo_from = redo_from.min(cell.slot);
            }
        }
        if self.last_judged != last_judged(journal) {
            (self.last_judged, redo_from) = (last_judged(journal), 0);
        }
        if redo_from <= self.closed {
            self.rewind(redo_from);
        }
        (self.closed, self.now) = (closed, now);
        self.fold_closed_rows(journal);
    }

    /// Returns whether a row changed.
    fn set(&mut self, journal: &Journal, cell: Cell, counts: Counts) -> bool {
        let rows = self.rows.0.len();
        if let Some((part, metric)) = self.rows.part(journal, cell) {
            let old = *part;
            part.set(metric, counts);
            self.totals.add(&old, -1);
            self.totals.add(part, 1);
            return old != *part || self.rows.0.len() > rows;
        }
        if let Some(address) =
            Address::of(cell, journal).filter(|address| address.overdue.is_some())
        {
            let old = self
                .overdue_cells
                .insert(cell, (address.clone(), counts.into()));
            let old = old.map(|(_, counts)| (counts, -1));
            for (counts, sign) in old.into_iter().chain([(counts.into(), 1)]) {
                self.totals.add_overdue(&address, counts, sign);
                self.overdue.add(journal, &address, counts, sign);
            }
        }
        false
    }

    /// Takes the fold back to before `slot`.
    fn rewind(&mut self, slot: u64) {
        let is_before = |fold: &Fold| fold.last_row.is_none_or(|(last, _)| last < slot);
        self.snapshots.retain(is_before);
        self.fold = (self.snapshots.last().unwrap_or(&self.checkpoint.fold)).clone();
    }

    fn fold_closed_rows(&mut self, journal: &Journal) {
        let from = self.fold.last_row.map_or(Unbounded, Excluded);
        let rows = self.rows.0.range((from, Unbounded));
        for (&key, row) in rows.take_while(|((slot, _), _)| *slot <= self.closed) {
            self.fold.push(journal, key, row);
            let rows = self.fold.rows;
            if rows.is_multiple_of(SNAPSHOT_SPACING) {
                // A snapshot after an odd multiple of 2ⁿ rows lasts for 2ⁿ⁺¹ more. That keeps one
                // for each n, and a change d rows back redoes at most about 4d.
                self.snapshots
                    .retain(|old| rows - old.rows < 2 << old.rows.trailing_zeros());
                self.snapshots.push(self.fold.clone());
            }
        }
        self.fold.evidence.close_cycle(journal, self.closed);
    }

    /// Moves the closed slots up to `through`, whose counts must be final, into the checkpoint.
    pub fn settle(&mut self, journal: &Journal, through: u64) {
        let checkpoint = &mut self.checkpoint;
        checkpoint.through = through.clamp(checkpoint.through, self.closed);
        while let Some(first) = self.rows.0.first_entry()
            && first.key().0 <= checkpoint.through
        {
            let (key, row) = first.remove_entry();
            checkpoint.fold.push(journal, key, &row);
            row.iter().for_each(|part| checkpoint.totals.add(part, 1));
        }
        while let Some(first) = self.overdue_cells.first_entry()
            && first.key().slot <= checkpoint.through
        {
            let (address, counts) = first.remove();
            checkpoint.totals.add_overdue(&address, counts, 1);
            checkpoint.overdue.add(journal, &address, counts, 1);
            if (self.overdue_cells.keys().next()).is_none_or(|next| next.slot > checkpoint.through)
            {
                checkpoint.overdue.drop_retired(journal);
                self.overdue.drop_retired(journal);
            }
        }
        self.snapshots.retain(|old| old.rows > checkpoint.fold.rows);
    }

    /// The slots that end at or before this are in the checkpoint.
    pub fn settled(&self) -> u64 {
        self.checkpoint.through()
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// The store's time at the last update.
    pub fn now(&self) -> u64 {
        self.now
    }

    /// The arm's totals over all slots, open ones too.
    pub fn totals(&self, arm: u16) -> Totals {
        self.totals.get(arm)
    }

    /// Each arm's mean reward over the closed slots, by id, once it has a view in one.
    ///
    /// Only the initial arms are corrected for drift. An added arm has lived through other times,
    /// and an arm that tires with age could not be told from drift.
    pub fn rates(&self, journal: &Journal) -> Vec<Option<f64>> {
        let (rates, initial_arms) = (&self.fold.rates, journal.initial_arms as u16);
        let initial = rates.among(0..initial_arms).if_evident();
        let added = (initial_arms..journal.arms.len() as u16).map(|arm| rates.plain(arm));
        let initial = (0..initial_arms).map(|arm| initial.rate(arm));
        initial.chain(added).collect()
    }

    /// The rows that count and whose window is still open, each with its slot.
    pub(super) fn open_rows(&self, journal: &Journal) -> Vec<(u64, Vec<Sample>)> {
        let rows = self.rows.0.range((self.closed + 1, 0)..);
        rows.filter_map(|(&(slot, _), row)| Some((slot, Sample::of_row(journal, slot, row)?)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rand::RngExt;

    use super::*;
    use crate::experiment::Experiment;
    use crate::rng::generator;

    const PERIOD: u64 = 600_000;

    fn encoded(value: &impl serde::Serialize) -> Vec<u8> {
        postcard::to_extend(value, Vec::new()).unwrap()
    }

    /// One replica sees counts rise piecemeal, settles as it goes and often restarts from its
    /// checkpoint. Another folds the final counts in one pass.
    #[test]
    fn snapshots_and_checkpoints_change_nothing() {
        for cycle in [0, 7, 200] {
            let builder = Experiment::builder("test", ["a", "b", "c", "d"])
                .cycle(Duration::from_millis(cycle * PERIOD))
                .half_life(Duration::from_millis(50 * PERIOD));
            let journal = builder.journal().unwrap();
            let (mut rng, mut all) = (generator(Some(cycle)), BTreeMap::<Cell, Counts>::new());
            let mut results = Results::new(&journal);
            for round in 1..=1_000_u64 {
                let (now, mut cells) = (round * PERIOD, Vec::new());
                for age in [0, 0, rng.random_range(0..140)] {
                    let slot = round.saturating_sub(age).max(1) * PERIOD;
                    let cell = Cell {
                        slot,
                        period: 0,
                        arm: rng.random_range(0..4),
                    };
                    let counts = all.entry(cell).or_default();
                    counts.views += rng.random_range(10..100);
                    counts.conversions += rng.random_range(0..10);
                    counts.late += rng.random_range(0..2);
                    cells.push((cell, *counts));
                }
                if round % 97 == 0 {
                    let saved = postcard::from_bytes(&encoded(results.checkpoint())).unwrap();
                    results = Results::resume(&journal, saved);
                    cells = all.clone().into_iter().collect();
                }
                results.update(&journal, &cells, now);
                results.settle(&journal, journal.calendar.horizon(now));

                if round % 50 == 0 {
                    let mut plain = Results::new(&journal);
                    plain.update(&journal, &Vec::from_iter(all.clone()), now);
                    assert_eq!(encoded(&results.fold), encoded(&plain.fold));
                    assert_eq!(encoded(&results.totals), encoded(&plain.totals));
                }
                assert!(results.rows.0.len() <= 150 && results.snapshots.len() <= 5);
            }
            // Two tables of rates have 16 bytes for each of 16 pairs, and a day has up to 18.
            let (rates, days) = (2 * 16 * 16, 7 * 18);
            assert!(encoded(results.checkpoint()).len() < 3_500 + rates + days);
        }
    }
}

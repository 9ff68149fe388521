//! A replica's copy of the counts, and the statistics that are kept up to date with it.
//!
//! An update costs by what changed, not by the age of the experiment.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::evidence::Evidence;
use super::rates::{Rates, Trail};
use super::weights::weights;
use super::{Outcome, RowKey};
use crate::Error;
use crate::experiment::definition::calendar::millis;
use crate::experiment::definition::journal::Journal;
use crate::experiment::store::{Cell, Counts};

#[derive(Debug)]
pub(crate) struct Results {
    /// Each row's counts, in the order of its period's weights.
    rows: BTreeMap<RowKey, Box<[Counts]>>,
    /// By arm id, as far as any row has gone.
    totals: Vec<Counts>,
    /// The rates rest on the slots up to `closed`, and the evidence on those up to `judged`.
    closed: u64,
    judged: u64,
    rates: Trail,
    faded_rates: Option<Trail>,
    evidence: Evidence,
}

impl Results {
    pub fn new(journal: &Journal) -> Self {
        Self {
            rows: BTreeMap::new(),
            totals: Vec::new(),
            closed: 0,
            judged: 0,
            rates: Trail::new(f64::INFINITY),
            faded_rates: journal
                .settings
                .half_life
                .map(|time| Trail::new(millis(time) as f64)),
            evidence: Evidence::default(),
        }
    }

    /// Takes in the new totals of `cells`, and moves to `now`.
    pub fn update(
        &mut self,
        journal: &Journal,
        cells: &[(Cell, Counts)],
        now: u64,
    ) -> Result<(), Error> {
        for &(cell, counts) in cells {
            self.set(journal, cell, counts)?;
        }
        self.advance_rates(journal, now);
        self.advance_evidence(journal, now);
        Ok(())
    }

    fn set(&mut self, journal: &Journal, cell: Cell, mut counts: Counts) -> Result<(), Error> {
        // A replica that missed the restoring of a backup may have named a period that it lacks.
        let Some(place) = journal.place(cell) else {
            return Ok(());
        };
        let period = &journal.periods[cell.period as usize];
        // A conversion proves its view, even if the replica that counted the view has crashed.
        counts.views = counts.views.max(counts.conversions);

        let key = (cell.slot, cell.period);
        let blank = || vec![Counts::default(); period.weights.len()].into();
        let row = self.rows.entry(key).or_insert_with(blank);
        let old = row[place];
        if counts.views < old.views || counts.conversions < old.conversions {
            return Err(Error::StoreReset);
        }
        row[place] = counts;

        self.totals.resize(journal.arms.len(), Counts::default());
        let total = &mut self.totals[usize::from(cell.arm)];
        total.views += counts.views - old.views;
        total.conversions += counts.conversions - old.conversions;
        total.late = total.late + counts.late - old.late;

        if (counts.views, counts.conversions) == (old.views, old.conversions) {
            return Ok(());
        }
        if cell.slot <= self.judged {
            let mut added = vec![Counts::default(); row.len()];
            added[place] = Counts {
                conversions: counts.conversions - old.conversions,
                ..counts
            };
            self.evidence
                .add(journal, cell.slot, &outcomes(journal, key, &added));
        }
        for trail in [&mut self.rates].into_iter().chain(&mut self.faded_rates) {
            trail.rewind(key);
        }
        Ok(())
    }

    fn advance_rates(&mut self, journal: &Journal, now: u64) {
        self.closed = journal.calendar.closed(now);
        let horizon = journal.calendar.horizon(now);
        for trail in [&mut self.rates].into_iter().chain(&mut self.faded_rates) {
            // This undoes something only if the store's clock was set back.
            trail.rewind((self.closed + 1, 0));
            let from = trail.last_row().map_or(Bound::Unbounded, Bound::Excluded);
            for (&key, row) in self
                .rows
                .range((from, Bound::Included((self.closed, u32::MAX))))
            {
                trail.push(key, &outcomes(journal, key, row));
                trail.trim(horizon);
            }
        }
    }

    fn advance_evidence(&mut self, journal: &Journal, now: u64) {
        let judged = journal.calendar.judged(now);
        if judged < self.judged {
            (self.judged, self.evidence) = (0, Evidence::default());
        }
        for (&key, row) in self.rows.range((self.judged + 1, 0)..(judged + 1, 0)) {
            self.evidence
                .add(journal, key.0, &outcomes(journal, key, row));
        }
        self.judged = judged;
    }

    pub fn totals(&self, arm: u16) -> Counts {
        self.totals
            .get(usize::from(arm))
            .copied()
            .unwrap_or_default()
    }

    /// The counts of every cell, by slot.
    pub fn cells<'a>(&'a self, journal: &'a Journal) -> impl Iterator<Item = (Cell, Counts)> + 'a {
        self.rows.iter().flat_map(|(&(slot, period), row)| {
            let arms = journal.periods[period as usize].weights.iter().zip(row);
            arms.map(move |(&(arm, _), &counts)| (Cell { slot, period, arm }, counts))
        })
    }

    /// The rates over all closed slots.
    pub fn rates(&self) -> Rates {
        self.rates.at(self.closed)
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// The weights for a period of the `active` arms that starts now.
    pub fn weights(&self, journal: &Journal, active: &[u16]) -> Result<Vec<f64>, Error> {
        let rates = self
            .faded_rates
            .as_ref()
            .unwrap_or(&self.rates)
            .at(self.closed);
        weights(&rates, active, &journal.settings)
    }
}

fn outcomes(journal: &Journal, (_, period): RowKey, row: &[Counts]) -> Vec<Outcome> {
    let arms = journal.periods[period as usize].weights.iter().zip(row);
    let outcome = |(&(arm, weight), counts): (&(u16, f64), &Counts)| Outcome {
        arm,
        weight,
        views: counts.views as f64,
        conversions: counts.conversions as f64,
    };
    arms.map(outcome).collect()
}

//! The statistics of all rows up to some point.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::guardrails::Harms;
use super::overdue::Overdue;
use super::rates::Rates;
use super::row::{ArmCounts, RowKey, Sample};
use super::totals::ArmTotals;
use crate::experiment::definition::calendar::DAY;
use crate::experiment::definition::journal::Journal;
use crate::store::time::millis;

/// The statistics after some rows, taken in order. They depend on those rows' counts alone, and not
/// on the order in which the counts arrived, so every replica works out the same.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Fold {
    pub rows: u64,
    pub last_row: Option<RowKey>,
    pub rates: Rates,
    /// With a half-life, the rates that the weights follow, as of the last row.
    faded_rates: Rates,
    pub evidence: Evidence,
    pub harms: Harms,
    /// The start and the views of each day that has any, to set overdue events against.
    pub days: Vec<(u64, f64)>,
}

impl Fold {
    pub fn push(&mut self, journal: &Journal, key: RowKey, row: &[ArmCounts]) {
        let samples = Sample::of_row(journal, key.0, row);
        if journal.settings.half_life.is_some() {
            let last_slot = self.last_slot();
            fade(&mut self.faded_rates, journal, last_slot..key.0);
        }
        (self.rows, self.last_row) = (self.rows + 1, Some(key));
        let Some(samples) = samples else {
            return;
        };
        add(&mut self.rates, journal, &samples);
        if journal.settings.half_life.is_some() {
            add(&mut self.faded_rates, journal, &samples);
        }
        self.evidence.add(journal, key.0, &samples);
        self.harms.add(journal, key.0, &samples);
        let day = journal.calendar.stretch(key.0.saturating_sub(1), DAY).start;
        let views = samples.iter().map(|sample| sample.views).sum();
        match self.days.last_mut() {
            Some((last, sum)) if *last == day => *sum += views,
            _ => self.days.push((day, views)),
        }
    }

    fn last_slot(&self) -> u64 {
        self.last_row.map_or(0, |(slot, _)| slot)
    }

    /// The rates that the weights follow at `now`, given the `open` rows, each with its slot.
    pub fn rates_for_weights(
        &self,
        journal: &Journal,
        open: &[(u64, Vec<Sample>)],
        now: u64,
    ) -> Rates {
        let mut rates = match journal.settings.half_life {
            Some(_) => self.faded_rates.clone(),
            None => self.rates.clone(),
        };
        let mut time = self.last_slot();
        for (slot, samples) in open {
            fade(&mut rates, journal, time..*slot);
            add(&mut rates, journal, samples);
            time = *slot;
        }
        fade(&mut rates, journal, time..now);
        rates
    }
}

fn add(rates: &mut Rates, journal: &Journal, samples: &[Sample]) {
    // The initial arms' reported rates are corrected against one another, even once retired.
    rates.add(samples, |arm| {
        let arm = usize::from(arm);
        arm < journal.initial_arms || journal.arms[arm].retired.is_none()
    });
}

/// Applies the half-life, if there is one, for the length of `time`.
fn fade(rates: &mut Rates, journal: &Journal, time: Range<u64>) {
    if let Some(half_life) = journal.settings.half_life {
        let age = time.end.saturating_sub(time.start);
        rates.fade((-(age as f64) / millis(half_life) as f64).exp2());
    }
}

/// All that the statistics need of the slots that can no longer change.
///
/// It is only a cache: the same counts always give it again. Its size goes by the number of pairs
/// of arms that have been active together, and by a few numbers for each day.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub(super) through: u64,
    pub(super) totals: ArmTotals,
    pub(super) fold: Fold,
    pub(super) overdue: Overdue,
}

impl Checkpoint {
    /// Raise this whenever the encoding or the meaning of any field changes, at any depth.
    pub const VERSION: u8 = 4;

    /// It covers the slots that end at or before this.
    pub fn through(&self) -> u64 {
        self.through
    }
}

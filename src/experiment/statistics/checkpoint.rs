//! The statistics of all rows up to some point, in a size that does not grow with their number.

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::rates::Rates;
use super::row::{ArmCounts, RowKey, Sample};
use crate::experiment::definition::journal::Journal;
use crate::store::Counts;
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
}

impl Fold {
    pub fn push(&mut self, journal: &Journal, key: RowKey, row: &[ArmCounts]) {
        let settings = &journal.settings;
        let samples: Vec<_> = row.iter().map(|part| Sample::new(part, settings)).collect();
        if settings.half_life.is_some() {
            self.faded_rates = self.rates_for_weights(journal, key.0);
        }
        (self.rows, self.last_row) = (self.rows + 1, Some(key));
        if samples.iter().all(|sample| sample.views == 0.0) {
            return;
        }
        self.rates.add(&samples);
        if settings.half_life.is_some() {
            self.faded_rates.add(&samples);
        }
        self.evidence.add(journal, key.0, &samples);
    }

    /// The rates that the weights follow at `time`.
    pub fn rates_for_weights(&self, journal: &Journal, time: u64) -> Rates {
        let Some(half_life) = journal.settings.half_life else {
            return self.rates.clone();
        };
        let age = self
            .last_row
            .map_or(0, |(slot, _)| time.saturating_sub(slot));
        let mut rates = self.faded_rates.clone();
        rates.fade((-(age as f64) / millis(half_life) as f64).exp2());
        rates
    }
}

/// An arm's exact totals. Values are in the store's units.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub views: u128,
    pub conversions: u128,
    pub late: u128,
    pub value: u128,
    pub capped: u128,
    pub full_value: u128,
}

/// Every arm's totals, by id.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct ArmTotals(Vec<Totals>);

impl ArmTotals {
    pub fn get(&self, arm: u16) -> Totals {
        self.0.get(usize::from(arm)).copied().unwrap_or_default()
    }

    /// Takes in that a cell of `arm` has gone from `old` to `new`.
    pub fn replace(&mut self, arm: u16, old: &Counts, new: &Counts) {
        let arm = usize::from(arm);
        self.0.resize(self.0.len().max(arm + 1), Totals::default());
        let totals = &mut self.0[arm];
        for (total, old, new) in [
            (&mut totals.views, old.views, new.views),
            (&mut totals.conversions, old.conversions, new.conversions),
            (&mut totals.late, old.late, new.late),
            (&mut totals.value, old.value, new.value),
            (&mut totals.capped, old.capped, new.capped),
            (&mut totals.full_value, old.full_value, new.full_value),
        ] {
            *total = *total + u128::from(new) - u128::from(old);
        }
    }
}

/// All that the statistics need of the slots that can no longer change.
///
/// It is only a cache: the same counts always give it again. Its size goes by the number of pairs
/// of arms that have been active together.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub(super) through: u64,
    pub(super) totals: ArmTotals,
    pub(super) fold: Fold,
}

impl Checkpoint {
    /// Raise this whenever the encoding or the meaning of any field changes, at any depth.
    pub const VERSION: u8 = 1;

    /// It covers the slots that end at or before this.
    pub fn through(&self) -> u64 {
        self.through
    }
}

//! Each arm's exact totals over all its cells, which are what a report shows as counts.

use serde::{Deserialize, Serialize};

use super::row::ArmCounts;
use crate::experiment::definition::cells::{Address, Metric, OverdueCounts};
use crate::experiment::definition::settings::MAX_GUARDRAILS;

/// Values are in the store's units.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub views: i128,
    pub conversions: i128,
    pub late: i128,
    pub value: i128,
    pub capped: i128,
    pub full_value: i128,
    pub overdue: i128,
    pub overdue_value: i128,
    /// For each guardrail.
    pub events: [i128; MAX_GUARDRAILS],
    pub overdue_events: [i128; MAX_GUARDRAILS],
}

/// Every arm's totals, by id.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct ArmTotals(Vec<Totals>);

impl ArmTotals {
    pub fn get(&self, arm: u16) -> Totals {
        self.0.get(usize::from(arm)).copied().unwrap_or_default()
    }

    fn get_mut(&mut self, arm: u16) -> &mut Totals {
        let arm = usize::from(arm);
        self.0.resize(self.0.len().max(arm + 1), Totals::default());
        &mut self.0[arm]
    }

    /// Adds an arm's part of a row, or takes it away if `sign` is −1.
    pub fn add(&mut self, part: &ArmCounts, sign: i128) {
        let (totals, counts) = (self.get_mut(part.arm), part.counts);
        let sums = [
            (&mut totals.views, counts.views),
            (&mut totals.conversions, counts.conversions),
            (&mut totals.late, counts.late),
            (&mut totals.value, counts.value),
            (&mut totals.capped, counts.capped),
            (&mut totals.full_value, counts.full_value),
        ];
        for (total, count) in sums
            .into_iter()
            .chain(totals.events.iter_mut().zip(part.events))
        {
            *total += sign * i128::from(count);
        }
    }

    /// The same for a cell of overdue events.
    pub fn add_overdue(&mut self, address: &Address, counts: OverdueCounts, sign: i128) {
        let (totals, events) = (self.get_mut(address.arm), sign * i128::from(counts.events));
        match address.metric {
            Metric::Conversion => {
                let [gained, lost] = counts.value.map(i128::from);
                totals.overdue += events;
                totals.overdue_value += sign * (gained - lost);
            }
            Metric::Guardrail(place) => totals.overdue_events[usize::from(place)] += events,
        }
    }
}

//! The bets between each pair of arms, over the whole cycles that the two have shared.

use std::collections::BTreeMap;

use super::Outcome;
use super::bet::{Bet, Side};
use crate::experiment::definition::journal::Journal;

#[derive(Debug, Default)]
pub(crate) struct Evidence {
    /// By arm and rival, the arm's side.
    sides: BTreeMap<(u16, u16), Side>,
}

impl Evidence {
    /// Takes in a row of `slot`, or conversions that reached such a row later.
    pub(super) fn add(&mut self, journal: &Journal, slot: u64, row: &[Outcome]) {
        if row.iter().all(|outcome| outcome.views == 0.0) {
            return;
        }
        // Part of a cycle would favour the arm that does best in that part.
        let cycle = journal.calendar.cycle(slot.saturating_sub(1));
        let whole = row.iter().filter(|outcome| {
            let arm = &journal.arms[usize::from(outcome.arm)];
            cycle.as_ref().is_none_or(|cycle| {
                arm.added <= cycle.start && arm.retired.is_none_or(|time| time >= cycle.end)
            })
        });
        for outcome in whole.clone() {
            for rival in whole.clone().filter(|rival| rival.arm != outcome.arm) {
                let side = self.sides.entry((outcome.arm, rival.arm)).or_default();
                side.add(outcome.weight, outcome.conversions);
            }
        }
    }

    fn bet(&self, arm: u16, rival: u16) -> Option<Bet<'_>> {
        Some(Bet::new(
            self.sides.get(&(arm, rival))?,
            self.sides.get(&(rival, arm))?,
        ))
    }

    /// Whether `arm` is shown to earn more than `ratio` times `rival`.
    pub fn shows(&self, journal: &Journal, arm: u16, rival: u16, ratio: f64) -> bool {
        self.bet(arm, rival)
            .is_some_and(|bet| bet.shows(ratio, threshold(journal)))
    }

    /// Bounds on what `arm` earns as a multiple of `rival`, if the two have met.
    pub fn ratio(&self, journal: &Journal, arm: u16, rival: u16) -> Option<(f64, f64)> {
        let bound = |arm, rival| Some(self.bet(arm, rival)?.lower_bound(threshold(journal)));
        Some((bound(arm, rival)?, 1.0 / bound(rival, arm)?))
    }
}

/// Any of the arms might be wrongly named, so each gets an equal part of α.
fn threshold(journal: &Journal) -> f64 {
    journal.arms.len() as f64 / journal.settings.alpha
}

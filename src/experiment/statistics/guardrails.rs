//! Whether an arm causes a harm too much more often than the control does.
//!
//! Both answers use the verdict's bet, with a guardrail's event as the reward and ρ = 1 + tolerance.
//! Every closed slot counts, and not only whole cycles, so that harm is stopped within hours.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::bet::Bet;
use super::comparison::error_rate;
use super::evidence::Pair;
use super::results::Results;
use super::row::Sample;
use crate::experiment::definition::cells::Metric;
use crate::experiment::definition::journal::Journal;
use crate::experiment::definition::records::Change;

/// The sums over the closed slots, by arm and guardrail.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Harms {
    events: BTreeMap<(u16, u8), f64>,
    /// The arm, and then the control.
    pairs: BTreeMap<(u16, u8), Pair>,
}

impl Harms {
    /// Takes in a row of `slot`. Rows come in order.
    pub fn add(&mut self, journal: &Journal, slot: u64, row: &[Sample]) {
        let is_control = |sample: &&Sample| Some(sample.arm) == journal.settings.control;
        let Some(control) = row.iter().find(is_control) else {
            return;
        };
        let views = row.iter().map(|sample| sample.views).sum();
        for guardrail in journal.guardrail_places() {
            let control = control.of_guardrail(guardrail);
            for sample in row.iter().map(|sample| sample.of_guardrail(guardrail)) {
                let key = (sample.arm, guardrail);
                *self.events.entry(key).or_default() += sample.conversions;
                if sample.arm != control.arm {
                    let time = journal.calendar.slot(slot.saturating_sub(1));
                    let pair = Pair::new([&sample, &control], views, time);
                    let entry = self.pairs.entry(key);
                    entry.and_modify(|sum| sum.add(&pair)).or_insert(pair);
                }
            }
        }
    }
}

/// One arm against the control, on one guardrail.
pub(crate) struct Check<'a> {
    pair: &'a Pair,
    /// The most that the arm's rate may be, as a multiple of the control's.
    limit: f64,
    /// The values that a bet must reach, to show the arm past that limit and within it.
    thresholds: [f64; 2],
    /// The events that the arm is forecast to have beyond the limit from overdue ones, in the units
    /// of the pair's sums.
    overdue: f64,
}

impl Check<'_> {
    pub fn is_past(&self) -> bool {
        let [arm, control] = &self.pair.sums;
        Bet::new(arm, control).value(self.limit) >= self.thresholds[0]
    }

    pub fn is_within(&self) -> bool {
        let [arm, control] = &self.pair.sums;
        self.looks_within() && Bet::new(control, arm).value(1.0 / self.limit) >= self.thresholds[1]
    }

    /// Whether the estimates are within the limit: with overdue events, and with all times counting
    /// alike, as for a verdict.
    pub fn looks_within(&self) -> bool {
        let ([arm, control], unscaled) = (&self.pair.sums, self.pair.unscaled);
        arm.first + self.overdue <= self.limit * control.first
            && unscaled[0] <= self.limit * unscaled[1]
    }

    /// The arm's rate as a multiple of the control's, unless neither has had an event.
    pub fn estimate(&self) -> Option<f64> {
        self.pair.estimate()
    }

    /// Bounds on that multiple, which pass the limit when the two tests do.
    pub fn bounds(&self) -> (f64, f64) {
        self.pair.bounds(self.thresholds)
    }
}

impl Results {
    /// `None` for the control, and until the arm has shared a closed slot with it.
    pub fn check(&self, journal: &Journal, arm: u16, guardrail: u8) -> Option<Check<'_>> {
        let (pair, control) = (
            self.fold.harms.pairs.get(&(arm, guardrail))?,
            journal.settings.control?,
        );
        let limit = 1.0 + journal.guardrails[usize::from(guardrail)].tolerance;
        // Any one of these bets can stop a harmless arm, so they share alpha. A winner must win all
        // of its bets, so those need not.
        let bets = journal.guardrails.len() * (journal.initial_arms - 1).max(1);
        let to_stop = bets as f64 / journal.settings.alpha;
        let events = (Metric::Guardrail(guardrail), [control, arm]);
        // The first slot may be part of a day, whose overdue events are kept together.
        let added = journal.arms[usize::from(arm)].added;
        let gain = (self.overdue).gain(
            events,
            1.0 / limit,
            &(added..pair.time.end),
            &self.fold.days,
        );
        Some(Check {
            pair,
            limit,
            thresholds: [to_stop, 1.0 / error_rate(journal, arm.max(control))],
            overdue: gain.likely * limit * pair.scaled_views,
        })
    }

    /// The share of the arm's views in closed slots that had the guardrail's event.
    pub fn harm_rate(&self, arm: u16, guardrail: u8) -> Option<f64> {
        let (events, views) = (
            self.fold.harms.events.get(&(arm, guardrail))?,
            self.fold.rates.views(arm),
        );
        (views > 0.0).then(|| (events / views).min(1.0))
    }

    /// The guardrails that keep `arm` from being named. A verdict that the experiment was finished
    /// with was shown then, and goes only if the estimates turn against it.
    pub fn open_guardrails(&self, journal: &Journal, arm: u16) -> Vec<u8> {
        let passes = |check: Check<'_>| match journal.kept_conclusion() {
            Some(_) => check.looks_within(),
            None => check.is_within(),
        };
        let is_open = |&guardrail: &u8| {
            journal.settings.control != Some(arm)
                && !self.check(journal, arm, guardrail).is_some_and(passes)
        };
        journal.guardrail_places().filter(is_open).collect()
    }

    /// The stop or the restart that the guardrails now call for, if any.
    pub fn change_due(&self, journal: &Journal) -> Option<Change> {
        if journal.guardrails.is_empty() || journal.finished().is_some() {
            return None;
        }
        let name = |arm: u16| journal.arms[usize::from(arm)].name.clone();
        let broken = |arm| {
            let is_past = |&guardrail: &u8| {
                (self.check(journal, arm, guardrail)).is_some_and(|check| check.is_past())
            };
            journal.guardrail_places().find(is_past)
        };
        let stop = |arm| Some(Change::Stop(name(arm), broken(arm)?));
        journal.active().into_iter().find_map(stop).or_else(|| {
            // A stop is otherwise for good, though the bet may fall back as more slots close.
            let (arm, _) = journal.stopped().find(|&(arm, stop)| {
                let mut since = journal.exclusions[stop.exclusions..].iter();
                since.any(|time| time.start < journal.wall_time(stop.time)) && broken(arm).is_none()
            })?;
            Some(Change::Restart(name(arm)))
        })
    }
}

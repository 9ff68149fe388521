//! An experiment's arms, periods and status, as its records tell them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use super::records::{Change, ClockStep, Conclusion, Definition, PeriodRecord, damaged};
use super::settings::{
    Guardrail, MAX_ACTIVE_ARMS, MIN_EXPLORE, Settings, check_arms, check_guardrails, quoted,
};
use super::ticket::{Secret, View};
use crate::Error;
use crate::error::require_unit;
use crate::store::Record;

/// No weight is below this; the factor of 2/3 leaves room for rounding.
pub(crate) const MIN_WEIGHT: f64 = MIN_EXPLORE / MAX_ACTIVE_ARMS as f64 * 2.0 / 3.0;

/// A stored time beyond this, some 9,000 years after 1970, is damage. Sums of times then fit.
pub(super) const MAX_TIME: u64 = 1 << 48;

/// An arm's id is its place in [`Journal::arms`].
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Arm {
    pub name: String,
    pub added: u64,
    pub retired: Option<u64>,
    pub stopped: Option<Stop>,
}

impl Arm {
    pub(super) fn new(name: String, added: u64) -> Self {
        Self {
            name,
            added,
            retired: None,
            stopped: None,
        }
    }
}

/// When and why a guardrail stopped an arm.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Stop {
    pub time: u64,
    pub guardrail: u8,
    /// How many times had been excluded by then.
    pub exclusions: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Period {
    pub start: u64,
    /// The active arms' ids, in order, and their weights.
    pub weights: Vec<(u16, f64)>,
    /// The share that each of those arms is meant to keep for the whole cycle.
    pub floors: Vec<f64>,
}

/// The end of an experiment. The arms that were active stay so, but only `arm` is shown.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Finished {
    pub time: u64,
    pub arm: u16,
    pub conclusion: Option<Conclusion>,
    /// How many times had been excluded by then.
    pub exclusions: usize,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Status {
    Running,
    /// Everyone sees the control, and no view is counted.
    Paused {
        since: u64,
    },
    Finished(Finished),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Journal {
    pub settings: Settings,
    pub calendar: Calendar,
    pub secret: Secret,
    /// How many arms the experiment was created with.
    pub initial_arms: usize,
    pub arms: Vec<Arm>,
    pub guardrails: Vec<Guardrail>,
    pub status: Status,
    /// The share of new visitors who take part, and when it was set.
    pub exposure: f64,
    pub exposure_set: u64,
    /// The pauses that have ended.
    pub pauses: Vec<Range<u64>>,
    /// The excluded times, as dates.
    pub exclusions: Vec<Range<u64>>,
    /// The recent periods, by number. Older ones are in the store alone.
    periods: BTreeMap<u32, Period>,
    /// Each time at which the store's clock was found to have gone back, and by how much.
    clock_steps: Vec<(u64, u64)>,
}

impl Journal {
    /// From the experiment's first record.
    pub fn new(record: &Record) -> Result<Self, Error> {
        let definition = Definition::decode(record)?;
        definition.settings.check().map_err(damaged)?;
        check_arms(&definition.arms, MAX_ACTIVE_ARMS).map_err(damaged)?;
        let control = definition.settings.control.map_or(0, usize::from);
        if definition.created > MAX_TIME || control >= definition.arms.len() {
            return Err(damaged("its time or its control arm is out of range"));
        }
        Self::of(definition).map_err(damaged)
    }

    /// From a definition whose settings and arms have been checked.
    pub fn of(definition: Definition) -> Result<Self, Error> {
        check_guardrails(&definition.guardrails)?;
        let (created, settings) = (definition.created, definition.settings);
        let count = definition.arms.len();
        let arm = |name| Arm::new(name, created);
        let first = Period {
            start: created,
            weights: (0..count as u16)
                .map(|id| (id, 1.0 / count as f64))
                .collect(),
            floors: even_floors(&settings, count),
        };
        let journal = Self {
            settings,
            calendar: settings.calendar(created),
            secret: definition.secret,
            initial_arms: count,
            arms: definition.arms.into_iter().map(arm).collect(),
            guardrails: definition.guardrails,
            status: Status::Running,
            exposure: require_unit("exposure", definition.exposure)?,
            exposure_set: 0,
            pauses: Vec::new(),
            exclusions: Vec::new(),
            periods: [(0, first)].into(),
            clock_steps: Vec::new(),
        };
        match (journal.control_needed_for(), settings.control) {
            (Some(needed_for), None) => Err(Error::NoControl { needed_for }),
            _ => Ok(journal),
        }
    }

    /// Takes in the next record. One that is refused changes nothing.
    pub fn push(&mut self, record: PeriodRecord) -> Result<(), Error> {
        let (start, weights) = (record.start, record.weights);
        let active = self.active_after(&record.change).map_err(damaged)?;
        let floors = (record.floors).unwrap_or_else(|| even_floors(&self.settings, active.len()));
        if [weights.len(), floors.len()] != [active.len(); 2]
            || !weights.iter().all(|&weight| weight >= MIN_WEIGHT)
            || !floors.iter().all(|&floor| floor > 0.0 && floor <= 1.0)
            || (weights.iter().sum::<f64>() - 1.0).abs() > 1e-9
        {
            return Err(damaged(
                "its weights do not share the traffic among its arms",
            ));
        }
        if start > MAX_TIME || matches!(record.clock_step, ClockStep::Back(step) if step > MAX_TIME)
        {
            return Err(damaged("its time is out of range"));
        }
        self.make(record.change, start)?;
        match record.clock_step {
            ClockStep::None => {}
            ClockStep::Back(step) => self.clock_steps.push((start, step)),
            ClockStep::Undone => drop(self.clock_steps.pop()),
        }
        let period = Period {
            start,
            weights: active.into_iter().zip(weights).collect(),
            floors,
        };
        self.periods.insert(self.current_number() + 1, period);
        Ok(())
    }

    /// Whether `record` changes which slots count, so that their statistics must be worked out again.
    pub fn is_revised_by(&self, record: &PeriodRecord) -> bool {
        let moves_dates = record.clock_step != ClockStep::None && !self.exclusions.is_empty();
        moves_dates || matches!(record.change, Change::Exclude(_))
    }

    pub fn finished(&self) -> Option<&Finished> {
        match &self.status {
            Status::Finished(finished) => Some(finished),
            _ => None,
        }
    }

    /// The verdict that the experiment was finished with, unless a time has been excluded since.
    pub fn kept_conclusion(&self) -> Option<Conclusion> {
        let finished = self.finished()?;
        (finished.conclusion).filter(|_| finished.exclusions == self.exclusions.len())
    }

    /// The one arm that is shown, unless the experiment is running.
    pub fn arm_for_everyone(&self) -> Option<u16> {
        match self.status {
            Status::Running => None,
            Status::Paused { .. } => self.settings.control,
            Status::Finished(finished) => Some(finished.arm),
        }
    }

    pub fn guardrail_places(&self) -> Range<u8> {
        0..self.guardrails.len() as u8
    }

    /// The arms that are stopped and not retired, by id.
    pub fn stopped(&self) -> impl Iterator<Item = (u16, Stop)> {
        let unretired = (0..)
            .zip(&self.arms)
            .filter(|(_, arm)| arm.retired.is_none());
        unretired.filter_map(|(id, arm)| Some((id, arm.stopped?)))
    }

    pub fn current(&self) -> &Period {
        &self.periods[&self.current_number()]
    }

    /// The number of the current period.
    pub fn current_number(&self) -> u32 {
        self.periods
            .last_key_value()
            .map_or(0, |(&number, _)| number)
    }

    /// The period of this number, unless it is yet to come or has been dropped.
    pub fn period(&self, number: u32) -> Option<&Period> {
        self.periods.get(&number)
    }

    pub fn has_dropped(&self, number: u32) -> bool {
        number < self.current_number() && self.period(number).is_none()
    }

    /// Frees the periods that had ended by `horizon`, except those `in_use`.
    pub fn drop_periods(&mut self, horizon: u64, in_use: &BTreeSet<u32>) {
        let first = self.period_at(horizon).map_or(0, |(number, _)| number);
        self.periods
            .retain(|number, _| *number >= first || in_use.contains(number));
    }

    /// The newest of the periods held that had started by `time`, and its number.
    pub fn period_at(&self, time: u64) -> Option<(u32, &Period)> {
        let mut newest_first = self
            .periods
            .iter()
            .rev()
            .map(|(&number, period)| (number, period));
        newest_first.find(|(_, period)| period.start <= time)
    }

    /// When the experiment was created or finished, or its arms changed, whichever was last.
    pub fn last_change(&self) -> u64 {
        let arms = self.arms.iter().map(|arm| arm.retired.unwrap_or(arm.added));
        arms.fold(self.finished().map_or(0, |end| end.time), u64::max)
    }

    /// How far the experiment's time is ahead of the store's clock.
    pub fn clock_offset(&self) -> u64 {
        self.clock_steps.iter().map(|&(_, step)| step).sum()
    }

    /// How far the store's clock last went back.
    pub fn last_clock_step(&self) -> Option<u64> {
        self.clock_steps.last().map(|&(_, step)| step)
    }

    /// A time of the experiment as a date to show, in milliseconds since the Unix epoch.
    ///
    /// A clock that goes back by `step` at time `at` shows that the times after `at - step` were
    /// read from a clock that was fast by that much.
    pub fn wall_time(&self, time: u64) -> u64 {
        let corrected = |time: u64, &(at, step): &(u64, u64)| {
            if time + step > at {
                time.saturating_sub(step)
            } else {
                time
            }
        };
        self.clock_steps.iter().rev().fold(time, corrected)
    }

    /// The ids of the arms that are neither retired nor stopped, in order.
    pub fn active(&self) -> Vec<u16> {
        self.current().weights.iter().map(|&(id, _)| id).collect()
    }

    /// Whether `view` can have been made in the period that it names, of an arm whose tickets
    /// carry `name`.
    ///
    /// A store that loses its last periods gives their numbers to new ones. A view of a lost period
    /// is refused if it is older than the new period, or if its arm has another weight there. Any
    /// other view was made at the same time and with the same chance as the new period's own.
    pub fn accounts_for(&self, view: &View, name: &str) -> bool {
        let arm = usize::from(view.arm);
        if arm >= self.arms.len() || self.name_in_ticket(view.arm) != name {
            return false;
        }
        let weight = (view.arm, f64::from_bits(view.probability_bits));
        match self.period(view.period) {
            Some(period) => period.start <= view.time && period.weights.contains(&weight),
            None => self.has_dropped(view.period),
        }
    }

    /// Every replica knows the initial arms, so only the tickets of added ones carry a name.
    pub fn name_in_ticket(&self, arm: u16) -> &str {
        match usize::from(arm) {
            arm if arm < self.initial_arms => "",
            arm => &self.arms[arm].name,
        }
    }

    pub fn id(&self, name: &str) -> Result<usize, Error> {
        let id = self.arms.iter().position(|arm| arm.name == name);
        id.ok_or_else(|| Error::UnknownArm { arm: quoted(name) })
    }
}

fn even_floors(settings: &Settings, arms: usize) -> Vec<f64> {
    vec![settings.explore / arms as f64; arms]
}

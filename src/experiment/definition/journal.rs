//! An experiment's arms and periods, as its records tell them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use super::records::{ArmChange, ClockStep, Conclusion, Definition, PeriodRecord, damaged};
use super::settings::{
    MAX_ACTIVE_ARMS, MAX_ARMS, MIN_EXPLORE, Settings, check_arms, check_count, check_name, quoted,
};
use super::ticket::{Secret, View};
use crate::Error;
use crate::store::{Cell, Record};

/// No weight is below this; the factor of 2/3 leaves room for rounding.
pub(crate) const MIN_WEIGHT: f64 = MIN_EXPLORE / MAX_ACTIVE_ARMS as f64 * 2.0 / 3.0;

/// A stored time beyond this, some 9,000 years after 1970, is damage. Sums of times then fit.
const MAX_TIME: u64 = 1 << 48;

/// An arm's id is its place in [`Journal::arms`].
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Arm {
    pub name: String,
    pub added: u64,
    pub retired: Option<u64>,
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
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Journal {
    pub settings: Settings,
    pub calendar: Calendar,
    pub secret: Secret,
    /// How many arms the experiment was created with.
    pub initial_arms: usize,
    pub arms: Vec<Arm>,
    pub finished: Option<Finished>,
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
        Ok(Self::of(definition))
    }

    /// From a definition that has been checked.
    pub fn of(definition: Definition) -> Self {
        let (created, settings) = (definition.created, definition.settings);
        let count = definition.arms.len();
        let arm = |name| Arm {
            name,
            added: created,
            retired: None,
        };
        let first = Period {
            start: created,
            weights: (0..count as u16)
                .map(|id| (id, 1.0 / count as f64))
                .collect(),
            floors: even_floors(&settings, count),
        };
        Self {
            settings,
            calendar: settings.calendar(created),
            secret: definition.secret,
            initial_arms: count,
            arms: definition.arms.into_iter().map(arm).collect(),
            finished: None,
            periods: [(0, first)].into(),
            clock_steps: Vec::new(),
        }
    }

    /// Takes in the next record. One that is refused changes nothing.
    pub fn push(&mut self, record: &Record) -> Result<(), Error> {
        let record = PeriodRecord::decode(record)?;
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
        match record.change {
            ArmChange::None => {}
            ArmChange::Add(name) => self.arms.push(Arm {
                name,
                added: start,
                retired: None,
            }),
            ArmChange::Retire(name) => {
                let id = self.id(&name)?;
                self.arms[id].retired = Some(start);
            }
            ArmChange::Finish(name, conclusion) => {
                if let Some(Conclusion::Winner(arm) | Conclusion::GoodEnough(arm)) = conclusion
                    && !active.contains(&arm)
                {
                    return Err(damaged("its verdict names no active arm"));
                }
                self.finished = Some(Finished {
                    time: start,
                    arm: self.id(&name)? as u16,
                    conclusion,
                });
            }
        }
        match record.clock_step {
            ClockStep::None => {}
            ClockStep::Back(step) => self.clock_steps.push((start, step)),
            ClockStep::Undone => drop(self.clock_steps.pop()),
        }
        self.start_period(start, active, weights, floors);
        Ok(())
    }

    /// Starts a period of the same arms with no record, for a simulation.
    pub fn push_period(&mut self, start: u64, weights: Vec<f64>, floors: Vec<f64>) {
        self.start_period(start, self.active(), weights, floors);
    }

    fn start_period(&mut self, start: u64, arms: Vec<u16>, weights: Vec<f64>, floors: Vec<f64>) {
        let weights = arms.into_iter().zip(weights).collect();
        let period = Period {
            start,
            weights,
            floors,
        };
        self.periods.insert(self.current_number() + 1, period);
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
        arms.fold(self.finished.map_or(0, |end| end.time), u64::max)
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

    pub fn active(&self) -> Vec<u16> {
        self.current().weights.iter().map(|&(id, _)| id).collect()
    }

    /// Where the cell's arm is among its period's, if there is such a period and it has the arm.
    pub fn place(&self, cell: Cell) -> Option<usize> {
        let weights = &self.period(cell.period)?.weights;
        weights.iter().position(|&(arm, _)| arm == cell.arm)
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

    fn active_id(&self, name: &str) -> Result<u16, Error> {
        check_name(name)?;
        let id = self.id(name)?;
        match self.arms[id].retired {
            Some(_) => Err(Error::RetiredArm { arm: quoted(name) }),
            None => Ok(id as u16),
        }
    }

    /// The ids of the arms that `change` would leave active, if it is allowed.
    pub fn active_after(&self, change: &ArmChange) -> Result<Vec<u16>, Error> {
        let mut active = self.active();
        match (change, self.finished) {
            (ArmChange::None, _) => {}
            (_, Some(finished)) => {
                let arm = quoted(&self.arms[usize::from(finished.arm)].name);
                return Err(Error::Finished { arm });
            }
            (ArmChange::Add(name), None) => {
                match self.active_id(name) {
                    Ok(_) => return Err(Error::DuplicateArm { arm: quoted(name) }),
                    Err(Error::UnknownArm { .. }) => {}
                    Err(error) => return Err(error),
                }
                check_count(active.len() + 1, MAX_ACTIVE_ARMS)?;
                check_count(self.arms.len() + 1, MAX_ARMS)?;
                active.push(self.arms.len() as u16);
            }
            (ArmChange::Retire(name), None) => {
                let id = self.active_id(name)?;
                active.retain(|&other| other != id);
                if active.is_empty() {
                    return Err(Error::LastArm { arm: quoted(name) });
                }
            }
            (ArmChange::Finish(name, _), None) => drop(self.active_id(name)?),
        }
        Ok(active)
    }
}

fn even_floors(settings: &Settings, arms: usize) -> Vec<f64> {
    vec![settings.explore / arms as f64; arms]
}

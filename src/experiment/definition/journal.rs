//! An experiment's definition, arms and periods, as its stored records tell them.
//!
//! A record is a format byte and then a postcard value: a [`Definition`] for record 0, which also
//! starts period 0 with even weights, and an [`Entry`] for each later period. The order of their
//! fields and variants is the stored format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use super::settings::{MAX_ACTIVE_ARMS, MAX_ARMS, MIN_EXPLORE, Settings, check_name};
use super::ticket::Secret;
use crate::Error;
use crate::experiment::store::{Cell, Record};

const FORMAT: u8 = 1;

/// No weight is below this; the factor of 2/3 leaves room for rounding.
pub(crate) const MIN_WEIGHT: f64 = MIN_EXPLORE / MAX_ACTIVE_ARMS as f64 * 2.0 / 3.0;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub created: u64,
    pub settings: Settings,
    pub arms: Vec<String>,
    pub secret: Secret,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub start: u64,
    pub change: Change,
    /// One for each arm that is active after the change, in order of id.
    pub weights: Vec<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Change {
    None,
    Add(String),
    Retire(String),
}

pub(crate) fn encode(value: &impl Serialize) -> Record {
    Record(postcard::to_extend(value, vec![FORMAT]).expect("plain data always encodes"))
}

fn decode<T: DeserializeOwned>(record: &Record) -> Result<T, Error> {
    match record.0.split_first() {
        Some((&FORMAT, body)) => match postcard::take_from_bytes(body) {
            Ok((value, [])) => Ok(value),
            _ => Err(damaged("it cannot be decoded")),
        },
        Some((&format, _)) if format > FORMAT => Err(Error::newer_store(format, FORMAT)),
        _ => Err(damaged("it has no format version")),
    }
}

fn damaged(cause: impl ToString) -> Error {
    let reason = format!(
        "a record of the experiment is damaged: {}",
        cause.to_string()
    );
    Error::StoreFormat { reason }
}

/// An arm's id is its place in [`Journal::arms`].
#[derive(Debug)]
pub(crate) struct Arm {
    pub name: String,
    pub added: u64,
    pub first_period: u32,
    pub retired: Option<u64>,
}

#[derive(Debug)]
pub(crate) struct Period {
    pub start: u64,
    /// The active arms' ids, in order, and their weights.
    pub weights: Vec<(u16, f64)>,
}

#[derive(Debug)]
pub(crate) struct Journal {
    pub settings: Settings,
    pub calendar: Calendar,
    pub secret: Secret,
    /// How many arms the experiment was created with.
    pub founders: usize,
    pub arms: Vec<Arm>,
    pub periods: Vec<Period>,
}

impl Journal {
    pub fn new(record: &Record) -> Result<Self, Error> {
        let Definition {
            created,
            settings,
            arms,
            secret,
        } = decode(record)?;
        settings.check().map_err(damaged)?;
        check_arms(&arms, MAX_ACTIVE_ARMS).map_err(damaged)?;
        let even = 1.0 / arms.len() as f64;
        let weights = (0..arms.len() as u16).map(|id| (id, even)).collect();
        Ok(Self {
            settings,
            calendar: settings.calendar(created),
            secret,
            founders: arms.len(),
            arms: arms
                .into_iter()
                .map(|name| Arm {
                    name,
                    added: created,
                    first_period: 0,
                    retired: None,
                })
                .collect(),
            periods: vec![Period {
                start: created,
                weights,
            }],
        })
    }

    pub fn push(&mut self, record: &Record) -> Result<(), Error> {
        let Entry {
            start,
            change,
            weights,
        } = decode(record)?;
        let active = self.active_after(&change).map_err(damaged)?;
        if weights.len() != active.len()
            || !weights.iter().all(|&weight| weight >= MIN_WEIGHT)
            || (weights.iter().sum::<f64>() - 1.0).abs() > 1e-9
        {
            return Err(damaged(
                "its weights do not share the traffic among its arms",
            ));
        }
        match change {
            Change::None => {}
            Change::Add(name) => self.arms.push(Arm {
                name,
                added: start,
                first_period: self.periods.len() as u32,
                retired: None,
            }),
            Change::Retire(name) => {
                let id = self.id(&name)?;
                self.arms[id].retired = Some(start);
            }
        }
        self.periods.push(Period {
            start,
            weights: active.into_iter().zip(weights).collect(),
        });
        Ok(())
    }

    pub fn current(&self) -> &Period {
        &self.periods[self.periods.len() - 1]
    }

    pub fn active(&self) -> Vec<u16> {
        self.current().weights.iter().map(|&(id, _)| id).collect()
    }

    /// Where the cell's arm is among its period's, if there is such a period and it has the arm.
    pub fn place(&self, cell: Cell) -> Option<usize> {
        let weights = &self.periods.get(cell.period as usize)?.weights;
        weights.iter().position(|&(arm, _)| arm == cell.arm)
    }

    pub fn id(&self, name: &str) -> Result<usize, Error> {
        let id = self.arms.iter().position(|arm| arm.name == name);
        id.ok_or_else(|| Error::UnknownArm { arm: quoted(name) })
    }

    /// The ids of the arms that `change` would leave active, if it is allowed.
    pub fn active_after(&self, change: &Change) -> Result<Vec<u16>, Error> {
        let mut active = self.active();
        match change {
            Change::None => {}
            Change::Add(name) => {
                check_name(name)?;
                if let Ok(id) = self.id(name) {
                    return Err(match self.arms[id].retired {
                        Some(_) => Error::RetiredArm { arm: quoted(name) },
                        None => Error::DuplicateArm { arm: quoted(name) },
                    });
                }
                check_count(active.len() + 1, MAX_ACTIVE_ARMS)?;
                check_count(self.arms.len() + 1, MAX_ARMS)?;
                active.push(self.arms.len() as u16);
            }
            Change::Retire(name) => {
                check_name(name)?;
                let id = self.id(name)?;
                if self.arms[id].retired.is_some() {
                    return Err(Error::RetiredArm { arm: quoted(name) });
                }
                active.retain(|&other| usize::from(other) != id);
                if active.is_empty() {
                    return Err(Error::LastArm { arm: quoted(name) });
                }
            }
        }
        Ok(active)
    }
}

/// Checks that `names` are from one to `limit` distinct, valid names.
pub(crate) fn check_arms(names: &[String], limit: usize) -> Result<(), Error> {
    if names.is_empty() {
        return Err(Error::NoArms);
    }
    check_count(names.len(), limit)?;
    for (place, name) in names.iter().enumerate() {
        check_name(name)?;
        if names[..place].contains(name) {
            return Err(Error::DuplicateArm { arm: quoted(name) });
        }
    }
    Ok(())
}

fn check_count(arms: usize, limit: usize) -> Result<(), Error> {
    if arms > limit {
        return Err(Error::TooManyArms {
            active: MAX_ACTIVE_ARMS,
            total: MAX_ARMS,
        });
    }
    Ok(())
}

fn quoted(name: &str) -> String {
    format!("{name:?}")
}

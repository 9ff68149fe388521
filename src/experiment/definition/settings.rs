//! An experiment's settings and limits.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use crate::error::require;
use crate::store::VALUE_UNIT;
pub use crate::store::replica::MAX_NAME_BYTES;
pub(crate) use crate::store::replica::check_name;
use crate::store::time::millis;
use crate::{Error, Prior};

/// The most arms that may be active at once.
pub const MAX_ACTIVE_ARMS: usize = 32;

/// The most arms that an experiment may ever have, active and retired together.
pub const MAX_ARMS: usize = 4_096;

/// The most guardrails that an experiment may have.
pub const MAX_GUARDRAILS: usize = 8;

/// The least share of traffic that may go to exploring.
pub(crate) const MIN_EXPLORE: f64 = 0.05;

/// The largest total that one view may have. In millionths, it is still exact as an `f64`.
pub const MAX_VALUE: f64 = 9e9;

/// The most bytes in the id of a user or of an amount.
pub const MAX_USER_BYTES: usize = 1_024;

const TEN_YEARS: Duration = Duration::from_secs(3_650 * 86_400);

pub(crate) fn check_user(id: &str) -> Result<(), Error> {
    check_id("the number of bytes in a user's id", id)
}

pub(crate) fn check_id(name: &'static str, id: &str) -> Result<(), Error> {
    check(name, id.len() as f64, 1.0..=MAX_USER_BYTES as f64)
}

/// A harm that an arm may not cause much more often than the control does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Guardrail {
    pub name: String,
    pub tolerance: f64,
}

pub(crate) fn check_guardrails(guardrails: &[Guardrail]) -> Result<(), Error> {
    let count = guardrails.len() as f64;
    check(
        "the number of guardrails",
        count,
        0.0..=MAX_GUARDRAILS as f64,
    )?;
    guardrails.iter().try_for_each(|guardrail| {
        check_name(&guardrail.name)?;
        check("a guardrail's tolerance", guardrail.tolerance, 0.0..=100.0)
    })
}

pub(crate) fn guardrail_place(guardrails: &[Guardrail], name: &str) -> Result<usize, Error> {
    let place = guardrails.iter().position(|known| known.name == name);
    place.ok_or_else(|| {
        let known: Vec<_> = guardrails.iter().map(|known| quoted(&known.name)).collect();
        Error::UnknownGuardrail {
            name: quoted(name),
            known: if known.is_empty() {
                "none".into()
            } else {
                known.join(", ")
            },
        }
    })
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

pub(super) fn check_count(arms: usize, limit: usize) -> Result<(), Error> {
    if arms > limit {
        return Err(Error::TooManyArms {
            active: MAX_ACTIVE_ARMS,
            total: MAX_ARMS,
        });
    }
    Ok(())
}

pub(crate) fn quoted(name: &str) -> String {
    format!("{name:?}")
}

/// A view's total as it is stored: to the nearest millionth.
pub(crate) fn stored_total(total: f64) -> Result<i64, Error> {
    check("a conversion's value", total, 0.0..=MAX_VALUE)?;
    Ok(millionths(total))
}

/// The same for an amount, which may be a refund.
pub(crate) fn stored_amount(amount: f64) -> Result<i64, Error> {
    check("an amount", amount, -MAX_VALUE..=MAX_VALUE)?;
    Ok(millionths(amount))
}

fn millionths(value: f64) -> i64 {
    (value * VALUE_UNIT).round() as i64
}

fn check(name: &'static str, value: f64, allowed: RangeInclusive<f64>) -> Result<(), Error> {
    let text = format_args!("from {} to {}", allowed.start(), allowed.end());
    require(allowed.contains(&value), name, value, text).map(drop)
}

fn check_time(name: &'static str, time: Duration) -> Result<(), Error> {
    check(name, time.as_secs_f64(), 0.001..=TEN_YEARS.as_secs_f64())
}

/// The settings that all replicas share. The order of the fields is part of the stored format.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub period: Duration,
    pub window: Duration,
    pub cycle: Duration,
    pub half_life: Option<Duration>,
    pub explore: f64,
    pub prior: (f64, f64),
    pub alpha: f64,
    pub margin: f64,
    /// The most that one view's value counts for, if the experiment has values.
    pub cap: Option<f64>,
    /// The id of the arm that lifts are measured against.
    pub control: Option<u16>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            period: Duration::from_secs(600),
            window: Duration::from_secs(3_600),
            cycle: Duration::from_secs(86_400),
            half_life: None,
            explore: 0.3,
            prior: (1.0, 1.0),
            alpha: 0.05,
            margin: 0.05,
            cap: None,
            control: None,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), Error> {
        check_time("period in seconds", self.period)?;
        check_time("window in seconds", self.window)?;
        if !self.cycle.is_zero() {
            check_time("cycle in seconds", self.cycle)?;
        }
        if let Some(half_life) = self.half_life {
            check_time("half_life in seconds", half_life)?;
        }
        check("explore", self.explore, MIN_EXPLORE..=1.0)?;
        check("alpha", self.alpha, 1e-9..=0.5)?;
        check("margin", self.margin, 0.0..=1.0)?;
        if let Some(cap) = self.cap {
            check("the cap on values", cap, 0.001..=MAX_VALUE)?;
        }
        self.prior().map(drop)
    }

    /// The cap as the store takes it: in millionths, and 0 for none.
    pub fn stored_cap(&self) -> u64 {
        self.cap.map_or(0, millionths) as u64
    }

    pub fn prior(&self) -> Result<Prior, Error> {
        Prior::new(self.prior.0, self.prior.1)
    }

    pub fn calendar(&self, origin: u64) -> Calendar {
        Calendar {
            origin,
            period: millis(self.period),
            window: millis(self.window),
            cycle: millis(self.cycle),
        }
    }
}

/// The settings that a builder was given.
#[derive(Debug, Clone, Default)]
pub(crate) struct Explicit {
    pub period: Option<Duration>,
    pub window: Option<Duration>,
    pub cycle: Option<Duration>,
    pub half_life: Option<Option<Duration>>,
    pub explore: Option<f64>,
    pub prior: Option<(f64, f64)>,
    pub alpha: Option<f64>,
    pub margin: Option<f64>,
    pub cap: Option<Option<f64>>,
    pub control: Option<String>,
    pub guardrails: Vec<Guardrail>,
    pub exposure: Option<f64>,
}

impl Explicit {
    /// Lays the fields that they share, other than the control, over `base`, and describes each that made a difference.
    pub fn over(&self, base: Settings) -> (Settings, Vec<String>) {
        let mut differences = Vec::new();
        macro_rules! settings {
            ($($field:ident),*) => {
                Settings {$(
                    $field: match self.$field {
                        Some(given) if given != base.$field => {
                            let (name, stored) = (stringify!($field), base.$field);
                            differences.push(format!("{name} is {stored:?}, not {given:?}"));
                            given
                        }
                        _ => base.$field,
                    },
                )* ..base }
            };
        }
        let settings = settings!(
            period, window, cycle, half_life, explore, prior, alpha, margin, cap
        );
        (settings, differences)
    }
}

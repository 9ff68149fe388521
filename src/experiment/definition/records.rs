//! The stored form of an experiment's definition and periods.
//!
//! A record is a format byte and then a postcard value. Record 0 is a [`Definition`], which also
//! starts period 0 with even weights. Record n is the [`PeriodRecord`] of period n. The order of
//! fields and variants is the stored format. Records are never rewritten, so an experiment that
//! began in an older format has records of several.

use std::ops::Range;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::settings::{Guardrail, Settings};
use super::ticket::Secret;
use crate::Error;
use crate::store::Record;

const FORMAT: u8 = 3;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub created: u64,
    pub settings: Settings,
    pub arms: Vec<String>,
    pub secret: Secret,
    pub guardrails: Vec<Guardrail>,
    /// The share of visitors who take part at first.
    pub exposure: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PeriodRecord {
    pub start: u64,
    pub change: Change,
    /// One for each arm that is active after the change, in order of id.
    pub weights: Vec<f64>,
    /// In the order of the weights. In format 1, which has none, each is an even part of `explore`.
    pub floors: Option<Vec<f64>>,
    pub clock_step: ClockStep,
}

/// A step that the store's clock has taken since the period before, and the experiment's time has not.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum ClockStep {
    None,
    /// It has gone back by this many milliseconds.
    Back(u64),
    /// It has gone forward by as much as it last went back.
    Undone,
}

/// What happens at the start of a period.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Change {
    None,
    Add(String),
    Retire(String),
    /// All traffic goes to this arm from now on.
    Finish(String, Option<Conclusion>),
    Pause,
    Resume,
    /// This share of new visitors takes part from now on.
    Expose(f64),
    /// The views of this time count no more. It is a date as shown, and not the experiment's time.
    Exclude(Range<u64>),
    /// The arm is shown to be past the tolerance of the guardrail at this place.
    Stop(String, u8),
    /// The arm was stopped on results that have since been excluded.
    Restart(String),
}

/// The verdict at the time that an experiment was finished, with its arm's id.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Conclusion {
    Winner(u16),
    GoodEnough(u16),
}

pub(crate) fn encode(value: &impl Serialize) -> Record {
    Record(postcard::to_extend(value, vec![FORMAT]).expect("plain data always encodes"))
}

impl Definition {
    pub fn decode(record: &Record) -> Result<Self, Error> {
        let (created, settings, arms, secret) = match split_format(record)? {
            (1, body) => {
                let (created, settings, arms, secret) = whole(body)?;
                (created, settings_of_format_1(settings), arms, secret)
            }
            (2, body) => whole(body)?,
            (_, body) => return whole(body),
        };
        Ok(Self {
            created,
            settings,
            arms,
            secret,
            guardrails: Vec::new(),
            exposure: 1.0,
        })
    }
}

impl PeriodRecord {
    pub fn decode(record: &Record) -> Result<Self, Error> {
        match split_format(record)? {
            (1, body) => whole(body).map(|(start, change, weights)| Self {
                start,
                change,
                weights,
                floors: None,
                clock_step: ClockStep::None,
            }),
            // Format 3 only added kinds of change.
            (_, body) => whole(body),
        }
    }
}

type Format1Times = (Duration, Duration, Duration, Option<Duration>);

fn settings_of_format_1(fields: (Format1Times, f64, (f64, f64), f64, f64)) -> Settings {
    let ((period, window, cycle, half_life), explore, prior, alpha, margin) = fields;
    Settings {
        period,
        window,
        cycle,
        half_life,
        explore,
        prior,
        alpha,
        margin,
        cap: None,
        control: None,
    }
}

fn split_format(record: &Record) -> Result<(u8, &[u8]), Error> {
    match record.0.split_first() {
        Some((&format @ 1..=FORMAT, body)) => Ok((format, body)),
        Some((&format, _)) if format > FORMAT => Err(Error::newer_store(format, FORMAT)),
        _ => Err(damaged("it has no format version")),
    }
}

fn whole<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    match postcard::take_from_bytes(body) {
        Ok((value, [])) => Ok(value),
        _ => Err(damaged("it cannot be decoded")),
    }
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::StoreFormat {
        reason: format!("a record of the experiment is damaged: {cause}"),
    }
}

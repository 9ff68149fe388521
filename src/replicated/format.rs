//! What a log's entries hold, and the encoding of those and of checkpoints.
//!
//! A record is the number of its format, and then postcard. A released format never changes: add
//! the next one, and go on reading this one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::arm::StoredArm;
use crate::Error;
use crate::store::Record;

const FORMAT: u8 = 1;

/// The size at which an entry, or a part of one, takes no more.
pub(super) const FULL_BYTES: usize = 256 << 10;

/// One entry of the log.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Batch {
    /// The replica that sent it, and which of its batches it is, from 1. A replica that finds the
    /// store to have lost data sends its batches again, and these two let readers skip a repeat.
    pub origin: u64,
    pub number: u64,
    pub items: Vec<Item>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Item {
    Results(Segment),
    /// Rewards for plays that wait on other replicas, in order of id.
    Rewards(Vec<(PlayId, f64)>),
    /// Plays that wait, from a replica that has closed.
    HandOver(Parcel),
    /// The first replica to claim a parcel takes its plays.
    Claim(u64),
    Change(ArmChange),
    /// A replica that has closed had learned plays as misses, with deadlines up to this.
    Closed(u64),
}

/// Results that came one after another on one replica.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Segment {
    /// How many entries the replica had read when the first of them came.
    pub seen: u64,
    pub results: u64,
    /// Encoded [`Group`]s, in the order in which to learn them.
    pub groups: Record,
}

/// Results of one arm in one context.
#[derive(Serialize, Deserialize)]
pub(super) struct Group<'a> {
    pub arm: u64,
    pub context: &'a [u8],
    pub tally: Tally,
}

/// Some amounts, in the user's units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tally {
    /// Each is 0 or 1.
    YesNo {
        ones: u32,
        zeros: u32,
    },
    One(f64),
    Many {
        plays: u32,
        mean: f64,
        variance: f64,
    },
}

impl Tally {
    #[inline]
    pub fn of(amount: f64) -> Self {
        match amount {
            0.0 => Self::YesNo { ones: 0, zeros: 1 },
            1.0 => Self::YesNo { ones: 1, zeros: 0 },
            _ => Self::One(amount),
        }
    }

    #[inline]
    pub fn plays(self) -> u64 {
        match self {
            Self::YesNo { ones, zeros } => u64::from(ones) + u64::from(zeros),
            Self::One(_) => 1,
            Self::Many { plays, .. } => plays.into(),
        }
    }

    #[inline]
    pub fn mean_and_variance(self) -> (f64, f64) {
        match self {
            Self::YesNo { ones, .. } => {
                let mean = f64::from(ones) / self.plays() as f64;
                (mean, mean * (1.0 - mean))
            }
            Self::One(amount) => (amount, 0.0),
            Self::Many { mean, variance, .. } => (mean, variance),
        }
    }
}

impl Segment {
    /// Each group's arm, context and results.
    pub fn read<C: DeserializeOwned>(&self) -> Result<Vec<(u64, C, Tally)>, Error> {
        let (mut rest, mut groups) = (&self.groups.0[..], Vec::new());
        while !rest.is_empty() {
            let group: Group;
            (group, rest) = postcard::take_from_bytes(rest).map_err(damaged)?;
            let (mean, variance) = group.tally.mean_and_variance();
            if group.tally.plays() == 0 || variance < 0.0 || !(mean + variance).is_finite() {
                return Err(damaged("impossible results"));
            }
            groups.push((group.arm, from_bytes(group.context)?, group.tally));
        }
        Ok(groups)
    }
}

/// Names a deferred play. Plays sort by their deadlines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct PlayId {
    /// The end of its window, by the store's clock.
    pub deadline: u64,
    pub origin: u64,
    pub number: u64,
}

/// A deferred play.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Waiting {
    pub arm: u64,
    pub context: Box<[u8]>,
    /// Its first reward, or until then what it earns without one.
    pub amount: f64,
    pub is_rewarded: bool,
}

impl Waiting {
    pub fn reward(&mut self, amount: f64) {
        if !self.is_rewarded {
            (self.amount, self.is_rewarded) = (amount, true);
        }
    }
}

/// Deferred plays that are in no replica's care.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Parcel {
    pub id: u64,
    /// When they were handed over, by the store's clock.
    pub time: u64,
    /// In order of id.
    pub plays: Vec<(PlayId, Waiting)>,
}

/// Every replica makes these at the same place in the log, and so with the same outcome.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum ArmChange {
    Add {
        arm: StoredArm,
        id: u64,
        prior: Option<(f64, f64)>,
    },
    Remove {
        arm: StoredArm,
    },
    SetAttributes {
        arm: StoredArm,
        attributes: Vec<u8>,
    },
}

pub(super) fn encode(value: &impl Serialize) -> Record {
    let mut bytes = vec![FORMAT];
    write(value, &mut bytes);
    Record(bytes)
}

pub(super) fn decode<T: DeserializeOwned>(record: &Record) -> Result<T, Error> {
    match record.0.split_first() {
        Some((&FORMAT, rest)) => from_bytes(rest),
        Some((&format, _)) if format > FORMAT => Err(Error::newer_store(format, FORMAT)),
        _ => Err(damaged("no format")),
    }
}

/// Adds the encoding of `value` to `bytes`.
#[inline]
pub(super) fn write(value: &impl Serialize, bytes: &mut Vec<u8>) {
    let written = postcard::to_extend(value, std::mem::take(bytes));
    *bytes = written.expect("the crate's own types can be encoded");
}

pub(super) fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(value, &mut bytes);
    bytes
}

#[inline]
pub(super) fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    postcard::from_bytes(bytes).map_err(damaged)
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    let reason = format!("a bandit's log is damaged, or is a newer release's ({cause})");
    Error::StoreFormat { reason }
}

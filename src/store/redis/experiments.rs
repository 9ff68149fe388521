//! The calls on an experiment, and their replies.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::LazyLock;

use super::scripts::{Call, DELETE, Script, script};
use crate::store::counts::{Cell, Claim, Counts};
use crate::store::messages::{Batch, Changes, Checkpoint, Cursor, Enrollment, PAGE, Record};

/// `experiment.lua` says what they hold.
const KEYS: [&str; 10] = [
    "head", LISTED, "counts", "changed", "tickets", "receipts", "replicas", "values", "users",
    "deleted",
];

/// A key that every experiment has.
pub(super) const LISTED: &str = "records";

static READ: LazyLock<Script> = script!(" flags=no-writes", "experiment.lua", "read.lua");
static USER: LazyLock<Script> = script!(" flags=no-writes", "experiment.lua", "user.lua");
static APPEND: LazyLock<Script> = script!("", "experiment.lua", "writing.lua", "append.lua");
static APPLY: LazyLock<Script> = script!(
    "",
    "experiment.lua",
    "writing.lua",
    "claims.lua",
    "apply.lua"
);
static ENROLL: LazyLock<Script> = script!("", "experiment.lua", "writing.lua", "enroll.lua");
static FORGET: LazyLock<Script> = script!(
    " flags=allow-oom",
    "experiment.lua",
    "writing.lua",
    "forget.lua"
);
static PRUNE: LazyLock<Script> = script!(
    " flags=allow-oom",
    "experiment.lua",
    "writing.lua",
    "prune.lua"
);

fn call(script: &'static Script, experiment: &str, cursor: Cursor) -> Call {
    Call::new(script, experiment, &KEYS)
        .with("id", cursor.id)
        .with("records", cursor.records)
        .with("version", cursor.version)
}

pub(super) fn read(experiment: &str, cursor: Cursor) -> Call {
    call(&READ, experiment, cursor)
        .with("page", PAGE)
        .with("is_first", cursor == Cursor::default())
}

/// The reply to [`read`], as the end of `read.lua` lays it out.
pub(super) type Page = (
    u64,
    u64,
    u64,
    Option<u64>,
    u64,
    u64,
    Vec<u8>,
    Vec<Vec<u8>>,
    Vec<Vec<u64>>,
);

pub(super) fn changes(page: Page) -> Changes {
    let (now, id, horizon, views, records, version, checkpoint, new_records, cells) = page;
    let cursor = Cursor {
        id,
        records,
        version,
    };
    let cell = |numbers: Vec<u64>| {
        let number = |place: usize| numbers.get(place).copied().unwrap_or(0);
        let cell = Cell {
            slot: number(1),
            period: number(2) as u32,
            arm: number(3) as u16,
        };
        let totals = std::array::from_fn(|kind| number(4 + kind));
        (number(0), cell, Counts::from_array(totals))
    };
    let records = new_records.into_iter().map(Record).collect();
    Changes {
        now,
        horizon,
        views,
        checkpoint: (!checkpoint.is_empty()).then_some(Checkpoint {
            cursor,
            state: Record(checkpoint),
        }),
        ..Changes::page(cursor, id, records, cells.into_iter().map(cell).collect())
    }
}

pub(super) fn append(experiment: &str, cursor: Cursor, record: &Record) -> Call {
    call(&APPEND, experiment, cursor).with("record", &record.0)
}

pub(super) fn apply(experiment: &str, cursor: Cursor, batch: &Batch) -> Call {
    let call = call(&APPLY, experiment, cursor)
        .with("last_record", &batch.last_record.0)
        .with("replica", batch.replica)
        .with("sequence", batch.sequence)
        .with("last_slot", batch.last_slot())
        .with("acknowledged_slot", batch.acknowledged_slot)
        .with("cap", batch.cap)
        .with("horizon", batch.horizon)
        .with("events", events(batch));
    match &batch.checkpoint {
        None => call,
        Some(Checkpoint { cursor, state }) => call
            .with("checkpoint", &state.0)
            .with("checkpoint_records", cursor.records)
            .with("checkpoint_version", cursor.version),
    }
}

/// The batch's events, as `apply.lua` and `claims.lua` unpack them: text ends in a zero byte, and
/// numbers are little-endian doubles.
fn events(batch: &Batch) -> Vec<u8> {
    let mut cells: BTreeMap<Cell, (Counts, Vec<&Claim>)> = BTreeMap::new();
    for &(cell, addition) in &batch.additions {
        cells.entry(cell).or_default().0.add(addition);
    }
    for claim in &batch.claims {
        cells.entry(claim.cell).or_default().1.push(claim);
    }
    let mut bytes = Vec::new();
    for (cell, (additions, claims)) in cells {
        let _ = write!(bytes, "{}\0", name_of(cell));
        push(&mut bytes, cell.slot as f64);
        for (kind, amount) in (1..).zip(additions.to_array()) {
            if amount > 0 {
                let _ = write!(bytes, "{kind}={amount} ");
            }
        }
        bytes.push(0);
        let claims = match batch.cap {
            _ if claims.is_empty() => Vec::new(),
            0 => conversions(&claims),
            _ => values(claims),
        };
        push(&mut bytes, claims.len() as f64);
        bytes.extend(claims);
    }
    bytes
}

fn conversions(claims: &[&Claim]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for is_late in [false, true] {
        let list = (claims.iter()).filter(|claim| claim.claimed.in_window.is_none() == is_late);
        push(&mut bytes, list.clone().count() as f64);
        bytes.extend(list.flat_map(|claim| claim.ticket.to_be_bytes()));
    }
    bytes
}

fn values(mut claims: Vec<&Claim>) -> Vec<u8> {
    let mut bytes = Vec::new();
    claims.sort_unstable_by_key(|claim| claim.ticket);
    for claims in claims.chunk_by(|a, b| a.ticket == b.ticket) {
        bytes.extend(claims[0].ticket.to_be_bytes());
        push(&mut bytes, claims.len() as f64);
        for Claim { item, claimed, .. } in claims {
            let _ = write!(bytes, "{item}\0");
            let in_window = claimed.in_window.map(|amount| amount as f64);
            push(&mut bytes, in_window.unwrap_or(f64::NEG_INFINITY));
            push(&mut bytes, claimed.at_any_time as f64);
        }
    }
    bytes
}

fn push(bytes: &mut Vec<u8>, number: f64) {
    bytes.extend(number.to_le_bytes());
}

pub(super) fn prune(experiment: &str, cursor: Cursor, horizon: u64) -> Call {
    call(&PRUNE, experiment, cursor).with("horizon", horizon)
}

pub(super) fn enroll(experiment: &str, cursor: Cursor, offer: &Enrollment) -> Call {
    let retired = offer.retired.iter().flat_map(|arm| arm.to_le_bytes());
    let call = call(&ENROLL, experiment, cursor)
        .with("last_record", &offer.last_record.0)
        .with("user", &offer.user.to_be_bytes()[..])
        .with("view", &offer.view.0)
        .with("retired", retired.collect::<Vec<u8>>());
    match offer.cell {
        None => call,
        Some(cell) => call.with("cell", name_of(cell)).with("slot", cell.slot),
    }
}

pub(super) fn user(experiment: &str, cursor: Cursor, user: u128) -> Call {
    call(&USER, experiment, cursor).with("user", &user.to_be_bytes()[..])
}

pub(super) fn forget(experiment: &str, cursor: Cursor, user: u128) -> Call {
    call(&FORGET, experiment, cursor).with("user", &user.to_be_bytes()[..])
}

pub(super) fn delete(experiment: &str) -> Call {
    Call::new(&DELETE, experiment, &KEYS)
}

fn name_of(Cell { slot, period, arm }: Cell) -> String {
    format!("{slot}:{period}:{arm}")
}

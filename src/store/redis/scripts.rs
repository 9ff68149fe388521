//! The Lua scripts, and the commands that run them on an experiment's keys.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};
use redis::{
    Cmd, ConnectionLike, ErrorKind, FromRedisValue, RedisResult, ServerErrorKind, ToRedisArgs,
    Value,
};

use crate::store::counts::{Cell, Counts};
use crate::store::messages::{Batch, Changes, Checkpoint, Cursor, Enrollment, PAGE, Record};

/// As in `prelude.lua`, which says what the keys hold.
pub(super) const FORMAT: u8 = 2;
const KEYS: [&str; 10] = [
    "head", "records", "counts", "changed", "tickets", "receipts", "replicas", "values", "users",
    "deleted",
];

/// Matches one key of each experiment.
pub(super) const NAME_PATTERN: &str = "multiarm:{*}:records";

/// The experiment's name in a key that matches [`NAME_PATTERN`].
pub(super) fn name_in(key: &[u8]) -> Option<String> {
    let name = key
        .strip_prefix(b"multiarm:{")?
        .strip_suffix(b"}:records")?;
    Some(percent_decode(name).decode_utf8().ok()?.into_owned())
}

struct Script {
    source: &'static str,
    hash: String,
}

/// With a `#!lua` line, a Redis that is out of memory or read-only refuses a script that writes
/// before it starts.
macro_rules! script {
    ($flags:literal, $($body:literal),+) => {
        LazyLock::new(|| {
            let source = concat!(
                "#!lua",
                $flags,
                "\n",
                include_str!("prelude.lua"),
                $(include_str!($body)),+
            );
            let hash = redis::Script::new(source).get_hash().to_owned();
            Script { source, hash }
        })
    };
}

static READ: LazyLock<Script> = script!(" flags=no-writes", "read.lua");
static USER: LazyLock<Script> = script!(" flags=no-writes", "user.lua");
static APPEND: LazyLock<Script> = script!("", "writing.lua", "append.lua");
static APPLY: LazyLock<Script> = script!("", "writing.lua", "apply.lua");
static ENROLL: LazyLock<Script> = script!("", "writing.lua", "enroll.lua");
static FORGET: LazyLock<Script> = script!(" flags=allow-oom", "writing.lua", "forget.lua");
static DELETE: LazyLock<Script> = script!(" flags=allow-oom", "delete.lua");

/// A script with its keys and arguments.
pub(super) struct Call {
    script: &'static Script,
    /// `EVALSHA`, the script's hash, and the rest.
    command: Cmd,
}

impl Call {
    fn new(script: &'static Script, experiment: &str, cursor: Cursor) -> Self {
        // The braces put all the keys in one cluster slot, and the encoded name cannot close them.
        let name = utf8_percent_encode(experiment, NON_ALPHANUMERIC).to_string();
        let mut command = redis::cmd("EVALSHA");
        command.arg((&script.hash, KEYS.len()));
        for key in KEYS {
            command.arg(format!("multiarm:{{{name}}}:{key}"));
        }
        command.arg((cursor.id, cursor.records, cursor.version));
        Self { script, command }
    }

    fn arg(mut self, arguments: impl ToRedisArgs) -> Self {
        self.command.arg(arguments);
        self
    }

    /// A server that lacks the script is sent it with `EVAL`. Proxies refuse `SCRIPT LOAD`, which
    /// has no key to say which server it is for.
    pub fn run<T: FromRedisValue>(&self, connection: &mut dyn ConnectionLike) -> RedisResult<T> {
        match self.command.query(connection) {
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                let mut eval = redis::cmd("EVAL");
                eval.arg(self.script.source);
                for argument in self.command.args_iter().skip(2) {
                    if let redis::Arg::Simple(bytes) = argument {
                        eval.arg(bytes);
                    }
                }
                eval.query(connection)
            }
            result => result,
        }
    }

    /// Runs this and `next` in one round trip if it can, and returns the reply to `next`.
    pub fn run_before<T: FromRedisValue>(
        &self,
        next: &Self,
        connection: &mut dyn ConnectionLike,
    ) -> RedisResult<T> {
        let both = [&self.command, &next.command]
            .map(Cmd::get_packed_command)
            .concat();
        let replies = connection.req_packed_commands(&both, 0, 2)?;
        match <[Value; 2]>::try_from(replies) {
            Ok([Value::Okay, reply]) if !matches!(reply, Value::ServerError(_)) => {
                Ok(T::from_redis_value(reply)?)
            }
            // Both are safe to repeat, and one at a time they load their scripts or give their errors.
            _ => self
                .run::<()>(connection)
                .and_then(|()| next.run(connection)),
        }
    }
}

pub(super) fn read(experiment: &str, cursor: Cursor) -> Call {
    Call::new(&READ, experiment, cursor).arg((PAGE, cursor == Cursor::default()))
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
    Call::new(&APPEND, experiment, cursor).arg(&record.0)
}

pub(super) fn apply(experiment: &str, cursor: Cursor, batch: &Batch) -> Call {
    // Each cell's views, and its two lists of claims.
    let mut cells: BTreeMap<Cell, (u64, [Vec<_>; 2])> = BTreeMap::new();
    for &(cell, views) in &batch.views {
        cells.entry(cell).or_default().0 += views;
    }
    let has_values = batch.cap > 0;
    for claim in &batch.claims {
        let list = usize::from(!has_values && claim.claimed.in_window.is_none());
        cells.entry(claim.cell).or_default().1[list].push(claim);
    }

    let checkpoint = batch.checkpoint.as_ref();
    let from = checkpoint.map_or_else(Cursor::default, |checkpoint| checkpoint.cursor);
    let mut call = Call::new(&APPLY, experiment, cursor)
        .arg(&batch.last_record.0)
        .arg((batch.replica, batch.sequence, batch.last_slot()))
        .arg((batch.cap, batch.horizon))
        .arg(checkpoint.map_or(&[][..], |checkpoint| &checkpoint.state.0))
        .arg((from.records, from.version, batch.acknowledged_slot));
    for (cell, (views, [first, second])) in cells {
        let first_length = first.len() * if has_values { 3 } else { 1 };
        (call.command).arg((name_of(cell), cell.slot, views, first_length, second.len()));
        for claim in first.into_iter().chain(second) {
            call.command.arg(&claim.ticket.to_be_bytes()[..]);
            if has_values {
                let in_window = claim.claimed.in_window.map_or(-1, u64::cast_signed);
                call.command.arg((in_window, claim.claimed.at_any_time));
            }
        }
    }
    call
}

pub(super) fn forget(experiment: &str, cursor: Cursor, horizon: u64) -> Call {
    Call::new(&FORGET, experiment, cursor).arg(horizon)
}

pub(super) fn enroll(experiment: &str, cursor: Cursor, offer: &Enrollment) -> Call {
    let call = Call::new(&ENROLL, experiment, cursor)
        .arg(&offer.last_record.0)
        .arg(&offer.user.to_be_bytes()[..])
        .arg(&offer.view.0)
        .arg((name_of(offer.cell), offer.cell.slot));
    (offer.retired.iter()).fold(call, |call, arm| call.arg(&arm.to_le_bytes()[..]))
}

pub(super) fn user(experiment: &str, cursor: Cursor, user: u128) -> Call {
    Call::new(&USER, experiment, cursor).arg(&user.to_be_bytes()[..])
}

pub(super) fn delete(experiment: &str) -> Call {
    Call::new(&DELETE, experiment, Cursor::default())
}

fn name_of(Cell { slot, period, arm }: Cell) -> String {
    format!("{slot}:{period}:{arm}")
}

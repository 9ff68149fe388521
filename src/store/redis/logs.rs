//! The calls on a log, and their replies.

use std::sync::LazyLock;

use super::scripts::{Call, DELETE, Script, script};
use crate::store::logs::{Entry, LOG_PAGE, LogCheckpoint, LogPage, Position, Trim};
use crate::store::messages::Record;

/// `log.lua` says what they hold.
const KEYS: [&str; 3] = [LISTED, "log:writers", "log:deleted"];

/// A key that every log has.
pub(super) const LISTED: &str = "log";

static CREATE: LazyLock<Script> = script!("", "log.lua", "log_create.lua");
static READ: LazyLock<Script> = script!(" flags=no-writes", "log.lua", "log_read.lua");
static APPEND: LazyLock<Script> = script!("", "log.lua", "log_append.lua");
static TRIM: LazyLock<Script> = script!(" flags=allow-oom", "log.lua", "log_trim.lua");

fn call(script: &'static Script, log: &str, at: Position) -> Call {
    Call::new(script, log, &KEYS)
        .with("id", at.id)
        .with("entries", at.entries)
        .with("digest", at.digest)
}

pub(super) fn create(log: &str, first: &LogCheckpoint) -> Call {
    call(&CREATE, log, first.at).with("state", &first.state.0)
}

pub(super) fn read(log: &str, from: Position, writer: u64) -> Call {
    (call(&READ, log, from).with("writer", writer)).with("page", LOG_PAGE)
}

/// The reply to [`read`], as the end of `log_read.lua` lays it out.
pub(super) type Page = (u64, u64, u64, u64, Option<u64>, Vec<Vec<u8>>, Vec<Vec<u8>>);

/// Returns `None` if the reply is damaged.
pub(super) fn page(from: Position, page: Page) -> Option<LogPage> {
    let (now, id, end, checkpointed, sequence, checkpoint, entries) = page;
    let checkpoint = match <[_; 2]>::try_from(checkpoint) {
        Ok([digest, state]) => Some(LogCheckpoint {
            at: Position {
                id,
                entries: checkpointed,
                digest: str::from_utf8(&digest).ok()?.parse().ok()?,
            },
            state: Record(state),
        }),
        Err(_) => None,
    };
    let entries: Vec<_> = entries
        .iter()
        .map(|bytes| parse_entry(bytes))
        .collect::<Option<_>>()?;
    let from = checkpoint.as_ref().map_or(from, |checkpoint| checkpoint.at);
    Some(LogPage {
        now,
        next: entries.iter().fold(from, Position::after),
        checkpoint,
        entries,
        end,
        checkpointed,
        sequence,
    })
}

/// A stored entry is the digest before it, and then the bytes that [`append`] sent.
fn parse_entry(bytes: &[u8]) -> Option<Entry> {
    let (writer, rest) = bytes.get(8..)?.split_first_chunk()?;
    let (sequence, record) = rest.split_first_chunk()?;
    Some(Entry {
        writer: u64::from_le_bytes(*writer),
        sequence: u64::from_le_bytes(*sequence),
        record: Record(record.to_vec()),
    })
}

pub(super) fn append(log: &str, read: Position, acknowledged: u64, entry: &Entry) -> Call {
    let [writer, sequence] = [entry.writer, entry.sequence].map(u64::to_le_bytes);
    call(&APPEND, log, read)
        .with("acknowledged", acknowledged)
        .with("writer", entry.writer)
        .with("sequence", entry.sequence)
        .with("stamp", entry.stamp())
        .with("bytes", [&writer, &sequence, &entry.record.0[..]].concat())
}

pub(super) fn trim(log: &str, trim: &Trim) -> Call {
    call(&TRIM, log, trim.checkpoint.at)
        .with("state", &trim.checkpoint.state.0)
        .with("free_through", trim.free_through)
        .with("forget_through", trim.forget_through)
}

pub(super) fn delete(log: &str) -> Call {
    Call::new(&DELETE, log, &KEYS)
}

//! The rules for logs: appending once, reading on, and trimming.

use super::backend::{Backend, Found, Head, Key, Read, Request, Row, Write};
use super::tables::{Kind, Table};
use crate::Error;
use crate::store::logs::{Entry, LOG_PAGE, LogCheckpoint, LogPage, Position, Trim};
use crate::store::messages::Record;

/// A log's head. Each number counts entries from the log's start.
struct Stored {
    end: Position,
    trimmed: u64,
    forgotten: u64,
    checkpointed: u64,
}

impl Stored {
    fn new(Head { id, numbers }: Head) -> Self {
        let [entries, digest, trimmed, forgotten, checkpointed] = numbers;
        Self {
            end: Position {
                id,
                entries,
                digest,
            },
            trimmed,
            forgotten,
            checkpointed,
        }
    }

    /// Fails unless the log has the position `at`. The first read must start with the entry there.
    fn check(found: &Found, at: Position) -> Result<Self, Error> {
        if found.is_deleted {
            return Err(Error::Deleted);
        }
        let stored = Self::new(found.head.ok_or(Error::StoreReset)?);
        let has_digest = match found.rows[0].first() {
            _ if at.entries < stored.trimmed => true,
            Some(entry) => entry.numbers[0] == at.digest,
            None => at == stored.end,
        };
        let has_position = at.id == stored.end.id && has_digest;
        has_position.then_some(stored).ok_or(Error::StoreReset)
    }

    fn head(&self) -> Head {
        let Position {
            id,
            entries,
            digest,
        } = self.end;
        Head {
            id,
            numbers: [
                entries,
                digest,
                self.trimmed,
                self.forgotten,
                self.checkpointed,
            ],
        }
    }

    /// A page with nothing to read, given the row of the reader as a writer.
    fn page(&self, now: u64, writer: &[Row]) -> LogPage {
        LogPage {
            now,
            end: self.end.entries,
            checkpointed: self.checkpointed,
            sequence: writer.first().map(|row| row.numbers[1]),
            ..LogPage::default()
        }
    }
}

fn request<'a>(name: &'a str, at: Position, reads: &'a [Read]) -> Request<'a> {
    super::request(Kind::Log, name, at.id, reads)
}

fn get(table: Table, number: u64) -> Read {
    Read::Get(table, vec![Key::of(number)])
}

fn put_checkpoint(LogCheckpoint { at, state }: &LogCheckpoint) -> Write {
    let row = Row::new(Key::default(), &[at.entries, at.digest], &state.0);
    Write::Put(Table::LogCheckpoints, vec![row])
}

pub(super) fn create(
    backend: &impl Backend,
    name: &str,
    first: &LogCheckpoint,
) -> Result<(), Error> {
    let stored = Stored {
        end: first.at,
        trimmed: first.at.entries,
        forgotten: 0,
        checkpointed: first.at.entries,
    };
    backend.write(&request(name, first.at, &[]), |found| match found.head {
        _ if found.is_deleted => Err(Error::Deleted),
        Some(_) => Ok((Vec::new(), ())),
        None => Ok((
            vec![Write::Create(stored.head()), put_checkpoint(first)],
            (),
        )),
    })
}

pub(super) fn read(
    backend: &impl Backend,
    name: &str,
    from: Position,
    writer: u64,
) -> Result<LogPage, Error> {
    if from == Position::default() {
        return read_checkpoint(backend, name, from, writer);
    }
    let entries = Read::Scan {
        table: Table::Entries,
        from: from.entries,
        limit: LOG_PAGE,
    };
    let found = backend.read(&request(
        name,
        from,
        &[entries, get(Table::Writers, writer)],
    ))?;
    let (stored, now) = (Stored::check(&found, from)?, found.now);
    if from.entries < stored.trimmed {
        return read_checkpoint(backend, name, from, writer);
    }
    let [entries, writer] = found.into_rows();
    let entry = |Row { numbers, bytes, .. }| Entry {
        writer: numbers[1],
        sequence: numbers[2],
        record: Record(bytes),
    };
    let entries: Vec<_> = entries.into_iter().map(entry).collect();
    Ok(LogPage {
        next: entries.iter().fold(from, Position::after),
        entries,
        ..stored.page(now, &writer)
    })
}

fn read_checkpoint(
    backend: &impl Backend,
    name: &str,
    from: Position,
    writer: u64,
) -> Result<LogPage, Error> {
    let reads = [get(Table::LogCheckpoints, 0), get(Table::Writers, writer)];
    let found = backend.read(&request(name, from, &reads))?;
    let (stored, now) = (Stored::new(found.head.unwrap_or_default()), found.now);
    let id = stored.end.id;
    if found.is_deleted {
        return Err(Error::Deleted);
    } else if from != Position::default() && (from.id != id || from.entries >= stored.trimmed) {
        // The log was replaced or restored between the two reads.
        return Err(Error::StoreReset);
    }
    let [mut checkpoint, writer] = found.into_rows();
    let checkpoint = checkpoint
        .pop()
        .map(|Row { numbers, bytes, .. }| LogCheckpoint {
            at: Position {
                id,
                entries: numbers[0],
                digest: numbers[1],
            },
            state: Record(bytes),
        });
    Ok(LogPage {
        next: checkpoint.as_ref().map_or(from, |checkpoint| checkpoint.at),
        checkpoint,
        ..stored.page(now, &writer)
    })
}

pub(super) fn append(
    backend: &impl Backend,
    name: &str,
    read: Position,
    acknowledged: u64,
    entry: &Entry,
) -> Result<u64, Error> {
    let reads = [
        get(Table::Entries, read.entries),
        get(Table::Writers, entry.writer),
    ];
    backend.write(&request(name, read, &reads), |found| {
        let mut stored = Stored::check(&found, read)?;
        let last = found.rows[1].first().map(|row| row.numbers);
        let (entries, sequence) = last
            .map(|[entries, sequence, ..]| (entries, sequence))
            .unzip();
        if entry.is_repeat(sequence, stored.forgotten, read, acknowledged)? {
            return Ok((Vec::new(), entries.unwrap_or(0)));
        }

        let numbers = [stored.end.digest, entry.writer, entry.sequence];
        let row = Row::new(Key::of(stored.end.entries), &numbers, &entry.record.0);
        stored.end = stored.end.after(entry);
        let writer = Row::new(
            Key::of(entry.writer),
            &[stored.end.entries, entry.sequence],
            &[],
        );
        let writes = vec![
            Write::Insert(Table::Entries, vec![row]),
            Write::Put(Table::Writers, vec![writer]),
            Write::Update(stored.head()),
        ];
        Ok((writes, stored.end.entries))
    })
}

/// Returns the number of the last entry that is to be freed, if this moved the checkpoint.
pub(super) fn trim(backend: &impl Backend, name: &str, trim: &Trim) -> Result<Option<u64>, Error> {
    let at = trim.checkpoint.at;
    backend.write(
        &request(name, at, &[get(Table::Entries, at.entries)]),
        |found| {
            let mut stored = Stored::check(&found, at)?;
            if at.entries <= stored.checkpointed {
                return Ok((Vec::new(), None));
            }
            stored.checkpointed = at.entries;
            stored.trimmed = trim.free_through.clamp(stored.trimmed, at.entries);
            stored.forgotten = trim.forget_through.clamp(stored.forgotten, stored.trimmed);
            let last = stored.trimmed.checked_sub(1);
            let mut writes = vec![
                put_checkpoint(&trim.checkpoint),
                Write::Prune(Table::Writers, stored.forgotten),
                Write::Update(stored.head()),
            ];
            writes.extend(last.map(|last| Write::Prune(Table::Entries, last)));
            Ok((writes, last))
        },
    )
}

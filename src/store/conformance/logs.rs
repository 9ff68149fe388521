//! The rules for logs.

use std::thread;

use super::raw::{Raw, new_name};
use crate::Error;
use crate::store::replica::system_random;
use crate::store::{Entry, LogCheckpoint, LogPage, Position, Record, Store, Trim};

pub(super) const TESTS: [fn(&dyn Store); 6] = [
    the_first_to_create_wins,
    racing_writers_entries_are_each_kept_once_in_one_order,
    a_position_that_the_log_lacks_is_refused,
    a_reader_whose_place_was_trimmed_gets_the_checkpoint,
    a_forgotten_writer_goes_on_only_if_it_cannot_be_repeating,
    a_deleted_log_is_gone_and_an_experiment_of_its_name_is_not,
];

struct Log<'a> {
    store: &'a dyn Store,
    name: String,
    first: LogCheckpoint,
}

impl<'a> Log<'a> {
    fn named(store: &'a dyn Store, name: String) -> Self {
        let first = LogCheckpoint {
            at: Position::start(system_random::<u64>() | 1 << 63, system_random()),
            state: Record((0..=255).collect()),
        };
        store.create_log(&name, &first).unwrap();
        Self { store, name, first }
    }

    /// With one entry from each of the writers 1 to `writers`. Also returns each position.
    fn with_entries(store: &'a dyn Store, writers: u64) -> (Self, Vec<Position>) {
        let log = Self::named(store, new_name());
        let mut positions = vec![log.first.at];
        for writer in 1..=writers {
            assert_eq!(log.append(log.first.at, 0, writer, 1), Ok(writer));
            positions.push(positions[positions.len() - 1].after(&entry(writer, 1)));
        }
        (log, positions)
    }

    fn append(
        &self,
        read: Position,
        acknowledged: u64,
        writer: u64,
        sequence: u64,
    ) -> Result<u64, Error> {
        (self.store).append_log(&self.name, read, acknowledged, &entry(writer, sequence))
    }

    fn read(&self, from: Position) -> Result<LogPage, Error> {
        self.store.read_log(&self.name, from, 1)
    }

    fn trim(&self, at: Position, free_through: u64, forget_through: u64) -> Result<(), Error> {
        let trim = Trim {
            checkpoint: checkpoint(at),
            free_through,
            forget_through,
        };
        self.store.trim_log(&self.name, &trim)
    }
}

fn entry(writer: u64, sequence: u64) -> Entry {
    Entry {
        writer,
        sequence,
        record: Record(vec![writer as u8; sequence as usize % 5]),
    }
}

fn checkpoint(at: Position) -> LogCheckpoint {
    LogCheckpoint {
        at,
        state: Record(at.entries.to_le_bytes().into()),
    }
}

fn the_first_to_create_wins(store: &dyn Store) {
    let nothing = store.read_log(&new_name(), Position::default(), 1).unwrap();
    assert_eq!(
        (nothing.next, nothing.checkpoint),
        (Position::default(), None)
    );
    let first = Log::named(store, new_name());
    let page = Log::named(store, first.name.clone()).read(Position::default());
    let page = page.unwrap();
    assert_eq!(
        (page.next, page.checkpoint),
        (first.first.at, Some(first.first))
    );
}

fn racing_writers_entries_are_each_kept_once_in_one_order(store: &dyn Store) {
    let log = Log::named(store, new_name());
    // As doubles, the last two would be one.
    let writers = [1, u64::MAX - 1, u64::MAX];
    let write = |writer| {
        let mut acknowledged = 0;
        for sequence in 1..=170 {
            let append = || {
                log.append(log.first.at, acknowledged, writer, sequence)
                    .unwrap()
            };
            let reply = append();
            assert!(reply > acknowledged && (sequence % 10 > 0 || append() == reply));
            acknowledged = reply;
        }
        // A request that was held up in the network, and arrives after its successors.
        assert_eq!(log.append(log.first.at, 0, writer, 1), Ok(acknowledged));
    };
    thread::scope(|scope| _ = writers.map(|writer| scope.spawn(move || write(writer))));

    let (mut at, mut entries) = (log.first.at, Vec::new());
    while at.entries < 510 {
        let page = log.read(at).unwrap();
        assert_eq!(
            (page.end, page.sequence, page.checkpoint),
            (510, Some(170), None)
        );
        assert!(!page.entries.is_empty());
        at = page.entries.iter().fold(at, Position::after);
        assert_eq!(page.next, at);
        entries.extend(page.entries);
    }
    for writer in writers {
        let own = entries.iter().filter(|entry| entry.writer == writer);
        assert!(
            own.cloned()
                .eq((1..=170).map(|sequence| entry(writer, sequence)))
        );
    }
    assert_eq!(log.read(at).unwrap().entries, []);
}

fn a_position_that_the_log_lacks_is_refused(store: &dyn Store) {
    let (log, positions) = Log::with_entries(store, 2);
    let other = entry(9, 1);
    for at in [
        positions[2].after(&other),
        positions[1].after(&other),
        positions[0].after(&other),
        Position::start(positions[0].id, positions[0].digest + 1),
        Position::start(positions[0].id ^ 1, positions[0].digest),
    ] {
        assert_eq!(log.read(at), Err(Error::StoreReset));
        assert_eq!(log.append(at, 0, 3, 1), Err(Error::StoreReset));
        assert_eq!(log.trim(at, 0, 0), Err(Error::StoreReset));
    }
    assert_eq!(
        store.read_log(&new_name(), positions[0], 1),
        Err(Error::StoreReset)
    );
    // A writer's earlier entry is missing, or all of them are.
    assert_eq!(log.append(positions[2], 3, 1, 3), Err(Error::StoreReset));
    assert_eq!(log.append(positions[2], 3, 3, 2), Err(Error::StoreReset));
    assert_eq!(log.read(positions[0]).unwrap().next, positions[2]);
}

fn a_reader_whose_place_was_trimmed_gets_the_checkpoint(store: &dyn Store) {
    let (log, positions) = Log::with_entries(store, 6);
    log.trim(positions[4], 2, 0).unwrap();
    // This checkpoint is older, so it frees nothing.
    log.trim(positions[3], 3, 3).unwrap();
    for from in [Position::default(), positions[1]] {
        let page = log.read(from).unwrap();
        assert_eq!(
            (page.checkpoint, page.entries),
            (Some(checkpoint(positions[4])), vec![])
        );
        assert_eq!(
            (page.next, page.end, page.sequence),
            (positions[4], 6, Some(1))
        );
    }
    let page = log.read(positions[2]).unwrap();
    assert_eq!(
        (page.checkpoint, page.next, page.checkpointed),
        (None, positions[6], 4)
    );

    log.trim(positions[5], 1_000, 0).unwrap();
    assert_eq!(log.read(positions[5]).unwrap().entries, [entry(6, 1)]);
    assert_eq!(log.append(positions[0], 0, 2, 1), Ok(2));
    assert_eq!(log.append(positions[0], 2, 2, 2), Ok(7));
}

fn a_forgotten_writer_goes_on_only_if_it_cannot_be_repeating(store: &dyn Store) {
    let (log, positions) = Log::with_entries(store, 4);
    log.trim(positions[4], 2, 1_000).unwrap();
    assert_eq!(log.read(positions[4]).unwrap().sequence, None);
    assert_eq!(log.append(positions[0], 0, 2, 1), Err(Error::StoreReset));
    assert_eq!(log.append(positions[0], 0, 3, 1), Ok(3));
    assert_eq!(log.append(positions[2], 2, 2, 2), Ok(5));
}

fn a_deleted_log_is_gone_and_an_experiment_of_its_name_is_not(store: &dyn Store) {
    let (old, positions) = Log::with_entries(store, 2);
    let experiment = Raw::named(store, old.name.clone());
    assert!(store.list_logs().unwrap().contains(&old.name));
    for _ in 0..2 {
        store.delete_log(&old.name).unwrap();
    }
    assert!(!store.list_logs().unwrap().contains(&old.name));
    assert_eq!(old.read(positions[2]), Err(Error::Deleted));
    assert_eq!(store.create_log(&old.name, &old.first), Err(Error::Deleted));
    assert_eq!(experiment.cells(), [].into());

    let new = Log::named(store, old.name.clone());
    assert_eq!(new.append(new.first.at, 0, 2, 1), Ok(1));
    assert_eq!(old.append(positions[2], 2, 2, 2), Err(Error::Deleted));
}

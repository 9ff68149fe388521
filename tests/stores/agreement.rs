//! Every store gives the same replies as the engine in memory, to random sequences of calls. This is
//! what holds Redis's scripts to the engine.

use std::fmt::Debug;

use multiarm::rand::seq::IndexedRandom;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::store::{
    Batch, Cell, Changes, Checkpoint, Claim, Claimed, Counts, Cursor, Enrollment, Entry,
    LogCheckpoint, LogPage, MemoryStore, Position, Record, Store, Trim,
};
use multiarm::{Error, Generator};

use crate::support::*;

on_durable_stores!(on_experiments, on_logs);

/// The store under test beside the engine, for one name.
struct Pair<'a> {
    store: &'a dyn Store,
    engine: MemoryStore,
    name: String,
    rng: Generator,
    /// The calls that both accepted, and that both refused.
    outcomes: [u32; 2],
}

impl Pair<'_> {
    fn call<T: Debug + PartialEq>(
        &mut self,
        call: impl Fn(&dyn Store, &str) -> Result<T, Error>,
    ) -> Option<T> {
        let expected = call(&self.engine, &self.name);
        assert_eq!(call(self.store, &self.name), expected, "seed {}", self.name);
        self.outcomes[usize::from(expected.is_err())] += 1;
        expected.ok()
    }

    fn below(&mut self, bound: u64) -> u64 {
        self.rng.random_range(0..bound)
    }

    fn record(&mut self) -> Record {
        Record(
            (0..1 + self.below(3))
                .map(|_| self.below(2) as u8)
                .collect(),
        )
    }

    /// Mostly the latest of `seen`, and now and then an older one.
    fn recent<T: Clone>(&mut self, seen: &[T]) -> T {
        match self.below(5) {
            0 => seen.choose(&mut self.rng).unwrap().clone(),
            _ => seen[seen.len() - 1].clone(),
        }
    }
}

/// `SEEDS` sets the number of sequences.
fn for_each_seed(backend: &Backend, play: fn(&mut Pair<'_>)) {
    let seeds = std::env::var("SEEDS").map_or(24, |seeds| seeds.parse().unwrap());
    let mut outcomes = [0; 2];
    for seed in 0..seeds {
        let mut pair = Pair {
            store: &*backend.store,
            engine: MemoryStore::new(),
            name: seed.to_string(),
            rng: Generator::seed_from_u64(seed),
            outcomes,
        };
        play(&mut pair);
        outcomes = pair.outcomes;
    }
    let [accepted, refused] = outcomes;
    assert!(
        accepted > 2 * refused && refused > accepted / 50,
        "{outcomes:?}"
    );
}

fn cell(number: u64) -> Cell {
    Cell {
        slot: 1 + number % 12,
        period: [0, u32::MAX][number as usize % 2],
        arm: [0, 1, u16::MAX][number as usize / 12 % 3],
    }
}

fn claim(pair: &mut Pair<'_>, cap: u64) -> Claim {
    let ticket = pair.below(40);
    let amount = |pair: &mut Pair<'_>| {
        let most = [0, 1, cap, 5_000 * cap, 9_000_000_000_000_000][pair.below(5) as usize];
        let most = if cap == 0 { 0 } else { most.cast_signed() };
        Claimed::new(
            pair.rng.random_range(-most / 2..=most),
            pair.rng.random_bool(0.3),
        )
    };
    let (first, second) = (amount(pair), amount(pair));
    Claim {
        cell: cell(ticket),
        ticket: u128::MAX - u128::from(ticket),
        item: [0, 1, u64::MAX - 1, u64::MAX][pair.below(if cap == 0 { 1 } else { 4 }) as usize],
        claimed: [first, first.merge(second)][pair.below(2) as usize],
    }
}

fn on_experiments(backend: &Backend) {
    for_each_seed(backend, |pair| {
        let cap = [0, 7, 1_000_000][pair.below(3) as usize];
        // What has been read, with the last record then.
        let mut seen = vec![(Cursor::default(), Record::default())];
        let mut sent = vec![Batch::default()];
        let mut sequences = [0; 3];
        for step in 0..120 {
            let (mut cursor, last_record) = pair.recent(&seen);
            cursor.version += u64::from(pair.below(30) == 0);
            let (user, record) = (u128::from(pair.below(4)), pair.record());
            match pair.below(100) {
                0 => _ = pair.call(|store, name| store.delete(name)),
                _ if cursor.records == 0 => {
                    let id = pair.rng.random();
                    pair.call(|store, name| Ok(timeless(store.create(name, id, &record)?)));
                }
                1..10 => _ = pair.call(|store, name| store.append(name, cursor, &record)),
                10..15 => _ = pair.call(|store, name| store.user(name, cursor, user)),
                15..20 => _ = pair.call(|store, name| store.forget(name, cursor, user)),
                20..35 => {
                    let offer = Enrollment {
                        user,
                        last_record,
                        cell: (pair.below(4) > 0).then(|| cell(pair.below(36))),
                        view: record,
                        retired: vec![pair.below(2) as u16, 256],
                    };
                    pair.call(|store, name| store.enroll(name, cursor, &offer));
                }
                35..50 => {
                    let mut batch = pair.recent(&sent);
                    batch.horizon += pair.below(2);
                    pair.call(|store, name| store.apply(name, cursor, &batch));
                }
                _ => {
                    let replica = pair.below(3);
                    let sequence = sequences[replica as usize] + 1 + u64::from(pair.below(20) == 0);
                    let addition = |pair: &mut Pair<'_>| {
                        let totals = [(); 9].map(|()| pair.below(12).saturating_sub(9));
                        (cell(pair.below(36)), Counts::from_array(totals))
                    };
                    let batch = Batch {
                        replica,
                        sequence,
                        acknowledged_slot: pair.below(10).saturating_sub(7),
                        last_record,
                        additions: (0..pair.below(4)).map(|_| addition(pair)).collect(),
                        claims: (0..pair.below(12)).map(|_| claim(pair, cap)).collect(),
                        cap,
                        horizon: pair.below(1 + step / 12),
                        checkpoint: (pair.below(8) == 0).then_some(Checkpoint {
                            cursor,
                            state: record,
                        }),
                    };
                    if pair
                        .call(|store, name| store.apply(name, cursor, &batch))
                        .is_some()
                    {
                        sequences[replica as usize] = sequence;
                    }
                    sent.push(batch);
                }
            }
            let from = [cursor, Cursor::default()][pair.below(2) as usize];
            pair.call(|store, name| store.read(name, from).map(timeless));
            let whole = Cursor {
                id: 1,
                ..Cursor::default()
            };
            let mut all = pair.engine.read(&pair.name, whole).unwrap();
            seen.push((all.next, all.records.pop().unwrap_or_default()));
        }
    });
}

fn timeless(changes: Changes) -> Changes {
    Changes { now: 0, ..changes }
}

fn on_logs(backend: &Backend) {
    for_each_seed(backend, |pair| {
        let mut seen = vec![Position::default()];
        // Each writer's last sequence number, and what was acknowledged for it.
        let mut writers = [(0, 0); 8];
        for _ in 0..120 {
            let mut at = pair.recent(&seen);
            at.digest ^= u64::from(pair.below(30) == 0);
            let (writer, record) = (pair.below(8), pair.record());
            match pair.below(100) {
                0 => {
                    pair.call(|store, name| store.delete_log(name));
                    seen.push(Position::default());
                }
                _ if at.id == 0 => {
                    let first = LogCheckpoint {
                        at: Position::start(pair.rng.random(), pair.rng.random()),
                        state: record,
                    };
                    pair.call(|store, name| store.create_log(name, &first));
                }
                1..20 => {
                    let trim = Trim {
                        checkpoint: LogCheckpoint { at, state: record },
                        free_through: pair.below(at.entries + 3),
                        forget_through: pair.below(at.entries + 3),
                    };
                    pair.call(|store, name| store.trim_log(name, &trim));
                }
                _ => {
                    let (last, acknowledged) = writers[writer as usize];
                    let sequence = last + [0, 1, 1, 1, 1, 1, 1, 2][pair.below(8) as usize];
                    let entry = Entry {
                        writer,
                        sequence,
                        record,
                    };
                    let append = |store: &dyn Store, name: &str| {
                        store.append_log(name, at, acknowledged, &entry)
                    };
                    writers[writer as usize] = pair
                        .call(append)
                        .map_or((last, 0), |reply| (sequence, reply));
                }
            }
            let from = pair.recent(&seen);
            let page = pair.call(|store, name| {
                let page = store.read_log(name, from, writer)?;
                Ok(LogPage { now: 0, ..page })
            });
            seen.push(page.map_or_else(Position::default, |page| page.next));
        }
    });
}

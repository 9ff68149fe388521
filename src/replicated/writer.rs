//! Sending this replica's batches to the log, each once and in order.

use std::collections::VecDeque;

use super::format::{Batch, FULL_BYTES, Item, encode};
use super::ledger::Origin;
use super::outbox::MOST_BYTES;
use crate::Error;
use crate::store::replica::system_random;
use crate::store::{Entry, Position, Record, Store};

/// How many batches that the store has taken are kept, and how many bytes of them. They make good
/// what a fail-over loses.
const KEPT: usize = 256;
const KEPT_BYTES: usize = 4 << 20;

pub(super) struct Writer {
    pub origin: u64,
    /// How many batches have been made, and how many results they held.
    pub made: u64,
    pub results: u64,
    sent: VecDeque<Sealed>,
    unsent: VecDeque<Sealed>,
    /// Its id in the store, its entries there, and the length of the log after the last.
    id: u64,
    sequence: u64,
    acknowledged: u64,
    /// How far the log had been read when the next batch was first tried.
    first_try: Option<Position>,
}

pub(super) struct Sealed {
    pub number: u64,
    pub results: u64,
    rewards: u64,
    pub record: Record,
}

impl Writer {
    pub fn new() -> Self {
        Self {
            origin: system_random(),
            made: 0,
            results: 0,
            sent: VecDeque::new(),
            unsent: VecDeque::new(),
            id: system_random(),
            sequence: 0,
            acknowledged: 0,
            first_try: None,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.unsent.is_empty()
    }

    /// Whether so much waits that no more should be sealed.
    pub fn is_full(&self) -> bool {
        bytes(&self.unsent) > MOST_BYTES
    }

    /// The results and rewards that wait.
    pub fn unsent(&self) -> u64 {
        let counts = self
            .unsent
            .iter()
            .map(|batch| batch.results + batch.rewards);
        counts.sum()
    }

    /// Puts `items` into batches, to be sent.
    pub fn seal(&mut self, items: impl IntoIterator<Item = Item>) {
        let mut items = items.into_iter().peekable();
        while items.peek().is_some() {
            self.made += 1;
            let mut batch = Batch {
                origin: self.origin,
                number: self.made,
                items: Vec::new(),
            };
            let (mut bytes, mut results, mut rewards) = (0, 0, 0);
            while let Some(item) = items.next_if(|_| bytes < FULL_BYTES) {
                match &item {
                    Item::Results(segment) => {
                        bytes += segment.groups.0.len();
                        results += segment.results;
                    }
                    Item::Rewards(list) => {
                        bytes += size_of_val(&list[..]);
                        rewards += list.len() as u64;
                    }
                    Item::HandOver(_) => bytes += FULL_BYTES,
                    Item::Claim(_) | Item::Change(_) | Item::Closed(_) => {}
                }
                batch.items.push(item);
            }
            self.results += results;
            self.unsent.push_back(Sealed {
                number: self.made,
                results,
                rewards,
                record: encode(&batch),
            });
        }
    }

    /// Sends every batch that waits. `read` is how far the log has been read.
    pub fn send(&mut self, store: &dyn Store, name: &str, read: Position) -> Result<(), Error> {
        while let Some(batch) = self.unsent.front() {
            let entry = Entry {
                writer: self.id,
                sequence: self.sequence + 1,
                record: batch.record.clone(),
            };
            let read = *self.first_try.get_or_insert(read);
            self.acknowledged = store.append_log(name, read, self.acknowledged, &entry)?;
            (self.sequence, self.first_try) = (entry.sequence, None);
            self.sent.extend(self.unsent.pop_front());
            while self.sent.len() > KEPT || bytes(&self.sent) > KEPT_BYTES {
                self.sent.pop_front();
            }
        }
        Ok(())
    }

    /// The batches that it still has, oldest first.
    pub fn batches(&self) -> impl Iterator<Item = &Sealed> {
        self.sent.iter().chain(&self.unsent)
    }

    /// What the batches that the store has taken add up to.
    pub fn acknowledged(&self) -> Origin {
        let unsent: u64 = self.unsent.iter().map(|batch| batch.results).sum();
        Origin {
            learned: self
                .unsent
                .front()
                .map_or(self.made, |batch| batch.number - 1),
            results: self.results - unsent,
            ..Origin::default()
        }
    }

    /// Joins a log that has lost data, and has this replica's batches up to the number `stored`. It
    /// will send the later ones again.
    ///
    /// `None` means that the log cannot tell. Only a batch that was never tried is then safe to
    /// send. It returns how many results that gives up.
    pub fn rejoin(&mut self, stored: Option<u64>) -> u64 {
        let was_tried = self.first_try.take().is_some();
        (self.id, self.sequence, self.acknowledged) = (system_random(), 0, 0);
        let Some(stored) = stored else {
            self.sent.clear();
            let in_doubt = self.unsent.drain(..usize::from(was_tried));
            return in_doubt.map(|batch| batch.results).sum();
        };
        self.sent.append(&mut self.unsent);
        let first = self.sent.partition_point(|batch| batch.number <= stored);
        self.unsent = self.sent.split_off(first);
        0
    }
}

fn bytes(batches: &VecDeque<Sealed>) -> usize {
    batches.iter().map(|batch| batch.record.0.len()).sum()
}

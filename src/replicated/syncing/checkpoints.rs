//! Leaving a checkpoint, so that neither the log nor the time to join grows with age.

use rand::RngExt;

use super::{Replica, State};
use crate::Error;
use crate::replicated::kinds::Replicable;
use crate::replicated::ledger::{Ledger, Mark};
use crate::store::{LogCheckpoint, Record, Trim};

/// Checkpoints are at least this many entries apart for each replica that runs. The entries since the
/// checkpoint before the last are kept, so a replica can miss about this many syncs and read on.
const SYNCS_APART: u64 = 8;

/// A checkpoint also waits until the entries since the last take this share of its size, so that a
/// large one is written seldom.
const SHARE_OF_CHECKPOINT: f64 = 0.25;

/// The store remembers a writer for this many entries after its last.
const REMEMBERED_ENTRIES: u64 = 1_000_000;

impl<B: Replicable> Replica<B> {
    pub(super) fn checkpoint_if_due(&self, state: &mut State<B>, now: u64) -> Result<(), Error> {
        let reader = &state.reader;
        let (at, previous) = (reader.at, reader.checkpointed);
        let least_entries = (SYNCS_APART * reader.ledger.running(now)) as f64;
        let least_bytes = SHARE_OF_CHECKPOINT * reader.checkpoint_bytes as f64;
        if (at.entries.saturating_sub(previous) as f64) < least_entries * state.patience
            || (reader.entry_bytes as f64) < least_bytes * state.patience
        {
            return Ok(());
        }
        let record = self.capture(state, now, |_| {})?;
        // The checkpoint holds results that the log must have before a reader can start from it.
        self.send_sealed(state)?;
        let bytes = record.0.len();
        let trim = Trim {
            checkpoint: LogCheckpoint { at, state: record },
            free_through: previous.min(state.reader.ledger.needless(now)),
            forget_through: at.entries.saturating_sub(REMEMBERED_ENTRIES),
        };
        self.store.trim_log(&self.name, &trim)?;
        let reader = &mut state.reader;
        (
            reader.checkpointed,
            reader.checkpoint_bytes,
            reader.entry_bytes,
        ) = (at.entries, bytes, 0);
        state.patience = patience();
        Ok(())
    }

    /// A checkpoint of the bandit as it is, with a ledger that `adjust` may change.
    ///
    /// The bandit holds the log up to the reader's place, and all of this replica's own results. So
    /// those are sealed at the same moment, and the ledger tells readers not to learn them again.
    pub(super) fn capture(
        &self,
        state: &mut State<B>,
        now: u64,
        adjust: impl FnOnce(&mut Ledger),
    ) -> Result<Record, Error> {
        let bandit = self.local.shared.lock();
        let (snapshot, taken) = (bandit.take_snapshot(), self.local.outbox.take());
        drop(bandit);
        self.seal(state, taken);

        let (mut ledger, writer) = (state.reader.ledger.clone(), &state.writer);
        let entries = state.reader.at.entries;
        let own = ledger.origin_at(writer.origin, Mark { entries, time: now });
        (own.learned, own.results) = (writer.made, writer.results);
        adjust(&mut ledger);
        state.reader.checkpoint(snapshot, ledger)
    }
}

pub(super) fn patience() -> f64 {
    rand::rng().random_range(1.0..1.25)
}

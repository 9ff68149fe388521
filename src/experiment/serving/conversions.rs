//! The conversions that wait for the store.

use std::collections::HashMap;
use std::mem;

use crate::Error;
use crate::experiment::definition::cells::Metric;
use crate::experiment::definition::ticket::View;
use crate::store::Claimed;

/// The most conversions that a replica holds for the store.
pub const MAX_UNSYNCED_CONVERSIONS: usize = 1_000_000;

/// What has been sent for one view, not yet checked against the experiment's periods.
pub(crate) struct PendingClaim {
    /// The id of the experiment that signed the ticket.
    pub experiment: u64,
    pub view: View,
    pub name_in_ticket: Box<str>,
    pub metric: Metric,
    /// The hash of an amount's id, or 0.
    pub item: u64,
    pub claimed: Claimed,
    /// Whether the ticket seemed too old to be told from a repeat. The next sync may yet find that
    /// the store's clock was wrong.
    pub is_overdue: bool,
}

#[derive(Default)]
pub(crate) struct ConversionBuffer {
    /// By the view's id, the metric and the item, so that sending one ticket again and again takes no room.
    claims: HashMap<(u64, Metric, u64), PendingClaim>,
    /// Claims that a sync has taken and the store has yet to acknowledge.
    in_flight: usize,
    /// How many have been refused for lack of room.
    pub refused: u64,
}

impl ConversionBuffer {
    pub fn add(&mut self, claim: PendingClaim) -> Result<(), Error> {
        let is_full = self.len() >= MAX_UNSYNCED_CONVERSIONS;
        let key = (claim.view.id, claim.metric, claim.item);
        match self.claims.get_mut(&key) {
            Some(earlier) => earlier.claimed = earlier.claimed.merge(claim.claimed),
            None if is_full => {
                self.refused += 1;
                return Err(Error::BufferFull {
                    limit: MAX_UNSYNCED_CONVERSIONS,
                });
            }
            None => drop(self.claims.insert(key, claim)),
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.claims.len() + self.in_flight
    }

    /// Takes all the claims. They count toward the limit until `set_in_flight` says otherwise.
    pub fn take(&mut self) -> impl Iterator<Item = PendingClaim> + use<> {
        self.in_flight += self.claims.len();
        mem::take(&mut self.claims).into_values()
    }

    pub fn set_in_flight(&mut self, claims: usize) {
        self.in_flight = claims;
    }
}

//! The calls that a request makes, and the hand-over of their events to a sync.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use arc_swap::ArcSwap;
use rand::Rng;
use thread_local::ThreadLocal;

use super::assignment::{Assignment, Conversion};
use super::conversions::{ConversionBuffer, PendingClaim};
use super::routing::{Routing, UNCOUNTED};
use super::shard::{PendingViews, Shard};
use crate::Error;
use crate::experiment::definition::settings::stored_value;
use crate::experiment::definition::ticket::Ticket;
use crate::mutex::lock;
use crate::rng::{Generator, generator};
use crate::store::Claimed;
use crate::store::replica::{Standing, system_random};

/// The events that a sync takes.
#[derive(Default)]
pub(crate) struct Events {
    pub views: Vec<PendingViews>,
    pub claims: Vec<PendingClaim>,
    /// The views that there was no room for.
    pub dropped_views: u64,
}

pub(crate) struct RequestPath {
    pub routing: ArcSwap<Routing>,
    pub conversions: Mutex<ConversionBuffer>,
    pub standing: Standing,
    unusable_tickets: AtomicU64,
    seeds: Mutex<Generator>,
    shards: ThreadLocal<Mutex<Shard>>,
}

impl RequestPath {
    pub fn new(routing: Routing, seed: Option<u64>) -> Self {
        Self {
            routing: ArcSwap::from_pointee(routing),
            conversions: Mutex::default(),
            standing: Standing::new(),
            unusable_tickets: AtomicU64::new(0),
            seeds: Mutex::new(generator(Some(seed.unwrap_or_else(system_random)))),
            shards: ThreadLocal::new(),
        }
    }

    pub fn publish(&self, routing: Routing) {
        let (now, routing) = (routing.clock.seen, Arc::new(routing));
        let old = self.routing.swap(Arc::clone(&routing));
        let is_new_period = old.last_record != routing.last_record;
        for shard in &self.shards {
            lock(shard).invalidate(now, is_new_period);
        }
    }

    fn shard(&self) -> &Mutex<Shard> {
        self.shards.get_or(|| self.new_shard())
    }

    #[cold]
    fn new_shard(&self) -> Mutex<Shard> {
        Mutex::new(Shard::new(lock(&self.seeds).next_u64()))
    }

    pub fn assign(&self) -> Assignment {
        let mut shard = lock(self.shard());
        let now = Instant::now();
        if shard.is_stale(now) {
            shard.refresh(&self.routing.load(), now);
        }
        shard.assign(true)
    }

    /// An assignment for the store to count, and the routing that it was made by.
    pub fn offer(&self) -> (Assignment, Arc<Routing>) {
        let mut shard = lock(self.shard());
        let routing = self.routing.load_full();
        shard.refresh(&routing, Instant::now());
        (shard.assign(false), routing)
    }

    pub fn visit(&self, text: &str) -> Assignment {
        let recalled = text
            .parse()
            .and_then(|ticket| self.routing.load().recall(&ticket));
        let recalled = recalled.inspect_err(|_| self.note_unusable_ticket());
        recalled.ok().flatten().unwrap_or_else(|| self.assign())
    }

    /// `total` is the view's value so far, in an experiment with values.
    pub fn convert(&self, ticket: &Ticket, total: Option<f64>) -> Result<Conversion, Error> {
        let routing = self.routing.load();
        if total.is_some() != routing.has_values {
            let has_values = routing.has_values;
            return Err(Error::MixedConversions { has_values });
        }
        let total = total.map_or(Ok(0), stored_value)?;
        self.standing.check_storable()?;
        let (view, name) = (routing.verify(ticket)).inspect_err(|_| self.note_unusable_ticket())?;
        if view.period == UNCOUNTED {
            return Ok(Conversion::Late);
        }

        let age = routing.clock.at(Instant::now()).saturating_sub(view.time);
        let late = age > routing.calendar.window;
        let claim = PendingClaim {
            experiment: routing.cursor.id,
            view,
            name_in_ticket: name.into(),
            claimed: Claimed::new(total.cast_signed(), late),
            too_old: age > routing.calendar.retention(),
        };
        lock(&self.conversions).add(claim)?;
        Ok(if late {
            Conversion::Late
        } else {
            Conversion::Accepted
        })
    }

    fn note_unusable_ticket(&self) {
        self.unusable_tickets.fetch_add(1, Ordering::Relaxed);
    }

    pub fn unusable_tickets(&self) -> u64 {
        self.unusable_tickets.load(Ordering::Relaxed)
    }

    pub fn take_events(&self) -> Events {
        // Claims first, so that none is taken ahead of its view.
        let claims = lock(&self.conversions).take();
        let mut events = Events {
            claims: claims.into_values().collect(),
            ..Events::default()
        };
        for shard in &self.shards {
            events.dropped_views += lock(shard).take_views(&mut events.views);
        }
        events
    }
}

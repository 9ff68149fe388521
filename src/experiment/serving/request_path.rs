//! The calls that a request makes, and the hand-over of their events to a sync.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use arc_swap::ArcSwap;
use rand::Rng;
use thread_local::ThreadLocal;

use super::assignment::{Assignment, Conversion};
use super::conversions::{ConversionBuffer, PendingClaim};
use super::routing::Routing;
use super::shard::{PendingViews, Shard};
use crate::Error;
use crate::experiment::definition::cells::Metric;
use crate::experiment::definition::settings::{check_id, stored_amount, stored_total};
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

/// What has happened to a view.
#[derive(Clone, Copy)]
pub(crate) enum Event<'a> {
    Conversion,
    /// Its value so far is this.
    Total(f64),
    /// An order or a refund, with its id.
    Amount(&'a str, f64),
    /// The harm that the guardrail of this name watches for.
    Guardrail(&'a str),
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

    #[inline]
    fn fresh_shard(&self) -> MutexGuard<'_, Shard> {
        let mut shard = lock(self.shard());
        let now = Instant::now();
        if shard.is_stale(now) {
            shard.refresh(&self.routing.load(), now);
        }
        shard
    }

    pub fn assign(&self) -> Assignment {
        let mut shard = self.fresh_shard();
        shard.hold_out().unwrap_or_else(|| shard.assign(true))
    }

    /// For the store to keep and count: an assignment for a user who takes part, the one for a new
    /// user if their lot holds them out, and the routing that both were made by.
    pub fn offer(&self) -> (Assignment, Option<Assignment>, Arc<Routing>) {
        let mut shard = lock(self.shard());
        let routing = self.routing.load_full();
        shard.refresh(&routing, Instant::now());
        (shard.assign(false), shard.hold_out(), routing)
    }

    pub fn visit(&self, text: &str) -> Assignment {
        match (text.parse()).and_then(|ticket| self.routing.load().recall(&ticket)) {
            Ok(Some(assignment)) => assignment,
            Ok(None) => self.fresh_shard().assign(true),
            Err(_) => {
                self.note_unusable_ticket();
                self.assign()
            }
        }
    }

    pub fn record(&self, ticket: &Ticket, event: Event<'_>) -> Result<Conversion, Error> {
        let routing = self.routing.load();
        let (metric, item, amount) = match (event, routing.has_values) {
            (Event::Conversion, false) => (Metric::Conversion, 0, 0),
            (Event::Total(total), true) => (Metric::Conversion, 0, stored_total(total)?),
            (Event::Amount(id, amount), true) => {
                check_id("the number of bytes in an amount's id", id)?;
                let item = routing.secret.hash_item(id);
                (Metric::Conversion, item, stored_amount(amount)?)
            }
            (Event::Guardrail(name), _) => (routing.guardrail(name)?, 0, 0),
            (_, has_values) => return Err(Error::MixedConversions { has_values }),
        };
        self.standing.check_storable()?;
        let (view, name) = (routing.verify(ticket)).inspect_err(|_| self.note_unusable_ticket())?;
        if !view.is_counted() {
            return Ok(Conversion::Late);
        }

        let age = routing.clock.at(Instant::now()).saturating_sub(view.time);
        let is_overdue = age > routing.calendar.retention();
        // A guardrail counts all that can be checked for repeats.
        let late = is_overdue || (metric == Metric::Conversion && age > routing.calendar.window);
        let is_nothing = amount == 0 && matches!(event, Event::Total(_) | Event::Amount(..));
        if !is_nothing {
            let claim = PendingClaim {
                experiment: routing.cursor.id,
                view,
                name_in_ticket: name.into(),
                metric,
                item,
                claimed: Claimed::new(amount, late),
                is_overdue,
            };
            lock(&self.conversions).add(claim)?;
        }
        Ok(if late {
            Conversion::Late
        } else {
            Conversion::Accepted
        })
    }

    pub fn note_unusable_ticket(&self) {
        self.unusable_tickets.fetch_add(1, Ordering::Relaxed);
    }

    pub fn unusable_tickets(&self) -> u64 {
        self.unusable_tickets.load(Ordering::Relaxed)
    }

    pub fn take_events(&self) -> Events {
        // Claims first, so that none is taken ahead of its view.
        let claims = lock(&self.conversions).take();
        let mut events = Events {
            claims: claims.collect(),
            ..Events::default()
        };
        for shard in &self.shards {
            events.dropped_views += lock(shard).take_views(&mut events.views);
        }
        events
    }
}

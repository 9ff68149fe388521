//! The request path: assigning arms and taking conversions, with no I/O.
//!
//! Each thread counts views in a shard of its own, which only a sync contends for. A sync
//! publishes the weights and the time by swapping a pointer, and a shard copies them when it is
//! told to or its millisecond is up.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use rand::{Rng, RngExt};
use thread_local::ThreadLocal;

use super::assignment::{Assignment, Conversion, Label};
use crate::Error;
use crate::experiment::definition::calendar::{Calendar, millis};
use crate::experiment::definition::journal::Journal;
use crate::experiment::definition::settings::MAX_ACTIVE_ARMS;
use crate::experiment::definition::ticket::{Secret, Ticket, View};
use crate::experiment::mutex::lock;
use crate::experiment::store::{Cell, Claim};
use crate::experiment::syncing::outbox::Pending;
use crate::rng::{Generator, generator};

/// The most conversions that a replica holds for the store.
pub const MAX_UNSYNCED_CONVERSIONS: usize = 1_000_000;

/// The store's time, carried forward by this machine's monotonic clock.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock {
    pub store_time: u64,
    pub seen: Instant,
}

impl Clock {
    fn at(&self, instant: Instant) -> u64 {
        self.store_time + millis(instant - self.seen)
    }
}

/// What the last sync learned.
struct Plan {
    clock: Clock,
    period: u32,
    /// The active arms' ids and weights.
    weights: Vec<(u16, f64)>,
    /// The name of each arm that this replica has heard of, by id.
    names: Arc<[String]>,
}

impl Plan {
    /// `names` are those of an earlier plan, to share if no arm has been added since.
    fn new(journal: &Journal, clock: Clock, mut names: Arc<[String]>) -> Self {
        if names.len() != journal.arms.len() {
            names = journal.arms.iter().map(|arm| arm.name.clone()).collect();
        }
        Self {
            clock,
            period: (journal.periods.len() - 1) as u32,
            weights: journal.current().weights.clone(),
            names,
        }
    }

    /// Whether this replica has yet to hear of the arm.
    fn lacks(&self, arm: u16) -> bool {
        usize::from(arm) >= self.names.len()
    }
}

/// One thread's generators and unsynced views.
#[repr(align(128))]
struct Shard {
    choices: Generator,
    ids: Generator,
    /// The store's time, and when the shard must next look at the plan.
    time: u64,
    fresh_until: Instant,
    /// The period and slot that `arms` and `views` are for.
    period: u32,
    slot: Range<u64>,
    arms: Vec<(u16, f64, Arc<Label>)>,
    views: [u64; MAX_ACTIVE_ARMS],
    /// The views of earlier periods and slots, oldest first.
    earlier: VecDeque<(Cell, u64)>,
}

impl Shard {
    fn file_views(&mut self) {
        for (&(arm, ..), views) in self.arms.iter().zip(&mut self.views) {
            if *views > 0 {
                let cell = Cell {
                    slot: self.slot.end,
                    period: self.period,
                    arm,
                };
                self.earlier.push_back((cell, mem::take(views)));
            }
        }
    }
}

#[derive(Default)]
struct Inbox {
    /// By ticket, so that sending one again and again takes no room.
    claims: HashMap<u64, Pending>,
    /// Claims that a sync has taken and the store has yet to acknowledge.
    in_flight: usize,
}

pub(crate) struct Desk {
    calendar: Calendar,
    secret: Secret,
    founders: usize,
    plan: ArcSwap<Plan>,
    seeds: Mutex<Generator>,
    shards: ThreadLocal<Mutex<Shard>>,
    inbox: Mutex<Inbox>,
    expired_views: AtomicU64,
}

impl Desk {
    pub fn new(journal: &Journal, clock: Clock, seed: Option<u64>) -> Self {
        Self {
            calendar: journal.calendar,
            secret: journal.secret,
            founders: journal.founders,
            plan: ArcSwap::from_pointee(Plan::new(journal, clock, Arc::default())),
            seeds: Mutex::new(generator(seed)),
            shards: ThreadLocal::new(),
            inbox: Mutex::default(),
            expired_views: AtomicU64::new(0),
        }
    }

    pub fn publish(&self, journal: &Journal, clock: Clock) {
        let names = Arc::clone(&self.plan.load().names);
        self.plan.store(Arc::new(Plan::new(journal, clock, names)));
        for shard in &self.shards {
            lock(shard).fresh_until = clock.seen;
        }
    }

    pub fn assign(&self) -> Assignment {
        let shard = &mut *lock(self.shards.get_or(|| self.new_shard()));
        let now = Instant::now();
        if now >= shard.fresh_until {
            self.refresh(shard, now);
        }

        // Counting the arms passed has no branch to mispredict. The last arm takes any rounding.
        let mut left = shard.choices.random::<f64>();
        let mut place = 0;
        for (_, weight, _) in &shard.arms[..shard.arms.len() - 1] {
            left -= weight;
            place += usize::from(left >= 0.0);
        }
        shard.views[place] += 1;

        let (arm, weight, label) = &shard.arms[place];
        let view = View {
            period: shard.period,
            arm: *arm,
            time: shard.time,
            id: shard.ids.next_u64(),
            probability_bits: weight.to_bits(),
        };
        Assignment {
            label: Arc::clone(label),
            view,
        }
    }

    #[cold]
    fn new_shard(&self) -> Mutex<Shard> {
        Mutex::new(Shard {
            choices: generator(Some(lock(&self.seeds).next_u64())),
            ids: generator(None),
            time: 0,
            fresh_until: Instant::now(),
            period: 0,
            slot: 0..0,
            arms: Vec::new(),
            views: [0; MAX_ACTIVE_ARMS],
            earlier: VecDeque::new(),
        })
    }

    #[cold]
    fn refresh(&self, shard: &mut Shard, now: Instant) {
        let plan = self.plan.load();
        let time = plan.clock.at(now);
        (shard.time, shard.fresh_until) = (time, now + Duration::from_millis(1));
        if shard.period == plan.period && shard.slot.contains(&time) {
            return;
        }
        shard.file_views();
        // Dropping what the store would refuse bounds the shard's size.
        let horizon = self.calendar.horizon(time);
        while let Some((_, views)) = shard.earlier.pop_front_if(|(cell, _)| cell.slot <= horizon) {
            self.expired_views.fetch_add(views, Ordering::Relaxed);
        }
        shard.period = plan.period;
        shard.slot = self.calendar.slot(time);
        let labelled = |&(id, weight)| (id, weight, self.label(id, &plan.names[usize::from(id)]));
        shard.arms = plan.weights.iter().map(labelled).collect();
    }

    fn label(&self, id: u16, name: &str) -> Arc<Label> {
        let in_ticket = usize::from(id) >= self.founders;
        Arc::new(Label {
            name: name.into(),
            in_ticket,
            secret: self.secret,
        })
    }

    /// The view that `ticket` stands for, and its arm's name.
    fn verify<'a>(&self, ticket: &'a Ticket, plan: &'a Plan) -> Result<(View, &'a str), Error> {
        let (view, carried) = self.secret.verify(ticket)?;
        match plan.names.get(usize::from(view.arm)) {
            None => Ok((view, carried)),
            Some(name) if usize::from(view.arm) < self.founders || name == carried => {
                Ok((view, name))
            }
            // A backup was restored, and the arm's id has gone to another.
            Some(_) => Err(Error::InvalidTicket {
                reason: "it is for an arm that the store has lost",
            }),
        }
    }

    /// The assignment that `text` stands for, unless it is invalid or its arm is retired.
    pub fn recall(&self, text: &str) -> Option<Assignment> {
        let (ticket, plan) = (text.parse().ok()?, self.plan.load());
        let (view, name) = self.verify(&ticket, &plan).ok()?;
        let is_new = plan.lacks(view.arm);
        (is_new || plan.weights.iter().any(|&(id, _)| id == view.arm)).then(|| Assignment {
            label: self.label(view.arm, name),
            view,
        })
    }

    pub fn convert(&self, ticket: &Ticket) -> Result<Conversion, Error> {
        let plan = self.plan.load();
        let (view, name) = self.verify(ticket, &plan)?;
        let age = plan.clock.at(Instant::now()).saturating_sub(view.time);
        let late = age > self.calendar.window;
        let cell = Cell {
            slot: self.calendar.slot(view.time).end,
            period: view.period,
            arm: view.arm,
        };

        let inbox = &mut *lock(&self.inbox);
        if let Some(pending) = inbox.claims.get_mut(&view.id) {
            pending.claim.late &= late;
        } else if inbox.claims.len() + inbox.in_flight < MAX_UNSYNCED_CONVERSIONS {
            let claim = Claim::new(cell, view.time, view.id, late);
            let name = plan.lacks(view.arm).then(|| name.into());
            inbox.claims.insert(view.id, Pending { claim, name });
        } else {
            return Err(Error::BufferFull {
                limit: MAX_UNSYNCED_CONVERSIONS,
            });
        }
        Ok(if late {
            Conversion::Late
        } else {
            Conversion::Accepted
        })
    }

    /// Takes all unsynced events. The claims count toward the bound until they are released.
    pub fn take_events(&self) -> (Vec<(Cell, u64)>, Vec<Pending>) {
        // Claims first, so that none is taken ahead of its view.
        let claims = {
            let inbox = &mut *lock(&self.inbox);
            inbox.in_flight += inbox.claims.len();
            mem::take(&mut inbox.claims)
        };
        let mut views = Vec::new();
        for shard in &self.shards {
            let mut shard = lock(shard);
            shard.file_views();
            views.extend(mem::take(&mut shard.earlier));
        }
        (views, claims.into_values().collect())
    }

    pub fn release(&self, claims: usize) {
        lock(&self.inbox).in_flight -= claims;
    }

    pub fn unsynced_conversions(&self) -> usize {
        let inbox = lock(&self.inbox);
        inbox.claims.len() + inbox.in_flight
    }

    /// The views dropped for their age since the last call.
    pub fn take_expired_views(&self) -> u64 {
        self.expired_views.swap(0, Ordering::Relaxed)
    }
}

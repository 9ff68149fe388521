//! Replicas of an experiment under random faults. Each event that a call accepted must be stored
//! once, or be reported.
//!
//! Each seed turns on some of the faults, so that many runs have few excuses for a missing event.
//! `SEEDS` sets the number of runs.

use std::collections::HashSet;
use std::sync::Arc;

use multiarm::experiment::{Conversion, Experiment, Ticket};
use multiarm::rand::seq::IndexedRandom;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::store::{Cursor, MemoryStore, Store};
use multiarm::{Error, Generator};

use crate::faulty::{Faults, Link, World};

const MINUTE: i64 = 60_000;

/// The views and the conversions of all cells. Overdue conversions are left out: they come too late to
/// be checked for repeats, and have cells of their own, marked by the top bit of the period.
fn measure(store: &MemoryStore) -> [i64; 2] {
    let whole = Cursor {
        id: 1,
        ..Cursor::default()
    };
    let mut cells = store.read("test", whole).unwrap().cells;
    cells.retain(|(cell, _)| cell.period < 1 << 31);
    cells
        .iter()
        .fold([0; 2], |[views, conversions], (_, counts)| {
            [
                views + counts.views as i64,
                conversions + (counts.conversions + counts.late) as i64,
            ]
        })
}

/// What one replica was given, and what it told its caller. It outlives the replica.
#[derive(Debug, Default)]
struct Account {
    views: i64,
    /// The views, and the length of the store's history, at its last sync that stored everything.
    synced: (i64, usize),
    /// The tickets that it has accepted since.
    unsynced: Vec<Ticket>,
    /// The views and conversions that it reported as expired or lost.
    reported: [i64; 2],
    /// What it stored, and a restore took.
    erased: [i64; 2],
    /// A restore has taken views that a sync had acknowledged, and it has yet to say so.
    owes_report: bool,
}

struct Replica {
    experiment: Experiment,
    link: Arc<Link>,
}

struct Run {
    rng: Generator,
    world: Arc<World>,
    replicas: Vec<Replica>,
    /// By the number of the link.
    accounts: Vec<Account>,
    tickets: Vec<Ticket>,
    /// The tickets that any replica accepted, and those of them that a sync has vouched for.
    converted: HashSet<Ticket>,
    vouched: HashSet<Ticket>,
    arms_added: usize,
}

impl Run {
    fn join(&mut self) {
        let link = self.world.link(self.rng.random());
        let builder = Experiment::builder("test", ["a", "b"]).seed(self.rng.random());
        let experiment = builder.manual_sync().open(Arc::clone(&link)).unwrap();
        self.replicas.push(Replica { experiment, link });
        self.accounts.push(Account::default());
    }

    fn serve(&mut self, replica: usize) {
        let Replica { experiment, link } = &self.replicas[replica];
        let account = &mut self.accounts[link.number];
        for _ in 0..self.rng.random_range(1..6) {
            self.tickets.push(experiment.assign().ticket());
            account.views += 1;
        }
        // Recent tickets of any replica, some of them more than once.
        let recent = &self.tickets[self.tickets.len().saturating_sub(12)..];
        for ticket in recent.sample(&mut self.rng, 2) {
            match experiment.convert(ticket) {
                Ok(Conversion::Accepted) => account.unsynced.push(ticket.clone()),
                Ok(_) => {}
                // The store lost the experiment, and a new process created it with another secret.
                Err(Error::InvalidTicket { .. }) => continue,
                Err(error) => panic!("{error}"),
            }
            self.converted.insert(ticket.clone());
        }
    }

    /// Returns whether everything was stored, with nothing more to tell.
    fn sync(&mut self, replica: usize) -> bool {
        let Replica { experiment, link } = &self.replicas[replica];
        let account = &mut self.accounts[link.number];
        match experiment.sync() {
            Ok(()) => {
                account.synced = (account.views, self.world.history().len());
                self.vouched.extend(account.unsynced.drain(..));
                return true;
            }
            Err(
                error @ (Error::EventsLost { views, conversions }
                | Error::EventsExpired { views, conversions }),
            ) => {
                account.reported[0] += views as i64;
                account.reported[1] += conversions as i64;
                account.owes_report &= !matches!(error, Error::EventsLost { .. });
                let health = experiment.health();
                let counted = health.lost_events + health.expired_events;
                assert!(counted as i64 >= account.reported.iter().sum());
            }
            Err(error) => assert!(
                matches!(error, Error::Store { .. } | Error::StoreReset),
                "{error}"
            ),
        }
        false
    }

    fn restore(&mut self) {
        let writes = self.world.history().len();
        let most = [3, 10, writes][self.rng.random_range(0..3)].min(writes);
        let kept = writes - self.rng.random_range(0..=most);
        for (place, lost) in (kept..).zip(self.world.restore(kept)) {
            let account = &mut self.accounts[lost.link];
            account.erased = [0, 1].map(|i| account.erased[i] + lost.gain[i]);
            account.owes_report |= lost.gain[0] > 0 && place < account.synced.1;
        }
        for account in &mut self.accounts {
            account.synced.1 = account.synced.1.min(kept);
        }
    }

    fn play(&mut self) {
        let [replies, repeats, outages, restores, jumps, kills] =
            [(); 6].map(|()| self.rng.random_bool(0.5));
        let chance = |is_on, chance| if is_on { chance } else { 0.0 };
        for _ in 0..150 {
            let replica = self.rng.random_range(0..self.replicas.len());
            match self.rng.random_range(0..100) {
                0..10 => self.replicas[replica].link.set(Faults {
                    lose_request: chance(outages, *[0.0, 0.2, 1.0].choose(&mut self.rng).unwrap()),
                    lose_reply: chance(replies, 0.3),
                    repeat: chance(repeats, 0.3),
                }),
                10..12 if restores => self.restore(),
                12..15 if jumps => {
                    let minutes = [-600, -20, 90, 2_000].choose(&mut self.rng).unwrap();
                    self.world.move_clock(minutes * MINUTE);
                }
                15..18 if kills => {
                    self.replicas.swap_remove(replica);
                    self.join();
                }
                18..20 => {
                    self.arms_added += 1;
                    // It may fail for any of the faults.
                    let _ = self.replicas[replica]
                        .experiment
                        .add_arm(self.arms_added.to_string());
                }
                20..30 => self.world.move_clock(self.rng.random_range(0..15 * MINUTE)),
                30..65 => self.serve(replica),
                _ => _ = self.sync(replica),
            }
        }

        // Once the faults end, every replica must recover by itself.
        self.replicas
            .iter()
            .for_each(|replica| replica.link.set(Faults::default()));
        for _ in 0..2 {
            for replica in 0..self.replicas.len() {
                self.serve(replica);
                assert!((0..5).any(|_| self.sync(replica)));
            }
        }
    }

    /// Returns whether the views had to add up exactly.
    fn check(&self) -> bool {
        let history = self.world.history();
        for Replica { link, .. } in &self.replicas {
            let account = &self.accounts[link.number];
            assert!(!account.owes_report, "a loss went unreported: {account:?}");
        }
        for (link, account) in self.accounts.iter().enumerate() {
            let own = history.iter().filter(|written| written.link == link);
            let stored: i64 = own.map(|written| written.gain[0]).sum();
            assert!(stored <= account.views, "{stored} views of {account:?}");
            let explained = stored + account.erased[0] + account.reported[0];
            assert!(
                explained >= account.synced.0,
                "{stored} views of {account:?}"
            );
        }

        let stored: i64 = history.iter().map(|written| written.gain[1]).sum();
        let excused = |kind: usize| -> i64 {
            let accounts = self.accounts.iter();
            accounts
                .map(|account| account.erased[kind] + account.reported[kind])
                .sum()
        };
        let (accepted, vouched) = (self.converted.len() as i64, self.vouched.len() as i64);
        assert!(stored <= accepted, "{stored} conversions of {accepted}");
        assert!(
            stored + excused(1) >= vouched,
            "{stored} conversions of {vouched}"
        );
        excused(0) == 0
    }
}

#[test]
fn each_accepted_event_is_stored_once_or_reported() {
    let seeds = std::env::var("SEEDS").map_or(200, |seeds| seeds.parse().unwrap());
    let is_exact = |&seed: &u64| {
        println!("seed {seed}");
        let mut run = Run {
            rng: Generator::seed_from_u64(seed),
            world: World::new(measure),
            replicas: Vec::new(),
            accounts: Vec::new(),
            tickets: Vec::new(),
            converted: HashSet::new(),
            vouched: HashSet::new(),
            arms_added: 0,
        };
        (0..3).for_each(|_| run.join());
        run.play();
        run.check()
    };
    let exact = (0..seeds).filter(is_exact).count() as u64;
    println!("in {exact} of {seeds} runs no view was erased or reported");
    assert!((seeds / 5..seeds * 4 / 5).contains(&exact));
}

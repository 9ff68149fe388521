//! Plays whose rewards come later, to any replica.

use std::time::Duration;

use multiarm::policy::Ucb1;
use multiarm::replicated::{MAX_DEFERRED, MAX_WINDOW, Replicated};
use multiarm::store::MemoryStore;
use multiarm::{Error, RewardScale};

use crate::support::{
    Clock, NAME, Plain, WINDOW, manual, open, routes, sync_all, totals, wait_until,
};

pub fn defer(replica: &Plain, plays: usize) -> Vec<String> {
    let defer = |_| replica.defer(replica.play(), WINDOW, false).unwrap();
    (0..plays).map(defer).collect()
}

#[test]
fn a_reward_on_any_replica_counts_once_when_the_window_ends() {
    let clock = Clock::default();
    let store = clock.store();
    let replicas = [open(&store), open(&store), open(&store)];
    let tickets = defer(&replicas[0], 10);
    for (ticket, replica) in [(0, 0), (1, 1), (1, 1), (1, 2), (2, 2), (2, 0)] {
        assert_eq!(replicas[replica].reward(&tickets[ticket], true), Ok(true));
    }
    clock.pass(599);
    sync_all(&replicas);
    // The first reward stands.
    replicas[2].reward(&tickets[1], false).unwrap();
    assert_eq!(
        totals(&replicas[0]),
        (0, 0),
        "hits must not be learned before misses"
    );

    clock.pass(2);
    sync_all(&replicas);
    assert_eq!(replicas[1].reward(&tickets[3], true), Ok(false));
    clock.pass(2);
    sync_all(&replicas);
    for replica in &replicas {
        assert_eq!((totals(replica), replica.health().error), ((10, 3), None));
    }
    assert_eq!(replicas[0].lock().in_flight("east"), Some(0));
}

#[test]
fn amounts_are_checked_and_a_miss_earns_what_was_stated() {
    let clock = Clock::default();
    let scale = RewardScale::new(-5, 100).unwrap();
    let replica = manual(routes().scale(scale).build().unwrap(), clock.store());
    let mut one = routes().scale(scale).build().unwrap();
    let defer = || {
        replica
            .defer(replica.play_among(["east"]).unwrap(), WINDOW, -1)
            .unwrap()
    };
    let tickets = [defer(), defer()];
    assert!(replica.reward(&tickets[0], f64::NAN).is_err());
    replica.reward(&tickets[0], 59.9).unwrap();
    clock.pass(603);
    replica.sync().unwrap();
    one.update("east", 59.9)
        .and(one.update("east", -1))
        .unwrap();
    assert_eq!(replica.lock().report(), one.report());
}

#[test]
fn a_forged_or_foreign_ticket_is_refused() {
    let store = MemoryStore::new();
    let replica = open(&store);
    let other = Replicated::open("other", routes().build().unwrap(), store).unwrap();
    let ticket = defer(&replica, 1).remove(0);
    assert_eq!(ticket.len(), 55);
    let mut bad = defer(&other, 1);
    bad.extend([
        String::new(),
        "é".repeat(55),
        format!("{ticket}A"),
        ticket[1..].to_owned(),
    ]);
    for place in 0..ticket.len() {
        let other = if &ticket[place..=place] == "A" {
            "E"
        } else {
            "A"
        };
        bad.push([&ticket[..place], other, &ticket[place + 1..]].concat());
    }
    for text in &bad {
        assert!(
            matches!(replica.reward(text, true), Err(Error::InvalidTicket { .. })),
            "{text}"
        );
    }
    assert_eq!(replica.health().unusable_tickets, bad.len() as u64);
}

#[test]
fn a_play_that_cannot_be_deferred_teaches_nothing() {
    let store = MemoryStore::new();
    let (replica, other) = (open(&store), open(&store));
    replica
        .defer(replica.play(), Duration::ZERO, false)
        .unwrap_err();
    replica
        .defer(replica.play(), MAX_WINDOW * 2, false)
        .unwrap_err();
    replica.defer(replica.play(), WINDOW, 2.0).unwrap_err();
    other.defer(replica.play(), WINDOW, false).unwrap_err();
    let bandit = replica.lock();
    assert!(
        bandit
            .iter()
            .all(|(arm, known)| known.plays() == 0 && bandit.in_flight(arm) == Some(0))
    );
}

#[test]
fn past_the_limit_a_play_is_refused_until_windows_end() {
    let clock = Clock::default();
    let replica = open(&clock.store());
    (0..MAX_DEFERRED).for_each(|_| _ = defer(&replica, 1));
    let refused = replica.defer(replica.play(), WINDOW, false);
    assert_eq!(
        refused,
        Err(Error::TooManyDeferred {
            plays: MAX_DEFERRED
        })
    );
    clock.pass(1_000);
    replica.sync().unwrap();
    assert_eq!(totals(&replica), (MAX_DEFERRED as u64, 0));
    defer(&replica, 1);
}

#[test]
fn plays_that_wait_are_in_flight_for_the_policy_and_stall_no_arm() {
    let replica = manual(
        routes().policy(Ucb1::new()).build().unwrap(),
        MemoryStore::new(),
    );
    (0..1_000).for_each(|turn| replica.play().finish(turn % 3 == 0).unwrap());
    defer(&replica, 20_000);
    let bandit = replica.lock();
    assert!(bandit.arms().all(|arm| bandit.in_flight(arm) > Some(1_000)));
    assert!(bandit.report().arms.iter().all(|arm| !arm.stalled));
}

#[test]
fn a_deploy_loses_no_play_even_with_no_replica_running() {
    let clock = Clock::default();
    let store = clock.store();
    let (old, other) = (open(&store), open(&store));
    let tickets = defer(&old, 20_000);
    old.reward(&tickets[0], true).unwrap();
    other.reward(&tickets[1], true).unwrap();
    other.close().unwrap();
    old.close().unwrap();

    // These wait in the store, and through its checkpoints, while nobody has claimed them.
    let passing = open(&store);
    for ticket in &tickets[..3_000] {
        passing
            .reward(ticket, true)
            .and_then(|_| passing.sync())
            .unwrap();
    }
    passing.close().unwrap();

    clock.pass(10);
    let middle = [open(&store), open(&store)];
    sync_all(&middle);
    middle[1].reward(&tickets[19_999], true).unwrap();
    middle
        .into_iter()
        .for_each(|replica| replica.close().unwrap());

    clock.pass(3_600);
    let new = [open(&store), open(&store)];
    sync_all(&new);
    for replica in &new {
        assert_eq!(
            (totals(replica), replica.health().error),
            ((20_000, 3_001), None)
        );
    }
}

#[test]
fn a_crash_loses_hits_and_misses_alike() {
    let clock = Clock::default();
    let store = clock.store();
    let replicas = [open(&store), open(&store)];
    for replica in &replicas {
        for ticket in defer(replica, 100).iter().step_by(4) {
            replicas[1].reward(ticket, true).unwrap();
        }
    }
    sync_all(&replicas);
    let [_, survivor] = replicas;
    clock.pass(603);
    survivor.sync().unwrap();
    assert_eq!(totals(&survivor), (100, 25));
}

#[test]
fn a_reward_goes_to_the_store_without_waiting_for_the_next_sync() {
    let clock = Clock::default();
    let store = clock.store();
    let owner = open(&store);
    let builder = Replicated::builder(NAME, routes().build().unwrap());
    let other = builder
        .sync_every(Duration::from_secs(3_600))
        .open(store)
        .unwrap();
    for ticket in defer(&owner, 3) {
        other.reward(ticket, true).unwrap();
        wait_until(|| other.health().unsynced_conversions == 0);
    }
    drop(other);
    clock.pass(603);
    owner.sync().unwrap();
    assert_eq!(totals(&owner), (3, 3));
}

#[test]
fn a_reward_that_reaches_the_store_too_late_is_reported_and_a_late_repeat_is_not() {
    let clock = Clock::default();
    let store = clock.store();
    let (owner, cut_off) = (open(&store), open(&store));
    let tickets = defer(&owner, 5);
    owner.reward(&tickets[0], true).unwrap();
    tickets[..3]
        .iter()
        .for_each(|ticket| _ = cut_off.reward(ticket, true));
    clock.pass(700);
    owner.sync().and(cut_off.sync()).unwrap();
    assert_eq!(owner.sync(), Err(Error::ResultsLost { results: 2 }));
    assert_eq!(owner.health().lost_events, 2);
}

#[test]
fn a_late_reward_is_reported_by_its_sender_once_the_owner_has_closed() {
    let clock = Clock::default();
    let store = clock.store();
    let (owner, cut_off) = (open(&store), open(&store));
    cut_off.reward(&defer(&owner, 5)[0], true).unwrap();
    clock.pass(700);
    owner.close().unwrap();
    assert_eq!(cut_off.sync(), Err(Error::ResultsLost { results: 1 }));
}

#[test]
fn the_log_waits_five_minutes_for_an_owner_that_is_cut_off() {
    for (seconds, expected) in [
        (250, Ok(())),
        (500, Err(Error::ResultsLost { results: 1_000 })),
    ] {
        let clock = Clock::default();
        let store = clock.store();
        let (owner, other) = (open(&store), open(&store));
        for ticket in &defer(&owner, 1_000)[..seconds] {
            other
                .reward(ticket, true)
                .and_then(|_| other.sync())
                .unwrap();
            clock.pass(1);
        }
        assert_eq!(owner.sync(), expected);
        clock.pass(600);
        owner.sync().unwrap();
        // An owner that has missed rewards learns none of its plays, and not too many misses.
        assert_eq!(totals(&owner), expected.map_or((0, 0), |()| (1_000, 250)));
    }
}

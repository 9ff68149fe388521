//! A store that is down, that loses requests, replies and data, and replicas that come and go.

use std::sync::Arc;
use std::time::Duration;

use multiarm::rand::rngs::StdRng;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::replicated::{self, Replicated};
use multiarm::{Bandit, Error};

use crate::deferring::defer;
use crate::faulty::{Faults, Link, World};
use crate::support::{NAME, manual, open, routes, sync_all, totals};

const DOWN: Faults = Faults {
    lose_request: 1.0,
    lose_reply: 0.0,
    repeat: 0.0,
};

const FLAKY: Faults = Faults {
    lose_request: 0.1,
    lose_reply: 0.1,
    repeat: 0.1,
};

fn world() -> Arc<World> {
    World::new(|_| [0; 2])
}

#[test]
fn in_an_outage_each_learns_alone_and_they_merge_afterwards() {
    let link = world().link(0);
    let replicas = [open(&link), open(&link)];
    link.set(DOWN);
    for replica in &replicas {
        for _ in 0..5 {
            (0..20_000).for_each(|turn| replica.play().finish(turn % 2 == 0).unwrap());
            assert!(matches!(replica.sync(), Err(Error::Store { .. })));
        }
        assert!(replica.add_arm("north").is_err());
        let health = replica.health();
        assert_eq!(
            (health.unsynced_conversions, health.failed_syncs),
            (100_000, 6)
        );
        assert_eq!(totals(replica), (100_000, 50_000));
    }
    link.set(Faults::default());
    sync_all(&replicas);
    for replica in &replicas {
        assert_eq!(
            (totals(replica), replica.health().error),
            ((200_000, 100_000), None)
        );
        assert_eq!(replica.lock().arm_count(), 2);
    }
}

#[test]
fn windows_that_end_in_an_outage_wait_for_the_rewards_that_it_held_up() {
    let world = world();
    let link = world.link(0);
    let (owner, other) = (open(&link), open(&link));
    let tickets = defer(&owner, 10);
    link.set(DOWN);
    other.reward(&tickets[0], true).unwrap();
    world.move_clock(3_600_000);
    owner.sync().unwrap_err();
    link.set(Faults::default());
    for second in 0..9 {
        owner.sync().unwrap();
        if second == 5 {
            other.sync().unwrap();
        }
        world.move_clock(1_000);
    }
    assert_eq!((totals(&owner), owner.health().lost_events), ((10, 1), 0));
}

#[test]
fn a_store_that_is_emptied_gets_back_all_that_the_replicas_know() {
    let world = world();
    let link = world.link(0);
    let replicas = [open(&link), open(&link)];
    replicas[0].add_arm("north").unwrap();
    for turn in 0..1_000 {
        replicas[turn % 2].play().finish(true).unwrap();
        replicas[turn % 3 % 2].sync().unwrap();
    }
    world.restore(0);
    replicas
        .iter()
        .for_each(|replica| replica.update("north", false).unwrap());
    for _ in 0..3 {
        sync_all(&replicas);
    }
    for replica in &replicas {
        let health = replica.health();
        assert_eq!(
            (health.error, health.lost_events),
            (Some(Error::StoreReset), 0)
        );
        assert_eq!(totals(replica), (1_002, 1_000));
    }
    assert_eq!(totals(&open(&link)), (1_002, 1_000));
}

#[test]
fn a_store_that_goes_back_is_repaired_and_what_nobody_can_repair_is_reported() {
    let world = world();
    let link = world.link(0);
    let (stays, leaves) = (open(&link), open(&link));
    let backup = world.history().len();
    (0..5).for_each(|_| stays.play().finish(true).unwrap());
    (0..7).for_each(|_| leaves.play().finish(false).unwrap());
    leaves.close().and(stays.sync()).unwrap();
    world.restore(backup);
    let outcomes: Result<Vec<_>, _> = (0..3).map(|_| stays.sync()).collect();
    assert_eq!(outcomes, Err(Error::ResultsLost { results: 7 }));
    assert_eq!([totals(&stays), totals(&open(&link))], [(5, 5); 2]);
}

#[test]
fn a_bandit_created_anew_with_other_settings_is_refused() {
    let world = world();
    let link = world.link(0);
    let running = open(&link);
    world.restore(0);
    manual(routes().half_life(50).build().unwrap(), link);
    assert!(matches!(running.sync(), Err(Error::SettingsDiffer { .. })));
}

/// What may happen in a simulation, beside failed calls.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    Crashes,
    Restores,
    /// Plays are deferred, and replicas close.
    Deploys,
}

/// A replica. Each has an arm to itself, so that its results can be told from the others'.
struct Member {
    replica: Replicated<Bandit<usize>>,
    link: Arc<Link>,
    arm: usize,
}

const ARMS: usize = 64;

fn join(world: &Arc<World>, seed: u64, arm: usize) -> Member {
    let link = world.link(seed * 1_000 + arm as u64);
    let replica = manual(Bandit::new(0..ARMS).unwrap(), link.clone());
    link.set(FLAKY);
    Member { replica, link, arm }
}

/// Each arm's plays and successes. With so many arms the prior is learned, at each replica's own pace.
fn counts(bandit: &Bandit<usize>) -> Vec<(u64, f64)> {
    bandit
        .iter()
        .map(|(_, arm)| (arm.plays(), arm.successes()))
        .collect()
}

/// Every result is a success, so a miss in the end is a lost reward. It returns how many results and
/// rewards were reported lost.
fn simulate(seed: u64, trouble: Trouble) -> u64 {
    let (world, mut rng) = (world(), StdRng::seed_from_u64(seed));
    let mut members: Vec<_> = (0..4).map(|arm| join(&world, seed, arm)).collect();
    // By arm: the results made, and those that its replica was told are stored.
    let (mut made, mut stored) = ([0; ARMS], [0; ARMS]);
    let (mut joined, mut reported, mut crashed) = (4, 0, Vec::new());
    for _ in 0..1_500 {
        let (place, other) = (rng.random_range(0..4), rng.random_range(0..4));
        let Member { replica, link, arm } = &members[place];
        world.move_clock(rng.random_range(0..100));
        match (rng.random_range(0..200), trouble) {
            (0..60, Trouble::Deploys) => {
                let play = replica.play_among([arm]).unwrap();
                let ticket = replica.defer(play, Duration::from_secs(20), false).unwrap();
                // Its clock may be behind or ahead, if it has not heard from the store for long.
                reported += u64::from(!members[other].replica.reward(ticket, true).unwrap());
                made[*arm] += 1;
            }
            (0..100, _) => {
                replica.play_among([arm]).unwrap().finish(true).unwrap();
                made[*arm] += 1;
            }
            (100, _) => link.set(DOWN),
            (101..110, _) => link.set(FLAKY),
            (110, Trouble::Restores) => {
                let writes = world.history().len();
                let back = [1, 5, 50, writes][rng.random_range(0..4)];
                world.restore(writes.saturating_sub(back));
            }
            (110..112, Trouble::Crashes | Trouble::Deploys) if joined < ARMS => {
                if trouble == Trouble::Deploys {
                    link.set(FLAKY);
                    while replica.clone().close().is_err() {}
                } else {
                    crashed.push(*arm);
                }
                reported += replica.health().lost_events;
                members[place] = join(&world, seed, joined);
                joined += 1;
            }
            _ if replica.sync().is_ok() => stored[*arm] = made[*arm],
            _ => {}
        }
    }

    members
        .iter()
        .for_each(|member| member.link.set(Faults::default()));
    for _ in 0..12 {
        members.iter().for_each(|member| _ = member.replica.sync());
        world.move_clock(5_000);
    }
    let case = format!("seed {seed}, {trouble:?}");
    let newcomer = manual(Bandit::new(0..ARMS).unwrap(), world.link(0));
    let truth = newcomer.lock();
    for Member { replica, .. } in &members {
        assert_eq!(replica.health().unsynced_conversions, 0, "{case}");
        assert_eq!(counts(&replica.lock()), counts(&truth), "{case}");
        assert!(
            (0..ARMS).all(|arm| replica.lock().in_flight(arm) == Some(0)),
            "{case}"
        );
        reported += replica.health().lost_events;
    }
    let mut missing = 0;
    for (&arm, counted) in truth.iter() {
        assert!(
            counted.plays() <= made[arm],
            "{case}: a result counted twice"
        );
        let due = if crashed.contains(&arm) {
            stored[arm]
        } else {
            made[arm]
        };
        missing += due.saturating_sub(counted.successes() as u64);
    }
    assert!(
        missing <= reported,
        "{case}: {missing} missing, and {reported} reported"
    );
    assert_eq!(
        replicated::report(&world.link(0), NAME).unwrap().arms[0].plays,
        truth.report().arms[0].plays
    );
    missing
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SIMULATIONS").map_or(40, |count| count.parse().unwrap())
}

#[test]
fn with_failed_calls_and_crashes_each_stored_result_counts_once_everywhere() {
    assert!(seeds().all(|seed| simulate(seed, Trouble::Crashes) == 0));
}

#[test]
fn with_restores_each_result_counts_once_everywhere_or_is_reported() {
    seeds().for_each(|seed| _ = simulate(seed, Trouble::Restores));
}

#[test]
fn with_deploys_each_deferred_play_counts_once_everywhere_or_is_reported() {
    let missing: u64 = seeds().map(|seed| simulate(seed, Trouble::Deploys)).sum();
    // Each run defers about 450 plays. Only a replica that is cut off for a whole window loses any.
    assert!(missing < 9 * seeds().end, "{missing}");
}

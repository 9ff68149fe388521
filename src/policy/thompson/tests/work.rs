//! The samplers stay cheap while the arms move under them. Work is counted, never timed.

use super::Table;
use crate::policy::thompson::shard::Shard;

/// 64 shards of 256 arms: as many shards as a million arms have.
const BITS: u32 = 8;
const ARMS: usize = 64 << BITS;

/// Makes a selection, and returns how many shards it may have had to visit in full.
fn shards_visited(table: &mut Table) -> usize {
    let cache = &mut table.policy.cache;
    let sharded = cache.ranked.as_mut().unwrap();
    let winner = sharded.top(&cache.shapes, 1, &mut table.rng).best().value;
    let visited = |shard: &&Shard| shard.sampler().is_none_or(|s| winner <= s.threshold_odds);
    sharded.shards().iter().filter(visited).count()
}

fn work(table: &Table) -> f64 {
    let shards = table.policy.cache.ranked.as_ref().unwrap().shards();
    shards.iter().map(|s| s.sampler().unwrap().work()).sum()
}

#[test]
fn no_selection_visits_half_the_shards_while_every_arm_is_revised() {
    let (flat, low, narrow) = ((1.0, 1.0), (2.0, 64.0), (70.0, 930.0));
    for (from, to) in [(flat, low), (low, flat), (narrow, flat), (flat, narrow)] {
        let mut table = Table::new(&vec![from; ARMS], 1);
        table.shard(BITS);
        let (mut most, mut total_work) = (0, 0.0);
        for arm in 0..ARMS {
            table.revise(&[arm], |_| to);
            most = most.max(shards_visited(&mut table));
            total_work += work(&table);
        }
        let mean_work = total_work / ARMS as f64;
        assert!(most < 32, "{from:?} to {to:?}: {most}");
        assert!(mean_work < 300.0, "{from:?} to {to:?}: {mean_work}");
    }
}

#[test]
fn nor_just_after_a_clear_leader_is_removed() {
    let mut table = Table::new(&vec![(2.0, 64.0); ARMS], 2);
    table.revise(&[5_000], |_| (9e5, 1e5));
    table.shard(BITS);
    (0..5_000).for_each(|_| _ = shards_visited(&mut table));
    table.remove(5_000);
    let most = (0..5_000).map(|_| shards_visited(&mut table)).max();
    assert!(most.unwrap() < 32, "{most:?}");
}

#[test]
fn one_long_ranking_does_not_slow_the_later_ones_for_good() {
    let mut table = Table::new(&vec![(2.0, 64.0); ARMS], 5);
    table.shard(BITS);
    table.select_many(ARMS / 2);
    (0..500).for_each(|_| _ = table.select_many(1));
    assert!(work(&table) < 300.0, "{}", work(&table));
}

#[test]
fn one_sampler_follows_a_new_prior() {
    let mut table = Table::new(&vec![(1.0, 1.0); 2_000], 3);
    (0..100).for_each(|_| _ = table.select());
    for first in (0..2_000).step_by(16) {
        table.revise(&Vec::from_iter(first..first + 16), |_| (2.0, 64.0));
        table.select();
    }
    (0..100).for_each(|_| _ = table.select());
    let sampler = table.scheduler().sampler().unwrap();
    assert!((8.0..40.0).contains(&sampler.work()), "{}", sampler.work());
}

#[test]
fn a_sampler_is_dropped_when_every_arm_moves_between_selections() {
    let mut table = Table::new(&vec![(20.0, 200.0); 100], 4);
    (0..100).for_each(|_| _ = table.select());
    assert!(table.scheduler().sampler().is_some());
    let all = Vec::from_iter(0..100);
    let with_sampler = (0..2_000).filter(|_| {
        table.revise(&all, |old| (0.9999 * old.alpha, 0.9999 * old.beta));
        table.select();
        table.scheduler().sampler().is_some()
    });
    assert!(with_sampler.count() < 200);
}

#[test]
fn arms_that_widen_together_stay_thinned() {
    let mut table = Table::new(&vec![(20.0, 200.0); 2_000], 6);
    (0..100).for_each(|_| _ = table.select());
    let before = table.scheduler().sampler().unwrap().work();
    let all = Vec::from_iter(0..2_000);
    table.revise(&all, |old| (0.75 * old.alpha, 0.75 * old.beta));
    let sampler = table.scheduler().sampler().unwrap();
    assert!(sampler.work() > 2.0 * before, "{}", sampler.work());
    assert!(sampler.direct.is_empty());
}

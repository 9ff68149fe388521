//! Memory, the slowest call at a million arms, and rankings.

use std::hint::black_box;

use allocation_counter::measure;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Builder, Generator};

use crate::options::OPTIONS;
use crate::policies::POLICIES;
use crate::timing::{betas, median, plain, rate, round, round_time, seasoned, seconds};

const MILLION: usize = 1_000_000;

pub fn memory() {
    let mut small = None;
    let held = measure(|| {
        let (mut bandit, mut luck) = (Bandit::new(0..3).unwrap(), Generator::seed_from_u64(1));
        (0..100_000).for_each(|_| round(&mut bandit, &mut luck));
        small = Some(Box::new(bandit));
    });
    println!("  three arms, in use: {} bytes", held.bytes_current);
    for (name, builder) in OPTIONS {
        let used = measure(|| _ = round_time(seasoned(builder(MILLION, 0), 1_000), 10_000));
        let each = used.bytes_max / MILLION as u64;
        println!("  a million arms, {name}: {each} bytes an arm at the peak");
    }
}

/// The slowest of 300,000 rounds at a million arms, after 20,000 that are not timed.
pub fn slowest_call() {
    let slowest = |builder: Builder<usize>, plays| {
        let (mut bandit, mut luck) = (seasoned(builder, plays), Generator::seed_from_u64(1));
        let times = (0..320_000).map(|_| seconds(|| round(&mut bandit, &mut luck)));
        1e3 * times.skip(20_000).fold(0.0, f64::max)
    };
    let print = |name: &str, builder: &dyn Fn() -> Builder<usize>| {
        let [fresh, played] = [0, 1_000].map(|plays| slowest(builder(), plays));
        println!("  {name}: {fresh:.2} ms with new arms, {played:.2} ms with 1,000 plays each");
    };
    for (name, builder) in OPTIONS {
        print(&format!("Thompson, {name}"), &|| builder(MILLION, 0));
    }
    for (name, policy) in &POLICIES[1..] {
        print(name, &|| plain(MILLION, 0).policy(policy.build().unwrap()));
    }
}

pub fn ranking() {
    const ARMS: usize = 10_000;
    let (full, ours) = median(7, |seed| {
        let (mut bandit, mut rng) = (
            seasoned(plain(ARMS, seed), 1_000),
            Generator::seed_from_u64(!seed),
        );
        let betas = betas(bandit.iter().map(|(_, posterior)| posterior));
        let mut full_draw = |_| {
            let mut draws: Vec<_> = betas
                .iter()
                .map(|beta| -rng.sample(beta))
                .zip(0..ARMS)
                .collect();
            draws.select_nth_unstable_by(10, |a, b| a.0.total_cmp(&b.0));
            draws[..10].sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            black_box(draws);
        };
        let full = seconds(|| (0..50).for_each(&mut full_draw)) / 50.0;
        let mut slate = |_| {
            for arm in bandit.select_many(10) {
                bandit
                    .update(arm, rng.random::<f64>() < rate(arm, ARMS))
                    .unwrap();
            }
        };
        (
            full,
            seconds(|| (0..10_000).for_each(&mut slate)) / 10_000.0,
        )
    });
    println!(
        "  10 of 10,000 arms, with their updates: {:.1} µs, {:.0}× a full draw",
        1e6 * ours,
        full / ours
    );
}

/// Thompson sampling's two engines at the same job. `select` uses one sampler, and `select_many` uses
/// the shards that rankings and more than 32,768 arms need.
pub fn engines() {
    for arms in [3, 100, 10_000] {
        let (sharded, single) = median(5, |seed| {
            let time = |choose: fn(&mut Bandit<usize>) -> Vec<usize>| {
                let (mut bandit, mut luck) = (
                    seasoned(plain(arms, seed), 1_000),
                    Generator::seed_from_u64(!seed),
                );
                seconds(|| {
                    for _ in 0..100_000 {
                        let arm = black_box(choose(&mut bandit))[0];
                        bandit
                            .update(arm, luck.random::<f64>() < rate(arm, arms))
                            .unwrap();
                    }
                })
            };
            (
                time(|bandit| bandit.select_many(1)),
                time(|bandit| vec![bandit.select()]),
            )
        });
        println!(
            "  {arms} arms: shards take {:.1}× the time of one sampler",
            sharded / single
        );
    }
}

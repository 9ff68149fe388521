//! What one replica learns, all learn.

use multiarm::policy::{EpsilonDecreasing, FixedExploration, Policy, PolicyConfig, Uniform};
use multiarm::rand::rngs::StdRng;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::replicated::Replicated;
use multiarm::store::MemoryStore;
use multiarm::{Bandit, Builder, RewardScale};

use crate::support::{NAME, Plain, manual, open, routes, sync_all, totals, wait_until};

fn fleet(count: u64, builder: impl Fn() -> Builder<String>) -> Vec<Plain> {
    let store = MemoryStore::new();
    let open = |seed| manual(builder().seed(seed).build().unwrap(), store.clone());
    (0..count).map(open).collect()
}

/// Plays on random replicas, with syncs, and gives each result to one plain bandit too.
fn play_beside_one(
    builder: impl Fn() -> Builder<String>,
    reward: impl Fn(&mut StdRng) -> f64,
) -> (Vec<Plain>, Bandit<String>) {
    let (replicas, mut one) = (fleet(3, &builder), builder().build().unwrap());
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..30_000 {
        let replica = &replicas[rng.random_range(0..3)];
        let (play, reward) = (replica.play(), reward(&mut rng));
        one.update(play.arm(), reward).unwrap();
        play.finish(reward).unwrap();
        if rng.random_bool(0.01) {
            replica.sync().unwrap();
        }
    }
    sync_all(&replicas);
    (replicas, one)
}

#[test]
fn every_policy_ends_with_the_counts_of_one_learner() {
    let policies = [
        r#""thompson""#,
        r#""uniform""#,
        r#""win_stay_lose_shift""#,
        r#""ucb1""#,
        r#""kl_ucb""#,
        r#"{"gittins": {}}"#,
        r#"{"epsilon_greedy": {"epsilon": 0.1}}"#,
        r#"{"epsilon_decreasing": {"warm_up": 10}}"#,
        r#"{"fixed_exploration": {"plays_each": 50}}"#,
    ];
    for policy in policies {
        let config: PolicyConfig = serde_json::from_str(policy).unwrap();
        let builder = || routes().policy(config.build().unwrap());
        let (replicas, one) = play_beside_one(builder, |rng| rng.random_bool(0.3).into());
        for replica in &replicas {
            assert!(replica.lock().iter().eq(&one), "{policy}");
            assert_eq!(replica.lock().in_flight("east"), Some(0));
        }
    }
}

#[test]
fn merged_amounts_give_the_report_of_one_learner() {
    // Plain sums of squares would lose the variance of amounts so far from 0.
    for offset in [0.0, 1e9] {
        let scale = RewardScale::new(offset + 500.0, offset).unwrap();
        let (replicas, one) = play_beside_one(
            || routes().scale(scale).policy(Uniform::new()),
            |rng| {
                offset + rng.random_range(80.0..120.0) + 900.0 * f64::from(rng.random_bool(0.001))
            },
        );
        for replica in &replicas {
            for (arm, expected) in replica.lock().report().arms.iter().zip(one.report().arms) {
                let width = |(low, high): (f64, f64)| high - low;
                let tolerance = 0.02 * width(expected.interval);
                assert_eq!(arm.plays, expected.plays);
                assert!((arm.rate - expected.rate).abs() < tolerance);
                assert!((width(arm.interval) - width(expected.interval)).abs() < tolerance);
            }
        }
    }
}

#[test]
fn a_dropped_play_is_a_failure_everywhere_and_a_cancelled_or_refused_one_is_nothing() {
    let replicas = fleet(2, routes);
    drop(replicas[0].play());
    replicas[0].play().cancel();
    replicas[0].play().finish(7).unwrap_err();
    replicas[0]
        .play_among(["west"])
        .unwrap()
        .finish(true)
        .unwrap();
    replicas[0].decide().unwrap().arm.finish(true).unwrap();
    assert_eq!(replicas[0].health().unsynced_conversions, 3);
    sync_all(&replicas);
    assert_eq!([totals(&replicas[0]), totals(&replicas[1])], [(3, 2); 2]);
    assert_eq!(replicas[0].health().unsynced_conversions, 0);
}

#[test]
fn results_from_elsewhere_end_no_play_here() {
    let replicas = fleet(2, routes);
    let open_play = replicas[1].play_among(["east"]).unwrap();
    (0..5).for_each(|_| replicas[0].update("east", true).unwrap());
    sync_all(&replicas);
    assert_eq!(replicas[1].lock().in_flight("east"), Some(1));
    open_play.cancel();
}

#[test]
fn a_schedule_of_exploration_is_spent_once_among_all() {
    let policies: [fn() -> Box<dyn Policy>; 2] = [
        || FixedExploration::new(100).into(),
        || EpsilonDecreasing::new(200).into(),
    ];
    for policy in policies {
        let replicas = fleet(2, || routes().policy(policy()));
        for _ in 0..5_000 {
            let play = replicas[0].play();
            let is_east = play.arm() == "east";
            play.finish(is_east).unwrap();
        }
        sync_all(&replicas);
        let [first, second] = [0, 1].map(|which| replicas[which].lock().probabilities().unwrap());
        assert_eq!(first, second);
        assert!(second[0].1 > 0.95);
    }
}

#[test]
fn a_half_life_follows_the_plays_of_all() {
    for half_life in [100, 5_000] {
        let builder = || routes().half_life(half_life).policy(Uniform::new());
        let (replicas, mut one) = (fleet(2, builder), builder().build().unwrap());
        for turn in 0..8 * half_life {
            let (play, reward) = (replicas[0].play(), turn < 7 * half_life);
            one.update(play.arm(), reward).unwrap();
            play.finish(reward).unwrap();
        }
        sync_all(&replicas);
        // Each fades in steps of a sixteenth of the half-life, which is 4% of a weight.
        let rate = replicas[1].lock().posterior("east").unwrap().mean();
        assert!((rate - one.posterior("east").unwrap().mean()).abs() < 0.025);
    }
}

/// East answers 99% of requests unless it is down, and west 90%.
fn route(replica: &Plain, plays: u64, is_down: bool, rng: &mut StdRng) {
    for _ in 0..plays {
        let play = replica.play();
        let rate = match play.arm().as_str() {
            "east" if is_down => 0.0,
            "east" => 0.99,
            _ => 0.9,
        };
        play.finish(rng.random_bool(rate)).unwrap();
    }
}

fn chance_of_east(replica: &Plain) -> f64 {
    replica.lock().probabilities().unwrap()[0].1
}

#[test]
fn an_outage_that_one_replica_sees_is_avoided_by_all_and_so_is_its_end() {
    for (seed, unsent) in [(1, 0), (2, 40), (3, 5_000)] {
        let replicas = fleet(8, || routes().detect_changes());
        let rng = &mut StdRng::seed_from_u64(seed);
        for _ in 0..20 {
            replicas
                .iter()
                .for_each(|replica| route(replica, 40, false, rng));
            sync_all(&replicas);
        }
        // Each still holds successes from before the outage, which reach the others after the news.
        replicas
            .iter()
            .for_each(|replica| route(replica, unsent, false, rng));
        route(&replicas[3], 40, true, rng);
        sync_all(&replicas);
        for replica in &replicas {
            // A probe may be due, so this looks at the evidence and not at the next choice.
            assert!(replica.lock().report().arms[0].prob_best < 0.01, "{unsent}");
            assert_eq!(totals(replica).0, 8 * (800 + unsent) + 40);
        }

        for _ in 0..20 {
            replicas
                .iter()
                .for_each(|replica| route(replica, 40, false, rng));
            sync_all(&replicas);
        }
        assert!(replicas.iter().all(|replica| chance_of_east(replica) > 0.9));
    }
}

#[test]
fn merging_shows_no_change_where_there_is_none() {
    let builder = || routes().detect_changes().policy(Uniform::new());
    let (replicas, one) = play_beside_one(builder, |rng| rng.random_bool(0.7).into());
    assert!(one.report().arms.iter().all(|arm| arm.change.is_none()));
    assert!(
        replicas
            .iter()
            .all(|replica| replica.lock().iter().eq(&one))
    );
}

#[test]
fn a_lone_extreme_amount_does_as_little_harm_elsewhere() {
    let scale = RewardScale::new(1_000, 0).unwrap();
    let replicas = fleet(2, || routes().scale(scale).detect_changes());
    for turn in 0..2_000 {
        let amount = if turn == 900 { 600_000 } else { 100 + turn % 7 };
        replicas[0].update("east", amount).unwrap();
    }
    sync_all(&replicas);
    assert!(replicas[1].lock().report().arms[0].rate < 110.0);
}

#[test]
fn it_syncs_in_the_background_and_when_dropped() {
    let store = MemoryStore::new();
    let reader = open(&store);
    let builder = Replicated::builder(NAME, routes().build().unwrap());
    let builder = builder.sync_every(std::time::Duration::from_millis(10));
    let writer = builder.open(store).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..50_000).for_each(|turn| writer.play().finish(turn % 4 == 0).unwrap())
            });
        }
    });
    wait_until(|| reader.sync().is_ok() && totals(&reader) == (200_000, 50_000));
    writer.play().finish(true).unwrap();
    drop(writer);
    reader.sync().unwrap();
    assert_eq!(totals(&reader), (200_001, 50_001));
}

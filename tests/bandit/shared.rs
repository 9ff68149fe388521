//! One bandit for many threads.

use std::thread;

use multiarm::{Bandit, Play, RewardScale, SharedBandit};

fn only() -> SharedBandit<&'static str> {
    Bandit::new(["a"]).unwrap().share()
}

/// Arm a's successes, failures and plays in flight.
fn counts(shared: &SharedBandit<&'static str>) -> (f64, f64, u64) {
    let bandit = shared.lock();
    let arm = bandit.posterior("a").unwrap();
    let in_flight = bandit.in_flight("a").unwrap();
    (arm.successes(), arm.failures(), in_flight)
}

#[test]
fn each_way_of_ending_a_play_counts_once() {
    let shared = only();
    let play = shared.play();
    assert_eq!(counts(&shared), (0.0, 0.0, 1));
    play.finish(true).unwrap();
    assert_eq!(counts(&shared), (1.0, 0.0, 0));
    shared.play().cancel();
    assert!(shared.play().finish(f64::NAN).is_err());
    assert!(shared.play_among(["b"]).is_err());
    assert_eq!(counts(&shared), (1.0, 0.0, 0));
    drop(shared.play());
    assert_eq!(counts(&shared), (1.0, 1.0, 0));
}

#[test]
fn a_dropped_play_earns_the_worst_end_of_the_scale() {
    let builder = Bandit::builder(["a"]).scale(RewardScale::new(500, 100).unwrap());
    let shared = builder.build().unwrap().share();
    drop(shared.play());
    assert_eq!(counts(&shared), (0.0, 1.0, 0));
    assert_eq!(shared.lock().scale().unwrap().worst(), 500.0);
}

#[test]
fn a_panic_is_a_failure_and_stops_nobody_even_under_the_lock() {
    let shared = only();
    let handle = shared.clone();
    let worker = thread::spawn(move || {
        let _guard_outlives_play;
        let _play = handle.play();
        _guard_outlives_play = handle.lock();
        panic!("the request's handler failed");
    });
    assert!(worker.join().is_err());
    assert_eq!(counts(&shared), (0.0, 1.0, 0));
    drop(shared.play());
    shared.play().finish(true).unwrap();
    assert_eq!(counts(&shared), (1.0, 2.0, 0));
}

#[test]
fn a_play_of_a_removed_arm_ends_quietly_and_one_of_a_moved_arm_counts() {
    let shared = Bandit::new(["a", "b", "c"]).unwrap().share();
    let [finished, dropped, moved] = ["a", "a", "c"].map(|arm| shared.play_among([arm]).unwrap());
    shared.lock().remove_arm("a").unwrap();
    shared.lock().add_arm("a").unwrap();
    finished.finish(true).unwrap();
    drop(dropped);
    moved.finish(true).unwrap();
    let plays = ["a", "b", "c"].map(|arm| shared.lock().posterior(arm).unwrap().plays());
    assert_eq!(plays, [0, 0, 1]);
}

#[test]
fn no_play_is_lost_among_threads() {
    fn can_cross_an_await<T: Send + 'static>(value: T) -> T {
        value
    }

    let shared = only();
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                for round in 0..3_000 {
                    let play: Play<_> = can_cross_an_await(shared.play());
                    match round % 3 {
                        0 => play.finish(true).unwrap(),
                        1 => play.cancel(),
                        _ => drop(play),
                    }
                }
            });
        }
    });
    assert_eq!(counts(&shared), (8_000.0, 8_000.0, 0));
}

#[test]
fn sharing_changes_no_choice() {
    let build = || Bandit::builder(0..5).seed(1).build().unwrap();
    let (mut plain, shared) = (build(), build().share());
    for round in 0..1_000 {
        let (arm, play) = (plain.select(), shared.play());
        assert_eq!(arm, *play.arm());
        plain.update(arm, round % (arm + 2) == 0).unwrap();
        play.finish(round % (arm + 2) == 0).unwrap();
    }
}

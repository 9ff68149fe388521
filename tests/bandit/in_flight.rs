//! The account of plays in flight, as users and policies see it.

use std::sync::{Arc, Mutex};

use multiarm::Bandit;
use multiarm::policy::{Uniform, Wrapper};

#[test]
fn the_totals_agree_with_the_arms_through_every_kind_of_call() {
    let seen = Arc::new(Mutex::new((0, 0, 0)));
    let shown = Arc::clone(&seen);
    let checking = Wrapper::new(Uniform::new(), move |inner, arms, rng| {
        let all = arms.unfiltered();
        let in_flight: u64 = all.iter().map(|(arm, _)| arms.in_flight(arm)).sum();
        let results: u64 = all.iter().map(|(_, arm)| arm.plays()).sum();
        assert_eq!(arms.total_in_flight(), in_flight);
        assert_eq!(arms.total_plays(), in_flight + results);
        *shown.lock().unwrap() = (arms.selections(), arms.age(0), arms.least_age());
        inner.select(arms, rng)
    });
    let mut bandit = Bandit::builder(["a", "b"])
        .policy(checking)
        .build()
        .unwrap();
    (0..10).for_each(|_| _ = bandit.select_among(["a"]));
    bandit.update("a", true).unwrap();
    bandit.record("a", 1, 2).unwrap();
    bandit.cancel("a").unwrap();
    assert_eq!(bandit.in_flight("a"), Some(5));

    // None of these answers a play.
    bandit.update("b", true).unwrap();
    bandit.record("b", 50, 50).unwrap();
    bandit.cancel("b").unwrap();
    assert_eq!(bandit.in_flight("b"), Some(0));

    bandit.add_arm("c").unwrap();
    bandit.select_many(3);
    assert_eq!(bandit.in_flight("c"), Some(1));
    bandit.select();
    assert_eq!(*seen.lock().unwrap(), (12, 12, 3));
    bandit.remove_arm("a").unwrap();
    bandit.select();
    assert_eq!(*seen.lock().unwrap(), (13, 4, 4));
    assert_eq!(bandit.in_flight("a"), None);
}

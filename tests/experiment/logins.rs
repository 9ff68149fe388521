//! Visitors who log in, and users who are forgotten.

use std::sync::Barrier;

use crate::support::*;

#[test]
fn visitors_who_log_in_keep_one_arm_and_one_view() {
    const PEOPLE: u64 = 20_000;
    let world = World::new();
    let builder = controlled().explore(1.0);
    let [cart, payment] = [(); 2].map(|()| builder.clone().open(world.store.clone()).unwrap());
    let mut seen = [0; 2];
    for person in 0..PEOPLE {
        let shown = cart.visit(None);
        let arm = usize::from(shown.arm() == "new");
        seen[arm] += 1;
        if seen[arm] % 100 < [10, 12][arm] {
            let (id, cookie) = (person.to_string(), shown.ticket().to_string());
            assert_eq!(
                payment.log_in(&id, Some(&cookie)).unwrap().arm(),
                shown.arm()
            );
            payment
                .convert(&payment.ticket_of(&id).unwrap().unwrap())
                .unwrap();
        }
    }
    cart.sync().unwrap();
    world.settle(&payment);
    assert_eq!(totals(&payment).0, PEOPLE);
    let report = payment.report();
    let [old, new] = ["old", "new"].map(|arm| report.arm(arm).unwrap().rate.unwrap());
    // Each arm's last hundred views can be cut short.
    assert!((new / old - 1.2).abs() < 0.012, "{report}");
}

#[test]
fn a_known_user_keeps_their_own_view_and_a_bad_cookie_is_none() {
    let experiment = World::new().open(&["a", "b"]);
    let own = experiment.log_in("u", Some("not a ticket")).unwrap();
    let other_arm = if own.arm() == "a" { "b" } else { "a" };
    let cookie = ticket_for(&experiment, other_arm);
    assert_eq!(
        experiment.log_in("u", Some(&cookie)).unwrap().ticket(),
        own.ticket()
    );
    assert_eq!(experiment.health().unusable_tickets, 1);

    // Once their arm is retired, the cookie's view serves, and no third one is made.
    experiment.retire_arm(own.arm()).unwrap();
    let views = totals(&experiment).0;
    assert_eq!(
        experiment
            .log_in("u", Some(&cookie))
            .unwrap()
            .ticket()
            .to_string(),
        cookie
    );
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment).0, views);
}

#[test]
fn two_devices_that_log_in_at_once_get_one_view() {
    let world = World::new();
    let replicas = [(); 2].map(|()| world.open(&["a", "b"]));
    let barrier = Barrier::new(2);
    let [first, second] = std::thread::scope(|scope| {
        let devices = replicas.each_ref().map(|replica| {
            scope.spawn(|| {
                let log_in = |user: u32| {
                    let cookie = replica.assign().ticket().to_string();
                    barrier.wait();
                    replica
                        .log_in(user.to_string(), Some(&cookie))
                        .unwrap()
                        .ticket()
                };
                (0..300).map(log_in).collect::<Vec<_>>()
            })
        });
        devices.map(|device| device.join().unwrap())
    });
    assert_eq!(first, second);
    replicas.iter().for_each(|replica| replica.sync().unwrap());
    assert_eq!(totals(&replicas[1]).0, 600);
}

#[test]
fn a_user_keeps_their_lot_on_every_device() {
    const USERS: usize = 4_000;
    let experiment = controlled().exposure(0.1).open(World::new().store).unwrap();
    let log_in = |user: usize, cookie: Option<String>| {
        experiment
            .log_in(user.to_string(), cookie.as_deref())
            .unwrap()
    };
    let cookie = || Some(experiment.assign().ticket().to_string());
    let first: Vec<_> = (0..USERS)
        .map(|user| log_in(user, cookie().filter(|_| user % 2 == 0)))
        .collect();
    assert_near(
        first.iter().filter(|shown| shown.is_counted()).count(),
        USERS,
        0.1,
    );
    for (user, shown) in first.iter().enumerate() {
        assert_eq!(log_in(user, cookie()).ticket(), shown.ticket());
    }

    experiment.set_exposure(0.5).unwrap();
    let views = totals(&experiment).0;
    let mut joined = 0;
    for (user, before) in first.iter().enumerate() {
        let after = log_in(user, None);
        assert_eq!(log_in(user, None).ticket(), after.ticket());
        assert!(!before.is_counted() || before.ticket() == after.ticket());
        joined += usize::from(before.ticket() != after.ticket());
    }
    assert_near(joined, USERS, 0.4);
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment).0, views + joined as u64);
}

#[test]
fn a_forgotten_user_is_new_and_their_view_stays_counted() {
    let world = World::new();
    let [experiment, other] = [(); 2].map(|()| world.open(&["a", "b"]));
    let [forgotten, kept] = ["u", "v"].map(|id| experiment.visit_user(id).unwrap().ticket());
    experiment.forget_user("u").unwrap();
    experiment.forget_user("u").unwrap();
    assert_eq!(other.ticket_of("u"), Ok(None));
    assert_eq!(other.ticket_of("v"), Ok(Some(kept)));
    assert_ne!(other.visit_user("u").unwrap().ticket(), forgotten);
    other.sync().unwrap();
    assert_eq!(totals(&other).0, 3);
    assert!(other.forget_user("").is_err());
}

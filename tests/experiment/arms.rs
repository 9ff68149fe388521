use multiarm::Error;
use multiarm::experiment::{MAX_ACTIVE_ARMS, MAX_ARMS};

use crate::support::*;

#[test]
fn retiring_two_of_four_arms_moves_only_their_visitors() {
    let experiment = World::new().open(&["a", "b", "c", "d"]);
    let cookies = ["a", "b", "c", "d"].map(|arm| (arm, ticket_for(&experiment, arm)));
    experiment.retire_arm("a").unwrap();
    experiment.retire_arm("c").unwrap();
    for (arm, cookie) in cookies {
        let shown = experiment.visit(Some(&cookie));
        assert!(["b", "d"].contains(&shown.arm()));
        assert_eq!(
            shown.ticket().to_string() == cookie,
            ["b", "d"].contains(&arm)
        );
    }
    assert_shares(&experiment, &[0.0, 0.5, 0.0, 0.5]);
}

#[test]
fn a_retired_arm_keeps_its_history_and_takes_its_conversions() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    traffic(&experiment, 99, &[("a", 0.1)]);
    let ticket = experiment.assign().ticket();
    experiment.add_arm("b").unwrap();
    experiment.retire_arm("a").unwrap();
    experiment.convert(&ticket).unwrap();
    experiment.sync().unwrap();

    let reopened = world.open(&["a"]);
    let report = reopened.report();
    let arm = report.arm("a").unwrap();
    assert_eq!(
        (arm.views, arm.conversions, arm.retired, arm.share),
        (100, 11, true, 0.0)
    );
    assert!((0..100).all(|_| reopened.assign().arm() == "b"));
}

#[test]
fn a_bad_change_is_an_error_that_changes_nothing() {
    let experiment = World::new().open(&["a", "b"]);
    experiment.retire_arm("b").unwrap();
    let before = experiment.report();
    assert!(matches!(
        experiment.add_arm("a"),
        Err(Error::DuplicateArm { .. })
    ));
    assert!(matches!(
        experiment.add_arm("b"),
        Err(Error::RetiredArm { .. })
    ));
    assert!(matches!(
        experiment.add_arm(""),
        Err(Error::OutOfRange { .. })
    ));
    assert!(matches!(
        experiment.add_arm("x".repeat(257)),
        Err(Error::OutOfRange { .. })
    ));
    assert!(matches!(
        experiment.retire_arm("a"),
        Err(Error::LastArm { .. })
    ));
    assert!(matches!(
        experiment.retire_arm("b"),
        Err(Error::RetiredArm { .. })
    ));
    assert!(matches!(
        experiment.retire_arm("typo"),
        Err(Error::UnknownArm { .. })
    ));
    experiment.sync().unwrap();
    assert_eq!(experiment.report(), before);
}

#[test]
fn arms_are_limited_at_once_and_in_all() {
    let experiment = World::new().open(&["0"]);
    for arm in 1..MAX_ACTIVE_ARMS {
        experiment.add_arm(arm.to_string()).unwrap();
    }
    let error = experiment.add_arm("more").unwrap_err();
    assert_eq!(
        error.to_string(),
        "too many arms; an experiment may have 32 active, and 4096 in all"
    );

    for arm in MAX_ACTIVE_ARMS..MAX_ARMS {
        experiment.retire_arm((arm - 1).to_string()).unwrap();
        experiment.add_arm(arm.to_string()).unwrap();
    }
    experiment.retire_arm("0").unwrap();
    assert_eq!(experiment.add_arm("more"), Err(error));
}

#[test]
fn replicas_that_change_arms_at_once_all_succeed() {
    let world = World::new();
    let replicas = [(); 4].map(|()| world.open(&["a"]));
    std::thread::scope(|scope| {
        for (number, replica) in replicas.iter().enumerate() {
            scope.spawn(move || {
                (0..7).for_each(|arm| replica.add_arm(format!("{number}.{arm}")).unwrap())
            });
        }
    });
    assert_shares(&world.open(&["a"]), &[1.0 / 29.0; 29]);
}

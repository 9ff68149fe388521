use multiarm::Error;
use multiarm::experiment::{Conversion, Verdict};

use crate::support::*;

const RATES: [(&str, f64); 2] = [("a", 0.2), ("b", 0.05)];

#[test]
fn finishing_moves_all_traffic_stops_counting_and_keeps_the_verdict() {
    let world = World::new();
    let [experiment, other] = [(); 2].map(|()| world.open(&["a", "b"]));
    traffic(&experiment, 5_000, &RATES);
    world.settle(&experiment);
    let (counted, verdict) = (totals(&experiment), Verdict::Winner("a".into()));
    assert_eq!(experiment.report().verdict(), verdict);

    // The arm that goes on need not be the winner.
    experiment.finish("b").unwrap();
    other.sync().unwrap();
    for replica in [&experiment, &other, &world.open(&["a", "b"])] {
        for shown in [
            replica.assign(),
            replica.visit(None),
            replica.visit_user("u").unwrap(),
        ] {
            assert_eq!((shown.arm(), shown.probability()), ("b", 1.0));
            assert_eq!(replica.convert(&shown.ticket()), Ok(Conversion::Late));
        }
        world.run(replica, 2 * DAY);
        assert_eq!(
            (totals(replica), replica.report().verdict()),
            (counted, verdict.clone())
        );
        assert_shares(replica, &[0.0, 1.0]);
    }
}

#[test]
fn visitors_of_any_arm_keep_their_tickets_and_still_convert() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    let user = experiment.visit_user("u").unwrap().ticket();
    experiment.add_arm("b").unwrap();
    experiment.add_arm("c").unwrap();
    let cookies = ["a", "b", "c"].map(|arm| ticket_for(&experiment, arm));
    experiment.finish("c").unwrap();
    let views = totals(&experiment).0;

    for cookie in cookies {
        let shown = experiment.visit(Some(&cookie));
        assert_eq!((shown.arm(), shown.ticket().to_string()), ("c", cookie));
        assert_eq!(
            experiment.convert(&shown.ticket()),
            Ok(Conversion::Accepted)
        );
    }
    let shown = experiment.visit_user("u").unwrap();
    assert_eq!((shown.arm(), shown.ticket()), ("c", user.clone()));
    experiment.convert(&user).unwrap();
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (views, 4, 0));
    assert_eq!(experiment.report().arm("a").unwrap().conversions, 2);
}

#[test]
fn a_finished_experiment_changes_no_more() {
    let experiment = World::new().open(&["a", "b", "c"]);
    experiment.retire_arm("c").unwrap();
    assert!(matches!(
        experiment.finish("c"),
        Err(Error::RetiredArm { .. })
    ));
    assert!(matches!(
        experiment.finish("typo"),
        Err(Error::UnknownArm { .. })
    ));
    experiment.finish("a").unwrap();
    experiment.finish("a").unwrap();
    for result in [
        experiment.finish("b"),
        experiment.add_arm("d"),
        experiment.retire_arm("b"),
    ] {
        assert_eq!(
            result,
            Err(Error::Finished {
                arm: "\"a\"".into()
            })
        );
    }
}

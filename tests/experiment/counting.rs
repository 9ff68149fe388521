use std::time::Duration;

use multiarm::experiment::Conversion;

use crate::support::*;

#[test]
fn a_view_with_no_conversion_is_a_failure() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    traffic(&experiment, 100, &[("a", 0.03)]);
    world.settle(&experiment);
    assert_eq!(totals(&experiment), (100, 3, 0));
    assert!((experiment.report().arms()[0].rate.unwrap() - 0.03).abs() < 1e-12);
}

#[test]
fn a_conversion_counts_once_on_any_replica() {
    let world = World::new();
    let replicas = [world.open(&["a", "b"]), world.open(&["a", "b"])];
    let ticket = replicas[0].assign().ticket();
    for replica in replicas.iter().cycle().take(5) {
        assert_eq!(replica.convert(&ticket), Ok(Conversion::Accepted));
        assert_eq!(replica.convert(&ticket), Ok(Conversion::Accepted));
        replica.sync().unwrap();
        assert_eq!(totals(replica), (1, 1, 0));
    }
}

#[test]
fn replicas_with_one_seed_choose_alike_but_share_no_ticket() {
    let world = World::new();
    let replicas = [world.open(&["a", "b"]), world.open(&["a", "b"])];
    for _ in 0..100 {
        let shown = replicas.each_ref().map(|replica| replica.assign());
        assert_eq!(shown[0].arm(), shown[1].arm());
        for shown in shown {
            replicas[0].convert(&shown.ticket()).unwrap();
        }
    }
    replicas[0].sync().unwrap();
    assert_eq!(totals(&replicas[0]).1, 200);
}

#[test]
fn a_visitor_who_reloads_is_one_view_of_one_arm() {
    let world = World::new();
    let experiment = world.open(&["a", "b", "c"]);
    let first = experiment.visit(None);
    let cookie = first.ticket().to_string();
    for _ in 0..10 {
        world.pass(DAY / 2);
        experiment.sync().unwrap();
        let again = experiment.visit(Some(&cookie));
        assert_eq!(
            (again.arm(), again.probability(), again.ticket()),
            (first.arm(), 1.0 / 3.0, first.ticket())
        );
    }
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (1, 0, 0));
}

#[test]
fn a_conversion_after_the_window_is_tallied_apart_and_once() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    let [prompt, tardy] = [(); 2].map(|()| experiment.assign().ticket());
    world.pass(PERIOD - Duration::from_secs(60));
    experiment.sync().unwrap();
    assert_eq!(experiment.convert(&prompt), Ok(Conversion::Accepted));

    world.pass(Duration::from_secs(120));
    for _ in 0..2 {
        experiment.sync().unwrap();
        assert_eq!(experiment.convert(&tardy), Ok(Conversion::Late));
        assert_eq!(experiment.convert(&prompt), Ok(Conversion::Late));
    }
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (2, 1, 1));
}

#[test]
fn a_conversion_on_time_outranks_a_late_repeat_that_is_stored_first() {
    let world = World::new();
    let (slow, quick) = (world.open(&["a"]), world.open(&["a"]));
    let ticket = quick.assign().ticket();
    slow.convert(&ticket).unwrap();
    world.settle(&quick);
    quick.convert(&ticket).unwrap();
    quick.sync().unwrap();
    assert_eq!(totals(&quick), (1, 0, 1));

    slow.sync().unwrap();
    quick.sync().unwrap();
    assert_eq!(totals(&quick), (1, 1, 0));
}

#[test]
fn visitors_who_convert_in_time_and_click_again_for_a_month_are_never_late() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    let tickets = [(); 100].map(|()| experiment.assign().ticket());
    for day in 0..=30 {
        let expected = if day == 0 {
            Conversion::Accepted
        } else {
            Conversion::Late
        };
        for ticket in &tickets {
            assert_eq!(experiment.convert(ticket), Ok(expected));
        }
        experiment.sync().unwrap();
        world.pass(DAY);
        experiment.sync().unwrap();
    }
    assert_eq!(totals(&experiment), (100, 100, 0));
    assert_eq!(experiment.health().error, None);
}

#[test]
fn a_ticket_too_old_to_be_told_from_a_repeat_adds_nothing() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    let ticket = experiment.assign().ticket();
    world.pass(DAY);
    world.settle(&experiment);
    assert_eq!(experiment.convert(&ticket), Ok(Conversion::Late));
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (1, 0, 0));
    assert_eq!(experiment.health().unsynced_conversions, 0);
}

#[test]
fn a_late_conversion_whose_slot_expires_on_its_way_is_still_tallied() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    let ticket = experiment.assign().ticket();
    world.pass(DAY);
    experiment.sync().unwrap();
    assert_eq!(experiment.convert(&ticket), Ok(Conversion::Late));
    world.settle(&experiment);
    assert_eq!(totals(&experiment), (1, 0, 1));
    assert_eq!(experiment.health().unsynced_conversions, 0);
}

#[test]
fn views_lost_in_a_crash_count_as_at_least_their_conversions() {
    let world = World::new();
    let (crashed, survivor) = (world.open(&["a"]), world.open(&["a"]));
    for _ in 0..5 {
        survivor.convert(&crashed.assign().ticket()).unwrap();
    }
    drop(crashed);
    world.settle(&survivor);
    assert_eq!(totals(&survivor), (5, 5, 0));
}

#[test]
fn threads_lose_no_count_while_syncs_and_arm_changes_go_on() {
    let world = World::new();
    let experiment = world.open(&["a", "b"]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for view in 0..200_000 {
                    let shown = experiment.assign();
                    if view % 10 == 0 {
                        experiment.convert(&shown.ticket()).unwrap();
                    }
                }
            });
        }
        for round in 0..200 {
            world.pass(Duration::from_secs(1));
            experiment.sync().unwrap();
            if round % 10 == 0 {
                experiment.add_arm(format!("arm {round}")).unwrap();
            }
        }
    });
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (800_000, 80_000, 0));
}

#[test]
fn assigning_and_signing_allocate_nothing() {
    let experiment = World::new().open(&["a", "b"]);
    experiment.assign();
    let used = allocation_counter::measure(|| {
        for _ in 0..100_000 {
            std::hint::black_box(experiment.assign().ticket());
        }
    });
    assert_eq!(used.count_total, 0);
}

#[test]
fn history_has_each_slot_that_had_views() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    traffic(&experiment, 100, &[("a", 0.1)]);
    world.settle(&experiment);
    traffic(&experiment, 10, &[("a", 0.1)]);
    experiment.add_arm("b").unwrap();
    experiment.retire_arm("a").unwrap();
    traffic(&experiment, 20, &[("b", 0.1)]);
    experiment.sync().unwrap();

    let history = experiment.history().unwrap();
    let counts: Vec<_> = history
        .iter()
        .map(|slot| (&slot.views[..], &slot.conversions[..]))
        .collect();
    assert_eq!(
        counts,
        [(&[100, 0][..], &[10, 0][..]), (&[10, 20], &[1, 2])]
    );
    assert_eq!(history[1].end, history[0].end + 3 * PERIOD);
}

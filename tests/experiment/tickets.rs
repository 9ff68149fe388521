use multiarm::Error;
use multiarm::experiment::{Experiment, MAX_NAME_BYTES, Ticket};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

const ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

fn is_refused(experiment: &Experiment, text: &str) -> bool {
    let result = text.parse().and_then(|ticket| experiment.convert(&ticket));
    matches!(result, Err(Error::InvalidTicket { .. }))
}

#[test]
fn tickets_are_short_safe_text() {
    let longest = "é".repeat(MAX_NAME_BYTES / 2);
    let experiment = World::new().open(&["a; Path=/"]);
    experiment.add_arm(&longest).unwrap();
    for (arm, length) in [("a; Path=/", 63), (&longest, 404)] {
        let text = ticket_for(&experiment, arm);
        assert_eq!(text.len(), length);
        assert!(text.chars().all(|character| ALPHABET.contains(character)));
        assert_eq!(text.parse::<Ticket>().unwrap().to_string(), text);
    }
}

#[test]
fn every_change_of_one_character_and_every_cut_is_refused() {
    let experiment = World::new().open(&["a"]);
    experiment.add_arm("added").unwrap();
    for text in ["a", "added"].map(|arm| ticket_for(&experiment, arm)) {
        for place in 0..text.len() {
            assert!(is_refused(&experiment, &text[..place]));
            for character in ALPHABET.chars().chain(['=', ' ', 'é']) {
                let (before, after) = (&text[..place], &text[place + 1..]);
                let altered = format!("{before}{character}{after}");
                assert!(
                    altered == text || is_refused(&experiment, &altered),
                    "{altered}"
                );
                assert!(is_refused(&experiment, &format!("{text}{character}")));
            }
        }
    }
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment).1, 0);
}

#[test]
fn another_experiments_ticket_is_refused_whatever_its_name_and_seed() {
    let (ours, theirs) = (World::new().open(&["a"]), World::new().open(&["a"]));
    let foreign = ticket_for(&theirs, "a");
    assert!(is_refused(&ours, &foreign));
    assert_ne!(ours.visit(Some(&foreign)).ticket().to_string(), foreign);
    ours.sync().unwrap();
    assert_eq!(totals(&ours), (1, 0, 0));
}

#[test]
fn an_oversized_ticket_is_refused_and_not_quoted() {
    let error = "A".repeat(1 << 20).parse::<Ticket>().unwrap_err();
    assert_eq!(
        error.to_string(),
        "invalid ticket: it is longer than any ticket"
    );
}

#[test]
fn a_ticket_for_an_arm_and_period_not_yet_seen_is_honoured() {
    let world = World::new();
    let (ahead, behind) = (world.open(&["a"]), world.open(&["a"]));
    ahead.add_arm("new").unwrap();
    for arm in ["a", "new"] {
        let cookie = ticket_for(&ahead, arm);
        let shown = behind.visit(Some(&cookie));
        assert_eq!(
            (shown.arm(), shown.probability(), shown.ticket().to_string()),
            (arm, 0.5, cookie)
        );
        behind.convert(&shown.ticket()).unwrap();
    }
    behind.sync().unwrap();
    assert_eq!(totals(&behind), (2, 2, 0));
    assert_eq!(behind.report().arm("new").unwrap().conversions, 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_other_text_gets_a_new_assignment(text in "\\PC{0,80}|AQ[A-Za-z0-9_-]{60,70}A") {
        let experiment = World::new().open(&["a"]);
        prop_assert!(is_refused(&experiment, &text));
        experiment.visit(Some(&text));
        experiment.sync().unwrap();
        prop_assert_eq!(totals(&experiment), (1, 0, 0));
    }
}

#[test]
fn unusable_tickets_are_counted_in_the_health() {
    let (experiment, other) = (World::new().open(&["a", "b"]), World::new().open(&["a"]));
    let (retired, kept) = (ticket_for(&experiment, "a"), ticket_for(&experiment, "b"));
    experiment.retire_arm("a").unwrap();
    for text in [None, Some(&*retired), Some(&*kept)] {
        experiment.visit(text);
    }
    assert_eq!(experiment.health().unusable_tickets, 0);

    let foreign = other.assign().ticket();
    experiment.visit(Some("user-42"));
    experiment.visit(Some(&foreign.to_string()));
    experiment.convert(&foreign).unwrap_err();
    assert_eq!(experiment.health().unusable_tickets, 3);
}

//! Saving and restoring.

use multiarm::contextual::{Context, ContextualBandit, Snapshot};
use multiarm::rand::RngExt;
use multiarm::{Error, RewardScale};
use serde_json::{Value, json};

use crate::{leader, rates, rng};

/// Each is as the first release with its format writes it, the second from a run like `played(8)`.
/// Never regenerate them.
const JSON: &str = include_str!("data/snapshot_v1.json");
const POSTCARD: &[u8] = include_bytes!("data/snapshot_v1.postcard");
const JSON_V2: &str = include_str!("data/snapshot_v2.json");
const POSTCARD_V2: &[u8] = include_bytes!("data/snapshot_v2.postcard");

fn context(play: usize) -> Context {
    Context::new()
        .category("région", ["nord", "süd", "東"][play % 3])
        .category("mobile", play.is_multiple_of(2))
        .number("size", play * 7 % 41)
}

fn play(bandit: &mut ContextualBandit<usize>, plays: usize) -> Vec<usize> {
    let mut rng = rng();
    let round = |play: usize| {
        let arm = bandit.select(&context(play)).unwrap();
        let mean = 100 + 40 * ((arm + play) % 3) + arm * (play * 7 % 41) + 10 * (play % 4);
        let amount = mean as f64 * rng.random_range(0.8..1.2) * f64::from(rng.random_bool(0.5));
        bandit
            .update(&context(play).category("slot", play % 4), arm, amount)
            .unwrap();
        arm
    };
    (0..plays).map(round).collect()
}

fn rich_context(play: usize) -> Context {
    let vector = [(play % 5) as f32, 1.0, (play % 2) as f32];
    context(play)
        .tags("likes", 0..play % 3)
        .vector("query", &vector)
}

/// A bandit that uses every part of the latest format.
fn played(plays: usize) -> ContextualBandit<usize> {
    let builder = ContextualBandit::builder(0..3).scale(RewardScale::new(0, 200).unwrap());
    let mut bandit = builder
        .half_life(5_000)
        .floor(0.1)
        .detect_changes()
        .seed(1)
        .build()
        .unwrap();
    for (arm, price) in [(0, 5), (1, 9), (3, 2), (1, 7)] {
        play(&mut bandit, plays);
        if arm == 3 {
            bandit.remove_arm(2).unwrap();
            bandit.add_arm(3).unwrap();
        }
        let attributes = Context::new()
            .number("price", price)
            .vector("text", &[0.5, price as f32, -1.0]);
        bandit.set_attributes(arm, &attributes).unwrap();
    }
    for play in 0..plays {
        let arm = bandit.select(&rich_context(play)).unwrap();
        bandit
            .update(&rich_context(play), arm, 30 * (play % 5))
            .unwrap();
    }
    bandit.select_among(&context(0), [3]).unwrap();
    bandit
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let close = |(a, b): (&f64, &f64)| (a / b - 1.0).abs() < 1e-5;
    assert!(
        found.iter().zip(expected).all(close),
        "{found:?} for {expected:?}"
    );
}

#[test]
fn a_restored_bandit_has_the_results_and_the_rates_of_the_original() {
    let original = played(300);
    let json = serde_json::to_string(&original).unwrap();
    let bytes = postcard::to_stdvec(&original).unwrap();
    let text = toml::to_string(&original).unwrap();
    assert!(!json.contains("nord"));
    let expected = original.report(&rich_context(1)).unwrap();
    let mut choices = Vec::new();
    for mut restored in [
        serde_json::from_str::<ContextualBandit<usize>>(&json).unwrap(),
        postcard::from_bytes(&bytes).unwrap(),
        toml::from_str(&text).unwrap(),
    ] {
        assert_eq!(restored.in_flight(3), Some(1));
        for (found, row) in restored
            .report(&rich_context(1))
            .unwrap()
            .arms
            .iter()
            .zip(&expected.arms)
        {
            let width = row.interval.1 - row.interval.0;
            assert_eq!(found.plays, row.plays);
            assert!(
                (found.rate - row.rate).abs() < 0.1 * width,
                "{found:?} for {row:?}"
            );
        }
        assert!(
            restored
                .select(&Context::new().vector("query", &[1.0]))
                .is_err()
        );
        restored.reseed(5);
        choices.push(play(&mut restored, 300));
    }
    assert!(choices[0] == choices[1] && choices[0] == choices[2]);
}

#[test]
fn a_restored_bandit_keeps_its_prior_for_vectors() {
    let prior = |bandit: &ContextualBandit<usize>| {
        serde_json::to_value(bandit).unwrap()["v2"]["vector_prior"]
            .as_f64()
            .unwrap()
    };
    let original = played(8);
    assert!(prior(&original) > 0.0);
    assert_eq!(
        prior(&original.snapshot().restore().unwrap()),
        prior(&original)
    );
}

#[test]
fn format_2_keeps_its_meaning() {
    let snapshot: Snapshot<usize> = serde_json::from_str(JSON_V2).unwrap();
    assert_eq!(postcard::from_bytes(POSTCARD_V2), Ok(snapshot.clone()));
    assert!(serde_json::to_string(&snapshot).unwrap() == JSON_V2.trim_end());
    let mut bandit = snapshot.restore().unwrap();
    // A context and attributes that are built today must meet the cell that they were saved in.
    let cells = |bandit: &ContextualBandit<usize>| {
        serde_json::to_value(bandit).unwrap()["v2"]["cells"]
            .as_array()
            .unwrap()
            .len()
    };
    let before = cells(&bandit);
    let attributes = Context::new()
        .number("price", 7)
        .vector("text", &[0.5, 7.0, -1.0]);
    bandit.set_attributes(1, &attributes).unwrap();
    for arm in [0, 1, 3] {
        bandit.update(&rich_context(2), arm, 10).unwrap();
    }
    assert_eq!(cells(&bandit), before + 2);
}

#[test]
fn a_bandit_of_format_1_is_saved_anew_and_overcomes_what_it_believed() {
    let old: ContextualBandit<usize> = serde_json::from_str(JSON).unwrap();
    let mut bandit: ContextualBandit<usize> =
        toml::from_str(&toml::to_string(&old).unwrap()).unwrap();
    let before = old.report(&context(1)).unwrap();
    assert_eq!(before.arms.iter().map(|row| row.plays).sum::<u64>(), 603);
    for (rate, row) in rates(&bandit, &context(1)).into_iter().zip(before.arms) {
        assert!(
            (rate - row.rate).abs() < 0.1 * (row.interval.1 - row.interval.0),
            "{rate} for {row:?}"
        );
    }
    // It believed arm 2 the best here. The baseline is dropped on the way.
    bandit.reseed(1);
    for stage in [2_000, 20_000] {
        for play in 0..stage {
            let arm = bandit.select(&context(play)).unwrap();
            bandit
                .update(&context(play), arm, if arm == play % 2 { 150 } else { 30 })
                .unwrap();
        }
        assert_eq!([0, 1].map(|play| leader(&bandit, &context(play))), [0, 1]);
    }
    assert!(
        serde_json::to_string(&bandit)
            .unwrap()
            .contains(r#""baseline":null"#)
    );
}

#[test]
fn format_1_keeps_its_meaning() {
    let snapshot: Snapshot<usize> = serde_json::from_str(JSON).unwrap();
    assert_eq!(postcard::from_bytes(POSTCARD), Ok(snapshot.clone()));
    assert_eq!(serde_json::to_string(&snapshot).unwrap(), JSON.trim_end());
    let bandit = snapshot.restore().unwrap();
    assert_eq!(bandit.in_flight(2), Some(5));
    assert_close(
        &rates(&bandit, &context(1)),
        &[79.972_584_07, 83.933_276_22, 90.096_537_46],
    );
    let with_slot = context(5).category("slot", 3);
    assert_close(
        &rates(&bandit, &with_slot),
        &[104.419_587_5, 107.220_970_0, 123.893_094_4],
    );
}

#[test]
fn a_newer_format_is_refused_by_its_number() {
    let snapshot: Snapshot<usize> = serde_json::from_str(r#"{"v3": {"new": 1}}"#).unwrap();
    let error = snapshot.restore().unwrap_err().to_string();
    assert!(error.contains("format version is 3"), "{error}");
}

/// The JSON pointers of a value and all that it holds, but of a long list only the start.
fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    if let Some(fields) = value.as_object() {
        for (name, field) in fields {
            pointers(field, format!("{at}/{name}"), found);
        }
    } else if let Some(items) = value.as_array() {
        let most = if items.len() > 4 { 1 } else { 4 };
        for (index, item) in items.iter().enumerate().take(most) {
            pointers(item, format!("{at}/{index}"), found);
        }
    }
    found.push(at);
}

#[test]
fn a_damaged_snapshot_is_refused_or_still_works() {
    [JSON, JSON_V2].into_iter().for_each(damage_everywhere);
}

fn damage_everywhere(json: &str) {
    let whole: Value = serde_json::from_str(json).unwrap();
    let mut places = Vec::new();
    pointers(&whole, String::new(), &mut places);
    let mut refused = 0;
    for place in places {
        for damage in [
            json!(0),
            json!(-1e300),
            json!(1e40),
            json!(u64::MAX),
            json!([]),
        ] {
            let mut damaged = whole.clone();
            *damaged.pointer_mut(&place).unwrap() = damage;
            let Ok(snapshot) = serde_json::from_value::<Snapshot<usize>>(damaged) else {
                continue;
            };
            match snapshot.restore() {
                Ok(mut bandit) => {
                    for play in 0..3 {
                        let arm = bandit.select(&context(play)).unwrap();
                        bandit.update(&context(play), arm, 150).unwrap();
                    }
                    let rates = rates(&bandit, &context(1));
                    assert!(rates.iter().all(|rate| rate.is_finite()), "{place}");
                }
                Err(Error::InvalidSnapshot { .. }) => refused += 1,
                Err(other) => panic!("{place}: {other}"),
            }
        }
    }
    assert!(refused > 100, "{refused}");
}

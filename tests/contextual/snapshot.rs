//! Saving and restoring.

use multiarm::contextual::{Context, ContextualBandit, Snapshot};
use multiarm::rand::RngExt;
use multiarm::{Error, RewardScale};
use serde_json::{Value, json};

use crate::{rates, rng};

/// Written by the first release with format 1, from `played()`. Never regenerate them.
const JSON: &str = include_str!("data/snapshot_v1.json");
const POSTCARD: &[u8] = include_bytes!("data/snapshot_v1.postcard");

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

/// A bandit that uses every part of the format.
fn played() -> ContextualBandit<usize> {
    let builder = ContextualBandit::builder(0..2).scale(RewardScale::new(0, 200).unwrap());
    let mut bandit = builder.half_life(5_000).floor(0.1).seed(1).build().unwrap();
    play(&mut bandit, 100);
    bandit.add_arm(2).unwrap();
    play(&mut bandit, 500);
    // Some of these successes wait for the plays that are left in flight.
    for _ in 0..8 {
        bandit.select_among(&context(0), [2]).unwrap();
    }
    for _ in 0..3 {
        bandit.update(&context(0), 2, 150).unwrap();
    }
    bandit
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let close = |(a, b): (&f64, &f64)| (a / b - 1.0).abs() < 1e-8;
    assert!(
        found.iter().zip(expected).all(close),
        "{found:?} for {expected:?}"
    );
}

#[test]
fn a_restored_bandit_carries_on_as_the_original() {
    let mut original = played();
    let json = serde_json::to_string(&original).unwrap();
    let bytes = postcard::to_stdvec(&original).unwrap();
    let text = toml::to_string(&original).unwrap();
    assert!(json.contains(r#""waiting":[{"#));
    original.reseed(5);
    let choices = play(&mut original, 500);
    for mut restored in [
        serde_json::from_str::<ContextualBandit<usize>>(&json).unwrap(),
        postcard::from_bytes(&bytes).unwrap(),
        toml::from_str(&text).unwrap(),
    ] {
        assert_eq!(serde_json::to_string(&restored).unwrap(), json);
        restored.reseed(5);
        assert_eq!(play(&mut restored, 500), choices);
        assert_close(
            &rates(&restored, &context(1)),
            &rates(&original, &context(1)),
        );
    }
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
    let snapshot: Snapshot<usize> = serde_json::from_str(r#"{"v2": {"new": 1}}"#).unwrap();
    let error = snapshot.restore().unwrap_err().to_string();
    assert!(error.contains("format version is 2"), "{error}");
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
    let whole: Value = serde_json::from_str(JSON).unwrap();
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

//! What is refused, and what is harmless.

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::RngExt;
use multiarm::rand::seq::IndexedRandom;
use multiarm::{Error, RewardScale};

use crate::{bandit, leader, rates, rng, trained};

fn with_features(count: usize) -> Context {
    (0..count).fold(Context::new(), |context, i| {
        context.number(format!("x{i}"), i)
    })
}

#[test]
fn a_refused_call_names_the_cause_and_changes_nothing() {
    let [(mut bandit, good), (mut twin, _)] = [trained(), trained()];
    let fresh = || Context::new().category("fresh", 1);
    let faults = [
        (fresh().number("age", f64::NAN), "\"age\" is NaN"),
        (fresh().number("age", f32::NEG_INFINITY), "\"age\" is -inf"),
        (fresh().category("fresh", 1), "\"fresh\" appears twice"),
        (fresh().number("fresh", 2), "\"fresh\" appears twice"),
        (
            fresh().vector("v", &[0.0, f32::NAN]),
            "\"v\" has NaN at index 1",
        ),
        (fresh().vector("v", &[]), "\"v\" has length 0"),
        (fresh().vector("v", &[0.0; 4_097]), "\"v\" has length 4097"),
        (fresh().tags("fresh", ["a"]), "\"fresh\" appears twice"),
        (with_features(1_025), "limit of 1024 features"),
    ];
    for (context, cause) in faults {
        let errors = [
            bandit.select(&context).unwrap_err(),
            bandit.select_among(&context, [1]).unwrap_err(),
            bandit.select_many(&context, 2).unwrap_err(),
            bandit.decide(&context).unwrap_err(),
            bandit.update(&context, 1, true).unwrap_err(),
            bandit.record(&context, 1, 2, 3).unwrap_err(),
            bandit.set_attributes(1, &context).unwrap_err(),
            bandit.report(&context).unwrap_err(),
            bandit.probabilities(&context).unwrap_err(),
        ];
        for error in errors {
            assert!(matches!(error, Error::InvalidContext { .. }));
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
    assert_eq!(
        bandit.select_among(&fresh(), [0_usize; 0]),
        Err(Error::NoEligibleArm)
    );
    assert!(matches!(
        bandit.decide_among(&fresh(), [1, 99]),
        Err(Error::UnknownArm { .. })
    ));
    assert!(matches!(
        bandit.update(&fresh(), 99, true),
        Err(Error::UnknownArm { .. })
    ));
    assert!(matches!(
        bandit.update(&fresh(), 1, 1.5),
        Err(Error::InvalidReward { .. })
    ));
    assert!(matches!(bandit.add_arm(1), Err(Error::DuplicateArm { .. })));

    assert_eq!(bandit.influences(), twin.influences());
    assert_eq!(bandit.report(&good), twin.report(&good));
    assert_eq!(bandit.select_many(&good, 8), twin.select_many(&good, 8));
    assert!(bandit.select(&with_features(1_024)).is_ok());
}

#[test]
fn false_is_the_stated_worst_end_and_an_absurd_amount_is_refused() {
    let builder = ContextualBandit::builder(0..2).scale(RewardScale::new(500, 0).unwrap());
    let (mut bandit, context) = (builder.build().unwrap(), Context::new());
    bandit.update(&context, 1, 2_000).unwrap();
    let error = bandit.update(&context, 1, 1.7e12).unwrap_err();
    assert!(error.to_string().contains("500"), "{error}");
    (0..1_000).for_each(|_| bandit.update(&context, 0, false).unwrap());
    assert!((rates(&bandit, &context)[0] - 500.0).abs() < 5.0);
}

#[test]
fn a_vector_keeps_the_length_that_its_name_first_had() {
    let mut bandit = bandit(2);
    let of_length = |length| Context::new().vector("prompt", &vec![1.0; length]);
    // A refused call does not fix the length.
    bandit.update(&of_length(5), 0, 7.0).unwrap_err();
    bandit.select(&of_length(3)).unwrap();
    bandit.set_attributes(0, &of_length(8)).unwrap();
    let errors = [
        bandit.select(&of_length(4)).unwrap_err(),
        bandit.update(&of_length(4), 0, true).unwrap_err(),
        bandit.record(&of_length(4), 0, 1, 1).unwrap_err(),
        bandit.report(&of_length(4)).unwrap_err(),
        bandit.set_attributes(1, &of_length(4)).unwrap_err(),
    ];
    for error in errors {
        assert!(
            error.to_string().contains("\"prompt\" has length 4"),
            "{error}"
        );
    }
    assert_eq!(bandit.report(&of_length(3)).unwrap().arms[0].plays, 0);
}

#[test]
fn bad_settings_are_refused() {
    let builder = || ContextualBandit::builder(0..2);
    for bad in [
        builder().half_life(0),
        builder().floor(1.5),
        builder().floor(f64::NAN),
    ] {
        assert!(matches!(bad.build(), Err(Error::OutOfRange { .. })));
    }
    assert_eq!(ContextualBandit::new(0..0).unwrap_err(), Error::NoArms);
    assert!(matches!(
        ContextualBandit::new([1, 1]),
        Err(Error::DuplicateArm { .. })
    ));
    assert!(matches!(
        bandit(1).remove_arm(0),
        Err(Error::LastArm { .. })
    ));
}

/// The share of right choices in the second half of a run, when the sign of `x` names the arm that
/// pays. `disturb` is given the play's number and `x`, and makes the context.
fn accuracy(disturb: impl Fn(u32, f64) -> Context) -> f64 {
    let (mut bandit, mut rng, mut right) = (bandit(2), rng(), 0.0);
    for play in 0..4_000 {
        let x = rng.random_range(-1.0..1.0);
        let context = disturb(play, x);
        let arm = bandit.select(&context).unwrap();
        let is_right = arm == usize::from(x > 0.0);
        let rate = if is_right { 0.8 } else { 0.2 };
        bandit.update(&context, arm, rng.random_bool(rate)).unwrap();
        right += f64::from(is_right && play >= 2_000) / 2_000.0;
    }
    right
}

#[test]
fn odd_columns_are_harmless() {
    let plain = |x: f64| Context::new().number("x", x);
    let long = "é".repeat(1_000);
    let cases: [&dyn Fn(u32, f64) -> Context; 8] = [
        &|_, x| plain(x).number("constant", 7).category("same", "always"),
        &|play, x| plain(if play == 0 { 1e300 } else { x }),
        &|play, x| plain(if play == 1_000 { f64::MIN } else { x }),
        &|play, x| plain(if play % 200 == 1 { f64::MAX } else { x }),
        &|play, x| plain(x).number("time", 1.8e18 + 1e9 * f64::from(play)),
        &|play, x| plain(if play < 300 { 0.0 } else { x }),
        &|play, x| {
            plain(x)
                .category("", play % 2)
                .category("\0|:\n 名", "\"\u{202e}")
        },
        // These names differ only past the point where they are cut for display.
        &|_, x| {
            Context::new()
                .number(format!("a{long}1"), x)
                .number(format!("a{long}2"), 0)
        },
    ];
    for (case, disturb) in cases.into_iter().enumerate() {
        // Right choices leave `x` a margin of a tenth of its range; chance would give a half.
        let accuracy = accuracy(disturb);
        assert!(accuracy > 0.9, "case {case}: {accuracy}");
    }
}

#[test]
fn endless_values_and_names_take_bounded_memory_and_spoil_nothing() {
    let mut bandit = bandit(2);
    let mut play = |id: usize| {
        // Two regular users come among the ids that never return.
        let user = if id % 50 < 2 { id % 50 } else { id };
        let context = Context::new()
            .category("user", user)
            .number(format!("n{id}"), 1);
        let arm = bandit.select(&context).unwrap();
        bandit
            .update(&context, arm, arm == usize::from(user == 1))
            .unwrap();
    };
    // By now the cells have been thinned twice.
    let filling = allocation_counter::measure(|| (0..110_000).for_each(&mut play));
    let after = allocation_counter::measure(|| (110_000..220_000).for_each(&mut play));
    let peak = filling.bytes_current + after.bytes_max as i64;
    assert!(
        peak < 32_000_000 && peak < filling.bytes_max as i64 * 11 / 10,
        "{filling:?} {after:?}"
    );
    let user = |id: usize| Context::new().category("user", id);
    assert_eq!([0, 1, 777].map(|id| leader(&bandit, &user(id))), [0, 1, 0]);
}

#[test]
fn extreme_numbers_and_amounts_leave_every_figure_finite() {
    let extremes = [
        0.0,
        5e-324,
        1e-300,
        -1.0,
        1.0,
        1.0 + 1e-15,
        1e9,
        1e150,
        -1e300,
        f64::MAX,
    ];
    let mut rng = rng();
    for run in 0..60 {
        let amounts = &extremes[..1 + run as usize % 8];
        let mut builder = ContextualBandit::builder(0..3).seed(run);
        if run % 2 == 0 {
            builder = builder.half_life(1 + run);
        }
        let mut bandit = builder
            .scale(
                RewardScale::new(
                    amounts
                        .iter()
                        .fold(1e-9, |a: f64, b| a.max(b.abs() / 900.0)),
                    0,
                )
                .unwrap(),
            )
            .build()
            .unwrap();
        for play in 0..400 {
            let mut pick = |values: &[f64]| *values.choose(&mut rng).unwrap();
            let context = Context::new()
                .number("x", pick(&extremes[..2 + run as usize % 9]))
                .vector(
                    "v",
                    &[
                        pick(amounts).min(3e38) as f32,
                        -pick(amounts).min(3e38) as f32,
                    ],
                )
                .category("c", play % 3);
            let arm = bandit.select(&context).unwrap();
            bandit.update(&context, arm, pick(amounts)).unwrap();
            if play % 57 == 0 {
                for row in bandit.report(&context).unwrap().arms {
                    let (low, high) = row.interval;
                    let sum = row.rate + low + high + row.prob_best + row.expected_loss;
                    assert!(sum.is_finite(), "run {run}: {row:?}");
                }
                assert!(bandit.influences().iter().all(|each| each.gain.is_finite()));
            }
        }
        #[cfg(feature = "serde")]
        bandit.snapshot().restore().unwrap();
    }
}

//! The simulator with rewards that are amounts.

use multiarm::policy::{Thompson, Uniform};
use multiarm::sim::{Amounts, Environment, Late, Payout, Simulation};
use multiarm::{Error, RewardScale};

use crate::assert_matches;

fn scale(worst: i32, best: i32) -> RewardScale {
    RewardScale::new(worst, best).unwrap()
}

fn fixed(scale: RewardScale, amounts: [f64; 2]) -> Amounts {
    Amounts::new(scale, amounts.map(|amount| Payout::fixed(amount).unwrap())).unwrap()
}

#[test]
fn each_payout_has_the_mean_that_it_states() -> Result<(), Error> {
    let exponential = rand_distr::Exp::new(0.25).unwrap();
    for (payout, mean) in [
        (Payout::normal(-3.0, 2.0)?, -3.0),
        (Payout::log_normal(42.0, 0.8)?, 57.839_366),
        (Payout::log_normal(42.0, 0.8)?.with_chance(0.03)?, 1.735_181),
        (
            Payout::normal(80.0, 5.0)?.or(0.02, Payout::fixed(5e3)?)?,
            178.4,
        ),
        (Payout::from_distribution(4.0, exponential)?, 4.0),
    ] {
        assert!((payout.mean() - mean).abs() < 1e-6, "{payout:?}");
        let arm = Amounts::new(scale(0, 10), [payout])?;
        let summary = Simulation::new(arm, 500).runs(200).run(Uniform::new)?;
        assert_matches(summary.winnings.scaled(1.0 / 500.0), mean, 0.0);
    }
    Ok(())
}

#[test]
fn regret_is_in_the_users_units_in_either_direction() {
    for (scale, amounts, best) in [
        (scale(0, 200), [100.0, 150.0], 1),
        (scale(500, 0), [100.0, 150.0], 0),
        (scale(0, 1), [-150.0, -100.0], 1),
        (scale(1, 0), [-100.0, -150.0], 1),
    ] {
        let late = Late::by(fixed(scale, amounts), 3);
        let summary = Simulation::new(late, 400)
            .runs(10)
            .run(Thompson::new)
            .unwrap();
        let wasted = 400.0 * summary.shares[1 - best].mean;
        assert!(wasted > 0.0 && wasted < 200.0, "{wasted}");
        assert!((summary.regret.mean - 50.0 * wasted).abs() < 1e-6);
        let winnings = (400.0 - wasted) * amounts[best] + wasted * amounts[1 - best];
        assert!((summary.winnings.mean - winnings).abs() < 1e-6);
        assert_eq!(summary.identification_error.mean, 0.0);
        assert_eq!(summary.scale, Some(scale));
    }
}

#[test]
fn a_users_environment_needs_only_a_scale_to_play_amounts() {
    /// Arm 0 takes 100 ms. Arm 1 takes 50, until it slows to 300 at play 10.
    #[derive(Clone)]
    struct Routes;

    impl Environment for Routes {
        fn arms(&self) -> usize {
            2
        }

        fn scale(&self) -> Option<RewardScale> {
            Some(scale(500, 0))
        }

        fn rate(&self, arm: usize, play: u64) -> f64 {
            [100.0, if play < 10 { 50.0 } else { 300.0 }][arm]
        }
    }

    let summary = Simulation::new(Routes, 20).run(Uniform::new).unwrap();
    assert_matches(summary.regret, 5.0 * 50.0 + 5.0 * 200.0, 0.0);
    assert_matches(summary.winnings, 10.0 * 75.0 + 10.0 * 200.0, 0.0);
}

#[test]
fn the_amounts_drawn_do_not_depend_on_the_policy() -> Result<(), Error> {
    // The same distribution, drawn with different numbers of random words.
    let coin = Payout::fixed(5.0)?.with_chance(0.5)?;
    let wasteful = Payout::normal(5.0, 0.0)?.with_chance(0.5)?;
    let arms = Amounts::new(scale(0, 5), [coin, wasteful])?;
    let mut simulation = Simulation::new(arms, 200).runs(5);
    let (even, thompson) = (
        simulation.run(Uniform::new)?,
        simulation.run(Thompson::new)?,
    );
    assert_eq!(even.winnings, thompson.winnings);
    Ok(())
}

#[test]
fn bad_payouts_are_refused() {
    let one = || Payout::fixed(1.0).unwrap();
    for (payout, cause) in [
        (Payout::fixed(f64::NAN), "mean amount is NaN"),
        (Payout::normal(0.0, -1.0), "deviation is -1"),
        (Payout::log_normal(0.0, 1.0), "median is 0"),
        (Payout::log_normal(1.0, 100.0), "mean amount is inf"),
        (one().with_chance(1.5), "chance is 1.5"),
        (one().or(f64::NAN, one()), "chance is NaN"),
    ] {
        let message = payout.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(matches!(Amounts::new(scale(0, 1), []), Err(Error::NoArms)));
}

#[cfg(feature = "serde")]
#[test]
fn a_summary_survives_json_even_with_unknown_errors() {
    for runs in [1, 5] {
        let mut simulation = Simulation::new(fixed(scale(9, 0), [1.0, 2.0]), 10).runs(runs);
        let summary = simulation.run(Thompson::new).unwrap();
        let json = serde_json::to_string(&summary).unwrap();
        assert_eq!(summary, serde_json::from_str(&json).unwrap());
    }
}

//! The simulator's own bookkeeping.

use multiarm::policy::{Thompson, Uniform, WinStayLoseShift};
use multiarm::sim::{Bernoulli, Environment, Late, Simulation, Switching};
use multiarm::{Bandit, Generator};

use crate::{assert_matches, machines};

#[test]
fn a_run_without_chance_is_counted_exactly() {
    let environment = Switching::new([0.0, 1.0])
        .unwrap()
        .then(6, [1.0, 0.0])
        .unwrap();
    let summary = Simulation::new(environment, 10)
        .runs(3)
        .checkpoints(2)
        .run(WinStayLoseShift::new)
        .unwrap();
    // It plays 0 1 1 1 1, then 1 1 0 0 0, and ends believing in arm 1.
    assert_eq!(
        (summary.winnings.mean, summary.winnings.std_error),
        (8.0, 0.0)
    );
    assert_eq!((summary.regret.mean, summary.regret_p99), (2.0, 2.0));
    assert_eq!(
        (summary.shares[0].mean, summary.identification_error.mean),
        (0.4, 1.0)
    );
    let curve: Vec<_> = summary
        .curve
        .iter()
        .map(|at| {
            (
                at.plays,
                at.payout_rate.mean,
                at.regret.mean,
                at.shares[1].mean,
            )
        })
        .collect();
    assert_eq!(curve, [(5, 0.8, 1.0, 0.8), (10, 0.8, 2.0, 0.4)]);
}

#[test]
fn late_rewards_arrive_when_they_should_and_none_is_lost() {
    let arms = || Bernoulli::new([0.0, 1.0]).unwrap();
    for (late, wasted) in [
        (Late::by(arms(), 3), 4.0),
        (Late::in_batches(arms(), 7).unwrap(), 7.0),
        (Late::by(arms(), u64::MAX), 20.0),
    ] {
        let simulation = Simulation::new(late, 20).runs(1);
        let mut simulation =
            simulation.measure(|bandit| bandit.iter().map(|(_, arm)| arm.plays() as f64).sum());
        let summary = simulation.run(WinStayLoseShift::new).unwrap();
        assert_eq!(
            (summary.regret.mean, summary.measured.unwrap().mean),
            (wasted, 20.0)
        );
    }
}

#[test]
fn standard_errors_and_the_percentile_are_those_of_a_binomial() {
    let summary = machines(&[1.0, 0.0], 100, 40_000)
        .run(Uniform::new)
        .unwrap();
    assert_matches(summary.regret, 50.0, 0.0);
    // A standard deviation from n runs has a relative error of 1 / √(2n).
    assert!((summary.regret.std_error / (5.0 / 200.0) - 1.0).abs() < 4.0 / 80_000_f64.sqrt());
    // The CDF is 0.9824 at 60, 0.9895 at 61 and 0.9940 at 62.
    assert!((61.0..=62.0).contains(&summary.regret_p99));
}

#[test]
fn the_environments_luck_does_not_depend_on_the_policy() {
    let mut simulation = machines(&[0.3, 0.3], 500, 20);
    let (even, thompson) = (
        simulation.run(Uniform::new).unwrap(),
        simulation.run(Thompson::new).unwrap(),
    );
    assert_eq!(even.winnings, thompson.winnings);
    assert_eq!(thompson, simulation.run(Thompson::new).unwrap());
    assert_ne!(
        even.winnings,
        simulation.seed(1).run(Uniform::new).unwrap().winnings
    );
}

#[test]
fn changes_are_detected_only_if_asked() {
    let outage = Switching::new([1.0]).unwrap().then(500, [0.0]).unwrap();
    let noticed = |bandit: &Bandit<usize>| f64::from(bandit.report().arms[0].change.is_some());
    let simulation = || {
        Simulation::new(outage.clone(), 600)
            .runs(1)
            .measure(noticed)
    };
    let found = [simulation(), simulation().detect_changes()].map(|mut simulation| {
        simulation
            .run(Thompson::new)
            .unwrap()
            .measured
            .unwrap()
            .mean
    });
    assert_eq!(found, [0.0, 1.0]);
}

#[test]
fn progress_rises_to_the_total() {
    let mut seen = Vec::new();
    let simulation = Simulation::new(Bernoulli::random(2).unwrap(), 100).runs(50_000);
    simulation
        .progress(|done, total| seen.push((done, total)))
        .run(Uniform::new)
        .unwrap();
    assert!(seen.len() > 1 && seen.is_sorted_by(|a, b| a < b));
    assert_eq!(seen.last(), Some(&(50_000, 50_000)));
}

#[cfg(feature = "rayon")]
#[test]
fn any_number_of_threads_gives_the_same_summary() {
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            machines(&[0.5, 0.4, 0.3], 200, 3_001)
                .run(Thompson::new)
                .unwrap()
        })
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn bad_settings_and_environments_are_refused() {
    #[derive(Clone)]
    struct Broken(usize, f64, f64);

    impl Environment for Broken {
        fn arms(&self) -> usize {
            self.0
        }

        fn rate(&self, _: usize, _: u64) -> f64 {
            self.1
        }

        fn reward(&mut self, _: usize, _: u64, _: &mut Generator) -> f64 {
            self.2
        }
    }

    for (broken, cause) in [
        (Broken(0, 0.5, 1.0), "no arms"),
        (Broken(2, f64::NAN, 1.0), "rate is NaN"),
        (Broken(2, 0.5, 7.0), "reward is 7"),
    ] {
        assert!(
            Simulation::new(broken, 10)
                .run(Uniform::new)
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
    }
    assert!(machines(&[0.5], 0, 1).run(Uniform::new).is_err());
    assert!(machines(&[0.5], 1, 0).run(Uniform::new).is_err());
    assert!(
        machines(&[0.5], 1, 1)
            .checkpoints(0)
            .run(Uniform::new)
            .is_err()
    );
    assert!(
        Bernoulli::new([0.0; 0]).is_err()
            && Bernoulli::new([1.5]).is_err()
            && Bernoulli::random(0).is_err()
    );
    let switching = || Switching::new([0.1, 0.2]).unwrap();
    assert!(switching().then(0, [0.2, 0.1]).is_err() && switching().then(5, [0.2]).is_err());
    assert!(Late::in_batches(switching(), 0).is_err());
}

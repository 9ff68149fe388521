//! Environments with segments, with arms that come and go, and with late misses.

use std::ops::Range;

use multiarm::policy::{Thompson, Uniform};
use multiarm::sim::{Bernoulli, Environment, Late, Segments, Simulation};
use multiarm::{Generator, rand::SeedableRng};

use crate::assert_matches;

/// Nine visitors in ten prefer arm 0, and the others arm 1.
fn divided() -> Segments<Bernoulli> {
    let rates = |rates: [f64; 2]| Bernoulli::new(rates).unwrap();
    Segments::new([(9.0, rates([0.6, 0.2])), (1.0, rates([0.1, 0.9]))]).unwrap()
}

#[test]
fn regret_is_against_each_visitors_own_best_arm() {
    let mut simulation = Simulation::new(divided(), 1_000).runs(200);
    let even = simulation.run(Uniform::new).unwrap();
    assert_matches(even.regret, 500.0 * (0.9 * 0.4 + 0.1 * 0.8), 0.0);
    assert_matches(even.winnings, 500.0 * (0.9 * 0.8 + 0.1 * 1.0), 0.0);
}

#[test]
fn a_run_is_stuck_if_a_small_segment_ends_on_a_wrong_arm() {
    let mut simulation = Simulation::new(divided(), 4_000).runs(20);
    let stuck = |summary: Result<multiarm::sim::Summary, _>| summary.unwrap().stuck.unwrap().mean;
    assert_eq!(stuck(simulation.run(Thompson::new)), 1.0);
    assert_eq!(stuck(simulation.run_segmented(Thompson::new)), 0.0);
    assert_eq!(stuck(simulation.run_contextual(|builder| builder)), 0.0);

    let plain = crate::machines(&[0.5, 0.4], 10, 1).run(Thompson::new);
    assert_eq!(plain.unwrap().stuck, None);
}

#[test]
fn a_bandit_for_each_segment_loses_what_separate_bandits_do() {
    let mut together = Simulation::new(divided(), 2_000).runs(300);
    let together = together.run_segmented(Thompson::new).unwrap();
    let alone = |rates, plays| {
        crate::machines(rates, plays, 300)
            .run(Thompson::new)
            .unwrap()
            .regret
    };
    let (most, rest) = (alone(&[0.6, 0.2], 1_800), alone(&[0.1, 0.9], 200));
    assert_matches(
        together.regret,
        most.mean + rest.mean,
        most.std_error.hypot(rest.std_error),
    );
    assert_eq!(together.identification_error.mean, 0.0);
}

#[test]
fn only_misses_are_late() {
    let rng = &mut Generator::seed_from_u64(0);
    let mut late = Late::misses(Bernoulli::new([0.0, 1.0]).unwrap(), 7);
    for (arm, delay) in [(0, 7), (1, 0), (0, 7)] {
        late.reward(arm, 0, rng);
        assert_eq!(late.delay(0), delay);
    }
}

#[test]
fn a_contextual_bandit_hears_every_late_result_by_the_end() {
    let summary = Simulation::new(Late::misses(divided(), 5_000), 300)
        .runs(2)
        .measure_contextual(|bandit, world, _| {
            let rows = bandit.report(&world.context()).unwrap().arms;
            rows.iter().map(|row| row.plays as f64).sum()
        })
        .run_contextual(|builder| builder);
    assert_eq!(summary.unwrap().measured.unwrap().mean, 300.0);
}

/// Ten arms, of which those in `live` exist, and a visitor may be given the oldest or the newest.
#[derive(Clone)]
struct Shelf {
    live: fn(usize) -> Range<usize>,
    ends: [usize; 2],
}

impl Environment for Shelf {
    fn arms(&self) -> usize {
        10
    }

    fn live(&self, play: u64) -> Range<usize> {
        (self.live)(play as usize / 100)
    }

    fn arrive(&mut self, play: u64, _: &mut Generator) {
        self.ends = [self.live(play).start, self.live(play).end - 1];
    }

    fn eligible(&self) -> Option<&[usize]> {
        Some(&self.ends)
    }

    fn rate(&self, arm: usize, _: u64) -> f64 {
        arm as f64 / 10.0
    }
}

fn shelf(live: fn(usize) -> Range<usize>) -> Simulation<'static, Late<Shelf>> {
    // Some results then come for arms that have left.
    let late = Late::by(Shelf { live, ends: [0; 2] }, 30);
    Simulation::new(late, 800).runs(3).checkpoints(8)
}

#[test]
fn every_learner_follows_arms_that_come_and_go() {
    let mut simulation = shelf(|stage| stage..stage + 3);
    for summary in [
        simulation.run(Thompson::new),
        simulation.run_segmented(Thompson::new),
        simulation.run_contextual(|builder| builder),
    ] {
        let summary = summary.unwrap();
        let mut plays_of_oldest = 0.0;
        for (stage, point) in summary.curve.iter().enumerate() {
            let [oldest, newest] = [stage, stage + 2].map(|arm| point.shares[arm].mean);
            assert!((oldest + newest - 1.0).abs() < 1e-9, "{point:?}");
            plays_of_oldest += 100.0 * oldest;
        }
        assert!((summary.regret.mean - 0.2 * plays_of_oldest).abs() < 1e-6);
    }
}

#[test]
fn a_new_arm_is_not_played_or_missed_before_it_joins() {
    let world = Segments::new([(1.0, Bernoulli::new([0.1, 0.9]).unwrap())]).unwrap();
    let mut simulation = Simulation::new(world.last_arm_from(200), 400)
        .runs(5)
        .checkpoints(2);
    let curve = simulation.run(Thompson::new).unwrap().curve;
    assert_eq!((curve[0].shares[1].mean, curve[0].regret.mean), (0.0, 0.0));
    assert!(curve[1].shares[1].mean > 0.9);
}

#[test]
fn impossible_worlds_are_refused_with_the_cause() {
    let arms = |count| Bernoulli::random(count).unwrap();
    let run = |live| shelf(live).run(Thompson::new).err();
    for (error, cause) in [
        (Segments::<Bernoulli>::new([]).err(), "number of segments"),
        (Segments::new([(0.0, arms(2))]).err(), "size"),
        (Segments::new([(f64::NAN, arms(2))]).err(), "size"),
        (
            Segments::new([(1.0, arms(2)), (1.0, arms(3))]).err(),
            "number of arms",
        ),
        (run(|stage| 0..9 - stage), "end of the live arms"),
        (run(|stage| 0..9 + stage), "end of the live arms"),
        (run(|stage| stage..2), "first live arm"),
    ] {
        let message = error.expect(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
}

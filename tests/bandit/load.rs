//! Results that depend on the plays in flight, and plays that hang.

#[path = "../../examples/router/balancers.rs"]
mod balancers;
#[path = "../../examples/router/world.rs"]
mod world;

use std::collections::VecDeque;

use multiarm::policy::{Floor, PolicyConfig, Thompson};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Builder, Generator, Play, RewardScale, SharedBandit};

use self::balancers::{Balancer, Kind};
use self::world::{Rule, TIME_OUT, WORLDS};
use crate::POLICIES;

impl Rule for SharedBandit<usize> {
    type Request = Play<usize>;

    fn send(&mut self, _: f64) -> (usize, Play<usize>) {
        let play = self.play();
        (*play.arm(), play)
    }

    fn reply(&mut self, play: Play<usize>, millis: Option<f64>, _: f64) {
        play.finish(millis.unwrap_or(TIME_OUT)).unwrap();
    }
}

fn by_latency(seed: u64) -> Builder<usize> {
    Bandit::builder(0..3)
        .scale(RewardScale::new(TIME_OUT, 0).unwrap())
        .seed(seed)
}

fn changes(router: &SharedBandit<usize>) -> Vec<u64> {
    let rows = router.lock().report().arms;
    rows.iter()
        .map(|row| row.change.map_or(0, |change| change.count))
        .collect()
}

/// Plays whose results come `delay` plays late. A result of `None` never comes.
struct Traffic {
    router: SharedBandit<usize>,
    waiting: VecDeque<(Play<usize>, Option<bool>)>,
    hung: Vec<Play<usize>>,
    delay: usize,
    luck: Generator,
}

impl Traffic {
    fn new(builder: Builder<usize>, delay: usize, seed: u64) -> Self {
        let router = builder.seed(seed).build().unwrap().share();
        let luck = Generator::seed_from_u64(!seed);
        Self {
            router,
            waiting: VecDeque::new(),
            hung: Vec::new(),
            delay,
            luck,
        }
    }

    /// The first arm's share of the `plays`. `rate` is given an arm and its other plays in flight.
    fn run(&mut self, plays: u32, rate: impl Fn(usize, usize) -> Option<f64>) -> f64 {
        let round = |_: &u32| {
            let play = self.router.play();
            let arm = *play.arm();
            let load = self
                .waiting
                .iter()
                .filter(|(other, _)| *other.arm() == arm)
                .count();
            self.waiting.push_back((
                play,
                rate(arm, load).map(|rate| self.luck.random_bool(rate)),
            ));
            while self.waiting.len() > self.delay {
                match self.waiting.pop_front().unwrap() {
                    (play, Some(paid)) => play.finish(paid).unwrap(),
                    (play, None) => self.hung.push(play),
                }
            }
            arm == 0
        };
        (0..plays).filter(round).count() as f64 / f64::from(plays)
    }
}

fn healthy(arm: usize, _: usize) -> Option<f64> {
    Some([0.97, 0.8, 0.7][arm])
}

fn hanging(arm: usize, load: usize) -> Option<f64> {
    healthy(arm, load).filter(|_| arm != 0)
}

#[test]
fn a_router_matches_or_beats_load_balancers_and_takes_no_queue_for_an_outage() {
    for (world, most) in WORLDS.iter().zip([1.03, 0.95, 0.95, 0.95, 0.95]) {
        let kinds = [Kind::Shuffle, Kind::LeastBusy, Kind::PeakEwma];
        let best = kinds
            .map(|kind| world.latency(&mut Balancer::new(kind, 1), 1))
            .into_iter()
            .fold(f64::MAX, f64::min);
        // Only a bandit that detects changes is meant to come back after an outage.
        let spared = usize::from(!world.outage.is_empty());
        for builder in [by_latency(1), by_latency(1).detect_changes()]
            .into_iter()
            .skip(spared)
        {
            let mut router = builder.build().unwrap().share();
            let latency = world.latency(&mut router, 1);
            assert!(!router.lock().report().to_string().contains("being probed"));
            assert!(latency < most * best, "{}: {latency}, {best}", world.name);
            assert!(
                changes(&router)[spared..].iter().all(|&count| count == 0),
                "{}",
                world.name
            );
        }
    }
}

#[test]
fn every_policy_that_goes_by_the_means_routes_by_load() {
    use PolicyConfig::{Ucb1, Uniform, WinStayLoseShift};

    let world = &WORLDS[1];
    let least_busy = world.latency(&mut Balancer::new(Kind::LeastBusy, 1), 1);
    // UCB1's bonus is far larger than these gaps.
    for policy in POLICIES
        .iter()
        .filter(|policy| ![Uniform, WinStayLoseShift, Ucb1].contains(policy))
    {
        let mut router = by_latency(1)
            .policy(policy.build().unwrap())
            .build()
            .unwrap()
            .share();
        let latency = world.latency(&mut router, 1);
        assert!(latency < 1.1 * least_busy, "{policy:?}: {latency}");
    }
}

#[test]
fn a_provider_is_kept_under_its_limit_and_the_report_says_so() {
    let limited =
        |arm, load| healthy(arm, load).map(|rate| if arm == 0 && load >= 11 { 0.0 } else { rate });
    for builder in [
        Bandit::builder(0..3),
        Bandit::builder(0..3).detect_changes(),
    ] {
        let mut traffic = Traffic::new(builder, 30, 1);
        traffic.run(3_000, limited);
        let before = traffic.router.lock().posterior(0).unwrap();
        let share = traffic.run(10_000, limited);
        let after = traffic.router.lock().posterior(0).unwrap();
        // It can take 11 of each 31 plays. The tolerance is four standard errors.
        let rate =
            (after.successes() - before.successes()) / (after.plays() - before.plays()) as f64;
        assert!(
            share > 0.34 && rate > 0.97 - 0.012,
            "{share}, {rate}: {}",
            traffic.router.lock().report()
        );
        let report = traffic.router.lock().report();
        assert!(
            report.arms[1..]
                .iter()
                .all(|row| row.load.is_none() && row.change.is_none()),
            "{report}"
        );
        assert_eq!(report.arms[0].load.unwrap().in_flight, 11, "{report}");
        assert!(
            report
                .to_string()
                .contains("with 11 or more plays in flight")
        );
    }
}

#[test]
fn load_that_has_no_effect_changes_no_choice() {
    for seed in 0..10 {
        let mut traffic = Traffic::new(Bandit::builder(0..3), 50, seed);
        traffic.run(10_000, healthy);
        let mut plain = Bandit::builder(0..3).seed(seed).build().unwrap();
        let (mut luck, mut waiting) = (Generator::seed_from_u64(!seed), VecDeque::new());
        for _ in 0..10_000 {
            let arm = plain.select();
            waiting.push_back((arm, luck.random_bool(healthy(arm, 0).unwrap())));
            if waiting.len() > 50
                && let Some((arm, paid)) = waiting.pop_front()
            {
                plain.update(arm, paid).unwrap();
            }
        }
        assert_eq!(traffic.router.lock().report(), plain.report());
    }
}

#[test]
fn a_route_that_hangs_loses_its_traffic_and_regains_it() {
    for policy in POLICIES {
        for are_released in [false, true] {
            let mut traffic =
                Traffic::new(Bandit::builder(0..3).policy(policy.build().unwrap()), 8, 1);
            let before = traffic.run(20_000, healthy);
            for _ in 0..2 {
                let during = traffic.run(20_000, hanging);
                assert!(during < 0.03, "{policy:?}: {during}");
                assert!(
                    traffic
                        .router
                        .lock()
                        .report()
                        .to_string()
                        .contains("0 has stopped answering")
                );
                if are_released {
                    traffic
                        .hung
                        .drain(..)
                        .for_each(|play| play.finish(true).unwrap());
                }
                traffic.run(1_000, healthy);
                let after = traffic.run(10_000, healthy);
                assert!(after > 0.9 * before, "{policy:?}: {before}, {after}");
            }
        }
    }
}

#[test]
fn a_leader_that_never_answers_and_one_that_hangs_at_times_lose_their_traffic() {
    let mut traffic = Traffic::new(Bandit::builder(0..3), 0, 1);
    for (arm, successes) in [(0, 970_000), (1, 800_000), (2, 700_000)] {
        traffic
            .router
            .lock()
            .record_plays(arm, successes, 1_000_000)
            .unwrap();
    }
    assert!(traffic.run(50_000, hanging) < 0.03);

    let mut traffic = Traffic::new(Bandit::builder(0..3), 8, 1);
    let turn = std::cell::Cell::new(0);
    let share = traffic.run(20_000, |arm, load| {
        turn.set(turn.get() + u32::from(arm == 0));
        healthy(arm, load).filter(|_| arm != 0 || turn.get().is_multiple_of(2))
    });
    assert!(share < 0.03, "{share}");
}

#[test]
fn decide_gives_the_true_chances_under_load_and_around_a_stall() {
    const DRAWS: usize = 4_000;
    let limited =
        |arm, load| Some([0.9, 0.8, 0.8][arm] * if arm == 0 && load > 6 { 0.3 } else { 1.0 });
    let cases: [&dyn Fn(usize, usize) -> Option<f64>; 2] = [&limited, &hanging];
    for rate in cases {
        let floor = Floor::new(Thompson::new(), 0.02).unwrap();
        let mut traffic = Traffic::new(Bandit::builder(0..3).policy(floor), 20, 1);
        traffic.run(3_000, rate);
        let row = traffic.router.lock().report().arms.remove(0);
        assert!(row.load.is_some() || row.stalled);
        let (mut excess, mut variance) = ([0.0; 3], [0.0; 3]);
        for _ in 0..DRAWS {
            traffic.run(1, rate);
            let chances = traffic.router.lock().probabilities().unwrap();
            let decision = traffic.router.decide().unwrap();
            assert_eq!(decision.probability, chances[*decision.arm.arm()].1);
            for (arm, chance) in chances {
                assert!(chance >= 0.02 / 3.0 - 1e-12);
                excess[arm] += f64::from(arm == *decision.arm.arm()) - chance;
                variance[arm] += chance * (1.0 - chance);
            }
            decision.arm.cancel();
        }
        assert!(
            (0..3).all(|arm| excess[arm].abs() < 4.0 * variance[arm].sqrt()),
            "{excess:?}, {variance:?}"
        );
    }
}

#[test]
fn load_follows_arms_that_come_and_go_and_a_bandit_that_is_replaced() {
    let mut traffic = Traffic::new(Bandit::builder([2, 1, 0]), 8, 1);
    traffic.run(2_000, healthy);
    traffic.run(500, hanging);
    traffic.router.lock().remove_arm(2).unwrap();
    assert!(traffic.run(2_000, hanging) < 0.05);
    traffic.router.lock().add_arm(2).unwrap();
    let stalled = |traffic: &Traffic| -> Vec<usize> {
        let rows = traffic.router.lock().report().arms.into_iter();
        rows.filter(|row| row.stalled).map(|row| row.arm).collect()
    };
    assert_eq!(stalled(&traffic), [0]);
    traffic.run(500, hanging);

    *traffic.router.lock() = Bandit::builder([0, 1, 2]).seed(1).build().unwrap();
    traffic.run(500, healthy);
    traffic.hung.clear();
    assert!(stalled(&traffic).is_empty());
}

#[test]
fn misses_that_come_late_are_neither_load_nor_a_stall() {
    for seed in 0..5 {
        let router = Bandit::builder(0..3).seed(seed).build().unwrap().share();
        let (mut luck, mut misses) = (Generator::seed_from_u64(!seed), VecDeque::new());
        for round in 0..20_000 {
            let play = router.play();
            match luck.random_bool([0.05, 0.04, 0.03][*play.arm()]) {
                true => play.finish(true).unwrap(),
                false => misses.push_back(play),
            }
            if misses.len() > 400 {
                misses.pop_front();
            }
            if round % 250 == 0 {
                let report = router.lock().report();
                assert!(
                    report
                        .arms
                        .iter()
                        .all(|row| row.load.is_none() && !row.stalled),
                    "{report}"
                );
            }
        }
    }
}

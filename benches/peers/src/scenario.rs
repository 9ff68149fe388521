//! The states and workloads that are timed.

use std::time::{Duration, Instant};

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::players::{Name, Player};

/// The rounds in one timing. Every start-up cost and rebuild falls inside them.
const ROUNDS: usize = 100_000;
/// A peer stops early after this long, since its cost per round is constant.
const TIME_LIMIT: Duration = Duration::from_millis(10);
const BLOCK: usize = 100;
const BATCH: usize = 1_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    Thompson,
    Greedy,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Twist {
    None,
    /// Rewards come a thousand at a time.
    Batches,
    /// The last arm has a record of 50%, and now pays nothing.
    Collapse,
    Strings,
    /// An arm is added or removed every hundred rounds.
    Churn,
    /// Each reward is the arm's rate itself.
    Fractions,
}

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    pub rule: Rule,
    pub arms: usize,
    /// The lowest and highest rate.
    pub rates: (f64, f64),
    /// Each arm's plays before the timing starts.
    pub plays: u64,
    /// Both shapes of the prior.
    pub prior: f64,
    pub twist: Twist,
}

pub const SPREAD: Scenario = Scenario {
    name: "Thompson",
    rule: Rule::Thompson,
    arms: 2,
    rates: (0.02, 0.12),
    plays: 1_000,
    prior: 1.0,
    twist: Twist::None,
};

pub const ALL: [Scenario; 12] = [
    SPREAD,
    Scenario {
        name: "Thompson, all rates equal",
        rates: (0.07, 0.07),
        ..SPREAD
    },
    Scenario {
        name: "ε-greedy",
        rule: Rule::Greedy,
        ..SPREAD
    },
    Scenario {
        name: "Thompson, cold start",
        plays: 0,
        ..SPREAD
    },
    Scenario {
        name: "Thompson, shapes below 1",
        plays: 0,
        prior: 0.01,
        ..SPREAD
    },
    Scenario {
        name: "Thompson, rates near 1",
        rates: (0.99, 1.0),
        ..SPREAD
    },
    Scenario {
        name: "Thompson, late batches",
        twist: Twist::Batches,
        ..SPREAD
    },
    Scenario {
        name: "Thompson, leader collapses",
        twist: Twist::Collapse,
        ..SPREAD
    },
    Scenario {
        name: "Thompson, string arms",
        twist: Twist::Strings,
        ..SPREAD
    },
    Scenario {
        name: "Thompson, changing arms",
        twist: Twist::Churn,
        ..SPREAD
    },
    Scenario {
        name: "Thompson, fractional rewards",
        twist: Twist::Fractions,
        ..SPREAD
    },
    Scenario {
        name: "ε-greedy, cold start",
        rule: Rule::Greedy,
        plays: 0,
        ..SPREAD
    },
];

impl Scenario {
    pub fn rate(&self, arm: usize) -> f64 {
        let (low, high) = self.rates;
        low + (high - low) * arm as f64 / (self.arms - 1) as f64
    }

    /// Gives each arm its history.
    pub fn prepare<P: Player>(&self, mut player: P) -> P {
        for arm in 0..self.arms {
            let famous = self.twist == Twist::Collapse && arm == self.arms - 1;
            let rate = if famous { 0.5 } else { self.rate(arm) };
            let successes = (rate * self.plays as f64).round() as u64;
            player.record(&Name::from_id(arm), successes, self.plays - successes);
        }
        player
    }

    /// Nanoseconds for one select and update, with the drawing of its reward.
    pub fn time<P: Player>(&self, player: P, seed: u64) -> f64 {
        let mut player = self.prepare(player);
        let mut rates: Vec<f64> = (0..self.arms).map(|arm| self.rate(arm)).collect();
        if self.twist == Twist::Collapse {
            rates[self.arms - 1] = 0.0;
        }
        // The arm that comes and goes.
        rates.push(0.07);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(!seed);
        let mut reward = |arm: &P::Arm| match self.twist {
            Twist::Fractions => rates[arm.id()],
            _ => f64::from(rng.random::<f64>() < rates[arm.id()]),
        };
        let mut late = Vec::with_capacity(BATCH);

        let start = Instant::now();
        let mut blocks = 0_usize;
        while blocks < ROUNDS / BLOCK
            && !(P::STEADY && blocks.is_power_of_two() && start.elapsed() > TIME_LIMIT)
        {
            if self.twist == Twist::Batches {
                late.extend((0..BLOCK).map(|_| player.select()));
                if late.len() == BATCH {
                    late.drain(..)
                        .for_each(|arm| player.update(&arm, reward(&arm)));
                }
            } else {
                for _ in 0..BLOCK {
                    let arm = player.select();
                    player.update(&arm, reward(&arm));
                }
            }
            match (self.twist, blocks % 2) {
                (Twist::Churn, 0) => player.add(Name::from_id(self.arms)),
                (Twist::Churn, _) => player.remove(&Name::from_id(self.arms)),
                _ => {}
            }
            blocks += 1;
        }
        start.elapsed().as_nanos() as f64 / (blocks * BLOCK) as f64
    }
}

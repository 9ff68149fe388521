//! Simulated logs, whose true values are known.

use multiarm::policy::{EpsilonGreedy, Policy, Thompson};
use multiarm::rand::distr::weighted::WeightedIndex;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Generator};

pub const ARMS: usize = 3;
/// How often a logging policy learns from its results.
const BATCHES: usize = 40;

pub struct Row {
    pub arm: usize,
    pub probability: f64,
    pub reward: f64,
}

/// Three arms whose rates are 0.7, 1 and 1.3 times `rate`.
#[derive(Clone, Copy, Debug)]
pub struct World {
    pub rate: f64,
    /// Whether all rates double over the log, while the best and worst arms change places.
    pub drifts: bool,
    pub plays: usize,
}

impl World {
    fn rate(&self, arm: usize, batch: usize) -> f64 {
        let lead = 0.3 * (arm as f64 - 1.0);
        if !self.drifts {
            return self.rate * (1.0 + lead);
        }
        let time = (batch as f64 + 0.5) / BATCHES as f64;
        self.rate * (1.0 + lead * (1.0 - 2.5 * time)) * (1.0 + time) / 1.5
    }

    /// The mean rate of a policy that plays the arms with these probabilities.
    pub fn value(&self, policy: [f64; ARMS]) -> f64 {
        let of_batch = |batch| (0..ARMS).map(move |arm| policy[arm] * self.rate(arm, batch));
        (0..BATCHES).flat_map(of_batch).sum::<f64>() / BATCHES as f64
    }

    fn log_of_bandit(&self, policy: impl Into<Box<dyn Policy>>, seed: u64) -> Vec<Row> {
        let mut bandit = Bandit::builder(0..ARMS).policy(policy).build().unwrap();
        let mut rng = Generator::seed_from_u64(seed);
        let mut log = Vec::with_capacity(self.plays);
        for batch in 0..BATCHES {
            let probabilities = bandit.probabilities().unwrap();
            let arms = WeightedIndex::new(probabilities.iter().map(|(_, chance)| chance)).unwrap();
            let rates: [f64; ARMS] = std::array::from_fn(|arm| self.rate(arm, batch));
            let mut counts = [(0, 0); ARMS];
            log.extend((0..self.plays / BATCHES).map(|_| {
                let arm = rng.sample(&arms);
                let success = rng.random::<f64>() < rates[arm];
                counts[arm].0 += u64::from(success);
                counts[arm].1 += 1;
                Row {
                    arm,
                    probability: probabilities[arm].1,
                    reward: f64::from(success),
                }
            }));
            for (arm, (successes, plays)) in counts.into_iter().enumerate() {
                bandit.record_plays(arm, successes, plays).unwrap();
            }
        }
        log
    }

    /// With no floor, so that a shunned arm's probability falls toward zero.
    pub fn log_of_thompson(&self, seed: u64) -> Vec<Row> {
        self.log_of_bandit(Thompson::new(), seed)
    }

    pub fn log_of_epsilon_greedy(&self, seed: u64) -> Vec<Row> {
        self.log_of_bandit(EpsilonGreedy::new(0.1).unwrap(), seed)
    }

    #[cfg(feature = "experiment")]
    pub fn log_of_experiment(&self, seed: u64) -> Vec<Row> {
        use std::sync::{Arc, Mutex};
        use std::time::{Duration, UNIX_EPOCH};

        use multiarm::experiment::{Experiment, MemoryStore};

        let period = Duration::from_secs(600);
        let now = Arc::new(Mutex::new(UNIX_EPOCH + 3_000_000 * period));
        let clock = Arc::clone(&now);
        let experiment = Experiment::builder("log", ["0", "1", "2"])
            .period(period)
            .window(period)
            .cycle(Duration::ZERO)
            .seed(!seed)
            .manual_sync()
            .open(MemoryStore::with_clock(move || *clock.lock().unwrap()))
            .unwrap();
        let mut rng = Generator::seed_from_u64(seed);
        let mut log = Vec::with_capacity(self.plays);
        for batch in 0..BATCHES {
            log.extend((0..self.plays / BATCHES).map(|_| {
                let shown = experiment.assign();
                let arm = shown.arm().parse().unwrap();
                let success = rng.random::<f64>() < self.rate(arm, batch);
                if success {
                    experiment.convert(&shown.ticket()).unwrap();
                }
                Row {
                    arm,
                    probability: shown.probability(),
                    reward: f64::from(success),
                }
            }));
            *now.lock().unwrap() += period;
            experiment.sync().unwrap();
        }
        log
    }
}

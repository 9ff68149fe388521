//! An experiment on a simulated clock, and visitors' actions that are due later.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use multiarm::experiment::{Experiment, ExperimentBuilder, MemoryStore};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Error, Generator};

pub const HOUR: Duration = Duration::from_secs(3_600);
pub const DAY: Duration = Duration::from_secs(86_400);

/// Arms are named by their place in a list of rates.
pub fn place(arm: &str) -> usize {
    arm.parse().expect("arms are named by their place")
}

pub fn builder(arms: usize) -> ExperimentBuilder {
    Experiment::builder("study", (0..arms).map(|arm| arm.to_string())).manual_sync()
}

pub fn launch() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_728_000_000)
}

/// `T` is an action that a visitor takes some time after their view.
pub struct Site<T> {
    pub experiment: Experiment,
    pub rng: Generator,
    period: Duration,
    periods_past: Arc<AtomicU64>,
    /// By the period in which they happen.
    due: BTreeMap<u64, Vec<T>>,
}

impl<T> Site<T> {
    pub fn open(builder: ExperimentBuilder, period: Duration, seed: u64) -> Result<Self, Error> {
        let mut rng = Generator::seed_from_u64(seed);
        let periods_past = Arc::new(AtomicU64::new(0));
        let clock = Arc::clone(&periods_past);
        let store = MemoryStore::with_clock(move || {
            launch() + period * clock.load(Ordering::Relaxed) as u32
        });
        Ok(Self {
            experiment: builder.period(period).seed(rng.random()).open(store)?,
            rng,
            period,
            periods_past,
            due: BTreeMap::new(),
        })
    }

    /// The time since launch.
    pub fn age(&self) -> Duration {
        self.period * self.periods_past.load(Ordering::Relaxed) as u32
    }

    pub fn after(&mut self, delay: Duration, action: T) {
        let period = (self.age() + delay).div_duration_f64(self.period) as u64;
        self.due.entry(period).or_default().push(action);
    }

    /// Takes this period's actions, and then moves to the next period and syncs.
    pub fn end_period<R>(
        &mut self,
        act: impl Fn(&Experiment, T) -> Result<R, Error>,
    ) -> Result<(), Error> {
        let period = self.periods_past.load(Ordering::Relaxed);
        for action in self.due.remove(&period).unwrap_or_default() {
            act(&self.experiment, action)?;
        }
        self.periods_past.store(period + 1, Ordering::Relaxed);
        self.experiment.sync()
    }
}

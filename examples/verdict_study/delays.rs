//! Worlds whose conversions take hours or days, so that most windows are still open.

use std::time::Duration;

use multiarm::Error;
use multiarm::experiment::{Experiment, Ticket, Verdict};
use multiarm::rand::RngExt;
use rand_distr::Exp1;

use crate::site::{DAY, HOUR, Site, builder, place};

#[derive(Debug, Clone)]
pub struct Delayed {
    /// The last arm is the best.
    pub rates: Vec<f64>,
    /// The share of conversions that are quick, and the means of the quick and the slow delays.
    /// Both are exponential.
    pub delays: (f64, Duration, Duration),
    /// How many times as long the best arm's delays are.
    pub best_is_slower: f64,
    pub window: Duration,
    pub period: Duration,
    /// The views come in `batches` of `batch`, `gap` apart.
    pub batches: u32,
    pub batch: u64,
    pub gap: Duration,
}

/// What one run showed.
pub struct Outcome {
    /// The conversions expected to be lost, against always showing the best arm.
    pub lost: f64,
    /// Whether the last look named another arm.
    pub wrong: bool,
}

/// A free trial: 2,400 views a day for six weeks, whose conversions take three days on average.
pub fn trial() -> Delayed {
    Delayed {
        rates: vec![0.04, 0.05, 0.06],
        delays: (0.0, HOUR, 3 * DAY),
        best_is_slower: 1.0,
        window: 14 * DAY,
        period: HOUR,
        batches: 42 * 24,
        batch: 100,
        gap: HOUR,
    }
}

/// Five batches of 20,000 emails, `gap` apart.
pub fn emails(gap: Duration) -> Delayed {
    Delayed {
        rates: vec![0.02, 0.025, 0.03, 0.04],
        delays: (0.7, HOUR, 18 * HOUR),
        best_is_slower: 1.0,
        window: 3 * DAY,
        period: HOUR / 6,
        batches: 5,
        batch: 20_000,
        gap,
    }
}

impl Delayed {
    fn best_rate(&self) -> f64 {
        self.rates[self.rates.len() - 1]
    }

    /// The conversions that an even split would lose.
    pub fn lost_evenly(&self) -> f64 {
        let mean = self.rates.iter().sum::<f64>() / self.rates.len() as f64;
        (self.best_rate() - mean) * f64::from(self.batches) * self.batch as f64
    }

    pub fn run(&self, seed: u64) -> Result<Outcome, Error> {
        let best = self.rates.len() - 1;
        let builder = builder(self.rates.len()).window(self.window);
        let (mut site, mut lost) = (Site::open(builder, self.period, seed)?, 0.0);
        let convert = |experiment: &Experiment, ticket: Ticket| experiment.convert(&ticket);
        let (quick_share, quick, slow) = self.delays;
        for batch in 1..=self.batches {
            for _ in 0..self.batch {
                let shown = site.experiment.assign();
                let arm = place(shown.arm());
                lost += self.best_rate() - self.rates[arm];
                if site.rng.random_bool(self.rates[arm]) {
                    let mean = [slow, quick][usize::from(site.rng.random_bool(quick_share))];
                    let stretch = [1.0, self.best_is_slower][usize::from(arm == best)];
                    let delay = mean.mul_f64(stretch * site.rng.sample::<f64, _>(Exp1));
                    site.after(delay, shown.ticket());
                }
            }
            while site.age() < batch * self.gap {
                site.end_period(convert)?;
            }
        }
        let wrong = match site.experiment.report().verdict() {
            Verdict::Winner(arm) | Verdict::GoodEnough(arm) => place(&arm) != best,
            Verdict::Continue => false,
        };
        Ok(Outcome { lost, wrong })
    }
}

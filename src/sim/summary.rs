//! Averages over runs.

use std::fmt;

use super::run::Trace;

/// A mean over runs, with its standard error.
///
/// It displays as `mean ± error`, to the precision asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error, which is infinite for a single run.
    pub std_error: f64,
}

impl Estimate {
    /// The estimate of `factor` times the quantity, such as 100 for a percentage.
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            mean: self.mean * factor,
            std_error: self.std_error * factor.abs(),
        }
    }
}

/// The mean of independent values, which is NaN if there are none.
///
/// ```
/// let estimate: multiarm::sim::Estimate = [1.0, 3.0].into_iter().collect();
/// assert_eq!(format!("{estimate:.1}"), "2.0 ± 1.0");
/// ```
impl FromIterator<f64> for Estimate {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Moments::default();
        values.into_iter().for_each(|value| moments.add(value));
        moments.estimate()
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(2);
        let text = format!("{:.digits$} ± {:.digits$}", self.mean, self.std_error);
        write!(f, "{text:>0$}", f.width().unwrap_or(0))
    }
}

/// How a policy did, averaged over the runs of a [`Simulation`](super::Simulation).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The sum of a run's rewards.
    pub winnings: Estimate,
    /// The sum over a run's plays of the best rate less the chosen arm's.
    pub regret: Estimate,
    /// The regret that 99% of runs stay within.
    pub regret_p99: f64,
    /// The share of runs that end believing in an arm that is not the best: the committed arm
    /// where there is one, and otherwise the one of highest posterior mean.
    pub identification_error: Estimate,
    /// Each arm's share of the plays.
    pub shares: Vec<Estimate>,
    /// The course of a run, at evenly spaced plays up to the last.
    pub curve: Vec<Checkpoint>,
    /// The figure asked for with [`measure`](super::Simulation::measure).
    pub measured: Option<Estimate>,
}

/// The state of a run after some of its plays.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The plays so far.
    pub plays: u64,
    /// The winnings so far, for each play.
    pub payout_rate: Estimate,
    /// The regret so far.
    pub regret: Estimate,
    /// Each arm's share of the plays since the checkpoint before.
    pub shares: Vec<Estimate>,
}

/// A running mean and variance (Welford, 1962).
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, value: f64) {
        self.count += 1.0;
        let step = value - self.mean;
        self.mean += step / self.count;
        self.squares += step * (value - self.mean);
    }

    fn estimate(&self) -> Estimate {
        let variance = if self.count > 1.0 {
            self.squares / (self.count - 1.0)
        } else {
            f64::INFINITY
        };
        Estimate {
            mean: if self.count > 0.0 {
                self.mean
            } else {
                f64::NAN
            },
            std_error: (variance / self.count).sqrt(),
        }
    }
}

/// Gathers runs into a [`Summary`]. It keeps one number for each run, for the percentile.
pub(super) struct Tally<'a> {
    checkpoints: &'a [u64],
    totals: Vec<(Moments, Moments)>,
    plays: Vec<Moments>,
    all_plays: Vec<Moments>,
    misidentified: Moments,
    measured: Option<Moments>,
    regrets: Vec<f64>,
}

impl<'a> Tally<'a> {
    pub fn new(arms: usize, checkpoints: &'a [u64]) -> Self {
        let zero = Moments::default();
        Self {
            checkpoints,
            totals: vec![(zero, zero); checkpoints.len()],
            plays: vec![zero; arms * checkpoints.len()],
            all_plays: vec![zero; arms],
            misidentified: zero,
            measured: None,
            regrets: Vec::new(),
        }
    }

    pub fn add(&mut self, trace: &Trace, measured: Option<f64>) {
        for (moments, &(winnings, regret)) in self.totals.iter_mut().zip(&trace.totals) {
            moments.0.add(winnings);
            moments.1.add(regret);
        }
        for (moments, &plays) in self.plays.iter_mut().zip(&trace.plays) {
            moments.add(plays as f64);
        }
        let arms = self.all_plays.len();
        for (arm, moments) in self.all_plays.iter_mut().enumerate() {
            moments.add(trace.plays[arm..].iter().step_by(arms).sum::<u64>() as f64);
        }
        self.misidentified.add(trace.misidentified);
        if let Some(value) = measured {
            self.measured.get_or_insert_default().add(value);
        }
        self.regrets
            .extend(trace.totals.last().map(|&(_, regret)| regret));
    }

    /// There must have been a run.
    pub fn finish(mut self) -> Summary {
        let shares = |counts: &[Moments], plays: u64| {
            counts
                .iter()
                .map(|count| count.estimate().scaled(1.0 / plays as f64))
                .collect()
        };
        let mut before = 0;
        let stretches = self
            .totals
            .iter()
            .zip(self.plays.chunks(self.all_plays.len()));
        let curve =
            stretches
                .zip(self.checkpoints)
                .map(|(((winnings, regret), counts), &plays)| Checkpoint {
                    plays,
                    payout_rate: winnings.estimate().scaled(1.0 / plays as f64),
                    regret: regret.estimate(),
                    shares: shares(counts, plays - std::mem::replace(&mut before, plays)),
                });
        let last = self.checkpoints.len() - 1;
        let rank = (self.regrets.len() * 99).div_ceil(100) - 1;
        Summary {
            winnings: self.totals[last].0.estimate(),
            regret: self.totals[last].1.estimate(),
            regret_p99: *self.regrets.select_nth_unstable_by(rank, f64::total_cmp).1,
            identification_error: self.misidentified.estimate(),
            shares: shares(&self.all_plays, self.checkpoints[last]),
            curve: curve.collect(),
            measured: self.measured.map(|moments| moments.estimate()),
        }
    }
}

//! Averaging runs into a summary.

use super::estimate::Moments;
use super::run::{Totals, Trace};
use super::summary::{Checkpoint, Summary};
use crate::scale::RewardScale;

/// Gathers runs into a [`Summary`]. It keeps one number for each run, for the percentile.
pub(super) struct Tally<'a> {
    checkpoints: &'a [u64],
    totals: Vec<Totals<Moments>>,
    /// Laid out as [`Trace::plays`] is.
    plays: Vec<Moments>,
    /// Each arm's plays in a whole run.
    all_plays: Vec<Moments>,
    misidentified: Moments,
    stuck: Option<Moments>,
    measured: Option<Moments>,
    regrets: Vec<f64>,
}

impl<'a> Tally<'a> {
    pub fn new(arms: usize, checkpoints: &'a [u64]) -> Self {
        let zero = Moments::default();
        Self {
            checkpoints,
            totals: vec![Totals::default(); checkpoints.len()],
            plays: vec![zero; arms * checkpoints.len()],
            all_plays: vec![zero; arms],
            misidentified: zero,
            stuck: None,
            measured: None,
            regrets: Vec::new(),
        }
    }

    pub fn add(&mut self, trace: &Trace, measured: Option<f64>) {
        for (moments, totals) in self.totals.iter_mut().zip(&trace.totals) {
            moments.winnings.add(totals.winnings);
            moments.regret.add(totals.regret);
        }
        for (moments, &plays) in self.plays.iter_mut().zip(&trace.plays) {
            moments.add(plays as f64);
        }
        let arms = self.all_plays.len();
        for (arm, moments) in self.all_plays.iter_mut().enumerate() {
            moments.add(trace.plays[arm..].iter().step_by(arms).sum::<u64>() as f64);
        }
        self.misidentified.add(trace.misidentified);
        if let Some(stuck) = trace.stuck {
            self.stuck.get_or_insert_default().add(f64::from(stuck));
        }
        if let Some(value) = measured {
            self.measured.get_or_insert_default().add(value);
        }
        self.regrets
            .extend(trace.totals.last().map(|totals| totals.regret));
    }

    /// There must have been a run.
    pub fn finish(mut self, scale: Option<RewardScale>) -> Summary {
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
        let curve = stretches
            .zip(self.checkpoints)
            .map(|((totals, counts), &plays)| Checkpoint {
                plays,
                payout_rate: totals.winnings.estimate().scaled(1.0 / plays as f64),
                regret: totals.regret.estimate(),
                shares: shares(counts, plays - std::mem::replace(&mut before, plays)),
            });
        let last = self.checkpoints.len() - 1;
        let rank = (self.regrets.len() * 99).div_ceil(100) - 1;
        Summary {
            winnings: self.totals[last].winnings.estimate(),
            regret: self.totals[last].regret.estimate(),
            regret_p99: *self.regrets.select_nth_unstable_by(rank, f64::total_cmp).1,
            identification_error: self.misidentified.estimate(),
            stuck: self.stuck.map(|moments| moments.estimate()),
            shares: shares(&self.all_plays, self.checkpoints[last]),
            curve: curve.collect(),
            measured: self.measured.map(|moments| moments.estimate()),
            scale,
        }
    }
}

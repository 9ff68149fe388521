//! One simulated experiment, from its launch to its first verdict.
//!
//! It goes a period at a time at first. Later, when one period changes little, each step is a
//! fixed share of the time so far, so a run of years takes only a few times the steps of a run of
//! hours.

use std::ops::Range;

use super::audience::{Audience, binomial};
use crate::experiment::definition::cells::Metric;
use crate::experiment::definition::journal::Journal;
use crate::experiment::definition::records::{Change, Conclusion};
use crate::experiment::statistics::Results;
use crate::store::{Cell, Counts};
use crate::{Error, Generator};

const DAY: f64 = 86_400_000.0;

/// A run gives up after this long, or this many views.
const MOST_DAYS: f64 = 3_650.0;
const MOST_VIEWS: f64 = 1e10;

/// A step is at least the time so far over this.
const STEPS_TO_LOOK_BACK: u64 = 16;

/// A step is also long enough for this many conversions on each arm.
const CONVERSIONS_A_STEP: f64 = 2.0;

pub(super) struct Traffic {
    pub audiences: Vec<Audience>,
    pub views_a_day: f64,
}

pub(super) struct Run {
    /// The first verdict, and the milliseconds from launch until it came.
    pub verdict: Option<(Conclusion, u64)>,
    /// The reward that was expected to be lost until then, against always showing the best arm.
    pub lost: f64,
    /// Whether a guardrail stopped any arm.
    pub stopped: bool,
    pub steps: usize,
}

impl Traffic {
    pub fn best_reward(&self) -> f64 {
        self.audiences
            .iter()
            .map(Audience::mean_reward)
            .fold(0.0, f64::max)
    }

    /// The views in the first `time` milliseconds.
    pub fn views_until(&self, time: u64) -> f64 {
        self.views_a_day * time as f64 / DAY
    }

    /// When a run gives up.
    pub fn time_limit(&self) -> u64 {
        (MOST_DAYS.min(MOST_VIEWS / self.views_a_day) * DAY) as u64
    }

    /// Runs the experiment of `journal`, which was created at time 0.
    pub fn run(&self, mut journal: Journal, rng: &mut Generator) -> Result<Run, Error> {
        let calendar = journal.calendar;
        let mut results = Results::new(&journal);
        // Each step's time, and the reward lost in each of its milliseconds.
        let mut losses: Vec<(Range<u64>, f64)> = Vec::new();
        let (mut now, mut verdict) = (0, None);
        while verdict.is_none() && now < self.time_limit() {
            let next = self.end_of_step(&journal, now);
            // The step's views are split so that the look at its end sees just what a real one would.
            let ends = [calendar.judged(next), calendar.closed(next), next];
            let (mut cells, mut start) = (Vec::new(), now);
            for end in ends {
                if end > start {
                    self.draw_row(&journal, start..end, &mut cells, rng);
                    start = end;
                }
            }
            losses.push((now..next, self.loss_rate(&journal)));
            results.update(&journal, &cells, next);
            while let Some(stop) = results.change_due(&journal) {
                journal.push(results.next_period(&journal, stop, next)?)?;
                verdict = (results.conclusion(&journal)).map(|conclusion| (conclusion, next));
            }

            if verdict.is_none() && calendar.judged(next) > calendar.judged(now) {
                // Of the looks that the step passed over, the first is taken. That makes up for
                // the verdicts that would have come and gone between two steps.
                let time = calendar.first_judged(calendar.judged(now));
                verdict = results
                    .conclusion(&journal)
                    .map(|conclusion| (conclusion, time));
            }
            journal.push(results.next_period(&journal, Change::None, next)?)?;
            now = next;
        }
        let end = verdict.map_or(self.time_limit(), |(_, time)| time);
        let lost_in = |(step, rate): &(Range<u64>, f64)| {
            rate * step.end.min(end).saturating_sub(step.start) as f64
        };
        Ok(Run {
            verdict,
            lost: losses.iter().map(lost_in).sum(),
            stopped: journal.stopped().next().is_some(),
            steps: losses.len(),
        })
    }

    fn end_of_step(&self, journal: &Journal, now: u64) -> u64 {
        let best_rate = self
            .audiences
            .iter()
            .map(|arm| arm.rate)
            .fold(0.0, f64::max);
        let views = CONVERSIONS_A_STEP * self.audiences.len() as f64 / best_rate;
        let shortest = ((views / self.views_a_day * DAY) as u64).min(self.time_limit());
        let length = shortest.max(now / STEPS_TO_LOOK_BACK);
        let end = journal.calendar.slot(now + length.saturating_sub(1)).end;
        // New floors are set as a cycle starts, so a step that passes a start ends there.
        let cycle_start = journal.calendar.cycle(end).map(|cycle| cycle.start);
        cycle_start.filter(|&start| start > now).unwrap_or(end)
    }

    fn draw_row(
        &self,
        journal: &Journal,
        time: Range<u64>,
        cells: &mut Vec<(Cell, Counts)>,
        rng: &mut Generator,
    ) {
        let mut views_left =
            self.views_until(time.end) as u64 - self.views_until(time.start) as u64;
        let weights = &journal.current().weights;
        for (place, &(arm, weight)) in weights.iter().enumerate() {
            let weight_left: f64 = weights[place..].iter().map(|(_, weight)| weight).sum();
            let views = binomial(views_left, weight / weight_left, rng);
            views_left -= views;
            let cell = Cell {
                slot: time.end,
                period: journal.current_number(),
                arm,
            };
            let audience = &self.audiences[usize::from(arm)];
            cells.push((cell, audience.draw(views, rng)));
            for (guardrail, &rate) in (0..).zip(&audience.harms) {
                let events = Counts {
                    conversions: binomial(views, rate, rng),
                    ..Counts::default()
                };
                cells.push((Metric::Guardrail(guardrail).beside(cell), events));
            }
        }
    }

    fn loss_rate(&self, journal: &Journal) -> f64 {
        let best = self.best_reward();
        let loss: f64 = (journal.current().weights.iter())
            .map(|&(arm, weight)| weight * (best - self.audiences[usize::from(arm)].mean_reward()))
            .sum();
        loss * self.views_until(1)
    }
}

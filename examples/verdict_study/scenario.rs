//! A simulated experiment with known rates, run through the public API on a simulated clock.

use std::collections::VecDeque;
use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use multiarm::experiment::{
    Experiment, ExperimentBuilder, MemoryStore, Report, Ticket, Verdict, Waiting,
};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Error, Generator};
use rand_distr::StandardNormal;

use crate::site::{builder, launch, place};

/// The default period.
pub const PERIOD: Duration = Duration::from_secs(600);
pub const PERIODS_A_DAY: u64 = 144;

/// The default margin.
const MARGIN: f64 = 0.05;

/// The standard deviation of the log of an order's total.
pub const ORDER_SPREAD: f64 = 0.8;

/// How the rates move.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Drift {
    Steady,
    /// From 2/3 of the stated rates to 4/3, midway.
    Doubling,
    /// From 4/3 of the stated rates to 2/3, midway.
    Halving,
    /// By half either way, every 20 periods.
    Oscillating,
    /// By a third either way each day, with the arms' peaks spread evenly around the clock.
    DailySwings,
    /// By this share either way every 60 periods, with the arms' peaks spread evenly. The truth is
    /// then what each arm would have earned so far, and the lead in that changes hands.
    ChangingLead(f64),
}

#[derive(Debug, Clone)]
pub struct Scenario {
    /// Arms are named by their place here.
    pub rates: Vec<f64>,
    pub drift: Drift,
    /// The cap, and each arm's median order, for an experiment with values.
    pub values: Option<(f64, Vec<f64>)>,
    /// Each arm's further chance of converting `late_by` periods after the view; empty for none.
    pub late_rates: Vec<f64>,
    pub late_by: u64,
    pub explore: f64,
    pub alpha: f64,
    pub periods: u64,
    pub views_a_period: u64,
    pub window: Duration,
    pub cycle: Duration,
    /// How many arms there are at first. The others join one by one, `joining_every` periods apart.
    pub initial_arms: usize,
    pub joining_every: u64,
    /// Whether each arm that joins replaces all but the leader.
    pub replaces_losers: bool,
    /// The periods in which a second replica, which has half the traffic, does not sync.
    pub out_of_touch: Option<Range<u64>>,
    /// Says when to end a run early.
    pub stop: fn(&Run) -> bool,
}

/// A verdict's first appearance.
#[derive(Debug, Clone, Copy)]
pub struct Sighting {
    pub views: u64,
    /// The reward expected to be lost until then, against always showing the best arm.
    pub lost: f64,
}

/// What one run showed.
#[derive(Debug)]
pub struct Run {
    pub winner: Option<Sighting>,
    /// The first verdict of either kind.
    pub verdict: Option<Sighting>,
    /// Whether any look named an arm, as a winner or as good enough, that was not.
    pub wrong: bool,
    /// Whether any look had a lift interval that missed the ratio of the stated rates.
    pub lift_missed: bool,
    /// Whether any look said that the window is too short.
    pub blamed_window: bool,
    /// The reward expected to be lost in the whole run.
    pub lost: f64,
    pub last_report: Report,
}

impl Scenario {
    /// 100 periods of 1,000 views, with no cycle, and results that are two periods late.
    pub fn new(rates: &[f64], drift: Drift) -> Self {
        Self {
            rates: rates.to_vec(),
            drift,
            values: None,
            late_rates: Vec::new(),
            late_by: PERIODS_A_DAY,
            explore: 0.3,
            alpha: 0.05,
            periods: 100,
            views_a_period: 1_000,
            window: PERIOD,
            cycle: Duration::ZERO,
            initial_arms: rates.len(),
            joining_every: 50,
            replaces_losers: false,
            out_of_touch: None,
            stop: |_| false,
        }
    }

    /// So many days at the default window and cycle.
    pub fn over_days(self, days: u64) -> Self {
        Self {
            periods: days * PERIODS_A_DAY + 8,
            window: 6 * PERIOD,
            cycle: PERIODS_A_DAY as u32 * PERIOD,
            ..self
        }
    }

    pub fn builder(&self) -> ExperimentBuilder {
        let builder = builder(self.initial_arms)
            .window(self.window)
            .cycle(self.cycle)
            .explore(self.explore)
            .alpha(self.alpha);
        match self.values {
            Some((cap, _)) => builder.values(cap),
            None => builder,
        }
    }

    /// The arm's rates in `period`, as a multiple of the stated ones.
    fn level(&self, arm: usize, period: u64) -> f64 {
        let wave = |length: u64, phase: f64| (TAU * (period as f64 / length as f64 + phase)).sin();
        let phase = arm as f64 / self.rates.len() as f64;
        let step = if 2 * period < self.periods { -1.0 } else { 1.0 } / 3.0;
        1.0 + match self.drift {
            Drift::Steady => 0.0,
            Drift::Doubling => step,
            Drift::Halving => -step,
            Drift::Oscillating => wave(20, 0.0) / 2.0,
            Drift::DailySwings => wave(PERIODS_A_DAY, phase) / 3.0,
            Drift::ChangingLead(size) => wave(60, phase) * size,
        }
    }

    /// What a view of the arm earns at the stated rates, late or not, and with no cap.
    pub fn mean_reward(&self, arm: usize) -> f64 {
        let mean_order = |(_, medians): &(f64, Vec<f64>)| {
            medians[arm] * (ORDER_SPREAD * ORDER_SPREAD / 2.0).exp()
        };
        (self.rates[arm] + self.late_rates.get(arm).unwrap_or(&0.0))
            * self.values.as_ref().map_or(1.0, mean_order)
    }

    /// Whether the lifts that the test measures are those of the stated rates: the ratios are
    /// steady over each cycle, and next to nothing comes late or lies above the cap.
    pub fn has_true_lifts(&self) -> bool {
        let is_high = |(cap, medians): &(f64, Vec<f64>)| medians.iter().all(|m| 10.0 * m <= *cap);
        !matches!(self.drift, Drift::ChangingLead(_))
            && self.late_rates.is_empty()
            && self.values.as_ref().is_none_or(is_high)
    }

    pub fn run(&self, seed: u64) -> Result<Run, Error> {
        let mut rng = Generator::seed_from_u64(seed);
        let periods_past = Arc::new(AtomicU64::new(0));
        let clock = Arc::clone(&periods_past);
        let store = MemoryStore::with_clock(move || {
            launch() + PERIOD * clock.load(Ordering::Relaxed) as u32
        });
        let open = |_| self.builder().seed(rng.random()).open(store.clone());
        let replicas = 1 + usize::from(self.out_of_touch.is_some());
        let replicas: Vec<_> = (0..replicas).map(open).collect::<Result<_, _>>()?;
        let main = &replicas[0];

        let mut run = Run {
            winner: None,
            verdict: None,
            wrong: false,
            lift_missed: false,
            blamed_window: false,
            lost: 0.0,
            last_report: main.report(),
        };
        let mut late = VecDeque::new();
        for period in 0..self.periods {
            self.change_arms(main, &run.last_report, period)?;
            run.lost += self.serve(&replicas, period, &mut late, &mut rng)?;
            while let Some((due, arm, ticket)) = late.front()
                && *due == period
            {
                self.convert(main, *arm, ticket, &mut rng)?;
                late.pop_front();
            }
            periods_past.store(period + 1, Ordering::Relaxed);
            if (self.out_of_touch.as_ref()).is_some_and(|away| !away.contains(&period)) {
                replicas[1].sync()?;
            }
            main.sync()?;
            self.look(&mut run, main.report(), (period + 1) * self.views_a_period);
            if (self.stop)(&run) {
                break;
            }
        }
        Ok(run)
    }

    fn change_arms(
        &self,
        experiment: &Experiment,
        report: &Report,
        period: u64,
    ) -> Result<(), Error> {
        let next = report.arms().len();
        if period == 0 || !period.is_multiple_of(self.joining_every) || next == self.rates.len() {
            return Ok(());
        }
        if self.replaces_losers {
            let active = report.arms().iter().filter(|arm| !arm.retired);
            for arm in active.filter(|&arm| Some(arm) != report.leader()) {
                experiment.retire_arm(&arm.name)?;
            }
        }
        experiment.add_arm(next.to_string())
    }

    /// Makes one period's views, queues their late conversions, and returns the reward lost.
    fn serve(
        &self,
        replicas: &[Experiment],
        period: u64,
        late: &mut VecDeque<(u64, usize, Ticket)>,
        rng: &mut Generator,
    ) -> Result<f64, Error> {
        let levels: Vec<_> = (0..self.rates.len())
            .map(|arm| self.level(arm, period))
            .collect();
        let rewards: Vec<_> = (0..)
            .zip(&levels)
            .map(|(arm, level)| level * self.mean_reward(arm))
            .collect();
        let (best, mut lost) = (rewards.iter().copied().fold(0.0, f64::max), 0.0);
        for replica in replicas.iter().cycle().take(self.views_a_period as usize) {
            let shown = replica.assign();
            let arm = place(shown.arm());
            lost += best - rewards[arm];
            let draw = rng.random::<f64>() / levels[arm];
            if draw < self.rates[arm] {
                self.convert(replica, arm, &shown.ticket(), rng)?;
            } else if draw < self.rates[arm] + self.late_rates.get(arm).unwrap_or(&0.0) {
                late.push_back((period + self.late_by, arm, shown.ticket()));
            }
        }
        Ok(lost)
    }

    fn convert(
        &self,
        replica: &Experiment,
        arm: usize,
        ticket: &Ticket,
        rng: &mut Generator,
    ) -> Result<(), Error> {
        let Some((_, medians)) = &self.values else {
            return replica.convert(ticket).map(drop);
        };
        let total = medians[arm] * (ORDER_SPREAD * rng.sample::<f64, _>(StandardNormal)).exp();
        replica.convert_value(ticket, total).map(drop)
    }

    /// What each arm of `report` truly earns, over the time that its verdict is about.
    fn truth(&self, report: &Report) -> Vec<f64> {
        let periods = report
            .span()
            .map_or(0, |span| span.length().as_secs() / PERIOD.as_secs());
        let level = |arm| match self.drift {
            Drift::ChangingLead(_) => (0..periods).map(|period| self.level(arm, period)).sum(),
            _ => 1.0,
        };
        (0..report.arms().len())
            .map(|arm| self.mean_reward(arm) * level(arm))
            .collect()
    }

    fn look(&self, run: &mut Run, report: Report, views: u64) {
        let truth = self.truth(&report);
        let verdict = report.verdict();
        if let Verdict::Winner(arm) | Verdict::GoodEnough(arm) = &verdict {
            let arm = place(arm);
            let rivals =
                (0..truth.len()).filter(|&other| other != arm && !report.arms()[other].retired);
            let best_rival = rivals.map(|rival| truth[rival]).fold(0.0, f64::max);
            let sighting = Sighting {
                views,
                lost: run.lost,
            };
            run.verdict.get_or_insert(sighting);
            run.wrong |= truth[arm] * (1.0 + MARGIN) < best_rival;
            if matches!(verdict, Verdict::Winner(_)) {
                run.winner.get_or_insert(sighting);
                // Arms that are equal but for rounding are tied.
                run.wrong |= truth[arm] <= best_rival * (1.0 + 1e-9);
            }
        }
        if let Some(leader) = report.leader() {
            for (arm, earns) in report.arms().iter().zip(&truth) {
                let lift = earns / truth[place(&leader.name)] - 1.0;
                run.lift_missed |= arm
                    .lift
                    .is_some_and(|bounds| !(bounds.low..=bounds.high).contains(&lift));
            }
        }
        run.blamed_window |= matches!(report.waiting_for(), Some(Waiting::LongerWindow { .. }));
        run.last_report = report;
    }
}

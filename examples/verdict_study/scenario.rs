//! Simulated experiments with known rates, run through the public API on a simulated clock.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use multiarm::experiment::{Experiment, MemoryStore, Report, Verdict};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Error, Generator};

/// The default period.
const PERIOD: Duration = Duration::from_mins(10);
const PERIODS_A_DAY: u64 = 144;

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
    /// By a third either way each day, with neighbouring arms in opposite phase.
    OppositeSwings,
}

#[derive(Debug, Clone)]
pub struct Scenario {
    /// Arms are named by their place here.
    pub rates: Vec<f64>,
    pub drift: Drift,
    pub explore: f64,
    pub periods: u64,
    pub views_a_period: u64,
    pub window: Duration,
    pub cycle: Duration,
    /// The period in which the last arm is added, if not at the start.
    pub last_arm_joins: Option<u64>,
    /// The periods in which a second replica, which has half the traffic, does not sync.
    pub out_of_touch: Option<Range<u64>>,
    /// Whether the run ends at the first verdict of either kind.
    pub stop_at_verdict: bool,
}

/// What one run showed. A verdict comes with its arm and the views made when it first appeared.
#[derive(Debug)]
pub struct Run {
    pub winner: Option<(usize, u64)>,
    /// The first verdict of either kind: a winner is good enough too.
    pub good_enough: Option<(usize, u64)>,
    /// Whether any look named an arm, as a winner or as good enough, that was not.
    pub wrong: bool,
    /// Whether any look had a lift interval that missed the ratio of the stated rates.
    pub lift_missed: bool,
    /// The expected conversions lost, as a share of what the best arm would have earned.
    pub reward_lost: f64,
    pub last_report: Report,
}

impl Scenario {
    /// 100 periods of 1,000 views, with no cycle, and results that are two periods late.
    pub fn new(rates: &[f64], drift: Drift) -> Self {
        Self {
            rates: rates.to_vec(),
            drift,
            explore: 0.2,
            periods: 100,
            views_a_period: 1_000,
            window: PERIOD,
            cycle: Duration::ZERO,
            last_arm_joins: None,
            out_of_touch: None,
            stop_at_verdict: false,
        }
    }

    /// A week at the default window and cycle.
    pub fn over_a_week(self) -> Self {
        let (window, cycle) = (Duration::from_hours(1), Duration::from_hours(24));
        Self {
            periods: 7 * PERIODS_A_DAY + 7,
            window,
            cycle,
            ..self
        }
    }

    fn rate(&self, arm: usize, period: u64) -> f64 {
        let wave = |length: u64| (std::f64::consts::TAU * period as f64 / length as f64).sin();
        let step = if 2 * period < self.periods {
            -1.0 / 3.0
        } else {
            1.0 / 3.0
        };
        let change = match self.drift {
            Drift::Steady => 0.0,
            Drift::Doubling => step,
            Drift::Halving => -step,
            Drift::Oscillating => wave(20) / 2.0,
            Drift::OppositeSwings => [1.0, -1.0][arm % 2] * wave(PERIODS_A_DAY) / 3.0,
        };
        self.rates[arm] * (1.0 + change)
    }

    pub fn run(&self, seed: u64) -> Result<Run, Error> {
        let mut rng = Generator::seed_from_u64(seed);
        let periods_past = Arc::new(AtomicU64::new(0));
        let clock = Arc::clone(&periods_past);
        let store = MemoryStore::with_clock(move || {
            UNIX_EPOCH
                + Duration::from_hours(480_000)
                + PERIOD * clock.load(Ordering::Relaxed) as u32
        });
        let founders = self.rates.len() - usize::from(self.last_arm_joins.is_some());
        let open = |_| {
            Experiment::builder("study", (0..founders).map(|arm| arm.to_string()))
                .window(self.window)
                .cycle(self.cycle)
                .explore(self.explore)
                .seed(rng.random())
                .manual_sync()
                .open(store.clone())
        };
        let replicas = 1 + usize::from(self.out_of_touch.is_some());
        let replicas: Vec<_> = (0..replicas).map(open).collect::<Result<_, _>>()?;

        let mut run = Run {
            winner: None,
            good_enough: None,
            wrong: false,
            lift_missed: false,
            reward_lost: 0.0,
            last_report: replicas[0].report(),
        };
        let (mut earned, mut possible) = (0.0, 0.0);
        for period in 0..self.periods {
            if self.last_arm_joins == Some(period) {
                replicas[0].add_arm(founders.to_string())?;
            }
            let rates: Vec<_> = (0..self.rates.len())
                .map(|arm| self.rate(arm, period))
                .collect();
            for replica in replicas.iter().cycle().take(self.views_a_period as usize) {
                let shown = replica.assign();
                let rate = rates[place(shown.arm())];
                earned += rate;
                if rng.random::<f64>() < rate {
                    replica.convert(&shown.ticket())?;
                }
            }
            possible += self.views_a_period as f64 * rates.into_iter().fold(0.0, f64::max);

            periods_past.store(period + 1, Ordering::Relaxed);
            if self
                .out_of_touch
                .as_ref()
                .is_some_and(|away| !away.contains(&period))
            {
                replicas[1].sync()?;
            }
            replicas[0].sync()?;
            self.look(
                &mut run,
                replicas[0].report(),
                (period + 1) * self.views_a_period,
            );
            if self.stop_at_verdict && run.good_enough.is_some() {
                break;
            }
        }
        run.reward_lost = 1.0 - earned / possible;
        Ok(run)
    }

    fn look(&self, run: &mut Run, report: Report, views: u64) {
        let rates = &self.rates[..report.arms().len()];
        let best_other = |arm: usize| {
            let others = rates.iter().enumerate().filter(|(other, _)| *other != arm);
            others.fold(0.0, |best, (_, &rate)| rate.max(best))
        };
        let verdict = report.verdict();
        if let Verdict::Winner(arm) | Verdict::GoodEnough(arm) = &verdict {
            let arm = place(arm);
            run.good_enough.get_or_insert((arm, views));
            run.wrong |= rates[arm] * 1.05 < best_other(arm);
            if matches!(verdict, Verdict::Winner(_)) {
                run.winner.get_or_insert((arm, views));
                run.wrong |= rates[arm] <= best_other(arm);
            }
        }
        if let Some(leader) = report.leader() {
            for (arm, rate) in report.arms().iter().zip(rates) {
                let truth = rate / rates[place(&leader.name)] - 1.0;
                run.lift_missed |= arm
                    .lift
                    .is_some_and(|lift| !(lift.low..=lift.high).contains(&truth));
            }
        }
        run.last_report = report;
    }
}

fn place(arm: &str) -> usize {
    arm.parse().expect("arms are named by their place")
}

/// The scenarios with equal arms, in which any winner is a false one.
pub fn equal_arms(rate: f64, arms: usize) -> Vec<(&'static str, Scenario)> {
    let with = |drift| Scenario::new(&vec![rate; arms], drift);
    let added = Scenario::new(&vec![rate; arms + 1], Drift::Doubling);
    vec![
        ("steady", with(Drift::Steady)),
        ("doubling", with(Drift::Doubling)),
        ("halving", with(Drift::Halving)),
        ("oscillating", with(Drift::Oscillating)),
        (
            "doubling, an arm added midway",
            Scenario {
                last_arm_joins: Some(50),
                ..added
            },
        ),
        (
            "doubling, one view a period",
            Scenario {
                views_a_period: 1,
                periods: 1_000,
                ..with(Drift::Doubling)
            },
        ),
        (
            "doubling, a replica out of touch",
            Scenario {
                out_of_touch: Some(20..80),
                ..with(Drift::Doubling)
            },
        ),
        (
            "opposite daily swings",
            with(Drift::OppositeSwings).over_a_week(),
        ),
    ]
}

/// Rates of 2, 2.5, 3 and 4%.
pub fn four_headlines(explore: f64) -> Scenario {
    Scenario {
        explore,
        ..Scenario::new(&[0.02, 0.025, 0.03, 0.04], Drift::Steady)
    }
}

/// Two arms, until a verdict or three million views.
pub fn long_duel(rates: [f64; 2], explore: f64) -> Scenario {
    Scenario {
        explore,
        periods: 3_000,
        stop_at_verdict: true,
        ..Scenario::new(&rates, Drift::Steady)
    }
}

/// Three arms fall from 4% to 2%, and then one that is 25% better joins them.
pub fn newcomer() -> Scenario {
    Scenario {
        last_arm_joins: Some(50),
        ..Scenario::new(&[0.03, 0.03, 0.03, 0.0375], Drift::Halving)
    }
}

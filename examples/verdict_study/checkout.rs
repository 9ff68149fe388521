//! A checkout with refunds, guardrails, late orders and incidents. Arm 0 is the control.

use std::time::Duration;

use multiarm::Error;
use multiarm::experiment::{Experiment, Report, Ticket, Verdict};
use multiarm::rand::RngExt;
use rand_distr::StandardNormal;

use crate::site::{DAY, HOUR, Site, builder, launch, place};

/// What is done about an incident, in which arm 1 sells nothing for the first half of day one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Incident {
    Ignored,
    /// Its hours are excluded as soon as it ends.
    Excluded,
    Paused,
}

#[derive(Debug, Clone)]
pub struct Checkout {
    /// Each arm's share of views that buy at once.
    pub buy: Vec<f64>,
    /// Each arm's share that buys two weeks later instead; empty for none.
    pub buy_later: Vec<f64>,
    /// Each arm's share of orders that are refunded, and how long after the order.
    pub refunded: Vec<f64>,
    pub refund_delay: Duration,
    /// Whether it optimises net value. Orders are log-normal about 50, and all are sent twice.
    pub has_values: bool,
    /// How many guardrails it has. Each has its own refunds, and a tolerance of 50%.
    pub guardrails: usize,
    pub incident: Option<Incident>,
    /// Whether exposure rises by the day from 20%, and an hour of each day is paused and another
    /// is excluded a day later.
    pub is_operated: bool,
    pub alpha: f64,
    pub views_an_hour: u32,
    pub days: u32,
    /// Whether a run ends at its first verdict.
    pub ends_at_verdict: bool,
    pub period: Duration,
}

/// What one run showed, at a look each hour.
pub struct Outcome {
    /// When any arm was first stopped.
    pub stopped: Option<Duration>,
    /// The first arm to be named by a verdict of either kind, and when.
    pub first: Option<(usize, Duration)>,
    /// Whether each arm was ever the winner.
    pub won: Vec<bool>,
    pub last_report: Report,
}

enum Action {
    Convert(Ticket),
    Add(Ticket, &'static str, f64),
    Record(Ticket, usize),
}

fn act(experiment: &Experiment, action: Action) -> Result<(), Error> {
    match action {
        Action::Convert(ticket) => experiment.convert(&ticket),
        Action::Add(ticket, id, amount) => experiment.add_value(&ticket, id, amount),
        Action::Record(ticket, guardrail) => experiment.record(&ticket, guardrail.to_string()),
    }
    .map(drop)
}

impl Checkout {
    /// Ten days of 48,000 views, at the default settings.
    pub fn new(buy: &[f64], refunded: &[f64]) -> Self {
        Self {
            buy: buy.to_vec(),
            buy_later: Vec::new(),
            refunded: refunded.to_vec(),
            refund_delay: HOUR / 2,
            has_values: false,
            guardrails: 0,
            incident: None,
            is_operated: false,
            alpha: 0.05,
            views_an_hour: 2_000,
            days: 10,
            ends_at_verdict: false,
            period: HOUR / 6,
        }
    }

    /// The second arm sells 15% more, and earns 15% less after refunds.
    pub fn with_refunds() -> Self {
        Self::new(&[0.03, 0.0345], &[0.05, 0.3])
    }

    pub fn run(&self, seed: u64) -> Result<Outcome, Error> {
        let mut builder = builder(self.buy.len()).control("0").alpha(self.alpha);
        for guardrail in 0..self.guardrails {
            builder = builder.guardrail(guardrail.to_string(), 0.5);
        }
        if self.has_values {
            builder = builder.values(200.0);
        }
        let mut site = Site::open(builder, self.period, seed)?;
        let mut outcome = Outcome {
            stopped: None,
            first: None,
            won: vec![false; self.buy.len()],
            last_report: site.experiment.report(),
        };
        let views = f64::from(self.views_an_hour) * self.period.div_duration_f64(HOUR);
        for hour in 0..24 * self.days + 2 {
            self.operate(&site.experiment, hour)?;
            while site.age() < (hour + 1) * HOUR {
                (0..views as u32).for_each(|_| self.serve(&mut site));
                site.end_period(act)?;
            }
            outcome.look(site.experiment.report(), site.age());
            if self.ends_at_verdict && outcome.first.is_some() {
                break;
            }
        }
        Ok(outcome)
    }

    fn operate(&self, experiment: &Experiment, hour: u32) -> Result<(), Error> {
        let at = |hour: u32| launch() + hour * HOUR;
        match (self.incident, hour) {
            (Some(Incident::Paused), 0) => experiment.pause()?,
            (Some(Incident::Paused), 12) => experiment.resume()?,
            (Some(Incident::Excluded), 12) => experiment.exclude(at(0)..at(12))?,
            _ => {}
        }
        match hour % 24 {
            _ if !self.is_operated => Ok(()),
            0 => experiment.set_exposure(f64::min(0.2 * f64::from(1 + hour / 24), 1.0)),
            5 => experiment.pause(),
            6 => experiment.resume(),
            15 if hour > 24 => experiment.exclude(at(hour - 25)..at(hour - 24)),
            _ => Ok(()),
        }
    }

    fn serve(&self, site: &mut Site<Action>) {
        let shown = site.experiment.assign();
        let (arm, draw) = (place(shown.arm()), site.rng.random::<f64>());
        let is_broken = self.incident.is_some() && arm == 1 && site.age() < 12 * HOUR;
        let delay = match draw - self.buy[arm] {
            _ if is_broken => return,
            ..0.0 => Duration::ZERO,
            rest if rest < *self.buy_later.get(arm).unwrap_or(&0.0) => 14 * DAY,
            _ => return,
        };
        let refund_time = delay + self.refund_delay;
        if self.has_values {
            let amount = 50.0 * (0.5 * site.rng.sample::<f64, _>(StandardNormal)).exp();
            for time in [delay, delay + self.refund_delay] {
                site.after(time, Action::Add(shown.ticket(), "order", amount));
            }
            if site.rng.random_bool(self.refunded[arm]) {
                site.after(refund_time, Action::Add(shown.ticket(), "refund", -amount));
            }
        } else {
            site.after(delay, Action::Convert(shown.ticket()));
        }
        for guardrail in 0..self.guardrails {
            if site.rng.random_bool(self.refunded[arm]) {
                site.after(refund_time, Action::Record(shown.ticket(), guardrail));
            }
        }
    }
}

impl Outcome {
    fn look(&mut self, report: Report, age: Duration) {
        if report.arms().iter().any(|arm| arm.stopped) {
            self.stopped.get_or_insert(age);
        }
        let verdict = report.verdict();
        if let Verdict::Winner(arm) | Verdict::GoodEnough(arm) = &verdict {
            self.first.get_or_insert((place(arm), age));
            self.won[place(arm)] |= matches!(verdict, Verdict::Winner(_));
        }
        self.last_report = report;
    }
}

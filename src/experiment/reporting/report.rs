//! An experiment's results, as plain data.

use std::time::Duration;

use super::lift::{Lead, Lift};
use super::span::Span;
use super::verdict::{Verdict, Waiting};
use crate::experiment::definition::journal::Journal;
use crate::experiment::statistics::{Judgement, Results};
use crate::store::VALUE_UNIT;

/// An experiment's results at one sync, from [`Experiment::report`](crate::experiment::Experiment::report).
///
/// `Display` gives a table and the [`summary`](Self::summary). With the `serde` feature, it can be
/// serialized; arms are then referred to by their places in `arms`.
///
/// # Examples
///
/// ```
/// use multiarm::experiment::{Experiment, MemoryStore, Verdict};
///
/// let experiment = Experiment::builder("headline", ["a", "b"]).open(MemoryStore::new())?;
/// let report = experiment.report();
/// assert_eq!(report.arm("a").unwrap().share, 0.5);
/// assert_eq!(report.verdict(), Verdict::Continue);
/// println!("{report}");
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Report {
    arms: Vec<ArmReport>,
    leader: Option<u16>,
    control: Option<u16>,
    finished: Option<u16>,
    verdict: Verdict,
    waiting: Option<Waiting>,
    lead: Option<Lead>,
    span: Option<Span>,
    alpha: f64,
    margin: f64,
    window: Duration,
    cap: Option<f64>,
}

/// One arm's line in a [`Report`].
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ArmReport {
    /// The arm's name.
    pub name: String,
    /// Whether it has been retired.
    pub retired: bool,
    /// All its synced views, including those that may yet convert. Never below `conversions`.
    pub views: u64,
    /// The views that converted within the window.
    pub conversions: u64,
    /// The views that converted only after the window, and within a day of its end.
    pub late: u64,
    /// The sum of its views' totals within the window, with no cap. Like the next two, it is 0
    /// for an experiment without values.
    pub value: f64,
    /// The part of `value` that lay above the cap, which rates and lifts leave out.
    pub above_cap: f64,
    /// What its views' totals rose by after the window. It is no part of `value`.
    pub late_value: f64,
    /// The share of new visitors that it gets now.
    pub share: f64,
    /// Its conversions, or its value up to the cap, for each view whose window has passed; `None`
    /// if there is no such view. It is corrected for drift that all arms share. Compare arms by
    /// this and not by their raw counts, since they got their views at different times.
    pub rate: Option<f64>,
    /// How it compares with the [baseline](Report::baseline). `None` for that arm, and until the
    /// two have shared a whole cycle in which either earned something.
    pub lift: Option<Lift>,
}

impl ArmReport {
    fn new(
        journal: &Journal,
        results: &Results,
        id: u16,
        rate: Option<f64>,
        baseline: Option<u16>,
    ) -> Self {
        let (arm, totals) = (&journal.arms[usize::from(id)], results.totals(id));
        let count = |total: u128| u64::try_from(total).unwrap_or(u64::MAX);
        let value = |total: u128| total as f64 / VALUE_UNIT;
        let weight = journal
            .current()
            .weights
            .iter()
            .find(|&&(active, _)| active == id);
        Self {
            name: arm.name.clone(),
            retired: arm.retired.is_some(),
            views: count(totals.views),
            conversions: count(totals.conversions),
            late: count(totals.late),
            value: value(totals.value),
            above_cap: value(totals.value.saturating_sub(totals.capped)),
            late_value: value(totals.full_value.saturating_sub(totals.value)),
            share: match &journal.finished {
                Some(finished) => f64::from(finished.arm == id),
                None => weight.map_or(0.0, |&(_, weight)| weight),
            },
            rate: rate.map(|rate| rate * journal.settings.cap.unwrap_or(1.0)),
            lift: baseline.and_then(|baseline| Lift::new(&results.compare(journal, id, baseline)?)),
        }
    }
}

impl Report {
    pub(crate) fn new(journal: &Journal, results: &Results) -> Self {
        let (judgement, settings) = (results.judge(journal), &journal.settings);
        let baseline = settings.control.or(judgement.leader);
        let rates = (0..).zip(results.rates(journal));
        let time_with_leader =
            |&rival: &u16| Some(results.compare(journal, judgement.leader?, rival)?.time());
        let times: Vec<_> = judgement
            .ranked
            .iter()
            .filter_map(time_with_leader)
            .collect();
        Self {
            arms: rates
                .map(|(id, rate)| ArmReport::new(journal, results, id, rate, baseline))
                .collect(),
            leader: judgement.leader,
            control: settings.control,
            finished: journal.finished.as_ref().map(|finished| finished.arm),
            verdict: Verdict::new(journal, judgement.conclusion),
            waiting: Waiting::new(journal, results, &judgement),
            lead: lead(journal, results, &judgement),
            span: Span::covering(journal, &times),
            alpha: settings.alpha,
            margin: settings.margin,
            window: settings.window,
            cap: settings.cap,
        }
    }

    fn by_id(&self, id: Option<u16>) -> Option<&ArmReport> {
        self.arms.get(usize::from(id?))
    }

    /// Every arm, retired ones too, in the order that they were added.
    pub fn arms(&self) -> &[ArmReport] {
        &self.arms
    }

    /// The arm called `name`.
    pub fn arm(&self, name: impl AsRef<str>) -> Option<&ArmReport> {
        self.arms.iter().find(|arm| arm.name == name.as_ref())
    }

    /// The arm that the verdict names, or else the active arm with the best rate so far, passing
    /// over those with very few views. To lead is not to have won.
    pub fn leader(&self) -> Option<&ArmReport> {
        self.by_id(self.leader)
    }

    /// The arm that was named as the control, if one was.
    pub fn control(&self) -> Option<&ArmReport> {
        self.by_id(self.control)
    }

    /// The arm that lifts are against: the control, or else the leader.
    pub fn baseline(&self) -> Option<&ArmReport> {
        self.control().or(self.leader())
    }

    /// The arm that gets all the traffic, if the experiment has been finished.
    pub fn finished(&self) -> Option<&ArmReport> {
        self.by_id(self.finished)
    }

    /// What the experiment has shown.
    pub fn verdict(&self) -> Verdict {
        self.verdict.clone()
    }

    /// What a verdict is waiting for, if it is [`Verdict::Continue`].
    pub fn waiting_for(&self) -> Option<&Waiting> {
        self.waiting.as_ref()
    }

    /// By how much the arm that the verdict names is ahead, if it names one.
    pub fn lead(&self) -> Option<&Lead> {
        self.lead.as_ref()
    }

    /// The time over which the leader has been compared with the other active arms. A verdict says
    /// nothing of any other time.
    pub fn span(&self) -> Option<&Span> {
        self.span.as_ref()
    }

    /// The experiment's [`alpha`](crate::experiment::ExperimentBuilder::alpha).
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The experiment's [`margin`](crate::experiment::ExperimentBuilder::margin).
    pub fn margin(&self) -> f64 {
        self.margin
    }

    /// The experiment's [`window`](crate::experiment::ExperimentBuilder::window).
    pub fn window(&self) -> Duration {
        self.window
    }

    /// The most that one view counts for, if the experiment is about values.
    pub fn cap(&self) -> Option<f64> {
        self.cap
    }
}

fn lead(journal: &Journal, results: &Results, judgement: &Judgement) -> Option<Lead> {
    let named = judgement.conclusion.and(judgement.leader)?;
    let over = |rival: u16| {
        Some(Lead {
            lift: Lift::new(&results.compare(journal, named, rival)?)?,
            over: journal.arms[usize::from(rival)].name.clone(),
        })
    };
    journal.settings.control.and_then(over).or_else(|| {
        let leads = judgement.ranked.iter().copied().filter_map(over);
        leads.min_by(|a, b| a.lift.estimate.total_cmp(&b.lift.estimate))
    })
}

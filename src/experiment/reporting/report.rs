//! An experiment's results, as plain data.

use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::arm::ArmReport;
use super::lift::{Lead, Lift};
use super::span::Span;
use super::verdict::{Verdict, Waiting};
use crate::experiment::definition::journal::{Journal, Status};
use crate::experiment::statistics::{Judgement, Results};

/// An experiment's results at one sync, from [`Experiment::report`](crate::experiment::Experiment::report).
///
/// `Display` gives tables of the active arms and the [`summary`](Self::summary). With the `serde` feature, it can be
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
    paused: bool,
    exposure: f64,
    excluded: Vec<Range<SystemTime>>,
    verdict: Verdict,
    waiting: Option<Waiting>,
    lead: Option<Lead>,
    span: Option<Span>,
    alpha: f64,
    margin: f64,
    window: Duration,
    cap: Option<f64>,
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
        let date = |time| UNIX_EPOCH + Duration::from_millis(time);
        Self {
            arms: rates
                .map(|rate| ArmReport::new(journal, results, rate, baseline))
                .collect(),
            leader: judgement.leader,
            control: settings.control,
            finished: journal.finished().map(|finished| finished.arm),
            paused: matches!(journal.status, Status::Paused { .. }),
            exposure: journal.exposure,
            excluded: (journal.exclusions.iter())
                .map(|time| date(time.start)..date(time.end))
                .collect(),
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

    /// Whether the experiment is [paused](crate::experiment::Experiment::pause).
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// The share of new visitors who take part while the experiment runs.
    pub fn exposure(&self) -> f64 {
        self.exposure
    }

    /// The times that were [excluded](crate::experiment::Experiment::exclude), in the order given.
    pub fn excluded(&self) -> &[Range<SystemTime>] {
        &self.excluded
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
            lift: Lift::of(&results.compare(journal, named, rival)?)?,
            over: journal.arms[usize::from(rival)].name.clone(),
        })
    };
    journal.settings.control.and_then(over).or_else(|| {
        let leads = judgement.ranked.iter().copied().filter_map(over);
        leads.min_by(|a, b| a.lift.estimate.total_cmp(&b.lift.estimate))
    })
}

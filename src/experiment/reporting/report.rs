//! An experiment's results, as plain data and as a table.

use std::fmt;

use super::verdict::{Judgement, Verdict, Waiting, judge};
use crate::experiment::syncing::state::State;
use crate::text::{grouped, one_line, write_table};

/// An experiment's results at one sync, from [`Experiment::report`](crate::experiment::Experiment::report).
///
/// `Display` gives a table and the verdict. With the `serde` feature, it can be serialized.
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
    verdict: Verdict,
    waiting: Option<Waiting>,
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
    /// The views that converted only after the window. Once a ticket is a day past its window, it
    /// counts here on each day that it is sent.
    pub late: u64,
    /// The share of new visitors that it gets now.
    pub share: f64,
    /// Its conversion rate over the views whose window has passed, if there are any, corrected
    /// for drift that all arms share. Compare arms by this and not by their raw counts, since
    /// they got their views at different times.
    pub rate: Option<f64>,
    /// How it compares with the [leader](Report::leader). `None` for the leader, and for an arm
    /// that has not shared a whole cycle with it.
    pub lift: Option<Lift>,
}

/// Bounds on how much more than the leader an arm would have earned: −0.1 is a tenth less.
///
/// Like the verdict, they may be read at any time. With K arms ever added, the chance that a pair's
/// bounds ever miss the truth is at most 2α/K.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Lift {
    /// The lower bound, which is −1 until there is evidence.
    pub low: f64,
    /// The upper bound, which is infinite until there is evidence.
    pub high: f64,
}

impl Report {
    pub(crate) fn new(state: &State) -> Self {
        let State {
            journal, results, ..
        } = state;
        let Judgement {
            verdict,
            leader,
            waiting,
        } = judge(state);
        let rates = results.rates();
        let arms = (0..).zip(&journal.arms).map(|(id, arm)| {
            let totals = results.totals(id);
            let weight = journal
                .current()
                .weights
                .iter()
                .find(|&&(active, _)| active == id);
            let ratio = leader.and_then(|leader| results.evidence().ratio(journal, id, leader));
            ArmReport {
                name: arm.name.clone(),
                retired: arm.retired.is_some(),
                views: totals.views,
                conversions: totals.conversions,
                late: totals.late,
                share: weight.map_or(0.0, |&(_, weight)| weight),
                rate: rates.rate(id),
                lift: ratio.map(|(low, high)| Lift {
                    low: low - 1.0,
                    high: high - 1.0,
                }),
            }
        });
        Self {
            arms: arms.collect(),
            leader,
            verdict,
            waiting,
        }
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
        self.leader.map(|id| &self.arms[usize::from(id)])
    }

    /// What the experiment has shown.
    pub fn verdict(&self) -> Verdict {
        self.verdict.clone()
    }

    /// What a verdict is waiting for, if it is [`Verdict::Continue`].
    pub fn waiting_for(&self) -> Option<&Waiting> {
        self.waiting.as_ref()
    }
}

impl fmt::Display for Lift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounded outward, so that the text claims no more than the numbers.
        let (low, high) = ((self.low * 100.0).floor(), (self.high * 100.0).ceil());
        if high.is_finite() {
            write!(f, "{low:+}% to {high:+}%")
        } else {
            write!(f, "{low:+}% or more")
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |value: f64, digits: usize| format!("{:.digits$}%", value * 100.0);
        let header = [
            "arm",
            "views",
            "conversions",
            "late",
            "rate",
            "share",
            "lift",
        ];
        let rows = (0..).zip(&self.arms).map(|(id, arm)| {
            let no_lift = if self.leader == Some(id) {
                "leader"
            } else {
                "-"
            };
            [
                one_line(&arm.name),
                grouped(arm.views),
                grouped(arm.conversions),
                grouped(arm.late),
                arm.rate.map_or("-".into(), |rate| percent(rate, 2)),
                if arm.retired {
                    "retired".into()
                } else {
                    percent(arm.share, 1)
                },
                arm.lift.map_or(no_lift.into(), |lift| lift.to_string()),
            ]
        });
        write_table(f, header, rows)?;
        write!(f, "\n{}", self.verdict)?;
        self.waiting
            .iter()
            .try_for_each(|waiting| write!(f, ": waiting for {waiting}"))
    }
}

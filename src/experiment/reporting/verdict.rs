//! What an experiment has shown, and what is missing if it has shown nothing yet.

use std::fmt;
use std::time::Duration;

use super::figures::roughly;
use crate::experiment::definition::journal::{Journal, Status};
use crate::experiment::definition::records::Conclusion;
use crate::experiment::statistics::{Finding, Judgement, Results};

/// What an experiment has shown about its active arms, which are those that are neither retired nor
/// stopped. An arm that it names is also shown to be within every guardrail's tolerance.
///
/// It may be read as often as you like: the [guide to verdicts](crate::guides::verdicts) states how
/// rarely it is ever wrong. It is about the time in [`Report::span`](crate::experiment::Report::span),
/// and is worked out anew at each look, so it can go back to `Continue`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Verdict {
    /// Nothing is shown yet. [`Report::waiting_for`](crate::experiment::Report::waiting_for) says
    /// why.
    Continue,
    /// This arm would have earned more than each other one, over the time that both were active.
    /// The control also wins once the guardrails have stopped all its rivals.
    Winner(String),
    /// No arm would have earned more than this one by over the
    /// [`margin`](crate::experiment::ExperimentBuilder::margin).
    GoodEnough(String),
}

impl Verdict {
    pub(super) fn new(journal: &Journal, conclusion: Option<Conclusion>) -> Self {
        match conclusion {
            None => Self::Continue,
            Some(Conclusion::Winner(arm)) => Self::Winner(name(journal, arm)),
            Some(Conclusion::GoodEnough(arm)) => Self::GoodEnough(name(journal, arm)),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Continue => f.write_str("no verdict yet"),
            Self::Winner(arm) => write!(f, "{arm:?} is the winner"),
            Self::GoodEnough(arm) => write!(f, "{arm:?} is good enough"),
        }
    }
}

/// Why the verdict is [`Verdict::Continue`]. `Display` gives words to follow "waiting for".
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum Waiting {
    /// Only one arm is active, so there is nothing to compare.
    SecondArm,
    /// The newest arm has yet to be active for a whole cycle, and then the window.
    WholeCycle {
        /// The time until it has.
        remaining: Duration,
    },
    /// There is no cycle, and the window has yet to pass for the newest arm's first views.
    FirstResults {
        /// The time until it has.
        remaining: Duration,
    },
    /// There are too few conversions to tell.
    Conversions {
        /// The arms that may yet beat the leader by over the margin; all, if none leads.
        rivals: Vec<String>,
    },
    /// The leader is ahead within the window, but late conversions or refunds take away most of its
    /// lead. Start a new experiment with a longer [`window`](crate::experiment::ExperimentBuilder::window).
    LongerWindow {
        /// The arms that gain on it.
        rivals: Vec<String>,
    },
    /// The leader is ahead under the cap, but value above the cap takes away most of its lead.
    /// Start a new experiment with a higher one.
    HigherCap {
        /// The arms that gain on it.
        rivals: Vec<String>,
    },
    /// The leader would be named, but is not yet shown to be within some guardrails' tolerances.
    Guardrails {
        /// The leader.
        arm: String,
        /// Those guardrails.
        guardrails: Vec<String>,
    },
    /// The experiment is paused.
    Resumption,
    /// The experiment was finished before it had a verdict.
    Finished,
}

impl Waiting {
    /// What `judgement` lacks, if it has no conclusion.
    pub(super) fn new(journal: &Journal, results: &Results, judgement: &Judgement) -> Option<Self> {
        if judgement.conclusion.is_some() {
            return None;
        }
        let findings = results.findings(journal, judgement);
        let rivals_with = |wanted: Finding| {
            let rivals = findings.iter().filter(|(_, finding)| *finding == wanted);
            let names: Vec<_> = rivals.map(|&(rival, _)| name(journal, rival)).collect();
            (!names.is_empty()).then_some(names)
        };
        let added = (judgement.ranked.iter()).map(|&arm| journal.arms[usize::from(arm)].added);
        let due = journal.first_judged(added.max().unwrap_or(0));
        let remaining = Duration::from_millis(due.saturating_sub(results.now()));
        let is_ahead = findings
            .iter()
            .all(|&(_, finding)| finding == Finding::Shown);
        let held_up = judgement.leader.filter(|_| is_ahead).and_then(|leader| {
            let open = results.open_guardrails(journal, leader).into_iter();
            let names = open.map(|place| journal.guardrails[usize::from(place)].name.clone());
            let (arm, guardrails) = (name(journal, leader), Vec::from_iter(names));
            (!guardrails.is_empty()).then_some(Self::Guardrails { arm, guardrails })
        });

        Some(
            if let Some(rivals) = rivals_with(Finding::LateConversions) {
                Self::LongerWindow { rivals }
            } else if let Some(rivals) = rivals_with(Finding::ValueAboveCap) {
                Self::HigherCap { rivals }
            } else if let Some(waiting) = held_up {
                waiting
            } else if let Status::Finished(_) = journal.status {
                Self::Finished
            } else if let Status::Paused { .. } = journal.status {
                Self::Resumption
            } else if judgement.ranked.len() == 1 {
                Self::SecondArm
            } else if remaining.is_zero() {
                let rivals = rivals_with(Finding::TooFewResults).unwrap_or_default();
                Self::Conversions { rivals }
            } else if journal.settings.cycle.is_zero() {
                Self::FirstResults { remaining }
            } else {
                Self::WholeCycle { remaining }
            },
        )
    }
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |arms: &[String]| {
            let quoted: Vec<_> = arms.iter().map(|arm| format!("{arm:?}")).collect();
            quoted.join(", ")
        };
        match self {
            Self::SecondArm => f.write_str("a second active arm"),
            Self::WholeCycle { remaining } => write!(
                f,
                "a whole cycle of results for every arm, due in {}",
                roughly(*remaining)
            ),
            Self::FirstResults { remaining } => write!(
                f,
                "the first results for every arm, due in {}",
                roughly(*remaining)
            ),
            Self::Conversions { rivals } => {
                write!(f, "more conversions, to judge {}", list(rivals))
            }
            Self::LongerWindow { rivals } => write!(
                f,
                "a longer window, since late conversions favour {}",
                list(rivals)
            ),
            Self::HigherCap { rivals } => write!(
                f,
                "a higher cap, since value above it favours {}",
                list(rivals)
            ),
            Self::Guardrails { arm, guardrails } => write!(
                f,
                "proof that {arm:?} is within the tolerance on {}",
                list(guardrails)
            ),
            Self::Resumption => f.write_str("the experiment to be resumed"),
            Self::Finished => f.write_str("nothing, as the experiment has finished"),
        }
    }
}

fn name(journal: &Journal, arm: u16) -> String {
    journal.arms[usize::from(arm)].name.clone()
}

//! What the evidence shows, and what is missing if it shows nothing yet.

use std::fmt;
use std::time::Duration;

use crate::experiment::syncing::state::State;

/// What an experiment has shown about its active arms.
///
/// The chance that it *ever* names an arm wrongly is at most
/// [`alpha`](crate::experiment::ExperimentBuilder::alpha), however often you look and however rates drift.
/// That holds for one set of arms: each time you add one is a fresh chance of error. The verdict
/// is worked out anew at each look, so it can go back to `Continue`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Verdict {
    /// Nothing is shown yet. [`Report::waiting_for`](crate::experiment::Report::waiting_for) says why.
    Continue,
    /// This arm would have earned more than each other one, over the time that both were active.
    Winner(String),
    /// No arm would have earned more than this one by over the
    /// [`margin`](crate::experiment::ExperimentBuilder::margin).
    GoodEnough(String),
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

/// Why the verdict is [`Verdict::Continue`].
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
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SecondArm => f.write_str("a second active arm"),
            Self::WholeCycle { remaining } => {
                write!(
                    f,
                    "a whole cycle of results for every arm, due in {}",
                    roughly(*remaining)
                )
            }
            Self::FirstResults { remaining } => {
                write!(
                    f,
                    "the first results for every arm, due in {}",
                    roughly(*remaining)
                )
            }
            Self::Conversions { rivals } => {
                let rivals: Vec<_> = rivals.iter().map(|arm| format!("{arm:?}")).collect();
                write!(f, "more conversions, to judge {}", rivals.join(", "))
            }
        }
    }
}

fn roughly(time: Duration) -> String {
    match time.as_secs_f64().ceil() {
        seconds @ ..120.0 => format!("{seconds} s"),
        seconds @ ..7_200.0 => format!("{:.0} min", seconds / 60.0),
        seconds => format!("{:.0} h", seconds / 3_600.0),
    }
}

/// A verdict, with the leading arm's id.
pub(crate) struct Judgement {
    pub verdict: Verdict,
    pub leader: Option<u16>,
    pub waiting: Option<Waiting>,
}

pub(crate) fn judge(state: &State) -> Judgement {
    let (journal, rates) = (&state.journal, state.results.rates());
    let name = |arm: u16| journal.arms[usize::from(arm)].name.clone();

    // Best first. An arm with a lucky handful of views does not lead.
    let rank = |arm: u16| (rates.is_established(arm), rates.rate(arm).unwrap_or(-1.0));
    let mut ranked = journal.active();
    ranked.sort_by(|&a, &b| {
        rank(b)
            .0
            .cmp(&rank(a).0)
            .then(rank(b).1.total_cmp(&rank(a).1))
    });
    let leader = ranked
        .first()
        .copied()
        .filter(|&arm| rates.rate(arm).is_some());
    if ranked.len() == 1 {
        return Judgement {
            verdict: Verdict::Continue,
            leader,
            waiting: Some(Waiting::SecondArm),
        };
    }

    let beats = |arm, rival, ratio| {
        arm == rival || state.results.evidence().shows(journal, arm, rival, ratio)
    };
    let near = 1.0 / (1.0 + journal.settings.margin);
    for (ratio, verdict) in [
        (1.0, Verdict::Winner as fn(_) -> _),
        (near, Verdict::GoodEnough),
    ] {
        let beats_all = |arm: &&u16| ranked.iter().all(|&rival| beats(**arm, rival, ratio));
        if let Some(&arm) = ranked.iter().find(beats_all) {
            return Judgement {
                verdict: verdict(name(arm)),
                leader: Some(arm),
                waiting: None,
            };
        }
    }

    let added = ranked
        .iter()
        .map(|&arm| journal.arms[usize::from(arm)].added);
    let due = journal
        .calendar
        .first_judged(added.max().unwrap_or_default());
    let remaining = Duration::from_millis(due.saturating_sub(state.clock.store_time));
    let waiting = if remaining.is_zero() {
        let unbeaten = |rival: &u16| !leader.is_some_and(|leader| beats(leader, *rival, near));
        Waiting::Conversions {
            rivals: ranked.iter().copied().filter(unbeaten).map(name).collect(),
        }
    } else if journal.settings.cycle.is_zero() {
        Waiting::FirstResults { remaining }
    } else {
        Waiting::WholeCycle { remaining }
    };
    Judgement {
        verdict: Verdict::Continue,
        leader,
        waiting: Some(waiting),
    }
}

//! A report as a table and as sentences.

use std::fmt;

use super::figures::{amount, exact_percent, places, roughly};
use super::lift::Lead;
use super::report::{ArmReport, Report};
use super::span::{Span, date};
use super::verdict::{Verdict, Waiting};
use crate::text::{grouped, one_line, write_table};

const WEEK_IN_SECONDS: u64 = 7 * 86_400;

/// After this many weeks, a few days more hardly tilt the mix of weekdays and weekends.
const MANY_WEEKS: u64 = 4;

impl Report {
    /// In plain words, a sentence a line: which arm won, by how much, how surely and over what
    /// time; or else what a verdict is waiting for.
    pub fn summary(&self) -> String {
        let confidence = exact_percent(1.0 - self.alpha());
        let verdict = self.verdict();
        let mut lines = vec![match (&verdict, self.waiting_for()) {
            (_, Some(Waiting::Finished)) => "no verdict".into(),
            (_, Some(waiting)) => format!("{verdict}: waiting for {waiting}"),
            (Verdict::GoodEnough(_), None) => {
                let margin = exact_percent(self.margin());
                format!("{verdict}, at {confidence} confidence: no arm is over {margin} better.")
            }
            (_, None) => format!("{verdict}, at {confidence} confidence."),
        }];
        lines.extend(self.waiting_for().and_then(advice).map(String::from));
        lines.extend(self.lead().map(|lead| self.lead_sentence(lead)));
        if let Some(span) = self.span().filter(|_| verdict != Verdict::Continue) {
            lines.push(self.scope_sentence());
            lines.extend(span_sentences(span));
        }
        if let Some(arm) = self.finished() {
            lines.push(format!(
                "The experiment has finished, and {:?} gets all the traffic.",
                arm.name
            ));
        }
        lines.join("\n")
    }

    fn lead_sentence(&self, Lead { over, lift }: &Lead) -> String {
        let bounds = lift.bounds_text();
        if lift.estimate.is_infinite() {
            return format!("Its lift over {over:?}, which earned nothing, is {bounds}.");
        }
        let change = match (self.cap(), lift.estimate < 0.0) {
            (None, false) => "more conversions",
            (None, true) => "fewer conversions",
            (Some(_), false) => "more value",
            (Some(_), true) => "less value",
        };
        let percent = lift.estimate.abs() * 100.0;
        let places = places(percent, 2);
        format!("It earned {percent:.places$}% {change} for each view than {over:?} ({bounds}).")
    }

    /// What the verdict counts, since it is proven of nothing else.
    fn scope_sentence(&self) -> String {
        let window = roughly(self.window());
        match self.cap() {
            None => format!("That counts conversions within {window} of a view."),
            Some(cap) => format!("That counts value within {window} of a view, up to {cap} each."),
        }
    }

    fn lift_text(&self, arm: &ArmReport) -> String {
        let is = |other: Option<&ArmReport>| other.is_some_and(|other| other.name == arm.name);
        match arm.lift {
            Some(lift) => lift.to_string(),
            None if is(self.control()) => "control".into(),
            None if is(self.baseline()) => "leader".into(),
            None => "-".into(),
        }
    }
}

/// What to do, where waiting will not help.
fn advice(waiting: &Waiting) -> Option<&'static str> {
    match waiting {
        Waiting::LongerWindow { .. } => {
            Some("Start a new experiment: in this one, the window is too short.")
        }
        Waiting::HigherCap { .. } => {
            Some("Start a new experiment: in this one, the cap is too low.")
        }
        _ => None,
    }
}

fn span_sentences(span: &Span) -> Vec<String> {
    let mut lines = vec![format!("This rests on {span}.")];
    if span.all_arms_from > span.start {
        lines.push(format!(
            "The newest arm counts only from {}.",
            date(span.all_arms_from)
        ));
    }
    let seconds = span.length().as_secs();
    if seconds < WEEK_IN_SECONDS {
        lines.push("That is less than a week, and other days may differ.".into());
    } else if seconds < MANY_WEEKS * WEEK_IN_SECONDS && !seconds.is_multiple_of(WEEK_IN_SECONDS) {
        lines.push("Some days of the week count more often than others.".into());
    }
    lines
}

fn share_text(arm: &ArmReport) -> String {
    if arm.retired {
        "retired".into()
    } else {
        format!("{:.1}%", arm.share * 100.0)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.cap().is_some() {
            let header = [
                "arm",
                "views",
                "conversions",
                "late",
                "value",
                "above cap",
                "per view",
                "share",
                "lift",
            ];
            let per_view = |rate: f64| format!("{rate:.*}", places(rate, 3).max(2));
            let row = |arm: &ArmReport| {
                [
                    one_line(&arm.name),
                    grouped(arm.views),
                    grouped(arm.conversions),
                    grouped(arm.late),
                    amount(arm.value),
                    amount(arm.above_cap),
                    arm.rate.map_or("-".into(), per_view),
                    share_text(arm),
                    self.lift_text(arm),
                ]
            };
            write_table(f, header, self.arms().iter().map(row))?;
        } else {
            let header = [
                "arm",
                "views",
                "conversions",
                "late",
                "rate",
                "share",
                "lift",
            ];
            let percent =
                |rate: f64| format!("{:.*}%", places(rate * 100.0, 2).max(2), rate * 100.0);
            let row = |arm: &ArmReport| {
                [
                    one_line(&arm.name),
                    grouped(arm.views),
                    grouped(arm.conversions),
                    grouped(arm.late),
                    arm.rate.map_or("-".into(), percent),
                    share_text(arm),
                    self.lift_text(arm),
                ]
            };
            write_table(f, header, self.arms().iter().map(row))?;
        }
        write!(f, "\n{}", self.summary())
    }
}

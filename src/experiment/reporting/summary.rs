//! A report as sentences.

use super::figures::{exact_percent, places, roughly};
use super::lift::Lead;
use super::report::Report;
use super::span::{Span, date};
use super::verdict::{Verdict, Waiting};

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
            (_, None)
                if self
                    .arms()
                    .iter()
                    .filter(|arm| !arm.retired && !arm.stopped)
                    .count()
                    == 1 =>
            {
                format!("{verdict}, since the guardrails have stopped its rivals.")
            }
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
        lines.extend(self.stop_sentences());
        lines.extend(self.excluded().iter().map(|time| {
            format!(
                "Views from {} to {} are excluded.",
                date(time.start),
                date(time.end)
            )
        }));
        lines.extend(self.traffic_sentence());
        lines.join("\n")
    }

    fn stop_sentences(&self) -> impl Iterator<Item = String> {
        let unretired = self.arms().iter().filter(|arm| !arm.retired);
        unretired.filter_map(|arm| {
            let broken = arm.guardrails.iter().find(|guardrail| guardrail.stopped)?;
            Some(format!(
                "{:?} was stopped: it had over {} more of {:?} than the control, for each view.",
                arm.name,
                exact_percent(broken.tolerance),
                broken.name,
            ))
        })
    }

    /// Who sees what, unless everyone takes part.
    fn traffic_sentence(&self) -> Option<String> {
        if let Some(arm) = self.finished() {
            let name = &arm.name;
            return Some(format!(
                "The experiment has finished, and {name:?} gets all the traffic."
            ));
        }
        let control = &self.control()?.name;
        if self.is_paused() {
            return Some(format!(
                "The experiment is paused, and {control:?} gets all the traffic."
            ));
        }
        let share = exact_percent(self.exposure());
        (self.exposure() < 1.0)
            .then(|| format!("{share} of new visitors take part, and the others see {control:?}."))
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

//! A report as tables, followed by its summary.

use std::fmt;

use super::arm::{ArmReport, GuardrailReport};
use super::figures::{amount, exact_percent, places};
use super::report::Report;
use crate::text::{grouped, one_line, write_table};

/// With more retired arms than this, they are left out of the tables.
const MOST_RETIRED: usize = 3;

fn percent(rate: Option<f64>) -> String {
    rate.map_or("-".into(), |rate| {
        format!("{:.*}%", places(rate * 100.0, 2).max(2), rate * 100.0)
    })
}

/// A count, and then its overdue events if it has any.
fn with_overdue(count: u64, overdue: u64) -> String {
    match overdue {
        0 => grouped(count),
        _ => format!("{} + {}*", grouped(count), grouped(overdue)),
    }
}

fn share(arm: &ArmReport) -> String {
    match (arm.retired, arm.stopped) {
        (true, _) => "retired".into(),
        (false, true) => "stopped".into(),
        (false, false) => format!("{:.1}%", arm.share * 100.0),
    }
}

fn has_overdue(arm: &&ArmReport) -> bool {
    arm.overdue > 0 || arm.guardrails.iter().any(|guardrail| guardrail.overdue > 0)
}

impl Report {
    fn is_control(&self, arm: &ArmReport) -> bool {
        self.control()
            .is_some_and(|control| control.name == arm.name)
    }

    fn lift_text(&self, arm: &ArmReport) -> String {
        match arm.lift {
            Some(lift) => lift.to_string(),
            None if self.is_control(arm) => "control".into(),
            None if self
                .baseline()
                .is_some_and(|leader| leader.name == arm.name) =>
            {
                "leader".into()
            }
            None => "-".into(),
        }
    }

    fn write_rates(&self, f: &mut fmt::Formatter<'_>, arms: &[&ArmReport]) -> fmt::Result {
        let header = [
            "arm",
            "views",
            "conversions",
            "late",
            "rate",
            "share",
            "lift",
        ];
        let row = |arm: &&ArmReport| {
            [
                one_line(&arm.name),
                grouped(arm.views),
                grouped(arm.conversions),
                with_overdue(arm.late, arm.overdue),
                percent(arm.rate),
                share(arm),
                self.lift_text(arm),
            ]
        };
        write_table(f, header, arms.iter().map(row))
    }

    fn write_values(&self, f: &mut fmt::Formatter<'_>, arms: &[&ArmReport]) -> fmt::Result {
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
        let row = |arm: &&ArmReport| {
            [
                one_line(&arm.name),
                grouped(arm.views),
                grouped(arm.conversions),
                with_overdue(arm.late, arm.overdue),
                amount(arm.value),
                amount(arm.above_cap),
                arm.rate.map_or("-".into(), per_view),
                share(arm),
                self.lift_text(arm),
            ]
        };
        write_table(f, header, arms.iter().map(row))
    }

    fn write_guardrail(
        &self,
        f: &mut fmt::Formatter<'_>,
        arms: &[&ArmReport],
        (place, guardrail): (usize, &GuardrailReport),
    ) -> fmt::Result {
        let name = one_line(&guardrail.name);
        let limit = format!("under +{}", exact_percent(guardrail.tolerance));
        let row = |arm: &&ArmReport| {
            let own = &arm.guardrails[place];
            let (lift, standing) = match (self.is_control(arm), own.stopped, own.within) {
                (true, ..) => ("control", "-"),
                (_, true, _) => ("-", "no"),
                (.., true) => ("-", "yes"),
                _ => ("-", "not yet"),
            };
            [
                one_line(&arm.name),
                with_overdue(own.events, own.overdue),
                percent(own.rate),
                own.lift.map_or(lift.into(), |lift| lift.to_string()),
                standing.into(),
            ]
        };
        write_table(
            f,
            ["arm", &name, "rate", "lift", &limit],
            arms.iter().map(row),
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut arms: Vec<_> = self.arms().iter().collect();
        if arms.iter().filter(|arm| arm.retired).count() > MOST_RETIRED {
            arms.retain(|arm| !arm.retired || self.is_control(arm));
        }
        match self.cap() {
            Some(_) => self.write_values(f, &arms)?,
            None => self.write_rates(f, &arms)?,
        }
        for guardrail in arms[0].guardrails.iter().enumerate() {
            f.write_str("\n\n")?;
            self.write_guardrail(f, &arms, guardrail)?;
        }
        if arms.iter().any(has_overdue) {
            f.write_str("\n* Over a day after the window, and so not checked for repeats.")?;
        }
        if let hidden @ 1.. = self.arms().len() - arms.len() {
            write!(
                f,
                "\n{} retired arms are not shown.",
                grouped(hidden as u64)
            )?;
        }
        write!(f, "\n{}", self.summary())
    }
}

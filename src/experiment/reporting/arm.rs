//! One arm's results, as plain data.

use super::lift::Lift;
use crate::experiment::definition::journal::Journal;
use crate::experiment::statistics::Results;
use crate::store::VALUE_UNIT;

/// One arm's line in a [`Report`](crate::experiment::Report).
///
/// The counts and sums are of all that was synced, excluded times too. Rates and lifts leave those
/// times out.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ArmReport {
    /// The arm's name.
    pub name: String,
    /// Whether it has been retired.
    pub retired: bool,
    /// Whether it has been shown to be past a guardrail's tolerance, so that it gets no traffic.
    pub stopped: bool,
    /// All its views, including those that may yet convert. Never below `conversions`.
    pub views: u64,
    /// The views that converted within the window. With values, those whose total is above 0.
    pub conversions: u64,
    /// The views that converted only after the window, and within a day of its end.
    pub late: u64,
    /// The conversions, orders and refunds that came later still. They could not be checked for
    /// repeats, so some may be of views that had already converted.
    pub overdue: u64,
    /// The sum of its views' totals within the window, with no cap. Like the next three, it is 0
    /// for an experiment without values.
    pub value: f64,
    /// The part of `value` that lay above the cap, which rates and lifts leave out.
    pub above_cap: f64,
    /// What its views' totals changed by within a day after the window. It is no part of `value`.
    pub late_value: f64,
    /// The sum of the `overdue` amounts, repeats and all. It is no part of `value` either.
    pub overdue_value: f64,
    /// The share that it gets now, of the new visitors who take part.
    pub share: f64,
    /// Its conversions, or its value up to the cap, for each view whose window has passed; `None`
    /// if there is no such view.
    ///
    /// The rates of the arms that the experiment was created with are corrected for drift that they
    /// share, so they can be compared. An added arm's is its plain rate: compare it by its `lift`.
    pub rate: Option<f64>,
    /// How it compares with the [baseline](crate::experiment::Report::baseline). `None` for that
    /// arm, and until the two have shared a whole cycle in which either earned something.
    pub lift: Option<Lift>,
    /// How it does on each guardrail, in the order that they were given.
    pub guardrails: Vec<GuardrailReport>,
}

/// How one arm does on one [guardrail](crate::experiment::ExperimentBuilder::guardrail).
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct GuardrailReport {
    /// The guardrail's name.
    pub name: String,
    /// The largest `lift` that it allows.
    pub tolerance: f64,
    /// The arm's views that had the event, within the window or a day after it.
    pub events: u64,
    /// The events that came later still, and could not be checked for repeats.
    pub overdue: u64,
    /// The share that had the event, of the views whose window has passed; `None` if there is none.
    pub rate: Option<f64>,
    /// How many more events the arm has than the control, for each view. `None` for the control, and
    /// until either has had one.
    pub lift: Option<Lift>,
    /// Whether the arm is shown to be within the tolerance, as the control always is.
    pub within: bool,
    /// Whether this guardrail stopped the arm.
    pub stopped: bool,
}

fn count(total: i128) -> u64 {
    u64::try_from(total).unwrap_or(u64::MAX)
}

impl ArmReport {
    /// `rate` is the arm's mean reward, which is a share of the cap.
    pub(super) fn new(
        journal: &Journal,
        results: &Results,
        (id, rate): (u16, Option<f64>),
        baseline: Option<u16>,
    ) -> Self {
        let (arm, totals) = (&journal.arms[usize::from(id)], results.totals(id));
        let value = |total: i128| total as f64 / VALUE_UNIT;
        let weight = (journal.current().weights.iter()).find(|&&(active, _)| active == id);
        let comparison = baseline.and_then(|baseline| results.compare(journal, id, baseline));
        let open = results.open_guardrails(journal, id);
        let guardrail = |place: u8| {
            let (index, check) = (usize::from(place), results.check(journal, id, place));
            GuardrailReport {
                name: journal.guardrails[index].name.clone(),
                tolerance: journal.guardrails[index].tolerance,
                events: count(totals.events[index]),
                overdue: count(totals.overdue_events[index]),
                rate: results.harm_rate(id, place),
                lift: check.and_then(|check| Some(Lift::new(check.estimate()?, check.bounds()))),
                within: !open.contains(&place),
                stopped: arm.stopped.is_some_and(|stop| stop.guardrail == place),
            }
        };
        Self {
            name: arm.name.clone(),
            retired: arm.retired.is_some(),
            stopped: arm.stopped.is_some(),
            views: count(totals.views),
            conversions: count(totals.conversions),
            late: count(totals.late),
            overdue: count(totals.overdue),
            value: value(totals.value),
            above_cap: value(totals.value - totals.capped),
            late_value: value(totals.full_value - totals.value),
            overdue_value: value(totals.overdue_value),
            share: match journal.arm_for_everyone() {
                Some(shown) => f64::from(shown == id),
                None => weight.map_or(0.0, |&(_, weight)| weight),
            },
            rate: rate.map(|rate| rate * journal.settings.cap.unwrap_or(1.0)),
            lift: comparison.as_ref().and_then(Lift::of),
            guardrails: journal.guardrail_places().map(guardrail).collect(),
        }
    }

    /// How it does on the guardrail called `name`.
    pub fn guardrail(&self, name: impl AsRef<str>) -> Option<&GuardrailReport> {
        let name = name.as_ref();
        self.guardrails.iter().find(|known| known.name == name)
    }
}

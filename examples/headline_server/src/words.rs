//! Figures and the verdict, for readers who have not seen the library's docs.

use std::time::Duration;

use maud::{Markup, html};
use multiarm::experiment::{ArmReport, Lift, Report, Verdict, Waiting};

use crate::setup::{self, WINDOW};

pub fn verdict(report: &Report) -> Markup {
    match report.verdict() {
        Verdict::Winner(arm) => html! {
            h2 { (quoted(&arm)) " won" }
            (lead(report))
            p {
                "If the best headline stays the same, the chance that this test ever names "
                "the wrong winner is at most "
                (percent(report.alpha(), 0)) "."
            }
        },
        Verdict::GoodEnough(arm) => html! {
            h2 { (quoted(&arm)) " is good enough" }
            p {
                "No other headline gets over " (percent(report.margin(), 0))
                " more clicks. If the headlines keep the same standing against each other, the "
                "chance that this test ever says so wrongly is at most "
                (percent(report.alpha(), 0)) "."
            }
            (lead(report))
        },
        Verdict::Continue => html! {
            h2 { "No winner yet" }
            p { (waiting(report)) }
        },
    }
}

fn lead(report: &Report) -> Markup {
    html! {
        p {
            @if let (Some(lead), Some(leader)) = (report.lead(), report.leader())
                && let Some(rival) = report.arm(&lead.over)
            {
                "Against its closest rival, " (quoted(&lead.over)) ", it "
                "gets " (lift(&lead.lift, leader, rival)) ". "
            }
            @if let Some(span) = report.span() {
                @let length = span.end.duration_since(span.start).unwrap_or_default();
                "This rests on " (duration(length)) " of the test."
            }
        }
    }
}

fn waiting(report: &Report) -> Markup {
    if report.arms().iter().all(|arm| arm.views == 0) {
        return html! {
            "Nobody has seen a headline. Open the front page, or start the server with "
            code { "--simulate" } " for a stream of visitors."
        };
    }
    let leader = report.leader().filter(|leader| leader.conversions > 0);
    match (report.waiting_for(), leader) {
        (Some(Waiting::FirstResults { .. }), _) => html! {
            "Visitors have " (duration(WINDOW)) " to click, so the first rates come after that."
        },
        (Some(Waiting::Conversions { .. }), Some(leader)) => html! {
            (quoted(&leader.name)) " is ahead, but that could still be luck. More clicks will tell."
        },
        (Some(Waiting::Conversions { .. }) | None, _) => {
            html! { "There are too few clicks to tell." }
        }
        (Some(Waiting::Finished), _) => html! { "The test was ended before it found one." },
        (Some(Waiting::LongerWindow { .. }), Some(leader)) => html! {
            (quoted(&leader.name)) " gets the most clicks within " (duration(WINDOW)) ", but late "
            "clicks favour another headline. It would take a new test that waits longer to tell."
        },
        (Some(other), _) => html! { "The test is waiting for " (other) "." },
    }
}

/// Such as "about 50% more clicks (between 12% more and 98% more)".
///
/// The lift's own estimate weighs the periods differently, and early on can be far from the two
/// rates that the reader sees. So the figure comes from those rates, and only the range from the lift.
pub fn lift(lift: &Lift, arm: &ArmReport, other: &ArmReport) -> String {
    let range = match (lift.low > -1.0, lift.high.is_finite()) {
        (true, true) => format!(
            "between {} and {}",
            change(lift.low, f64::floor),
            change(lift.high, f64::ceil)
        ),
        (true, false) => format!("at worst {}", change(lift.low, f64::floor)),
        (false, true) => format!("at best {}", change(lift.high, f64::ceil)),
        (false, false) => return "too few clicks to compare".to_owned(),
    };
    match arm
        .rate
        .zip(other.rate)
        .map(|(rate, other)| rate / other - 1.0)
    {
        Some(f64::INFINITY) => format!("more clicks so far ({range})"),
        Some(gap) if (lift.low..=lift.high).contains(&gap) => {
            format!("about {} clicks ({range})", change(gap, f64::round))
        }
        _ => format!("{range} clicks"),
    }
}

/// A change in percent. Bounds are rounded outward, and keep enough digits not to look like zero.
fn change(fraction: f64, round: fn(f64) -> f64) -> String {
    let points = 100.0 * fraction;
    let digits = if points == 0.0 {
        0.0
    } else {
        (-points.abs().log10()).ceil().clamp(0.0, 6.0)
    };
    let unit = 10_f64.powf(digits);
    let size = (round(points * unit) / unit).abs();
    format!("{size}% {}", if points < 0.0 { "fewer" } else { "more" })
}

/// A count with commas between its thousands.
pub fn count(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1_000), number % 1_000),
    }
}

pub fn percent(fraction: f64, digits: usize) -> String {
    format!("{:.digits$}%", 100.0 * fraction)
}

pub fn duration(length: Duration) -> String {
    match length.as_secs() {
        seconds @ ..120 => format!("{seconds} seconds"),
        seconds @ ..7_200 => format!("{} minutes", seconds / 60),
        seconds @ ..172_800 => format!("{} hours", seconds / 3_600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

fn quoted(arm: &str) -> String {
    format!("“{}”", setup::text(arm))
}

#[cfg(test)]
mod tests {
    use super::{change, count};

    #[test]
    fn thousands_are_set_apart() {
        assert_eq!([999, 2_003_040].map(count), ["999", "2,003,040"]);
    }

    #[test]
    fn a_small_bound_is_not_rounded_to_zero() {
        assert_eq!(change(0.0031, f64::floor), "0.3% more");
        assert_eq!(change(-0.000_47, f64::ceil), "0.04% fewer");
        assert_eq!(change(-0.362, f64::floor), "37% fewer");
        assert_eq!(change(0.0, f64::round), "0% more");
    }
}

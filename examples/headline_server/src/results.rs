//! The results page.

use maud::{Markup, PreEscaped, html};
use multiarm::Error;
use multiarm::experiment::{ArmReport, Health, Report, Slot};

use crate::setup::{self, WINDOW};
use crate::words::{self, count, percent};
use crate::{chart, pages};

pub fn page(report: &Report, history: Result<&[Slot], &Error>, health: &Health) -> Markup {
    let body = html! {
        p #offline role="alert" hidden {
            "The server is not answering, so these results are out of date. "
            "They will update when it is started again."
        }
        p #selected role="status" hidden { "The figures are held still while you have text selected." }
        // The script replaces this part, so nothing in it may take the focus.
        div #live {
            @if let Some(error) = &health.error {
                p role="alert" {
                    "These results may be out of date or incomplete: " (error) ". "
                    "Check the server’s store."
                }
            }
            section.verdict { (words::verdict(report)) }
            @for (place, arm) in report.arms().iter().enumerate() { (card(place, arm, report)) }
            @match history {
                Ok(slots) => (chart::traffic(slots)),
                Err(error) => p role="alert" { "The chart of traffic cannot be drawn: " (error) "." },
            }
        }
        (glossary())
        script { (PreEscaped(include_str!("refresh.js"))) }
    };
    pages::layout("Results", body)
}

fn card(place: usize, arm: &ArmReport, report: &Report) -> Markup {
    let rate = arm
        .rate
        .map_or("not yet".to_owned(), |rate| percent(rate, 1));
    let figures = [
        ("Views", count(arm.views)),
        ("Clicks", count(arm.conversions)),
        ("Late clicks", count(arm.late)),
        ("Click rate", rate),
        ("Traffic now", percent(arm.share, 0)),
    ];
    let leads = report.leader() == Some(arm) && arm.conversions > 0;
    html! {
        section.card style={ "border-left-color: " (chart::colour(place)) } {
            h3 { (setup::text(&arm.name)) }
            dl { @for (name, figure) in figures { div { dt { (name) } dd { (figure) } } } }
            p {
                @if arm.retired { "This headline is no longer in the test." }
                @else if leads { "This is the leader." }
                @else if let (Some(lift), Some(leader)) = (&arm.lift, report.leader()) {
                    "Against the leader: " (words::lift(lift, arm, leader)) "."
                }
                @else { "There are too few clicks to compare it yet." }
            }
        }
    }
}

fn glossary() -> Markup {
    let window = words::duration(WINDOW);
    html! {
        h2 { "What the figures mean" }
        dl.glossary {
            dt { "Views" }
            dd { "Visitors who saw the headline. A reload is not a new view." }
            dt { "Clicks" }
            dd { "Those who clicked within " (window) ". Each counts once." }
            dt { "Late clicks" }
            dd { "Those who clicked only after that. They are left out of the rate." }
            dt { "Click rate" }
            dd {
                "Clicks for each view, among visitors whose " (window) " have passed. It is "
                "corrected "
                "if all headlines do better at some times than at others."
            }
            dt { "Traffic now" }
            dd { "The share of new visitors who get the headline. The better it does, the more it gets." }
            dt { "Against the leader" }
            dd {
                "How its clicks compare with those of the headline that is ahead, had both "
                "been shown to "
                "the same number of visitors. The range in brackets allows for luck, and "
                "narrows as clicks come in."
            }
        }
    }
}

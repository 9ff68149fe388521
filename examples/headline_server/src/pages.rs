//! The HTML. `maud` escapes every value that it is given.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use multiarm::experiment::{ArmReport, Experiment, Report, Slot};

use crate::headline;

/// The most points in the chart.
const POINTS: usize = 300;

const STYLE: &str = "
    body { font: 17px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
    nav { display: flex; gap: 1.5rem; align-items: baseline }
    button { font: inherit; cursor: pointer }
    .scroll { overflow-x: auto }
    table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
    th, td { padding: .4rem .6rem; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
    tr > :first-child { text-align: left; padding-left: 0; white-space: normal }
    small { color: #555 }
    svg { max-width: 100%; height: auto; margin-top: 1rem }
    [role=alert] { color: #a00 }
";

fn page(title: &str, refreshes: bool, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if refreshes { meta http-equiv="refresh" content="2"; }
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                nav {
                    a href="/" { "Front page" }
                    a href="/results" { "Results" }
                    form method="post" action="/forget" { button { "Be a new visitor" } }
                }
                h1 { (title) }
                (body)
            }
        }
    }
}

pub fn front(headline: &str) -> Markup {
    let body = html! {
        form method="post" action="/click" { button { "Read the story" } }
    };
    page(headline, false, body)
}

pub fn story(note: &str) -> Markup {
    page("Night buses start on Monday", false, html! { p { (note) } })
}

pub fn results(experiment: &Experiment) -> Markup {
    // In this order, the report has every arm that the history has.
    let (history, report) = (experiment.history(), experiment.report());
    let body = html! {
        @if let Some(error) = experiment.health().error {
            p role="alert" { "These results are out of date: " (error) "." }
        }
        p {
            strong { (report.verdict()) }
            @if let Some(waiting) = report.waiting_for() { ": waiting for " (waiting) }
        }
        div.scroll {
            table {
                tr {
                    @for name in ["Arm", "Views", "Clicks", "Late", "Rate", "Traffic", "Lift"] {
                        th { (name) }
                    }
                }
                @for arm in report.arms() { (row(arm, report.leader() == Some(arm))) }
            }
        }
        @if let Some(svg) = chart(&history, &report) { (PreEscaped(svg)) }
    };
    page("Results", true, body)
}

fn row(arm: &ArmReport, leads: bool) -> Markup {
    let percent = |value: f64| format!("{:.1}%", 100.0 * value);
    html! {
        tr {
            td { (arm.name) br; small { (headline(&arm.name).0) } }
            td { (arm.views) }
            td { (arm.conversions) }
            td { (arm.late) }
            td { (arm.rate.map_or("–".into(), percent)) }
            td { (percent(arm.share)) }
            td { @if let Some(lift) = arm.lift { (lift) } @else if leads { "leader" } @else { "–" } }
        }
    }
}

/// The share of the views over time, once there are any.
fn chart(history: &[Slot], report: &Report) -> Option<String> {
    let start = history.first()?.end;
    let points = history.chunks(history.len().div_ceil(POINTS));
    let seconds = |slots: &[Slot]| {
        slots[0]
            .end
            .duration_since(start)
            .unwrap_or_default()
            .as_secs_f64()
    };
    let times: Vec<_> = points.clone().map(seconds).collect();
    let arms = report.arms().iter().enumerate().map(|(place, arm)| {
        let views = |slots: &[Slot]| {
            slots
                .iter()
                .filter_map(|slot| slot.views.get(place))
                .sum::<u64>() as f64
        };
        (&arm.name, points.clone().map(views).collect::<Vec<_>>())
    });
    multiarm::plot::traffic("Traffic over time", "Seconds", &times, arms).ok()
}

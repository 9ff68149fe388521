//! Each headline's share of the views over time.
//!
//! The bars stretch to the window, while the labels are HTML and keep their size. A chart from
//! `multiarm::plot` has a fixed layout, whose text would be too small on a phone.

use std::collections::BTreeMap;

use maud::{Markup, html};
use multiarm::experiment::Slot;

use crate::setup::PERIOD;
use crate::words;

const MAX_BARS: u64 = 200;
/// From Paul Tol's muted scheme, which colour-blind readers can tell apart.
const COLOURS: [&str; 6] = [
    "#332288", "#cc6677", "#44aa99", "#ddcc77", "#882255", "#88ccee",
];

/// The colour of the arm at this place in the report.
pub fn colour(place: usize) -> &'static str {
    COLOURS[place % COLOURS.len()]
}

pub fn traffic(history: &[Slot]) -> Markup {
    let (Some(first), Some(last)) = (history.first(), history.last()) else {
        return html! {};
    };
    let since_first = |slot: &Slot| slot.end.duration_since(first.end).unwrap_or_default();
    let period_of = |slot| since_first(slot).div_duration_f64(PERIOD).round() as u64;
    let periods_in_bar = (period_of(last) + 1).div_ceil(MAX_BARS);
    let bar_of = |slot| period_of(slot) / periods_in_bar;

    // Bars are placed by time. The history has no slot for a time without views, so that is a gap.
    let mut bars: BTreeMap<u64, Vec<u64>> = BTreeMap::new();
    for slot in history {
        let views = bars
            .entry(bar_of(slot))
            .or_insert_with(|| vec![0; slot.views.len()]);
        for (sum, more) in views.iter_mut().zip(&slot.views) {
            *sum += more;
        }
    }
    html! {
        h2 { "Share of views over time" }
        div.chart {
            div.axis.shares { span { "100%" } span { "50%" } span { "0%" } }
            svg viewBox={ "0 0 " (bar_of(last) + 1) " 1" } preserveAspectRatio="none"
                shape-rendering="crispEdges" role="img" aria-label="Each headline’s share of views over time" {
                @for (&x, views) in &bars { (bar(x, views)) }
            }
            div.axis.times {
                span { "First view" }
                span { (words::duration(since_first(last) + PERIOD)) " later" }
            }
        }
        p { "The colours are those of the headlines above. A gap is a time with no views." }
    }
}

fn bar(x: u64, views: &[u64]) -> Markup {
    let total = views.iter().sum::<u64>() as f64;
    let mut top = 1.0;
    html! {
        @for (place, &count) in views.iter().enumerate().filter(|&(_, &count)| count > 0) {
            @let height = count as f64 / total;
            @let y = { top -= height; top };
            rect x=(x) y=(format!("{y:.4}")) width="1" height=(format!("{height:.4}")) fill=(colour(place)) {}
        }
    }
}

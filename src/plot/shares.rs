//! Where the plays went over time.

use std::fmt::Display;

use super::figure::{Axis, Figure, Series, Split, chart_error, leading};
use crate::error::Error;
use crate::sim::Summary;

/// Each arm's share of a simulation's plays over time, stacked.
///
/// # Errors
/// Unless there is one name for each arm.
pub fn shares(
    title: &str,
    names: impl IntoIterator<Item: Display>,
    summary: &Summary,
) -> Result<String, Error> {
    let names: Vec<_> = names.into_iter().collect();
    if names.len() != summary.shares.len() {
        return Err(chart_error(format_args!(
            "{} names for {} arms; each needs one",
            names.len(),
            summary.shares.len()
        )));
    }
    // The first checkpoint's shares hold from the first play.
    let curve = || summary.curve.iter().take(1).chain(&summary.curve);
    let times: Vec<_> = [0.0]
        .into_iter()
        .chain(summary.curve.iter().map(|at| at.plays as f64))
        .collect();
    let arms = names.iter().enumerate().map(|(arm, name)| {
        (
            name,
            curve().map(|at| at.shares[arm].mean).collect::<Vec<_>>(),
        )
    });
    stacked(title, "Plays", "Share of plays", &times, arms)
}

/// Each named arm's share of the traffic at each of the `times`, stacked, for counts of your own.
///
/// An arm has one count, or weight, for each time. They need not sum to 1. A time at which all are
/// 0 starts a gap, which lasts until the next time with traffic.
///
/// ```
/// let views = [("plain", [500.0, 310.0, 120.0]), ("bold", [500.0, 690.0, 880.0])];
/// let svg = multiarm::plot::traffic("Headlines", "Hours", &[0.0, 1.0, 2.0], views)?;
/// assert!(svg.contains("Hours"));
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// # Errors
/// If there are no arms or no times, the times are out of order, an arm lacks a count for each, or
/// a number is not from 0 to 1e18.
pub fn traffic(
    title: &str,
    time_label: &str,
    times: &[f64],
    arms: impl IntoIterator<Item = (impl Display, impl AsRef<[f64]>)>,
) -> Result<String, Error> {
    stacked(title, time_label, "Share of traffic", times, arms)
}

fn stacked(
    title: &str,
    x_label: &str,
    y_label: &str,
    times: &[f64],
    arms: impl IntoIterator<Item = (impl Display, impl AsRef<[f64]>)>,
) -> Result<String, Error> {
    let Split { named, others } = leading(arms, |counts| counts.as_ref().iter().sum())?;
    let rows: Vec<&[f64]> = named
        .iter()
        .map(|(_, counts)| counts)
        .chain(&others)
        .map(AsRef::as_ref)
        .collect();
    check(times, &rows)?;

    let x = Axis::spanning(x_label, times.iter().copied());
    let totals: Vec<f64> = (0..times.len())
        .map(|time| rows.iter().map(|row| row[time]).sum())
        .collect();
    let has_traffic = |time: usize| totals.get(time).is_some_and(|&total| total > 0.0);
    let mut stacked_so_far = vec![0.0; times.len()];
    let mut stack = |rows: &[&[f64]]| {
        let mut band = Vec::new();
        for time in (0..times.len()).filter(|&time| has_traffic(time)) {
            let bottom = stacked_so_far[time];
            let top = bottom + rows.iter().map(|row| row[time]).sum::<f64>() / totals[time];
            stacked_so_far[time] = top;
            // Across a gap, the band runs along the axis with no height.
            if time > 0 && !has_traffic(time - 1) {
                band.push((times[time], 0.0, 0.0));
            }
            band.push((times[time], bottom, top));
            // Shares hold until the gap or the edge, so that a single time shows too.
            if !has_traffic(time + 1) {
                let end = times.get(time + 1).copied().unwrap_or(x.high);
                band.extend([(end, bottom, top), (end, 0.0, 0.0)]);
            }
        }
        Series {
            band,
            ..Series::default()
        }
    };
    let layers = named
        .iter()
        .map(|(name, counts)| (name.clone(), stack(&[counts.as_ref()])))
        .collect();
    let rest = vec![stack(&rows[named.len()..])];
    let y = Axis::spanning(y_label, [0.0, 1.0]).in_percent();
    Figure {
        title,
        x,
        y,
        named: layers,
        others: rest,
        other_count: others.len(),
    }
    .render()
}

fn check(times: &[f64], rows: &[&[f64]]) -> Result<(), Error> {
    let mut numbers = rows.iter().copied().flatten().chain(times);
    if let Some(bad) = numbers.find(|value| !(0.0..=1e18).contains(*value)) {
        return Err(chart_error(format_args!(
            "a time or count is {bad:?}; it must be from 0 to 1e18"
        )));
    }
    if times.is_empty() || !times.is_sorted() {
        return Err(chart_error(
            "there must be at least one time, and the times must not decrease",
        ));
    }
    match rows.iter().find(|row| row.len() != times.len()) {
        Some(row) => Err(chart_error(format_args!(
            "an arm has {} counts for {} times",
            row.len(),
            times.len()
        ))),
        None => Ok(()),
    }
}

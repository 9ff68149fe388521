//! How several policies did over time.

use std::fmt::Display;

use super::figure::{Axis, Figure, Series, leading};
use crate::error::Error;
use crate::sim::{Checkpoint, Estimate, Summary};

/// Each named policy's mean reward so far, in a band of two standard errors.
///
/// Rates are drawn as percentages, and amounts in their own units.
///
/// # Errors
/// If there are no policies.
pub fn payout_rate<'a>(
    title: &str,
    policies: impl IntoIterator<Item = (impl Display, &'a Summary)>,
) -> Result<String, Error> {
    let policies: Vec<_> = policies.into_iter().collect();
    let read = |at: &Checkpoint| at.payout_rate;
    if policies.iter().any(|(_, summary)| summary.scale.is_some()) {
        let label = "Mean reward so far (± 2 standard errors)";
        return curves(title, label, policies, f64::NEG_INFINITY, read)?.render();
    }
    let label = "Payout rate so far (± 2 standard errors)";
    let mut figure = curves(title, label, policies, 0.0, read)?;
    figure.y = figure.y.in_percent();
    figure.render()
}

/// Each named policy's regret so far, in a band of two standard errors.
///
/// # Errors
/// If there are no policies.
pub fn regret<'a>(
    title: &str,
    policies: impl IntoIterator<Item = (impl Display, &'a Summary)>,
) -> Result<String, Error> {
    let mut figure = curves(
        title,
        "Regret so far (± 2 standard errors)",
        policies,
        0.0,
        |at| at.regret,
    )?;
    figure.y.low = 0.0;
    figure.render()
}

/// A figure of what `read` takes from each checkpoint, which cannot be below `least`.
fn curves<'a, 's>(
    title: &'a str,
    label: &'a str,
    policies: impl IntoIterator<Item = (impl Display, &'s Summary)>,
    least: f64,
    read: fn(&Checkpoint) -> Estimate,
) -> Result<Figure<'a>, Error> {
    let policies = leading(policies, |summary| -summary.regret.mean)?;
    let band = |at: &Checkpoint| {
        let Estimate { mean, std_error } = read(at);
        // A single run has no band.
        let half_width = if std_error.is_finite() {
            2.0 * std_error
        } else {
            0.0
        };
        (
            at.plays as f64,
            (mean - half_width).max(least),
            mean + half_width,
        )
    };
    let summaries = policies
        .named
        .iter()
        .map(|(_, summary)| summary)
        .chain(&policies.others);
    let bands = summaries.flat_map(|summary| &summary.curve).map(band);
    let x = Axis::spanning("Plays", bands.clone().map(|(plays, ..)| plays).chain([0.0]));
    let tight = Axis::spanning(label, bands.flat_map(|(_, low, high)| [low, high]));
    let margin = 0.03 * (tight.high - tight.low);
    let y = Axis::spanning(
        label,
        [(tight.low - margin).max(least), tight.high + margin],
    );
    Ok(Figure::of(title, x, y, policies, |summary| {
        let mut line: Vec<_> = summary
            .curve
            .iter()
            .map(|at| (at.plays as f64, read(at).mean))
            .collect();
        if let [(plays, value)] = line[..] {
            // A line through one point would not show.
            line.push((0.98 * plays, value));
        }
        Series {
            line,
            band: summary.curve.iter().map(band).collect(),
        }
    }))
}

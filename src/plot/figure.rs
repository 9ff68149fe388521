//! A chart as data, before it is drawn.

use std::fmt::Display;

use crate::error::Error;
use crate::text::{grouped, one_line};

/// How many series can have a colour of their own.
pub(super) const COLOURS: usize = 9;

pub(super) struct Figure<'a> {
    pub title: &'a str,
    pub x: Axis<'a>,
    pub y: Axis<'a>,
    /// At most [`COLOURS`], each with its name.
    pub named: Vec<(String, Series)>,
    /// The rest, which are grey.
    pub others: Vec<Series>,
    /// How many items the rest stand for, since one series may sum several.
    pub other_count: usize,
}

#[derive(Default)]
pub(super) struct Series {
    pub line: Vec<(f64, f64)>,
    /// An area, as (x, bottom, top). It is pale behind a line, and solid without one.
    pub band: Vec<(f64, f64, f64)>,
}

pub(super) struct Axis<'a> {
    pub label: &'a str,
    pub low: f64,
    pub high: f64,
    percent: bool,
}

impl<'a> Axis<'a> {
    /// An axis that spans `values`, and has some width even if they are all equal.
    pub fn spanning(label: &'a str, values: impl IntoIterator<Item = f64>) -> Self {
        let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (low, high) = values.into_iter().fold((f64::MAX, f64::MIN), widen);
        let least_width = if low == high {
            0.01 * high.abs().max(1.0)
        } else {
            // Ticks any closer than this would need more digits than fit.
            1e-9 * high.abs().max(low.abs())
        };
        Self {
            label,
            low,
            high: high.max(low + least_width),
            percent: false,
        }
    }

    pub fn in_percent(self) -> Self {
        Self {
            percent: true,
            ..self
        }
    }

    /// A tick's label, with enough decimals to tell it from the next.
    pub fn tick(&self, value: f64) -> String {
        let (scale, unit) = if self.percent {
            (100.0, "%")
        } else {
            (1.0, "")
        };
        let (value, span) = (scale * value, scale * (self.high - self.low));
        let digits = (0.9 - span.log10()).ceil().max(0.0) as usize;
        let size = value.abs();
        let text = match size {
            _ if size > 0.0 && (size >= 1e9 || span < 1e-5 && size < 1e-4) => {
                let digits = (size / span).log10().ceil().max(0.0) as usize + 1;
                format!("{size:.digits$e}{unit}")
            }
            1e3.. if digits == 0 => grouped(size.round() as u64),
            _ => format!("{size:.digits$}{unit}"),
        };
        // The tick at zero may be a rounding error below it.
        let sign = if value < -1e-6 * span { "-" } else { "" };
        format!("{sign}{text}")
    }
}

/// Items split into those that the legend names, and the rest.
pub(super) struct Split<T> {
    pub named: Vec<(String, T)>,
    pub others: Vec<T>,
}

/// Names the items of highest `score`, as many as there are colours, in the order given.
pub(super) fn leading<T>(
    items: impl IntoIterator<Item = (impl Display, T)>,
    score: impl Fn(&T) -> f64,
) -> Result<Split<T>, Error> {
    let mut items: Vec<_> = items.into_iter().enumerate().collect();
    if items.is_empty() {
        return Err(chart_error(
            "there is nothing to draw; at least one series is needed",
        ));
    }
    items.sort_by(|(_, a), (_, b)| score(&b.1).total_cmp(&score(&a.1)));
    let others = items.split_off(COLOURS.min(items.len()));
    items.sort_by_key(|&(place, _)| place);
    let named = items
        .into_iter()
        .map(|(_, (name, item))| (one_line(&name), item));
    Ok(Split {
        named: named.collect(),
        others: others.into_iter().map(|(_, (_, item))| item).collect(),
    })
}

impl<'a> Figure<'a> {
    /// A figure with one series for each item.
    pub fn of<T>(
        title: &'a str,
        x: Axis<'a>,
        y: Axis<'a>,
        Split { named, others }: Split<T>,
        series: impl Fn(&T) -> Series,
    ) -> Self {
        let named = named
            .into_iter()
            .map(|(name, item)| (name, series(&item)))
            .collect();
        Self {
            title,
            x,
            y,
            named,
            others: others.iter().map(series).collect(),
            other_count: others.len(),
        }
    }
}

pub(super) fn chart_error(reason: impl ToString) -> Error {
    let reason = reason.to_string();
    Error::Chart { reason }
}

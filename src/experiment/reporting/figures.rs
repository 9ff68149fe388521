//! Times and amounts as sentences and tables show them.

use std::time::Duration;

use crate::text::grouped;

/// A length of time in the unit that suits it, to one decimal place: "20 min", "25 h", "2.5 days".
pub(crate) fn roughly(time: Duration) -> String {
    let (count, unit) = match time.as_secs_f64() {
        seconds @ ..120.0 => (seconds.ceil(), "s"),
        seconds @ ..7_200.0 => ((seconds / 60.0).round(), "min"),
        seconds @ ..172_800.0 => (seconds / 3_600.0, "h"),
        seconds => (seconds / 86_400.0, "days"),
    };
    format!("{} {unit}", (count * 10.0).round() / 10.0)
}

/// How many decimal places show at least `digits` significant digits of `number`.
pub(super) fn places(number: f64, digits: i32) -> usize {
    if !number.is_normal() {
        return 0;
    }
    (digits - 1 - number.abs().log10().floor() as i32).max(0) as usize
}

/// A sum of values, with two decimal places and commas between its thousands.
pub(crate) fn amount(value: f64) -> String {
    let hundredths = (value * 100.0).round() as u128;
    let whole = u64::try_from(hundredths / 100).unwrap_or(u64::MAX);
    format!("{}.{:02}", grouped(whole), hundredths % 100)
}

/// A setting as a percentage, with no more digits than it has.
pub(super) fn exact_percent(share: f64) -> String {
    format!("{}%", (share * 1e12).round() / 1e10)
}

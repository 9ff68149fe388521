//! Names and counts as tables and charts show them.

use std::fmt;

/// A name with its control characters spelled out, so that it cannot break a layout.
pub(crate) fn one_line(name: &impl fmt::Display) -> String {
    let mut line = String::new();
    for character in name.to_string().chars() {
        if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// A count with commas between its thousands.
pub(crate) fn grouped(count: u64) -> String {
    match count / 1_000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), count % 1_000),
    }
}

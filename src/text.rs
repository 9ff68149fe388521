//! Names and counts as tables and charts show them.

use std::fmt;

use unicode_width::UnicodeWidthStr;

/// Writes aligned columns: a name set to the left, then figures set to the right.
pub(crate) fn write_table<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let table: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        table
            .iter()
            .map(|row| row[column].width())
            .fold(0, usize::max)
    });
    for (line, row) in table.iter().enumerate() {
        let start = if line == 0 { "" } else { "\n" };
        write!(
            f,
            "{start}{}{}",
            row[0],
            " ".repeat(widths[0] - row[0].width())
        )?;
        for (figure, width) in row.iter().zip(widths).skip(1) {
            write!(f, "  {figure:>width$}")?;
        }
    }
    Ok(())
}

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

//! Reads named columns from a table, as spreadsheets save it.

use std::cell::Cell;
use std::ops::Range;

use csv::{ReaderBuilder, StringRecord};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

const DELIMITERS: [u8; 4] = *b",;\t|";

/// The header must be among this many rows at the top.
const TOP_ROWS: usize = 100;

/// A file's text and its encoding. That is the one of its byte-order mark, or else the one named by
/// `label`. With neither, it is UTF-8 if that fits, and otherwise Windows-1252.
pub fn decode(file: &[u8], label: Option<&str>) -> Result<(String, &'static str), String> {
    if file.starts_with(b"PK\x03\x04") || file.starts_with(b"\xD0\xCF\x11\xE0") {
        return Err("it is a workbook, such as .xlsx, or an archive; save the sheet as CSV".into());
    }
    let encoding = match label {
        Some(label) => Encoding::for_label(label.as_bytes())
            .ok_or_else(|| format!("{label:?} is no encoding; try one such as windows-1250"))?,
        None if str::from_utf8(file).is_ok() => UTF_8,
        None => WINDOWS_1252,
    };
    let (text, encoding, malformed) = encoding.decode(file);
    if malformed || text.contains('\0') {
        let name = encoding.name();
        return Err(format!(
            "it is not text in {name}; save it as CSV, or give --encoding"
        ));
    }
    Ok((text.into_owned(), encoding.name()))
}

/// Calls `visit` with each row below the header, which is the first line that names all `columns`,
/// in any order and among others. A problem that `visit` returns is given its line number.
pub fn read(
    text: &str,
    columns: &[&str],
    mut visit: impl FnMut(&Row) -> Result<(), String>,
) -> Result<(), String> {
    // The header is the row that names most columns, with whichever delimiter makes it do so.
    let tops = DELIMITERS.into_iter().flat_map(|delimiter| {
        let top = records(text, delimiter).take(TOP_ROWS);
        top.map(move |(record, source)| (delimiter, record, source))
    });
    let missing = |record: &StringRecord| {
        let absent = |column: &&&str| places(record, column).is_empty();
        columns.iter().filter(absent).count()
    };
    let (delimiter, names, source) = tops
        .min_by_key(|(_, record, _)| missing(record))
        .ok_or_else(|| format!("it is blank; expected rows of {}", columns.join(",")))?;
    let at =
        |source: &Range<usize>, problem| format!("line {}: {problem}", line_at(text, source.start));
    let header = Header::new(columns, &names).map_err(|problem| at(&source, problem))?;

    for (record, row_source) in
        records(text, delimiter).filter(|(_, row)| row.start >= source.start)
    {
        check_quotes(
            &record,
            &text[row_source.clone()],
            delimiter,
            header.names.len(),
        )
        .and_then(|()| match row_source == source {
            true => Ok(()),
            false => visit(&Row::new(&header, &record)?),
        })
        .map_err(|problem| at(&row_source, problem))?;
    }
    Ok(())
}

/// The rows that are not blank, each with the part of `text` that it comes from.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (StringRecord, Range<usize>)> {
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let all = std::iter::from_fn(move || {
        let (start, mut record) = (reader.position().byte() as usize, StringRecord::new());
        let found = reader
            .read_record(&mut record)
            .expect("any text can be split");
        found.then(|| (record, start..reader.position().byte() as usize))
    });
    all.filter(|(record, _)| !record.iter().all(is_blank))
}

/// The line of the row that is read from `start`, which is before any blank lines above it.
fn line_at(text: &str, start: usize) -> usize {
    let rest = text[start..].trim_start_matches(['\r', '\n']);
    let before = &text[..text.len() - rest.len()];
    1 + before.replace("\r\n", "\n").matches(['\r', '\n']).count()
}

/// A stray quote makes one cell of all the rows up to the next quote. So a cell of several lines must
/// be properly closed in its `source`, and must not hold a line that is as wide as a row.
fn check_quotes(
    record: &StringRecord,
    source: &str,
    delimiter: u8,
    width: usize,
) -> Result<(), String> {
    for cell in record.iter().filter(|cell| cell.contains(['\r', '\n'])) {
        let closed = source.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        let is_row = |line: &str| line.split(char::from(delimiter)).count() == width;
        if !closed || cell.split(['\r', '\n']).skip(1).any(is_row) {
            return Err(format!(
                "the quote before {:?} is not closed, and takes in the rows below; remove it",
                shortened(cell.lines().next().unwrap_or_default())
            ));
        }
    }
    Ok(())
}

/// The parts of a cell between its spaces, of which some kinds cannot be seen.
fn words(cell: &str) -> impl Iterator<Item = &str> {
    let is_space =
        |letter: char| letter.is_whitespace() || matches!(letter, '\u{200b}' | '\u{feff}');
    cell.split(is_space).filter(|word| !word.is_empty())
}

fn is_blank(cell: &str) -> bool {
    words(cell).next().is_none()
}

fn shortened(text: &str) -> String {
    text.chars().take(40).collect()
}

/// Where a header names `column`.
fn places(names: &StringRecord, column: &str) -> Vec<usize> {
    let named = |&place: &usize| words(&names[place]).map(str::to_lowercase).eq([column]);
    (0..names.len()).filter(named).collect()
}

struct Header<'a> {
    columns: &'a [&'a str],
    places: Vec<usize>,
    names: StringRecord,
    /// The point or comma of the first number that had one.
    decimal_mark: Cell<Option<char>>,
}

impl<'a> Header<'a> {
    fn new(columns: &'a [&'a str], names: &StringRecord) -> Result<Self, String> {
        let place_of = |column: &&str| match places(names, column)[..] {
            [place] => Ok(place),
            _ => Err(format!(
                "the header needs one column {column:?}, as in {}, but is {:?}",
                columns.join(","),
                names.iter().take(8).map(shortened).collect::<Vec<_>>()
            )),
        };
        Ok(Self {
            columns,
            places: columns.iter().map(place_of).collect::<Result<_, _>>()?,
            names: names.clone(),
            decimal_mark: Cell::new(None),
        })
    }
}

/// One row, whose cells are found by their column's name.
pub struct Row<'a> {
    header: &'a Header<'a>,
    record: &'a StringRecord,
}

impl<'a> Row<'a> {
    fn new(header: &'a Header, record: &'a StringRecord) -> Result<Self, String> {
        if record.len() == 1 {
            let (cell, width) = (shortened(&record[0]), header.names.len());
            return Err(format!("{cell:?} is not a row of {width} cells"));
        }
        if record.iter().skip(header.names.len()).all(is_blank) {
            return Ok(Self { header, record });
        }
        Err(format!(
            "{} cells under a header of {}; is there a comma in a number?",
            record.len(),
            header.names.len()
        ))
    }

    /// A cell's words, with one plain space between each two.
    pub fn text(&self, column: &str) -> Result<String, String> {
        let known = self.header.columns.iter().position(|name| *name == column);
        let cell = known.map(|known| self.cell(self.header.places[known]));
        cell.filter(|cell| !cell.is_empty())
            .ok_or_else(|| format!("{column} is missing"))
    }

    /// The name and the text of each cell whose column has a name, and was not asked for.
    #[allow(
        dead_code,
        reason = "only the benchmark reads columns that it does not know"
    )]
    pub fn others(&self) -> impl Iterator<Item = (&str, String)> {
        let other =
            |(place, name): &(usize, &str)| !is_blank(name) && !self.header.places.contains(place);
        let names = self.header.names.iter().enumerate().filter(other);
        names.map(|(place, name)| (name.trim(), self.cell(place)))
    }

    fn cell(&self, place: usize) -> String {
        let cell = self.record.get(place).unwrap_or_default();
        words(cell).collect::<Vec<_>>().join(" ")
    }

    /// A number with a decimal point or comma. A file that has both uses one of them between
    /// thousands, and is refused, since 1,234 could then be either.
    pub fn number(&self, column: &str) -> Result<f64, String> {
        let cell = self.text(column)?;
        let problem = |advice: &str| format!("{column} is {:?}; {advice}", shortened(&cell));
        let number = cell.replace(',', ".").parse().ok();
        let number = number.filter(|number: &f64| number.is_finite());
        let number = number.ok_or_else(|| {
            match cell
                .chars()
                .all(|letter| letter.is_ascii_digit() || "-., '".contains(letter))
            {
                true if cell.len() > 4 => problem("it must have no thousands separator"),
                _ => problem("it must be a plain number"),
            }
        })?;
        if let Some(mark) = cell.chars().find(|mark| matches!(mark, '.' | ','))
            && let Some(earlier) = self.header.decimal_mark.replace(Some(mark))
            && earlier != mark
        {
            return Err(problem(&format!(
                "an earlier number has {earlier:?}, so save the file with no thousands separators"
            )));
        }
        Ok(number)
    }
}

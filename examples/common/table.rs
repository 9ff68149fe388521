//! Reads named columns from a table, as spreadsheets save it.

use std::cell::Cell;

use csv::{ReaderBuilder, StringRecord, Trim};
use csv_nose::{Quote, Sniffer};
use encoding_rs::{Encoding, UTF_8};

/// Calls `visit` with each row below the header, which is the first line that names all `columns`,
/// in any order and among others. A problem that `visit` returns is given its line number.
pub fn read(
    file: &[u8],
    columns: &[&str],
    mut visit: impl FnMut(&Row) -> Result<(), String>,
) -> Result<(), String> {
    let format = Sniffer::new()
        .quote(Quote::Some(b'"'))
        .sniff_bytes(file)
        .map_err(|error| format!("{error}; expected rows of {}", columns.join(",")))?;
    let encoding = Encoding::for_label(format.encoding.name.as_bytes()).unwrap_or(UTF_8);
    let (text, ..) = encoding.decode(file);
    let reader = ReaderBuilder::new()
        .delimiter(format.dialect.delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());

    let mut header = Err(None);
    for record in reader.into_records() {
        let record = record.map_err(|error| error.to_string())?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        let at_line = |problem| format!("line {}: {problem}", line_of(&record, &text));
        match &header {
            Ok(header) => Row::new(header, &record)
                .and_then(|row| visit(&row))
                .map_err(at_line)?,
            Err(first_problem) => {
                header = Header::new(columns, &record)
                    .map_err(|problem| first_problem.clone().or_else(|| Some(at_line(problem))));
            }
        }
    }
    match header {
        Ok(_) => Ok(()),
        Err(problem) => Err(problem.unwrap_or_else(|| "the file is blank".to_owned())),
    }
}

/// The reader's own line number is that of any blank lines before the record.
fn line_of(record: &StringRecord, text: &str) -> usize {
    let start = record.position().map_or(0, |position| position.byte());
    let rest = text[start as usize..].trim_start_matches(['\r', '\n']);
    let before = &text[..text.len() - rest.len()];
    1 + before.replace("\r\n", "\n").matches(['\r', '\n']).count()
}

struct Header<'a> {
    columns: &'a [&'a str],
    places: Vec<usize>,
    width: usize,
    /// The point or comma of the first number that had one.
    decimal_mark: Cell<Option<char>>,
}

impl<'a> Header<'a> {
    fn new(columns: &'a [&'a str], record: &StringRecord) -> Result<Self, String> {
        let place_of = |column: &&str| {
            let named = |&place: &usize| record[place].eq_ignore_ascii_case(column);
            match (0..record.len()).filter(named).collect::<Vec<_>>()[..] {
                [place] => Ok(place),
                _ => Err(format!(
                    "the header needs one column {column:?}, as in {}, but is {:.40?}",
                    columns.join(","),
                    record.iter().take(8).collect::<Vec<_>>()
                )),
            }
        };
        Ok(Self {
            columns,
            places: columns.iter().map(place_of).collect::<Result<_, _>>()?,
            width: record.len(),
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
        if record.iter().skip(header.width).all(str::is_empty) {
            return Ok(Self { header, record });
        }
        Err(format!(
            "{} cells under a header of {}; is there a comma in a number?",
            record.len(),
            header.width
        ))
    }

    pub fn text(&self, column: &str) -> Result<&'a str, String> {
        let known = self.header.columns.iter().position(|name| *name == column);
        let cell = known.and_then(|known| self.record.get(self.header.places[known]));
        cell.filter(|cell| !cell.is_empty())
            .ok_or_else(|| format!("{column} is missing"))
    }

    /// A number with a decimal point or comma. A file that has both uses one of them between
    /// thousands, and is refused, since 1,234 could then be either.
    pub fn number(&self, column: &str) -> Result<f64, String> {
        let cell = self.text(column)?;
        let problem = |advice: &str| format!("{column} is {cell:?}; {advice}");
        let number = cell.replace(',', ".").parse();
        let number = number.map_err(|_| problem("it must be a plain number"))?;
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

//! Reading past tests from a CSV file.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord, Trim};
use indexmap::IndexMap;

const COLUMNS: [&str; 4] = ["test", "arm", "impressions", "clicks"];
/// Every impression is replayed with every strategy, so more than this would take hours.
const MAX_IMPRESSIONS: u64 = 2_000_000_000;

/// Each arm's clicks and impressions.
pub type Test = Vec<(u64, u64)>;

/// The tests in a file with a header that names the [`COLUMNS`], in any order and among others.
/// Arms that were never shown have no rate to replay, and are left out.
pub fn read(file: impl Read) -> Result<Vec<Test>, String> {
    let mut text = String::new();
    { file }
        .read_to_string(&mut text)
        .map_err(|error| format!("{error}; save the file as CSV in UTF-8"))?;
    let reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());
    let mut header = None;
    let mut tests: IndexMap<String, IndexMap<String, (u64, u64)>> = IndexMap::new();
    let mut total = 0_u64;
    for row in reader.into_records() {
        let row = row.map_err(|error| error.to_string())?;
        if row.iter().all(str::is_empty) {
            continue;
        }
        let at_line = |problem| format!("line {}: {problem}", line_of(&row, &text));
        let Some(header) = &header else {
            header = Some(Header::new(&row).map_err(at_line)?);
            continue;
        };
        let (test, arm, counts) = header.parse(&row).map_err(at_line)?;
        if tests
            .entry(test.to_owned())
            .or_default()
            .insert(arm.to_owned(), counts)
            .is_some()
        {
            return Err(at_line(format!("test {test:?} already has an arm {arm:?}")));
        }
        total = total.saturating_add(counts.1);
        if total > MAX_IMPRESSIONS {
            return Err(at_line(format!(
                "the impressions pass the limit of {MAX_IMPRESSIONS} in all"
            )));
        }
    }
    let shown = |arms: IndexMap<_, _>| {
        arms.into_values()
            .filter(|&(_, views)| views > 0)
            .collect::<Test>()
    };
    let tests: Vec<_> = tests
        .into_values()
        .map(shown)
        .filter(|test| !test.is_empty())
        .collect();
    if tests.is_empty() {
        return Err(format!(
            "no impressions; expected rows of {}",
            COLUMNS.join(",")
        ));
    }
    Ok(tests)
}

/// The reader's own line number is that of any blank lines before the row.
fn line_of(row: &StringRecord, text: &str) -> usize {
    let rest = &text[row
        .position()
        .map_or(0, |position| position.byte() as usize)..];
    let before = &text[..text.len() - rest.trim_start_matches(['\r', '\n']).len()];
    1 + before.replace("\r\n", "\n").matches(['\r', '\n']).count()
}

struct Header {
    places: [usize; 4],
    width: usize,
}

impl Header {
    fn new(row: &StringRecord) -> Result<Self, String> {
        let mut places = [0; 4];
        for (place, column) in places.iter_mut().zip(COLUMNS) {
            let mut found = (0..row.len()).filter(|&place| row[place].eq_ignore_ascii_case(column));
            *place = found.next().filter(|_| found.next().is_none()).ok_or_else(|| {
                let cells: Vec<_> = row.iter().take(8).collect();
                let wanted = COLUMNS.join(",");
                format!("the header needs one column {column:?}, as in {wanted} (with commas), but is {cells:?}")
            })?;
        }
        Ok(Self {
            places,
            width: row.len(),
        })
    }

    fn parse<'a>(&self, row: &'a StringRecord) -> Result<(&'a str, &'a str, (u64, u64)), String> {
        if row.iter().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "{} cells under a header of {}; is there a comma in a number?",
                row.len(),
                self.width
            ));
        }
        let cell = |column: usize| {
            let cell = row.get(self.places[column]).filter(|cell| !cell.is_empty());
            cell.ok_or_else(|| format!("{} is missing", COLUMNS[column]))
        };
        let count = |column: usize| {
            let cell = cell(column)?;
            cell.parse::<u64>().map_err(|_| {
                format!(
                    "{} is {cell:?}; it must be a count in plain digits",
                    COLUMNS[column]
                )
            })
        };
        let (test, arm, impressions, clicks) = (cell(0)?, cell(1)?, count(2)?, count(3)?);
        if clicks > impressions {
            return Err(format!(
                "{clicks} clicks in {impressions} impressions; clicks cannot exceed impressions"
            ));
        }
        Ok((test, arm, (clicks, impressions)))
    }
}

//! Reads a table of numbers as people and spreadsheets save it.
//!
//! Columns are found by name, in any order and letter case. Commas, semicolons, tabs, bars or
//! spaces may part them. Lines above the header, blank rows, `#` comments and other columns are
//! passed over. What could be read in two ways is refused.

use std::path::Path;

use crate::{Error, Result};

const DELIMITERS: [u8; 5] = *b",;\t| ";
/// The header must be among this many lines.
const MOST_TITLE_LINES: usize = 100;

/// One row: a number for each column that was asked for and is there.
pub(super) struct Row<'a> {
    path: &'a Path,
    pub(super) line: usize,
    pub(super) numbers: &'a [Option<f64>],
}

impl Row<'_> {
    pub(super) fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::input(format!("{}:{}", self.path.display(), self.line), cause)
    }
}

struct Header {
    /// The number of lines above it.
    above: usize,
    delimiter: u8,
    /// Each column's name, in lower case.
    names: Vec<String>,
}

/// Calls `each` with every row. `columns` are in lower case; the first `required` must be there.
pub(super) fn read(
    path: &Path,
    text: &str,
    columns: &[&str],
    required: usize,
    mut each: impl FnMut(&Row<'_>) -> Result<()>,
) -> Result<()> {
    let header = find_header(path, text, &columns[..required])?;
    let at = |line| Row { path, line, numbers: &[] };
    let place = |column: &&str| {
        let mut places = (0..header.names.len()).filter(|&place| header.names[place] == *column);
        match (places.next(), places.next()) {
            (first, None) => Ok(first),
            _ => Err(at(header.above + 1).error(format!("two columns are called `{column}`"))),
        }
    };
    let places = columns.iter().map(place).collect::<Result<Vec<_>>>()?;
    // `v_x` is not another column to pass over, since the velocities would be lost unnoticed.
    for (column, _) in columns.iter().zip(&places).filter(|(_, place)| place.is_none()) {
        if let Some(name) = header.names.iter().find(|name| name.replace(['_', '-', '.', ' '], "") == *column) {
            return Err(at(header.above + 1).error(format!("the column `{name}` must be called `{column}`")));
        }
    }

    let body = text.splitn(header.above + 2, '\n').nth(header.above + 1).unwrap_or_default();
    let mut reader = reader(body, header.delimiter);
    let (mut record, mut numbers, mut marks) = (csv::StringRecord::new(), Vec::new(), Marks::default());
    while reader.read_record(&mut record).map_err(|error| Error::input(path.display(), error))? {
        // The reader places a record before the empty lines that it skipped.
        let (start, line) = record.position().map_or((0, 0), |at| (at.byte() as usize, at.line() as usize));
        let row = at(header.above + 1 + line + body.bytes().skip(start).take_while(|&byte| byte == b'\n').count());
        let cells = cells(&record, header.delimiter);
        if cells.iter().all(|cell| cell.is_empty()) || cells[0].starts_with('#') {
            continue;
        }
        if cells.iter().skip(header.names.len()).any(|cell| !cell.is_empty()) {
            let (found, named) = (cells.len(), header.names.len());
            return Err(row.error(format!("this row has {found} values, but the header has {named} columns")));
        }
        if cells.iter().map(|cell| column_name(cell)).eq(header.names.iter().cloned()) {
            continue;
        }
        numbers.clear();
        for (column, place) in columns.iter().zip(&places) {
            let number = place.map(|place| marks.number(cells.get(place).copied().unwrap_or_default(), row.line));
            numbers.push(number.transpose().map_err(|cause| row.error(format!("`{column}` {cause}")))?);
        }
        each(&Row { numbers: &numbers, ..row })?;
    }
    marks.check().map_err(|(line, cause)| at(line).error(cause))
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

fn cells(record: &csv::StringRecord, delimiter: u8) -> Vec<&str> {
    let cells = record.iter().map(|cell| cell.trim().trim_matches('"'));
    cells.filter(|cell| delimiter != b' ' || !cell.is_empty()).collect()
}

fn column_name(cell: &str) -> String {
    cell.trim_start_matches('#').trim().to_lowercase()
}

fn find_header(path: &Path, text: &str, required: &[&str]) -> Result<Header> {
    let read_as = |(above, line): (usize, &str), delimiter: u8| {
        // NumPy writes its header as a comment.
        let record = reader(line.trim_start_matches('#'), delimiter).into_records().next()?.ok()?;
        let names: Vec<_> = cells(&record, delimiter).into_iter().map(column_name).collect();
        required.iter().all(|column| names.iter().any(|name| name == column)).then_some(Header {
            above,
            delimiter,
            names,
        })
    };
    // Spaces come last, so that a title such as "x and y at rest" is not taken for the header.
    let lines = || text.split('\n').take(MOST_TITLE_LINES).enumerate();
    DELIMITERS.into_iter().find_map(|delimiter| lines().find_map(|line| read_as(line, delimiter))).ok_or_else(|| {
        let first: String = text.trim_start().lines().next().unwrap_or_default().chars().take(60).collect();
        let found =
            if first.is_empty() { "the file is empty".to_owned() } else { format!("the file begins `{first}`") };
        Error::input(path.display(), format!("no header names the columns {}; {found}", required.join(", ")))
    })
}

/// Which decimal marks a table has used.
#[derive(Default)]
struct Marks {
    point: bool,
    /// The first number with a comma, and its line.
    comma: Option<(usize, String)>,
    /// Whether some comma could not be a mark of thousands.
    comma_is_decimal: bool,
}

impl Marks {
    fn number(&mut self, cell: &str, line: usize) -> Result<f64, String> {
        self.point |= cell.contains('.');
        let parsed = cell.parse().or_else(|_| {
            if let Some((whole, fraction)) = cell.split_once(',') {
                let whole = whole.trim_start_matches(['-', '+', '\u{2212}']);
                self.comma.get_or_insert_with(|| (line, cell.to_owned()));
                self.comma_is_decimal |= fraction.len() != 3 || whole.len() > 3 || whole.starts_with('0');
            }
            cell.replace(',', ".").replace('\u{2212}', "-").parse()
        });
        parsed.map_err(|_| {
            if cell.is_empty() { "is empty".to_owned() } else { format!("is `{cell}`, which is not a number") }
        })
    }

    fn check(self) -> Result<(), (usize, String)> {
        match self.comma {
            Some((line, cell)) if self.point || !self.comma_is_decimal => Err((
                line,
                format!(
                    "the comma in `{cell}` may mark decimals or thousands; write every number with a point, and no mark of thousands"
                ),
            )),
            _ => Ok(()),
        }
    }
}

//! Reads a table of numbers as people and spreadsheets save it.
//!
//! Columns are found by name, in any order and letter case. Commas, semicolons, tabs, bars or
//! spaces may part them. Lines above the header, blank rows, `#` comments and other columns are
//! passed over. What could be read in two ways is refused.

use std::path::Path;

use crate::{Error, Result};

const DELIMITERS: [u8; 5] = *b",;\t| ";
/// The header must be among this many lines.
const MAX_TITLE_LINES: usize = 100;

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

/// The columns to read, in lower case.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a> {
    pub(super) names: &'a [&'a str],
    /// The first this many must be there.
    pub(super) required: usize,
    /// Whether an empty cell or `NA` is a gap, and reads as NaN.
    pub(super) gaps: bool,
}

/// Calls `each` with every row.
pub(super) fn read(
    path: &Path,
    text: &str,
    Columns { names: columns, required, gaps }: Columns<'_>,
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
    let mut places = columns.iter().map(place).collect::<Result<Vec<_>>>()?;
    // `v_x` is not another column to pass over, since the velocities would be lost unnoticed.
    for (column, _) in columns.iter().zip(&places).filter(|(_, place)| place.is_none()) {
        if let Some(name) = header.names.iter().find(|name| name.replace(['_', '-', '.', ' '], "") == *column) {
            return Err(at(header.above + 1).error(format!("the column `{name}` must be called `{column}`")));
        }
    }

    let body = text.splitn(header.above + 2, '\n').nth(header.above + 1).unwrap_or_default();
    // A column with nothing in it is as good as none.
    let is_blank = |place: &mut usize| {
        reader(body, header.delimiter)
            .into_records()
            .flatten()
            .all(|record| cells(&record, header.delimiter).get(*place).is_none_or(|cell| cell.is_empty()))
    };
    places[required..].iter_mut().for_each(|place| _ = place.take_if(is_blank));
    let mut reader = reader(body, header.delimiter);
    let mut is_first = true;
    let (mut record, mut numbers, mut marks) = (csv::StringRecord::new(), Vec::new(), Marks::default());
    while reader.read_record(&mut record).map_err(|error| Error::input(path.display(), error))? {
        // The reader places a record before the empty lines that it skipped.
        let (start, line) = record.position().map_or((0, 0), |at| (at.byte() as usize, at.line() as usize));
        let row = at(header.above + 1 + line + body.bytes().skip(start).take_while(|&byte| byte == b'\n').count());
        let cells = cells(&record, header.delimiter);
        if cells.iter().all(|cell| cell.is_empty()) || is_a_comment(cells[0]) {
            continue;
        }
        if cells.iter().skip(header.names.len()).any(|cell| !cell.is_empty()) {
            let (found, named) = (cells.len(), header.names.len());
            return Err(row.error(format!("this row has {found} values, but the header has {named} columns")));
        }
        if cells.iter().map(|cell| column_name(cell)).eq(header.names.iter().cloned()) {
            continue;
        }
        // A row of units under the header has words, and no number, in the required columns.
        let filled = places[..required].iter().filter_map(|&place| cells.get(place?)).filter(|cell| !cell.is_empty());
        if std::mem::take(&mut is_first) && filled.clone().count() > 1 && filled.clone().all(|cell| is_a_unit(cell)) {
            continue;
        }
        numbers.clear();
        for (column, place) in columns.iter().zip(&places) {
            let number = place.map(|place| match cells.get(place).copied().unwrap_or_default() {
                "" | "NA" | "N/A" | "#N/A" | "None" | "null" if gaps => Ok(f64::NAN),
                cell => marks.number(cell, row.line),
            });
            numbers.push(number.transpose().map_err(|cause| row.error(format!("`{column}` {cause}")))?);
        }
        each(&Row { numbers: &numbers, ..row })?;
    }
    marks.check().map_err(|(line, cause)| at(line).error(cause))
}

/// The name of every column, as [`read`] knows it.
pub(super) fn column_names(path: &Path, text: &str, required: &[&str]) -> Result<Vec<String>> {
    find_header(path, text, required).map(|header| header.names)
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

fn cells(record: &csv::StringRecord, delimiter: u8) -> Vec<&str> {
    let cells = record.iter().map(|cell| cell.trim().trim_matches('"'));
    cells.filter(|cell| delimiter != b' ' || !cell.is_empty()).collect()
}

fn is_a_comment(text: &str) -> bool {
    let first = text.trim_start().split([' ', ',', ';', '\t', '|']).next().unwrap_or_default();
    first.starts_with('#') && !is_a_spreadsheet_error(first)
}

/// Such as `#N/A`, `#DIV/0!` and `#NAME?`, in any language. It stands for a value that is missing.
fn is_a_spreadsheet_error(cell: &str) -> bool {
    let Some(name) = cell.strip_prefix('#') else { return false };
    let is_marked = name.ends_with(['!', '?']) || name.contains('/') || name == "NV";
    is_marked && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

/// In lower case, and without a unit in brackets.
fn column_name(cell: &str) -> String {
    let cell = cell.trim_start_matches('#').trim();
    let name = cell
        .split_once(['(', '['])
        .filter(|(name, _)| !name.is_empty() && cell.ends_with([')', ']']))
        .map_or(cell, |(name, _)| name);
    name.trim().to_lowercase()
}

fn is_a_unit(cell: &str) -> bool {
    !cell.contains(|c: char| c.is_ascii_digit()) && cell.parse::<f64>().is_err()
}

/// Reads rows of numbers that have no header, as in a matrix. Brackets, lines of words above the
/// numbers and a label at the start of a row are passed over.
pub(crate) fn numbers(place: &Path, text: &str) -> Result<Vec<Vec<f64>>> {
    let text = text.replace("],", "\n").replace("] ,", "\n").replace(['[', ']', '"'], " ");
    let at = |line| Row { path: place, line, numbers: &[] };
    // A comma parts numbers, unless something else does and it lies between two digits.
    let has_decimal_comma = |line: &str| {
        line.trim().contains([';', '\t', '|'])
            || (line.trim().contains(' ') && !line.contains(", ") && !line.contains(" ,"))
    };
    let (mut rows, mut marks) = (Vec::new(), Marks::default());
    for (line, number) in text.lines().zip(1..) {
        let keeps_commas = has_decimal_comma(line);
        let cells: Vec<_> = line
            .split(|c: char| c.is_whitespace() || matches!(c, ';' | '|') || (c == ',' && !keeps_commas))
            .filter(|cell| !cell.is_empty())
            .collect();
        let is_word = |cell: &&str| Marks::default().number(cell, 0).is_err() && !is_a_spreadsheet_error(cell);
        let is_labelled = line.contains([',', ';', '\t', '|']) && cells.first().is_some_and(is_word);
        let cells = &cells[usize::from(is_labelled)..];
        if cells.is_empty() || is_a_comment(line) || (rows.is_empty() && cells.first().is_some_and(is_word)) {
            continue;
        }
        let entry = |cell: &&str| {
            let finite = |entry: f64| if entry.is_finite() { Ok(entry) } else { Err(format!("is {entry}")) };
            marks.number(cell, number).and_then(finite).map_err(|cause| at(number).error(format!("an entry {cause}")))
        };
        rows.push(cells.iter().map(entry).collect::<Result<_>>()?);
    }
    marks.check().map_err(|(line, cause)| at(line).error(cause))?;
    Ok(rows)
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
    let lines = || text.split('\n').take(MAX_TITLE_LINES).enumerate();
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

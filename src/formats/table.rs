//! Reads tables of numbers in the many forms that people and spreadsheets save them in.
//!
//! Columns are found by name, in any order and letter case. The delimiter may be a comma, a semicolon, a tab, a
//! vertical bar or spaces. Lines above the header, blank rows, `#` comments and unknown columns are ignored.
//! Ambiguous input is an error.

use std::path::Path;

use crate::{Error, Result};

const DELIMITERS: [u8; 5] = *b",;\t| ";
/// The header must be within this many lines of the start.
const MAX_TITLE_LINES: usize = 100;

/// One row of a table. `numbers` has an entry for each requested column, which is `None` if the table lacks it.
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
    lines_above: usize,
    delimiter: u8,
    /// Each column's name, in lower case.
    names: Vec<String>,
}

/// The columns to read, in lower case.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a> {
    pub(super) names: &'a [&'a str],
    /// The number of columns, at the start of `names`, that the table must have.
    pub(super) required: usize,
    /// Whether an empty cell or a marker such as `NA` is allowed, and is read as NaN.
    pub(super) allows_gaps: bool,
}

/// Calls `on_row` with every row of data.
pub(super) fn read(
    path: &Path,
    text: &str,
    Columns { names: columns, required, allows_gaps }: Columns<'_>,
    mut on_row: impl FnMut(&Row<'_>) -> Result<()>,
) -> Result<()> {
    let header = find_header(path, text, &columns[..required])?;
    let at = |line| Row { path, line, numbers: &[] };
    let index_of = |column: &&str| {
        let mut matches = (0..header.names.len()).filter(|&index| header.names[index] == *column);
        let first = matches.next();
        if matches.next().is_some() {
            return Err(at(header.lines_above + 1).error(format!("two columns are called `{column}`")));
        }
        Ok(first)
    };
    let mut indices = columns.iter().map(index_of).collect::<Result<Vec<_>>>()?;
    // A name such as `v_x` for `vx` is an error. Ignoring it would silently lose the velocities.
    for (column, _) in columns.iter().zip(&indices).filter(|(_, index)| index.is_none()) {
        if let Some(name) = header.names.iter().find(|name| name.replace(['_', '-', '.', ' '], "") == *column) {
            return Err(at(header.lines_above + 1).error(format!("the column `{name}` must be called `{column}`")));
        }
    }

    let body = text.splitn(header.lines_above + 2, '\n').nth(header.lines_above + 1).unwrap_or_default();
    // An optional column that is blank in every row counts as missing.
    let is_blank = |index: usize| {
        let mut records = reader(body, header.delimiter).into_records().flatten();
        records.all(|record| cells(&record, header.delimiter).get(index).is_none_or(|cell| cell.is_empty()))
    };
    for index in &mut indices[required..] {
        if index.is_some_and(is_blank) {
            *index = None;
        }
    }
    let mut reader = reader(body, header.delimiter);
    let mut is_first_row = true;
    let mut record = csv::StringRecord::new();
    let mut numbers = Vec::new();
    let mut decimal_marks = DecimalMarks::default();
    while reader.read_record(&mut record).map_err(|error| Error::input(path.display(), error))? {
        // The reader reports a record's position from before any empty lines that it skipped, so add those.
        let (start, line) = record.position().map_or((0, 0), |at| (at.byte() as usize, at.line() as usize));
        let skipped_lines = body.bytes().skip(start).take_while(|&byte| byte == b'\n').count();
        let row = at(header.lines_above + 1 + line + skipped_lines);
        let cells = cells(&record, header.delimiter);
        if cells.iter().all(|cell| cell.is_empty()) || is_comment(cells[0]) {
            continue;
        }
        if cells.iter().skip(header.names.len()).any(|cell| !cell.is_empty()) {
            let found = cells.len();
            let named = header.names.len();
            return Err(row.error(format!("this row has {found} values, but the header has {named} columns")));
        }
        // Skip a repeated header, as in files that have been concatenated.
        if cells.iter().map(|cell| column_name(cell)).eq(header.names.iter().cloned()) {
            continue;
        }
        // Skip a row of units under the header. It has words and no numbers in the required columns.
        let filled = indices[..required].iter().filter_map(|&index| cells.get(index?)).filter(|cell| !cell.is_empty());
        if std::mem::take(&mut is_first_row) && filled.clone().count() > 1 && filled.clone().all(|cell| is_unit(cell)) {
            continue;
        }
        numbers.clear();
        for (column, index) in columns.iter().zip(&indices) {
            let number = index.map(|index| match cells.get(index).copied().unwrap_or_default() {
                "" | "NA" | "N/A" | "#N/A" | "None" | "null" if allows_gaps => Ok(f64::NAN),
                cell => decimal_marks.number(cell, row.line),
            });
            numbers.push(number.transpose().map_err(|cause| row.error(format!("`{column}` {cause}")))?);
        }
        on_row(&Row { numbers: &numbers, ..row })?;
    }
    decimal_marks.check().map_err(|(line, cause)| at(line).error(cause))
}

/// The name of every column, in the normalised form that [`read`] matches.
pub(super) fn column_names(path: &Path, text: &str, required: &[&str]) -> Result<Vec<String>> {
    find_header(path, text, required).map(|header| header.names)
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

/// The trimmed cells of a record. If the delimiter is a space, several spaces count as one.
fn cells(record: &csv::StringRecord, delimiter: u8) -> Vec<&str> {
    let cells = record.iter().map(|cell| cell.trim().trim_matches('"'));
    cells.filter(|cell| delimiter != b' ' || !cell.is_empty()).collect()
}

fn is_comment(text: &str) -> bool {
    let first = text.trim_start().split([' ', ',', ';', '\t', '|']).next().unwrap_or_default();
    first.starts_with('#') && !is_spreadsheet_error(first)
}

/// Whether a cell is a spreadsheet's error value, such as `#N/A`, `#DIV/0!` or `#NAME?`, in any language. Such a cell
/// starts with `#`, but is a missing value and not a comment.
fn is_spreadsheet_error(cell: &str) -> bool {
    let Some(name) = cell.strip_prefix('#') else { return false };
    let is_marked = name.ends_with(['!', '?']) || name.contains('/') || name == "NV";
    is_marked && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

/// Normalises a header cell: converts it to lower case, and removes a unit in brackets.
fn column_name(cell: &str) -> String {
    let cell = cell.trim_start_matches('#').trim();
    let name = match cell.split_once(['(', '[']) {
        Some((name, _)) if !name.is_empty() && cell.ends_with([')', ']']) => name,
        _ => cell,
    };
    name.trim().to_lowercase()
}

fn is_unit(cell: &str) -> bool {
    !cell.contains(|c: char| c.is_ascii_digit()) && cell.parse::<f64>().is_err()
}

/// Reads rows of numbers that have no header, as in a matrix. It ignores brackets, lines of words above the numbers,
/// and a label at the start of a row.
pub(crate) fn numbers(place: &Path, text: &str) -> Result<Vec<Vec<f64>>> {
    let text = text.replace("],", "\n").replace("] ,", "\n").replace(['[', ']', '"'], " ");
    let at = |line| Row { path: place, line, numbers: &[] };
    // A comma separates numbers, unless the line has another delimiter. It is then a decimal mark.
    let has_decimal_comma = |line: &str| {
        line.trim().contains([';', '\t', '|'])
            || (line.trim().contains(' ') && !line.contains(", ") && !line.contains(" ,"))
    };
    let mut rows = Vec::new();
    let mut decimal_marks = DecimalMarks::default();
    for (line, number) in text.lines().zip(1..) {
        let keeps_commas = has_decimal_comma(line);
        let cells: Vec<_> = line
            .split(|c: char| c.is_whitespace() || matches!(c, ';' | '|') || (c == ',' && !keeps_commas))
            .filter(|cell| !cell.is_empty())
            .collect();
        let is_word = |cell: &&str| DecimalMarks::default().number(cell, 0).is_err() && !is_spreadsheet_error(cell);
        let is_labelled = line.contains([',', ';', '\t', '|']) && cells.first().is_some_and(is_word);
        let cells = &cells[usize::from(is_labelled)..];
        if cells.is_empty() || is_comment(line) || (rows.is_empty() && cells.first().is_some_and(is_word)) {
            continue;
        }
        let entry = |cell: &&str| {
            let finite = |entry: f64| if entry.is_finite() { Ok(entry) } else { Err(format!("is {entry}")) };
            decimal_marks
                .number(cell, number)
                .and_then(finite)
                .map_err(|cause| at(number).error(format!("an entry {cause}")))
        };
        rows.push(cells.iter().map(entry).collect::<Result<_>>()?);
    }
    decimal_marks.check().map_err(|(line, cause)| at(line).error(cause))?;
    Ok(rows)
}

fn find_header(path: &Path, text: &str, required: &[&str]) -> Result<Header> {
    let parse_header = |(lines_above, line): (usize, &str), delimiter: u8| {
        // NumPy writes its header as a comment.
        let record = reader(line.trim_start_matches('#'), delimiter).into_records().next()?.ok()?;
        let names: Vec<_> = cells(&record, delimiter).into_iter().map(column_name).collect();
        let has_required = required.iter().all(|column| names.iter().any(|name| name == column));
        has_required.then_some(Header { lines_above, delimiter, names })
    };
    // Spaces are tried last, so that a title such as "x and y at rest" is not mistaken for the header.
    for delimiter in DELIMITERS {
        let mut lines = text.split('\n').take(MAX_TITLE_LINES).enumerate();
        if let Some(header) = lines.find_map(|line| parse_header(line, delimiter)) {
            return Ok(header);
        }
    }
    let first: String = text.trim_start().lines().next().unwrap_or_default().chars().take(60).collect();
    let found = if first.is_empty() { "the file is empty".to_owned() } else { format!("the file begins `{first}`") };
    Err(Error::input(path.display(), format!("no header names the columns {}; {found}", required.join(", "))))
}

/// Parses numbers with either decimal mark, and remembers which marks it has seen. Whether `1,234` has a decimal
/// comma or a thousands separator can only be decided from the whole table.
#[derive(Default)]
struct DecimalMarks {
    has_point: bool,
    /// The line and the text of the first number that has a comma.
    first_comma: Option<(usize, String)>,
    /// Whether some comma was in a position where it could not be a thousands separator.
    comma_is_decimal: bool,
}

impl DecimalMarks {
    fn number(&mut self, cell: &str, line: usize) -> Result<f64, String> {
        self.has_point |= cell.contains('.');
        let parsed = cell.parse().or_else(|_| {
            if let Some((whole, fraction)) = cell.split_once(',') {
                let whole = whole.trim_start_matches(['-', '+', '\u{2212}']);
                self.first_comma.get_or_insert_with(|| (line, cell.to_owned()));
                self.comma_is_decimal |= fraction.len() != 3 || whole.len() > 3 || whole.starts_with('0');
            }
            cell.replace(',', ".").replace('\u{2212}', "-").parse()
        });
        parsed.map_err(|_| {
            if cell.is_empty() { "is empty".to_owned() } else { format!("is `{cell}`, which is not a number") }
        })
    }

    /// Returns the line and the cause if the table's commas are ambiguous.
    fn check(self) -> Result<(), (usize, String)> {
        match self.first_comma {
            Some((line, cell)) if self.has_point || !self.comma_is_decimal => Err((
                line,
                format!(
                    "the comma in `{cell}` may mark decimals or thousands; write every number with a decimal point and no thousands separator"
                ),
            )),
            _ => Ok(()),
        }
    }
}

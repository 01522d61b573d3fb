//! Finds a table's header and its delimiter.

use std::path::Path;

use super::{DecimalMarks, Table, cell, cells, reader, with_plain_spaces};
use crate::Error;

/// Spaces are tried last, so that a title such as "x and y at rest" is not mistaken for the header.
const DELIMITERS: [u8; 5] = *b",;\t| ";
/// The header must be within this many lines of the start.
const MAX_TITLE_LINES: usize = 100;

/// The heading of one column.
#[derive(Clone, Debug, Default)]
pub(in crate::formats) struct Column {
    /// As the file has it.
    pub(in crate::formats) title: String,
    /// In lower case and without a unit. `X (cm)`, `x [cm]` and `x/cm` are all `x`.
    pub(in crate::formats) name: String,
}

impl Column {
    pub(in crate::formats) fn new(cell: &str) -> Self {
        let title = cell.trim_start_matches('#').trim();
        let without_unit =
            if title.ends_with([')', ']']) { title.split_once(['(', '[']) } else { title.split_once('/') };
        let name = without_unit.map(|(name, _)| name).filter(|name| !name.is_empty()).unwrap_or(title);
        Self { title: title.to_owned(), name: name.trim().to_lowercase() }
    }
}

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// The columns that a line's cells name.
pub(super) fn columns(cells: &[&str], delimiter: u8) -> Vec<Column> {
    let mut titles: Vec<String> = Vec::new();
    for cell in cells {
        // Spaces also split `x (cm)` and `v [cm / s]`, but a unit in brackets belongs to the name before it.
        let is_unclosed = |title: &str| title.matches(['(', '[']).count() > title.matches([')', ']']).count();
        match titles.last_mut() {
            Some(title) if delimiter == b' ' && (cell.starts_with(['(', '[']) || is_unclosed(title)) => {
                title.push(' ');
                title.push_str(cell);
            }
            _ => titles.push((*cell).to_owned()),
        }
    }
    titles.iter().map(|title| Column::new(title)).collect()
}

fn split_line(line: &str, delimiter: u8) -> Vec<Column> {
    // NumPy writes its header as a comment.
    let line = with_plain_spaces(line.trim_start_matches(' ').trim_start_matches('#'), delimiter);
    let record = reader(&line, delimiter).into_records().next().and_then(Result::ok).unwrap_or_default();
    columns(&cells(&record, delimiter), delimiter)
}

/// The delimiter of the rows under a header that has spaces. NumPy writes a header as it is given, whatever its rows have.
fn delimiter_of_rows(body: &str, columns: usize) -> u8 {
    let row = body.lines().map(str::trim).find(|line| !line.is_empty() && !cell::is_comment(line)).unwrap_or_default();
    let fits = |&delimiter: &u8| !row.contains([' ', '\t']) && row.split(char::from(delimiter)).count() == columns;
    b";,".iter().copied().find(fits).unwrap_or(b' ')
}

/// Each of the first lines: its number, the text above it, itself, and the text below it.
fn first_lines(text: &str) -> impl Iterator<Item = (usize, [&str; 3])> {
    let mut start = 0;
    text.split_inclusive('\n').take(MAX_TITLE_LINES).zip(1..).map(move |(line, number)| {
        let above = &text[..start];
        start += line.len();
        (number, [above, line, &text[start..]])
    })
}

impl<'a> Table<'a> {
    /// Each reading of one of the first lines as a header, from the most likely to the least.
    pub(in crate::formats) fn candidates(path: &'a Path, text: &'a str) -> impl Iterator<Item = Self> {
        DELIMITERS.into_iter().flat_map(move |delimiter| {
            first_lines(text).filter_map(move |(header_line, [preamble, line, body])| {
                let columns = split_line(line, delimiter);
                // Some programs put tabs in the header and spaces in the rows.
                let has_other_rows = delimiter == b'\t' && columns.len() > 1 && !body.contains('\t');
                let delimiter = if delimiter == b' ' { delimiter_of_rows(body, columns.len()) } else { delimiter };
                (!has_other_rows).then_some(Self { path, columns, preamble, header_line, delimiter, body })
            })
        })
    }

    /// A table that starts at its first line of several numbers. Its columns have no names.
    pub(in crate::formats) fn without_header(path: &'a Path, text: &'a str) -> Option<Self> {
        let is_number = |column: &Column| DecimalMarks::default().number(&column.title, 0).is_ok();
        first_lines(text).filter(|(_, [_, line, _])| !cell::is_comment(line)).find_map(
            |(number, [preamble, line, _])| {
                let mut readings = DELIMITERS.into_iter().map(|delimiter| (delimiter, split_line(line, delimiter)));
                let (delimiter, cells) =
                    readings.find(|(_, cells)| cells.iter().filter(|cell| is_number(cell)).count() > 2)?;
                let columns = (1..=cells.len()).map(|number| Column::new(&format!("column {number}"))).collect();
                Some(Self {
                    path,
                    columns,
                    preamble,
                    header_line: number - 1,
                    delimiter,
                    body: &text[preamble.len()..],
                })
            },
        )
    }

    /// The cells of each line above the header, from the nearest upward.
    pub(in crate::formats) fn lines_above(&self) -> impl Iterator<Item = Vec<Column>> {
        self.preamble.lines().rev().filter(|line| !line.is_empty()).map(|line| split_line(line, self.delimiter))
    }
}

/// The error for a file with no header that names the `wanted` columns.
pub(in crate::formats) fn no_header(path: &Path, text: &str, wanted: &str, advice: &str) -> Error {
    let first: String = text.trim_start().lines().next().unwrap_or_default().chars().take(60).collect();
    let found = if first.is_empty() { "the file is empty".to_owned() } else { format!("the file begins `{first}`") };
    let is_long = text.lines().nth(MAX_TITLE_LINES).is_some();
    let limit =
        if is_long { format!(" within the limit of {MAX_TITLE_LINES} lines from the top") } else { String::new() };
    Error::input(path.display(), format!("no header names the columns {wanted}{limit}; {found}{advice}"))
}

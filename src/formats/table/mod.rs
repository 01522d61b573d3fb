//! Reads tables in the many forms that people and spreadsheets save them in.
//!
//! The delimiter may be a comma, a semicolon, a tab, a vertical bar or spaces. Lines above the header, blank rows,
//! `#` comments and unknown columns are ignored. Ambiguous input is an error.

mod cell;
mod header;
mod matrix;
mod named;

use std::fmt::Display;
use std::path::Path;

pub(super) use cell::{DecimalMarks, is_gap};
pub(super) use header::{Column, no_header};
pub(crate) use matrix::numbers;
pub(super) use named::{Columns, column_names, read};

use crate::{Error, Result};

/// The most rows of labels and units that may follow the header. TrackMate writes three.
const MAX_LABEL_ROWS: usize = 3;

/// A table whose header has been found.
pub(super) struct Table<'a> {
    pub(super) path: &'a Path,
    pub(super) columns: Vec<Column>,
    /// The text above the header.
    pub(super) preamble: &'a str,
    /// The number of lines above the body, which is also the header's line.
    header_line: usize,
    /// A space stands for any run of spaces and tabs.
    delimiter: u8,
    body: &'a str,
}

/// One row of data.
pub(super) struct Row<'a> {
    path: &'a Path,
    pub(super) line: usize,
    /// The number of rows before it, including those whose cells are all empty.
    pub(super) index: usize,
    cells: &'a [&'a str],
}

impl<'a> Row<'a> {
    /// The text in a column. A row that ends early has empty cells.
    pub(super) fn cell(&self, column: usize) -> &'a str {
        self.cells.get(column).copied().unwrap_or_default()
    }

    pub(super) fn error(&self, cause: impl Display) -> Error {
        error_at(self.path, self.line, cause)
    }
}

fn error_at(path: &Path, line: usize, cause: impl Display) -> Error {
    Error::input(format!("{}:{line}", path.display()), cause)
}

impl Table<'_> {
    /// An error at the header's line.
    pub(super) fn error(&self, cause: impl Display) -> Error {
        error_at(self.path, self.header_line.max(1), cause)
    }

    /// Calls `on_row` with every row of data. A row under the header that has only words in the `numeric` columns
    /// holds labels or units, and is skipped.
    pub(super) fn for_each_row(&self, numeric: &[usize], mut on_row: impl FnMut(&Row<'_>) -> Result<()>) -> Result<()> {
        let body = with_plain_spaces(self.body, self.delimiter);
        let mut reader = reader(&body, self.delimiter);
        let mut record = csv::StringRecord::new();
        let mut label_rows_left = MAX_LABEL_ROWS;
        let mut index = 0;
        while reader.read_record(&mut record).map_err(|error| Error::input(self.path.display(), error))? {
            // The reader reports a record's position from before any empty lines that it skipped, so add those.
            let (start, line) = record.position().map_or((0, 0), |at| (at.byte() as usize, at.line() as usize));
            let skipped_lines = body.bytes().skip(start).take_while(|&byte| byte == b'\n').count();
            let cells = cells(&record, self.delimiter);
            let row = Row { path: self.path, line: self.header_line + line + skipped_lines, index, cells: &cells };
            if cells.iter().all(|cell| cell.is_empty()) {
                index += usize::from(cells.len() > 1);
                continue;
            }
            if cell::is_comment(cells[0]) || self.is_repeated_header(&cells) {
                continue;
            }
            let filled = numeric.iter().map(|&column| row.cell(column)).filter(|cell| !cell.is_empty());
            if label_rows_left > 0 && filled.clone().count() > 1 && filled.clone().all(cell::is_label) {
                label_rows_left -= 1;
                continue;
            }
            label_rows_left = 0;
            self.check_length(&row)?;
            on_row(&row)?;
            index += 1;
        }
        Ok(())
    }

    /// Files that have been concatenated have the header again.
    fn is_repeated_header(&self, cells: &[&str]) -> bool {
        let starts_alike = self.columns.first().is_some_and(|first| first.name == Column::new(cells[0]).name);
        starts_alike && self.header_line > 0 && header::columns(cells, self.delimiter) == self.columns
    }

    fn check_length(&self, row: &Row<'_>) -> Result<()> {
        let found = row.cells.len();
        let named = self.columns.len();
        let is_too_long = row.cells.iter().skip(named).any(|cell| !cell.is_empty());
        // Spaces cannot mark an empty cell, so in a short row there is no telling which value is in which column.
        let is_too_short = self.delimiter == b' ' && found < named;
        if !is_too_long && !is_too_short {
            return Ok(());
        }
        let advice = if is_too_short { "; if a column's name has a space in it, put the name in quotes" } else { "" };
        Err(row.error(format!("this row has {found} values, but the header has {named} columns{advice}")))
    }

    /// The one column that `is_wanted` accepts, if there is any. Several are allowed if they hold the same values.
    /// Otherwise the error is the titles of two that differ.
    pub(super) fn only_column(&self, is_wanted: impl Fn(&Column) -> bool) -> Result<Option<usize>, [&str; 2]> {
        let mut wanted = (0..self.columns.len()).filter(|&index| is_wanted(&self.columns[index]));
        let Some(first) = wanted.next() else { return Ok(None) };
        match wanted.find(|&other| !self.all_rows(|row| is_same_value(row.cell(first), row.cell(other)))) {
            Some(other) => Err([first, other].map(|index| self.columns[index].title.as_str())),
            None => Ok(Some(first)),
        }
    }

    /// Whether every row passes a test. Rows after one that cannot be read are left for the caller's own pass.
    pub(super) fn all_rows(&self, test: impl Fn(&Row<'_>) -> bool) -> bool {
        let mut all_pass = true;
        let every_column: Vec<_> = (0..self.columns.len()).collect();
        let _ = self.for_each_row(&every_column, |row| {
            all_pass = test(row);
            // An error is the only way to end the loop early.
            if all_pass { Ok(()) } else { Err(Error::Cancelled) }
        });
        all_pass
    }
}

fn is_same_value(a: &str, b: &str) -> bool {
    a == b || a.parse::<f64>().is_ok_and(|a| b.parse() == Ok(a))
}

/// Where spaces are the delimiter, tabs count as spaces.
fn with_plain_spaces(text: &str, delimiter: u8) -> std::borrow::Cow<'_, str> {
    if delimiter == b' ' { text.replace('\t', " ").into() } else { text.into() }
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

/// The trimmed cells of a record. If the delimiter is a space, several spaces count as one.
fn cells(record: &csv::StringRecord, delimiter: u8) -> Vec<&str> {
    let cells = record.iter().map(|cell| cell.trim().trim_matches('"'));
    cells.filter(|cell| delimiter != b' ' || !cell.is_empty()).collect()
}

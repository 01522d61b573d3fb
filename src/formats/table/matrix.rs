//! Reads a matrix, which is a table with no header.

use std::path::Path;

use super::cell::{DecimalMarks, is_comment, is_spreadsheet_error};
use super::error_at;
use crate::Result;

/// Reads rows of numbers that have no header, as in a matrix. It ignores brackets, lines of words above the numbers,
/// and a label at the start of a row.
pub(crate) fn numbers(place: &Path, text: &str) -> Result<Vec<Vec<f64>>> {
    let text = text.replace("],", "\n").replace("] ,", "\n").replace(['[', ']', '"'], " ");
    // A comma separates numbers, unless the line has another delimiter. It is then a decimal mark.
    let has_decimal_comma = |line: &str| {
        line.trim().contains([';', '\t', '|'])
            || (line.trim().contains(' ') && !line.contains(", ") && !line.contains(" ,"))
    };
    let mut rows: Vec<Vec<f64>> = Vec::new();
    // The line and the length of a title that could also be a row, because it is one word and then numbers.
    let mut doubtful_title = None;
    let mut first_filled = None;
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
        if cells.is_empty() || is_comment(line) {
            continue;
        }
        if rows.is_empty() && is_word(&cells[0]) {
            doubtful_title = (cells.len() > 2 && !cells[1..].iter().any(is_word)).then_some((number, cells.len()));
            continue;
        }
        if let Some((line, _)) = doubtful_title.take().filter(|&(_, length)| length.abs_diff(cells.len()) <= 1) {
            return Err(error_at(place, line, "this row starts with a word; remove that, or put `#` before a title"));
        }
        let columns = line.split(|c| c == ';' || (c == ',' && !keeps_commas)).enumerate();
        let filled: Vec<_> = columns.filter(|(_, cell)| !cell.trim().is_empty()).map(|(column, _)| column).collect();
        let first_filled = first_filled.get_or_insert_with(|| filled.clone());
        // Empty cells are dropped, so these rows would get the same length with their numbers in the wrong columns.
        if filled.len() == first_filled.len() && filled != *first_filled {
            return Err(error_at(place, number, "this row and the first have empty cells in different columns"));
        }
        let entry = |cell: &&str| {
            let finite = |entry: f64| if entry.is_finite() { Ok(entry) } else { Err(format!("is {entry}")) };
            decimal_marks
                .number(cell, number)
                .and_then(finite)
                .map_err(|cause| error_at(place, number, format!("an entry {cause}")))
        };
        rows.push(cells.iter().map(entry).collect::<Result<_>>()?);
    }
    decimal_marks.check(place)?;
    Ok(rows)
}

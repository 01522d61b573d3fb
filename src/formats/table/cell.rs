//! What one cell of a table holds: a number, a gap, or the start of a comment.

use std::path::Path;

use super::error_at;
use crate::Result;

/// Whether a cell is empty, or has one of the words that programs write for a missing value.
pub(in crate::formats) fn is_gap(cell: &str) -> bool {
    ["", "NA", "N/A", "#N/A", "<NA>", "None", "null", "NaN"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether a cell is a label or a unit, which has no digits and is not a spelling of a number or a gap.
pub(super) fn is_label(cell: &str) -> bool {
    !cell.contains(|c: char| c.is_ascii_digit()) && cell.parse::<f64>().is_err() && !is_gap(cell)
}

pub(super) fn is_comment(text: &str) -> bool {
    let first = text.trim_start().split([' ', ',', ';', '\t', '|']).next().unwrap_or_default();
    first.starts_with('#') && !is_spreadsheet_error(first)
}

/// Whether a cell is a spreadsheet's error value, such as `#N/A`, `#DIV/0!` or `#NAME?`, in any language. Such a cell
/// starts with `#`, but is a missing value and not a comment.
pub(super) fn is_spreadsheet_error(cell: &str) -> bool {
    let Some(name) = cell.strip_prefix('#') else { return false };
    let is_marked = name.ends_with(['!', '?']) || name.contains('/') || name == "NV";
    is_marked && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

/// Parses numbers with either decimal mark, and remembers which marks it has seen. Whether `1,234` has a decimal
/// comma or a thousands separator can only be decided from the whole table.
#[derive(Default)]
pub(in crate::formats) struct DecimalMarks {
    has_point: bool,
    /// The line and the text of the first number that has a comma.
    first_comma: Option<(usize, String)>,
    /// Whether some comma was in a position where it could not be a thousands separator.
    comma_is_decimal: bool,
}

impl DecimalMarks {
    pub(in crate::formats) fn number(&mut self, cell: &str, line: usize) -> Result<f64, String> {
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

    /// Like [`number`](Self::number), but an empty cell or a marker such as `NA` gives NaN.
    pub(in crate::formats) fn number_or_gap(&mut self, cell: &str, line: usize) -> Result<f64, String> {
        if is_gap(cell) { Ok(f64::NAN) } else { self.number(cell, line) }
    }

    /// Fails if the commas in the file at `path` are ambiguous.
    pub(in crate::formats) fn check(self, path: &Path) -> Result<()> {
        match self.first_comma {
            Some((line, cell)) if self.has_point || !self.comma_is_decimal => {
                let cause = format!(
                    "the comma in `{cell}` may mark decimals or thousands; write every number with a decimal point \
                     and no thousands separator"
                );
                Err(error_at(path, line, cause))
            }
            _ => Ok(()),
        }
    }
}

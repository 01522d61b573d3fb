//! Reads columns of numbers that have fixed names, in any order and letter case.

use std::path::Path;

use super::{DecimalMarks, Row, Table, no_header};
use crate::Result;

/// The columns to read, in lower case.
#[derive(Clone, Copy)]
pub(in crate::formats) struct Columns<'a> {
    pub(in crate::formats) names: &'a [&'a str],
    /// The number of columns, at the start of `names`, that the table must have.
    pub(in crate::formats) required: usize,
}

/// Calls `on_row` with every row of data, and with its number in each of the columns that the table has.
pub(in crate::formats) fn read(
    path: &Path,
    text: &str,
    Columns { names, required }: Columns<'_>,
    mut on_row: impl FnMut(&Row<'_>, &[Option<f64>]) -> Result<()>,
) -> Result<()> {
    let table = find(path, text, &names[..required])?;
    let mut indices = names.iter().map(|name| index_of(&table, name)).collect::<Result<Vec<_>>>()?;
    // An optional column that is blank in every row counts as missing.
    for index in &mut indices[required..] {
        index.take_if(|&mut index| table.all_rows(|row| row.cell(index).is_empty()));
    }
    let required_indices: Vec<_> = indices[..required].iter().flatten().copied().collect();
    let mut numbers = Vec::new();
    let mut decimal_marks = DecimalMarks::default();
    table.for_each_row(&required_indices, |row| {
        numbers.clear();
        for (name, index) in names.iter().zip(&indices) {
            let number = index.map(|index| decimal_marks.number(row.cell(index), row.line)).transpose();
            numbers.push(number.map_err(|cause| row.error(format!("`{name}` {cause}")))?);
        }
        on_row(row, &numbers)
    })?;
    decimal_marks.check(path)
}

/// The name of every column, in the normalised form that [`read`] matches.
pub(in crate::formats) fn column_names(path: &Path, text: &str, required: &[&str]) -> Result<Vec<String>> {
    Ok(find(path, text, required)?.columns.into_iter().map(|column| column.name).collect())
}

fn find<'a>(path: &'a Path, text: &'a str, required: &[&str]) -> Result<Table<'a>> {
    let has = |table: &Table<'_>, name: &str| table.columns.iter().any(|column| column.name == name);
    let found = Table::candidates(path, text).find(|table| required.iter().all(|name| has(table, name)));
    found.ok_or_else(|| no_header(path, text, &required.join(", "), ""))
}

fn index_of(table: &Table<'_>, name: &str) -> Result<Option<usize>> {
    let index = table.only_column(|column| column.name == name);
    let index = index.map_err(|_| table.error(format!("two columns are called `{name}`, and their values differ")))?;
    // A name such as `v_x` for `vx` is an error. Ignoring it would silently lose the velocities.
    let misspelt = table.columns.iter().find(|column| column.name.replace(['_', '-', '.', ' '], "") == name);
    match (index, misspelt) {
        (None, Some(column)) => Err(table.error(format!("the column `{}` must be called `{name}`", column.name))),
        _ => Ok(index),
    }
}

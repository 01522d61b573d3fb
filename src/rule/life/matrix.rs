//! Matrices of attraction, and ways to make them.

use crate::random::Mulberry32;
use crate::settings::{MAX_SPECIES, Value};

pub(crate) const GENERATORS: [&str; 5] = ["random", "symmetric", "chains", "snakes", "predators"];

/// A row and a column for each type.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Matrix {
    pub(crate) types: usize,
    /// Row by row.
    pub(crate) entries: Vec<f64>,
}

impl Matrix {
    /// From a value that has been checked.
    pub(crate) fn of(value: &Value) -> Self {
        Self { types: value.as_list().map_or(0, <[Value]>::len), entries: value.numbers() }
    }

    /// `generator` is one of [`GENERATORS`]. The order of the draws is part of the scene format.
    pub(crate) fn generated(generator: &str, types: usize, random: &mut Mulberry32) -> Self {
        let draws: Vec<_> = (0..types * types).map(|_| 1.8 * f64::from(random.unit()) - 0.9).collect();
        let entry = |index: usize| {
            let (row, column, draw) = (index / types, index % types, draws[index]);
            let (is_next, is_last) = (column == (row + 1) % types, row == (column + 1) % types);
            let shared = draws[row.min(column) * types + row.max(column)];
            match generator {
                "symmetric" => shared,
                // Each type holds on to the types on both sides of it, and keeps off all others.
                "chains" if row == column => 0.8 + 0.2 * shared,
                "chains" if is_next || is_last => 0.45 + 0.2 * shared,
                "chains" => -0.7 + 0.3 * shared,
                // Each type follows the next, which takes no notice.
                "snakes" if row == column => 0.8 + 0.2 * draw,
                "snakes" if is_next => 0.3 + 0.15 * draw,
                "snakes" => -0.05 + 0.05 * draw,
                // Each type hunts the next, which flees it.
                "predators" if row == column => 0.3 + 0.3 * draw,
                "predators" if is_next => 0.65 + 0.3 * draw,
                "predators" if is_last => -0.7 + 0.3 * draw,
                "predators" => -0.15 + 0.15 * draw,
                _ => draw,
            }
        };
        Self { types, entries: (0..types * types).map(entry).collect() }
    }

    /// Each entry moved by up to `amount`, but not beyond 1 or further beyond it.
    pub(crate) fn mutated(&self, amount: f64, random: &mut Mulberry32) -> Self {
        let moved = |&entry: &f64| (entry + amount * f64::from(random.signed())).clamp(entry.min(-1.0), entry.max(1.0));
        Self { types: self.types, entries: self.entries.iter().map(moved).collect() }
    }

    /// To hundredths, which read well and make short links.
    pub(crate) fn rounded(mut self) -> Self {
        self.entries.iter_mut().for_each(|entry| *entry = (*entry * 100.0).round() / 100.0 + 0.0);
        self
    }

    /// A line for each row and tabs between the numbers, as spreadsheets copy them.
    pub(crate) fn to_text(&self) -> String {
        let row = |row: &[f64]| row.iter().map(f64::to_string).collect::<Vec<_>>().join("\t") + "\n";
        self.entries.chunks(self.types).map(row).collect()
    }

    /// From rows that must make a square. One row of a square number of entries is folded into one.
    /// Where there is a row or a column too many, and it only numbers the types, it is left out.
    pub(crate) fn from_rows(rows: &[Vec<f64>]) -> Result<Self, String> {
        let rows = &without_numbering(rows);
        let entries = rows.concat();
        let types = if rows.len() == 1 { entries.len().isqrt() } else { rows.len() };
        if let Some((index, row)) = rows.iter().enumerate().find(|(_, row)| rows.len() > 1 && row.len() != types) {
            return Err(format!("row {} has {} numbers, and there are {types} rows", index + 1, row.len()));
        }
        if types * types != entries.len() || !(1..=MAX_SPECIES as usize).contains(&types) {
            return Err(format!("{} numbers make no square of 1 to {MAX_SPECIES} types", entries.len()));
        }
        Ok(Self { types, entries })
    }
}

fn without_numbering(mut rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let counts = |labels: &[f64]| {
        labels.len() > 1 && [0.0, 1.0].contains(&labels[0]) && labels.array_windows().all(|[a, b]| a + 1.0 == *b)
    };
    if let [header, rest @ ..] = rows
        && header.len() == rest.len()
        && counts(header)
    {
        rows = rest;
    }
    let firsts: Vec<_> = rows.iter().filter_map(|row| row.first().copied()).collect();
    let is_numbered = rows.iter().all(|row| row.len() == rows.len() + 1) && counts(&firsts);
    rows.iter().map(|row| row[usize::from(is_numbered)..].to_vec()).collect()
}

impl From<Matrix> for Value {
    fn from(matrix: Matrix) -> Self {
        matrix.entries.chunks(matrix.types).map(<[f64]>::to_vec).collect::<Vec<_>>().into()
    }
}

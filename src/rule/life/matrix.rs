//! Matrices of attraction, and ways to make them.

use crate::keys::{KeyType, MAX_SPECIES, Value, choices};
use crate::random::Mulberry32;

choices! {
    /// A way to make a matrix of attractions at random.
    pub enum Generator {
        /// Every entry is drawn independently.
        Random = "random",
        /// Two types attract each other equally.
        Symmetric = "symmetric",
        /// Each type is attracted to the types on both sides of it, and repelled by all others.
        Chains = "chains",
        /// Each type follows the next one, which ignores it.
        Snakes = "snakes",
        /// Each type hunts the next one, which flees.
        Predators = "predators",
    }
}

/// A number for each pair of particle types.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub(crate) types: usize,
    /// Row by row.
    pub(crate) entries: Vec<f64>,
}

impl Matrix {
    /// A matrix with the same number for every pair.
    pub fn filled(types: usize, entry: f64) -> Self {
        Self { types, entries: vec![entry; types * types] }
    }

    /// The number of rows, which is also the number of columns.
    pub fn types(&self) -> usize {
        self.types
    }

    /// The entry in a row and a column, if both exist.
    pub fn get(&self, [row, column]: [usize; 2]) -> Option<f64> {
        (row < self.types && column < self.types).then(|| self.entries[row * self.types + column])
    }

    /// The entries, row by row.
    pub fn entries(&self) -> &[f64] {
        &self.entries
    }

    /// The entries, row by row, for editing.
    pub fn entries_mut(&mut self) -> &mut [f64] {
        &mut self.entries
    }

    /// Makes a matrix at random.
    pub fn random(generator: Generator, types: usize, seed: u32) -> Self {
        Self::generated(generator, types, &mut Mulberry32::new(seed))
    }

    /// A copy in which each entry has moved at random by up to `amount`.
    pub fn varied(&self, amount: f64, seed: u32) -> Self {
        self.mutated(amount, &mut Mulberry32::new(seed))
    }

    /// Makes a matrix at random. The order of the draws is part of the scene format.
    pub(crate) fn generated(generator: Generator, types: usize, random: &mut Mulberry32) -> Self {
        let draws: Vec<_> = (0..types * types).map(|_| 1.8 * f64::from(random.unit()) - 0.9).collect();
        let entry = |index: usize| {
            let row = index / types;
            let column = index % types;
            let draw = draws[index];
            let is_next = column == (row + 1) % types;
            let is_previous = row == (column + 1) % types;
            let shared = draws[row.min(column) * types + row.max(column)];
            match generator {
                Generator::Random => draw,
                Generator::Symmetric => shared,
                Generator::Chains if row == column => 0.8 + 0.2 * shared,
                Generator::Chains if is_next || is_previous => 0.45 + 0.2 * shared,
                Generator::Chains => -0.7 + 0.3 * shared,
                Generator::Snakes if row == column => 0.8 + 0.2 * draw,
                Generator::Snakes if is_next => 0.3 + 0.15 * draw,
                Generator::Snakes => -0.05 + 0.05 * draw,
                Generator::Predators if row == column => 0.3 + 0.3 * draw,
                Generator::Predators if is_next => 0.65 + 0.3 * draw,
                Generator::Predators if is_previous => -0.7 + 0.3 * draw,
                Generator::Predators => -0.15 + 0.15 * draw,
            }
        };
        Self { types, entries: (0..types * types).map(entry).collect() }
    }

    /// Moves each entry at random by up to `amount`. Entries stay within `[-1, 1]`, and one that is already outside
    /// moves no further out.
    pub(crate) fn mutated(&self, amount: f64, random: &mut Mulberry32) -> Self {
        let moved = |&entry: &f64| (entry + amount * f64::from(random.signed())).clamp(entry.min(-1.0), entry.max(1.0));
        Self { types: self.types, entries: self.entries.iter().map(moved).collect() }
    }

    /// The matrix with every entry multiplied by `factor`.
    pub fn scaled(&self, factor: f64) -> Self {
        Self { types: self.types, entries: self.entries.iter().map(|entry| entry * factor).collect() }
    }

    /// Rounds the entries to hundredths, which are easier to read and keep scene links short.
    pub fn rounded(mut self) -> Self {
        for entry in &mut self.entries {
            // Adding zero turns -0.0 into 0.0.
            *entry = (*entry * 100.0).round() / 100.0 + 0.0;
        }
        self
    }

    /// Formats the matrix as a spreadsheet copies it: one line for each row, with tabs between the numbers.
    pub fn to_text(&self) -> String {
        let row = |row: &[f64]| row.iter().map(f64::to_string).collect::<Vec<_>>().join("\t") + "\n";
        self.entries.chunks(self.types).map(row).collect()
    }

    /// Builds a square matrix from rows. A single row is reshaped, if its length is a square number. An extra first
    /// row or column that only numbers the types is ignored.
    pub(crate) fn from_rows(rows: &[Vec<f64>]) -> Result<Self, String> {
        let rows = &without_numbering(rows);
        let entries = rows.concat();
        let types = if rows.len() == 1 { entries.len().isqrt() } else { rows.len() };
        if let Some((index, row)) = rows.iter().enumerate().find(|(_, row)| rows.len() > 1 && row.len() != types) {
            return Err(format!("row {} has {} numbers, and there are {types} rows", index + 1, row.len()));
        }
        if types * types != entries.len() || !(1..=MAX_SPECIES as usize).contains(&types) {
            return Err(format!("{} numbers do not form a square matrix of 1 to {MAX_SPECIES} types", entries.len()));
        }
        Ok(Self { types, entries })
    }
}

/// Removes an extra first row and an extra first column, if they only count up from 0 or 1.
fn without_numbering(mut rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let counts_up = |labels: &[f64]| {
        labels.len() > 1 && [0.0, 1.0].contains(&labels[0]) && labels.array_windows().all(|[a, b]| a + 1.0 == *b)
    };
    if let [header, rest @ ..] = rows
        && header.len() == rest.len()
        && counts_up(header)
    {
        rows = rest;
    }
    let firsts: Vec<_> = rows.iter().filter_map(|row| row.first().copied()).collect();
    let is_numbered = rows.iter().all(|row| row.len() == rows.len() + 1) && counts_up(&firsts);
    rows.iter().map(|row| row[usize::from(is_numbered)..].to_vec()).collect()
}

impl KeyType for Matrix {
    fn from_value(value: &Value) -> Option<Self> {
        let types = value.as_list()?.len();
        let entries = value.numbers();
        (types > 0 && entries.len() == types * types).then_some(Self { types, entries })
    }

    fn to_value(&self, _axes: usize) -> Option<Value> {
        Some(self.clone().into())
    }
}

impl From<Matrix> for Value {
    fn from(matrix: Matrix) -> Self {
        matrix.entries.chunks(matrix.types.max(1)).map(<[f64]>::to_vec).collect::<Vec<_>>().into()
    }
}

//! The table of a user's rule, from a safetensors file with any tensors, an npy array or rows of text.

use std::path::Path;

use safetensors::SafeTensors;
use serde_json::json;

use super::{damaged, values_within, write};
use crate::formats::{npy, table};
use crate::rule::user::UserTable;
use crate::{Error, Result, io};

/// The name of the one array of a file that has no names.
const UNNAMED: &str = "values";

pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<UserTable> {
    let invalid = |cause: String| Error::input(path.display(), cause);
    let (shape, numbers) = if npy::matches_file(path, bytes) {
        npy::read(path, bytes).map(|array| (array.shape, array.numbers))?
    } else if ["safetensors", "pt", "pth"].contains(&&*io::extension(path)) {
        return from_tensors(path, bytes);
    } else {
        let rows = table::numbers(path, &io::decode(path, bytes)?)?;
        let columns = rows.first().map_or(0, Vec::len);
        if let Some((row, number)) = rows.iter().zip(1..).find(|(row, _)| row.len() != columns) {
            return Err(invalid(format!("row {number} has {} numbers, and the first has {columns}", row.len())));
        }
        (vec![rows.len(), columns], rows.concat())
    };
    if let Some(index) = numbers.iter().position(|&number| !(number as f32).is_finite()) {
        return Err(invalid(format!("it holds {} at index {index}, and every number must be finite", numbers[index])));
    }
    let values = numbers.into_iter().map(|number| number as f32).collect();
    not_empty(path, UserTable { arrays: vec![(UNNAMED.to_owned(), shape)], values })
}

/// Reads the tensors in the order of their names.
pub(crate) fn from_tensors(path: &Path, bytes: &[u8]) -> Result<UserTable> {
    let invalid = |cause: String| Error::input(path.display(), cause);
    let tensors = SafeTensors::deserialize(bytes).map_err(|error| invalid(damaged(bytes, &error)))?;
    let mut views = tensors.tensors();
    views.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut table = UserTable { arrays: Vec::new(), values: Vec::new() };
    let mut constants = std::collections::HashSet::from(["TABLE_LENGTH", "TABLE_COLUMNS"].map(str::to_owned));
    for (name, view) in views {
        let constant = UserTable::constant_name(&name);
        if !constants.insert(constant.clone()) {
            return Err(invalid(format!("the tensor `{name}` would be `{constant}` in WGSL, and that name is taken")));
        }
        table.values.extend(values_within(&tensors, &name, f32::MAX).map_err(invalid)?);
        table.arrays.push((name, view.shape().to_vec()));
    }
    not_empty(path, table)
}

fn not_empty(path: &Path, table: UserTable) -> Result<UserTable> {
    if table.values.is_empty() { Err(Error::input(path.display(), "there are no numbers in it")) } else { Ok(table) }
}

/// The inverse of [`from_tensors`].
pub(crate) fn to_bytes(table: &UserTable) -> Vec<u8> {
    let mut rest = &table.values[..];
    let tensor = |(name, shape): &(String, Vec<usize>)| {
        (name.clone(), shape.clone(), rest.split_off(..shape.iter().product::<usize>()).unwrap_or_default())
    };
    write("table", json!({}), &Vec::from_iter(table.arrays.iter().map(tensor)))
}

//! Lists of points in the plane.

use std::path::Path;

use glam::DVec2;

use super::table::{self, Columns};
use super::{mohr, npy};
use crate::{Error, Result, io};

/// Reads the columns x and y of a table, or the first two columns of an npy array. They keep all their digits,
/// because map coordinates lose their detail in an `f32`.
pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Vec<DVec2>> {
    if npy::matches_file(path, bytes) {
        let array = npy::read(path, bytes)?;
        // A 2D state has the velocity, and perhaps the type, after the position.
        let [_, width @ (2 | 4 | 5)] = array.shape[..] else {
            return Err(Error::input(
                path.display(),
                format!("its shape is {:?}, and points are (points, 2)", array.shape),
            ));
        };
        return Ok(array.numbers.chunks(width).map(DVec2::from_slice).collect());
    }
    let (path, text) = if mohr::has_magic(bytes) {
        mohr::entry(path, bytes, mohr::PARTICLES)?
    } else {
        (path.to_owned(), io::decode(path, bytes)?)
    };
    let mut points = Vec::new();
    table::read(&path, &text, Columns { names: &["x", "y", "z"], required: 2 }, |row, numbers| {
        let [x, y, z] = std::array::from_fn(|axis| numbers[axis].unwrap_or_default());
        if z != 0.0 {
            return Err(row.error(format!("`z` is {z}, but a target is flat; remove that column")));
        }
        if !DVec2::new(x, y).is_finite() {
            return Err(row.error(format!("the point {x}, {y} is not finite")));
        }
        points.push(DVec2::new(x, y));
        Ok(())
    })?;
    Ok(points)
}

//! The numbers that a user's rule reads from a file, such as a lookup table or the weights of a network.

use crate::gpu::{Shader, wgsl};

/// One or more arrays, which lie one after another.
#[derive(Debug, PartialEq)]
pub(crate) struct UserTable {
    /// The name and the shape of each array, in order.
    pub(crate) arrays: Vec<(String, Vec<usize>)>,
    /// There is at least one.
    pub(crate) values: Vec<f32>,
}

impl UserTable {
    /// The WGSL constant that holds the index of an array's first number: `TABLE_FC1_WEIGHT` for `fc1.weight`.
    pub(crate) fn constant_name(array: &str) -> String {
        format!("TABLE_{}", array.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    }

    /// Adds the WGSL that reads it. That only depends on the shapes, so new numbers compile nothing.
    pub(super) fn add_to(&self, mut shader: Shader) -> Shader {
        let mut start = 0;
        for (name, shape) in &self.arrays {
            shader = shader.constant(&Self::constant_name(name), format!("{start}u"));
            start += shape.iter().product::<usize>();
        }
        let columns = self.arrays.first().and_then(|(_, shape)| shape.last()).unwrap_or(&1);
        shader
            .constant("TABLE_LENGTH", format!("{start}u"))
            .constant("TABLE_COLUMNS", format!("{columns}u"))
            .with(wgsl!("rule/table.wgsl"))
    }
}

// The numbers of the file that a user's scene names as `rule.table`. The host defines TABLE_LENGTH.

@group(0) @binding(31) var<storage, read> table_values: array<f32>;

// An index past the end gives the last number.
fn table(index: u32) -> f32 {
    return table_values[min(index, TABLE_LENGTH - 1u)];
}

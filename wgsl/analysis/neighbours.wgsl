// Counts the neighbours of a particle that is in the grid.

fn count_neighbours(position: Vector) -> u32 {
    var count = 0u;
    var spans = grid_spans(position);
    while grid_next_span(&spans) {
        for (var slot = spans.first; slot < spans.end; slot++) {
            let offset = grid_offset(position, grid_points[slot], spans.crosses);
            count += u32(dot(offset, offset) < grid.radius_squared);
        }
    }
    // Subtract the particle itself.
    return max(count, 1u) - 1u;
}

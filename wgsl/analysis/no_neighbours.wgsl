// Replaces `neighbours.wgsl` when drawing needs no grid.

fn count_neighbours(position: Vector) -> u32 {
    return 0u;
}

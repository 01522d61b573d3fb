// Under a rule that sees nobody, nobody is a neighbour.

fn count_neighbours(position: Vector) -> u32 {
    return 0u;
}

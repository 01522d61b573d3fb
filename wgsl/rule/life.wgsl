// Particle Life. The formula is in src/rule/life.

// The attractions in row-major order, with one matrix for each world.
@group(0) @binding(31) var<storage, read> matrix: array<f32>;

// Workgroup memory is faster to read, so a single small matrix is copied there. The host defines STAGED_ENTRIES, which
// is zero for any other.
var<workgroup> staged_matrix: array<f32, max(STAGED_ENTRIES, 1u)>;

fn stage_tables(lane: u32) {
    if STAGED_ENTRIES > 0u {
        for (var index = lane; index < params.types * params.types; index += LANES) {
            staged_matrix[index] = matrix[index];
        }
        workgroupBarrier();
    }
}

fn attraction(index: u32) -> f32 {
    if STAGED_ENTRIES > 0u {
        return staged_matrix[index];
    }
    return matrix[index];
}

// The force profile is the lower of two lines, one through zero at the core and one through zero at the radius, times
// a slope. The sum is kept in units of the tent's slope, so that outside the core the slope is the attraction itself.
struct Fold {
    sum: Vector,
    row: u32,
    core: f32,
    core_slope: f32,
}

// Half the width of the tent, in radii.
fn half_width() -> f32 {
    return 0.5 * (1.0 - params.core);
}

fn start(me: Particle) -> Fold {
    let row = (u32(grid_world) * params.types + me.species) * params.types;
    return Fold(Vector(), row, params.core * params.radius, half_width() / params.core);
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour, is_neighbour: bool) {
    // Both lines are divided by the distance, which makes the offset a unit vector.
    let inverse = per_distance(other);
    let past_core = 1.0 - (*fold).core * inverse;
    let before_radius = params.radius * inverse - 1.0;
    let slope = select(attraction((*fold).row + other.species), (*fold).core_slope, past_core < 0.0);
    let force = slope * min(past_core, before_radius);
    (*fold).sum = select((*fold).sum, (*fold).sum + other.offset * force, is_neighbour);
}

fn finish(fold: Fold, me: Particle) -> Vector {
    return params.strength / half_width() * fold.sum;
}

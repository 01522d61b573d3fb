// The wall of a learned rule's arena. `src/rule/arena.rs` describes it, and has the CPU reference.

const NO_ARENA = 0u;
const ROUND_ARENA = 2u;
const WALL_REACH = 0.125;

// The offset from a position to the nearest point of the wall, in units of the reach.
fn offset_to_wall(arena: u32, position: Vector) -> Vector {
    let half = 0.5 * narrow(step_params.size);
    let from_centre = select(position - half, 1e-6 * half, all(position == half));
    var outward = from_centre / half / half;
    let scaled = length(from_centre / half);
    var distance = (1.0 - scaled) * scaled / length(outward);
    if arena != ROUND_ARENA {
        let gaps = half - abs(from_centre);
        distance = smallest(gaps);
        let axis = select(select(2u, 1u, gaps.y == distance), 0u, gaps.x == distance);
        outward = narrow(select(vec3(0.0), select(vec3(1.0), vec3(-1.0), widen(from_centre) < vec3(0.0)), only_axis(axis)));
    }
    return normalize(outward) * max(distance / (2.0 * WALL_REACH * smallest(half)), 0.001);
}

fn smallest(v: Vector) -> f32 {
    return min(min(v.x, v.y), v[AXES - 1]);
}

// Counts and lists the neighbours of every point. The threads take the points in cell order, so that adjacent ones
// read the same memory.

const LANES = 128u;

struct Listing {
    // What `grid.size` lacks of the true size of a periodic box.
    size_remainder: vec3f,
    // The true radius. The grid's is a little larger.
    radius: f32,
    // The points whose neighbours are wanted.
    first: u32,
    end: u32,
    // 1 to write the neighbours, and 0 to count them.
    writes: u32,
}

@group(0) @binding(0) var<uniform> listing: Listing;
// Two entries for each point: the position that the grid has, and what that lacks of the true one.
@group(0) @binding(1) var<storage, read> positions: array<vec4f>;
// For each point from `listing.first` on, the place of its first neighbour in `found`.
@group(0) @binding(3) var<storage, read> starts: array<u32>;
// The neighbours, or each point's count. That is 0xffffffff if its search reached the limit.
@group(0) @binding(4) var<storage, read_write> found: array<u32>;

fn is_neighbour(me: u32, walk: GridWalk) -> bool {
    // Only a point near the edge of the search needs its true position.
    let certain = max(2.0 * listing.radius - grid.radius, 0.0);
    if walk.distance_squared < certain * certain {
        return walk.index != me;
    }
    let correction = positions[2u * walk.index + 1u] - positions[2u * me + 1u];
    let direct = narrow((positions[2u * walk.index] - positions[2u * me]).xyz);
    let wraps = round((walk.offset - direct) / narrow(grid.size));
    let offset = walk.offset + (narrow(correction.xyz) + wraps * narrow(listing.size_remainder));
    return walk.index != me && dot(offset, offset) <= listing.radius * listing.radius;
}

// One kernel both counts and writes, so that the two cannot round a distance differently.
@compute @workgroup_size(LANES)
fn neighbours_list(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= grid.count {
        return;
    }
    let me = grid_points[slot].w;
    if me < listing.first || me >= listing.end {
        return;
    }
    let start = starts[(me - listing.first) * listing.writes];
    var count = 0u;
    var walk = grid_walk(narrow(positions[2u * me].xyz));
    while grid_next(&walk) {
        if is_neighbour(me, walk) {
            if listing.writes == 1u {
                found[start + count] = walk.index;
            }
            count++;
        }
    }
    if listing.writes == 0u {
        found[me] = select(count, 0xffffffffu, grid_exceeded_limit(walk.spans) || loops_were_cut_short());
    }
}

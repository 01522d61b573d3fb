// Maps positions to cells. The table of cells repeats through all of space, so a cell may also hold points that are
// far away. The distance test rejects those. The host defines GRID_WRAPS, which is true for a periodic domain.

struct GridLattice {
    origin: vec3f,
    radius: f32,
    size: vec3f,
    // How many points were sorted.
    count: u32,
    // A cell's width. It is zero on a periodic axis that is too short to divide into cells.
    width: vec3f,
    // 1 if there is such an axis. Any two points may then be nearer across the boundary.
    undivided: u32,
    // The reciprocal of `width`, or zero where `width` is zero.
    per_width: vec3f,
    // The total number of cells in the table.
    total: u32,
    // The number of cells in one world's table, on each axis.
    cells: vec3i,
    // The number of points in each world. Worlds are stored one after another, in the points and in the table.
    per_world: u32,
    // The number of cells across a periodic domain, which is a multiple of `cells`.
    period: vec3f,
    // The maximum number of points that one search may test. A search that needs more stops early.
    candidate_limit: u32,
    // Always 0x7f800000. See `is_finite`.
    exponent_bits: u32,
    // Reading this saves the neighbour loop a register.
    radius_squared: f32,
}

@group(0) @binding(10) var<uniform> grid: GridLattice;

// The index of the world that this thread searches.
var<private> grid_world: i32;

// Selects the world that contains the point with this index.
fn grid_select_world(index: u32) {
    // Without the branch, NVIDIA's compiler repeats the division for every row of a search.
    if grid.per_world < grid.count {
        grid_world = i32(index / grid.per_world);
    }
}

// Cell coordinates are clamped to this. Further out, the rounding error of an f32 can span whole cells.
const GRID_FARTHEST = 0x1p20f;

struct GridPlace {
    // The cell's coordinates in the table.
    cell: vec3i,
    // The position within that cell, from 0 to 1.
    fraction: vec3f,
    // An upper bound on the rounding error between this point and another, in cells.
    slack: vec3f,
}

fn grid_slack(scaled: vec3f) -> vec3f {
    return (abs(scaled) + grid.period + grid.radius * grid.per_width) * 0x1p-21f;
}

// Finds the cell of a position. If GRID_WRAPS is true, the position must be inside the domain.
fn grid_place(position: Vector) -> GridPlace {
    let scaled = widen((position - narrow(grid.origin)) * narrow(grid.per_width));
    // The usual case gives the same result as the code below, with less work. The branch also keeps NVIDIA's compiler
    // from saving registers by finding the place again for every row of a search.
    if all((scaled >= vec3(0.0)) & (scaled < vec3f(grid.cells))) {
        return GridPlace(vec3i(scaled), scaled - floor(scaled), grid_slack(scaled));
    }
    let clamped = clamp(scaled, vec3(-GRID_FARTHEST), vec3(GRID_FARTHEST));
    var floored = floor(clamped);
    if GRID_WRAPS {
        floored = max(min(floored, grid.period - 1.0), vec3(0.0));
    }
    // Wrap the cell into the table.
    let cell = vec3i(floored);
    let cells = vec3u(grid.cells);
    let is_negative = cell < vec3(0);
    let remainder = vec3u(select(cell, -1 - cell, is_negative)) % cells;
    return GridPlace(vec3i(select(remainder, cells - 1u - remainder, is_negative)), clamped - floored, grid_slack(clamped));
}

// The index of the first cell in a row of the current world.
fn grid_row(y: i32, z: i32) -> i32 {
    return ((grid_world * grid.cells.z + z) * grid.cells.y + y) * grid.cells.x;
}

// Wraps `position` into a periodic domain. Otherwise, returns it unchanged.
fn grid_wrap(position: Vector) -> Vector {
    let local = position - narrow(grid.origin);
    if !GRID_WRAPS || all((local >= Vector()) & (local < narrow(grid.size))) {
        return position;
    }
    let wrapped = wrap_into(local, narrow(grid.size));
    // Adding the origin back could round, so a coordinate that did not wrap keeps its exact value.
    return select(wrapped + narrow(grid.origin), position, wrapped == local);
}

// Returns a point's cell index. A point that is not finite gets the index after the last cell, which no search reads.
fn grid_key(position: Vector) -> u32 {
    if !is_finite(position) {
        return grid.total;
    }
    let cell = grid_place(grid_wrap(position)).cell;
    return min(u32(grid_row(cell.y, cell.z) + cell.x), grid.total - 1u);
}

// Which cell a point is in. The table of cells repeats through all of space, so a cell may also
// hold points that are far away; the test of distance drops them. The host gives GRID_WRAPS.

struct GridLattice {
    origin: vec3f,
    radius: f32,
    size: vec3f,
    // How many points were sorted.
    count: u32,
    // A cell's width, and its inverse. Both are zero on an axis that is too short to divide.
    width: vec3f,
    // 1 if there is such an axis, so that any pair may be nearer across the seam.
    undivided: u32,
    per_width: vec3f,
    // Cells in the table.
    total: u32,
    cells: vec3i,
    // The points of each world. Worlds lie one after another, in the points and in the table.
    per_world: u32,
    // Cells across a wrapped world: a multiple of `cells`.
    period: vec3f,
    // A walk gives up rather than look at more points than this.
    allowance: u32,
    // Always 0x7f800000. See `is_finite`.
    exponent_bits: u32,
}

@group(0) @binding(10) var<uniform> grid: GridLattice;

// The world that this thread looks in.
var<private> grid_world: i32;

fn grid_enter(index: u32) {
    grid_world = i32(index / grid.per_world);
}

// Beyond this many cells from the origin, f32 cannot tell a cell from the next but one.
const GRID_FARTHEST = 0x1p20f;

struct GridPlace {
    // The cell of the table.
    cell: vec3i,
    // How far through that cell, from 0 to 1.
    fraction: vec3f,
    // The most that rounding can have moved this point against another, in cells.
    slack: vec3f,
}

// Under GRID_WRAPS, `position` must be in the domain.
fn grid_place(position: Vector) -> GridPlace {
    let scaled = widen((position - narrow(grid.origin)) * narrow(grid.per_width));
    let held = clamp(scaled, vec3(-GRID_FARTHEST), vec3(GRID_FARTHEST));
    var whole = floor(held);
    if GRID_WRAPS {
        whole = max(min(whole, grid.period - 1.0), vec3(0.0));
    }
    var cell = vec3i(whole);
    if any(vec3u(cell) >= vec3u(grid.cells)) {
        let cells = vec3u(grid.cells);
        let below = cell < vec3(0);
        let remainder = vec3u(select(cell, -1 - cell, below)) % cells;
        cell = vec3i(select(remainder, cells - 1u - remainder, below));
    }
    return GridPlace(cell, held - whole, (abs(held) + grid.period + grid.radius * grid.per_width) * 0x1p-21f);
}

fn grid_row(y: i32, z: i32) -> i32 {
    return ((grid_world * grid.cells.z + z) * grid.cells.y + y) * grid.cells.x;
}

// The copy of `position` that is in the domain, if the domain wraps.
fn grid_home(position: Vector) -> Vector {
    let local = position - narrow(grid.origin);
    if !GRID_WRAPS {
        return position;
    }
    let wrapped = wrap_into(local, narrow(grid.size));
    return select(wrapped + narrow(grid.origin), position, wrapped == local);
}

// A point's cell. One that is not finite gets the key after the last cell's, where no walk finds it.
fn grid_key(position: Vector) -> u32 {
    if !is_finite(position) {
        return grid.total;
    }
    let cell = grid_place(grid_home(position)).cell;
    return min(u32(grid_row(cell.y, cell.z) + cell.x), grid.total - 1u);
}

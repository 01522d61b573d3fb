// Iterates over the spans of sorted slots that contain every point within the radius of a centre, each point once.
// The cells of a row are contiguous in memory, so a row is one span. Each span is trimmed to the chord that the
// search sphere cuts through its row. A chord that runs off the end of the table continues in a second span.

// The first slot of each cell. One extra entry at the end holds the number of finite points.
@group(0) @binding(11) var<storage, read> grid_starts: array<u32>;

struct GridSpans {
    // The current span.
    first: u32,
    end: u32,
    // Whether its points may be nearer to the centre across a periodic boundary.
    crosses: bool,

    place: GridPlace,
    radius: f32,
    // The next, the first and the last row, as (y, z) offsets from the centre's row.
    row: vec2i,
    low: vec2i,
    high: vec2i,
    // The range of cells for the part of the current row that wrapped around the table. It is the next span.
    spill: vec2i,
    // The total number of slots in the spans so far.
    seen: u32,
}

fn grid_spans(centre: Vector) -> GridSpans {
    return grid_spans_within(centre, grid.radius);
}

// Starts a search with a given radius, which must not be larger than the grid's radius.
fn grid_spans_within(centre: Vector, radius: f32) -> GridSpans {
    var spans: GridSpans;
    spans.radius = radius;
    spans.place = grid_place(centre);
    let reach = radius * grid.per_width + spans.place.slack;
    spans.low = vec2i(floor(spans.place.fraction - reach).yz);
    spans.high = vec2i(floor(spans.place.fraction + reach).yz);
    if AXES == 2 {
        spans.low.y = 0;
        spans.high.y = 0;
    }
    spans.row = spans.low;
    return spans;
}

// The part of one row of cells that a search covers.
struct GridChord {
    // The index of the row's first cell.
    row: i32,
    // The chord's first cell within the row, and the cell after its last. Either may be off the end of the table.
    cells: vec2i,
    // Whether the row's points may be nearer to the centre across a periodic boundary.
    crosses: bool,
}

// The same as `vec2i(floor(x))` while `x` is below 2^22, without the instructions that clamp it. After the addition,
// the low bits of the float are the integer.
fn grid_floor(x: vec2f) -> vec2i {
    return bitcast<vec2i>(floor(x) + 0x1.8p23f) - 0x4b400000;
}

// Returns `GridChord.cells` for the row at the (y, z) offset `row` from the centre's row.
fn grid_chord_cells(spans: GridSpans, row: vec2i) -> vec2i {
    // Find the distance from the centre to this row, and from that the chord's range of cells along x.
    let place = spans.place;
    let to_near_side = abs(vec2f(row) + (0.5 - place.fraction.yz)) - (0.5 + place.slack.yz);
    var gap = max(to_near_side, vec2(0.0)) * grid.width.yz;
    if AXES == 2 {
        gap.y = 0.0;
    }
    // The radius has a small margin, to cover rounding in this square root and in the distance test.
    let half_chord_squared = spans.radius * spans.radius * 1.00001 - dot(gap, gap);
    let half_chord = sqrt(max(half_chord_squared, 0.0)) * grid.per_width.x + place.slack.x;
    let cells = grid_floor(place.fraction.x + vec2(-half_chord, half_chord)) + place.cell.x + vec2(0, 1);
    // The sphere may miss a row at a corner of the block of rows.
    return select(cells, vec2(0), AXES == 3 && half_chord_squared < 0.0);
}

// Returns the chord of the row at the (y, z) offset `row` from the centre's row.
fn grid_chord(spans: GridSpans, row: vec2i) -> GridChord {
    // Wrap the row into the table.
    let unwrapped = spans.place.cell.yz + row;
    let shift = select(vec2(0), grid.cells.yz, unwrapped < vec2(0))
        - select(vec2(0), grid.cells.yz, unwrapped >= grid.cells.yz);
    let first_cell = grid_row(unwrapped.x + shift.x, select(unwrapped.y + shift.y, 0, AXES == 2));
    let crosses = GRID_WRAPS && ((grid.undivided == 1u) | (shift.x != 0) | (AXES == 3 && shift.y != 0));
    return GridChord(first_cell, grid_chord_cells(spans, row), crosses);
}

// The range of cells for the part of a chord that is inside the table.
fn grid_chord_inside(chord: GridChord) -> vec2i {
    return chord.row + vec2(max(chord.cells.x, 0), min(chord.cells.y, grid.cells.x));
}

fn grid_chord_spills(chord: GridChord) -> bool {
    return (chord.cells.x < 0) | (chord.cells.y > grid.cells.x);
}

// The range of cells for the part of a chord that wraps around the table. It is empty if there is no such part.
fn grid_chord_spill(chord: GridChord) -> vec2i {
    let at_start = vec2(0, max(chord.cells.y - grid.cells.x, 0));
    let at_end = vec2(chord.cells.x + grid.cells.x, grid.cells.x);
    return chord.row + select(at_start, at_end, chord.cells.x < 0);
}

// Makes a range of cells the current span. Returns false if the search has now exceeded `grid.candidate_limit`.
fn grid_enter_span(spans: ptr<function, GridSpans>, cells: vec2i) -> bool {
    (*spans).first = grid_starts[cells.x];
    (*spans).end = grid_starts[cells.y];
    (*spans).seen += (*spans).end - (*spans).first;
    return !grid_exceeded_limit(*spans);
}

// Advances to the next span. Returns false if there are no more, or if the search has exceeded `grid.candidate_limit`.
fn grid_next_span(spans: ptr<function, GridSpans>) -> bool {
    var cells = (*spans).spill;
    (*spans).spill = vec2(0);
    (*spans).crosses = GRID_WRAPS;
    if cells.x == cells.y {
        let row = vec2((*spans).row.x, select((*spans).row.y, 0, AXES == 2));
        if (*spans).row.y > (*spans).high.y {
            return false;
        }
        (*spans).row.x++;
        if row.x == (*spans).high.x {
            (*spans).row = vec2((*spans).low.x, row.y + 1);
        }
        let chord = grid_chord(*spans, row);
        cells = grid_chord_inside(chord);
        (*spans).crosses = chord.crosses;
        if grid_chord_spills(chord) {
            (*spans).spill = grid_chord_spill(chord);
        }
    }
    return grid_enter_span(spans, cells);
}

// Whether the search stopped early because it had too many points to test.
fn grid_exceeded_limit(spans: GridSpans) -> bool {
    return spans.seen > grid.candidate_limit;
}

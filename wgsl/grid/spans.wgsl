// The spans of sorted slots that hold every point within the radius of a centre, each point once.
// A row of cells is contiguous, so it is one span, cut to the chord that the sphere makes on it.

// The first slot of each cell, and after the last cell, the number of finite points.
@group(0) @binding(11) var<storage, read> grid_starts: array<u32>;

struct GridSpans {
    // The current span.
    first: u32,
    end: u32,
    // Whether its points may be nearer across the seam.
    crosses: bool,

    place: GridPlace,
    radius: f32,
    // The next row, the first and the last, as (y, z) from the centre's own.
    row: vec2i,
    low: vec2i,
    high: vec2i,
    // The part of the current row that ran off one end of the table, as a range of cells.
    spill: vec2i,
    // The slots in the spans so far.
    seen: u32,
}

fn grid_spans(centre: Vector) -> GridSpans {
    return grid_spans_within(centre, grid.radius);
}

// `radius` is at most the grid's own.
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

        let place = (*spans).place;
        let to_near_side = abs(vec2f(row) + 0.5 - place.fraction.yz) - 0.5 - place.slack.yz;
        var gap = max(to_near_side, vec2(0.0)) * grid.width.yz;
        if AXES == 2 {
            gap.y = 0.0;
        }
        // The margin on the radius covers the rounding of this root and of the test of distance.
        let squared = (*spans).radius * (*spans).radius * 1.00001 - dot(gap, gap);
        let half_chord = sqrt(max(squared, 0.0)) * grid.per_width.x + place.slack.x;
        let along = vec2i(floor(place.fraction.x + vec2(-half_chord, half_chord))) + place.cell.x + vec2(0, 1);

        let unfolded = place.cell.yz + row;
        let laps = select(vec2(0), grid.cells.yz, unfolded < vec2(0))
            - select(vec2(0), grid.cells.yz, unfolded >= grid.cells.yz);
        let base = grid_row(unfolded.x + laps.x, select(unfolded.y + laps.y, 0, AXES == 2));
        (*spans).crosses = GRID_WRAPS && (grid.undivided == 1u || laps.x != 0 || (AXES == 3 && laps.y != 0));
        cells = base + vec2(max(along.x, 0), min(along.y, grid.cells.x));
        if along.x < 0 {
            (*spans).spill = base + vec2(along.x + grid.cells.x, grid.cells.x);
        } else if along.y > grid.cells.x {
            (*spans).spill = base + vec2(0, along.y - grid.cells.x);
        }
        if AXES == 3 && squared < 0.0 {
            cells.y = cells.x;
            (*spans).spill = vec2(0);
        }
    }
    (*spans).first = grid_starts[cells.x];
    (*spans).end = grid_starts[cells.y];
    (*spans).seen += (*spans).end - (*spans).first;
    return !grid_gave_up(*spans);
}

fn grid_gave_up(spans: GridSpans) -> bool {
    return spans.seen > grid.allowance;
}

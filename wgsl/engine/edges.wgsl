// Splits a search in two. The inner part is the cells that it reaches without leaving the table. The rest wraps around
// the table's edges, and few particles have any. So the loop over the inner part needs no code for wrapping or for the
// seam, and adjacent threads stay together in it.

// The first and the last row of the inner part, as (y, z) offsets from the centre's row.
struct InnerRows {
    low: vec2i,
    high: vec2i,
}

const NO_ROWS = InnerRows(vec2(0), vec2(-1));

fn inner_rows(spans: GridSpans) -> InnerRows {
    // On an axis that is too short to divide, any neighbour may be across the seam.
    if GRID_WRAPS && grid.undivided == 1u {
        return NO_ROWS;
    }
    let cell = spans.place.cell.yz;
    return InnerRows(max(spans.low, -cell), min(spans.high, grid.cells.yz - 1 - cell));
}

fn is_inner(rows: InnerRows, row: vec2i) -> bool {
    return all((row >= rows.low) & (row <= rows.high));
}

// The inner part's range of cells in one of its rows.
fn inner_cells(spans: GridSpans, row: vec2i) -> vec2i {
    let cell = spans.place.cell;
    let own_row = grid_row(cell.y, select(cell.z, 0, AXES == 2));
    let first_cell = own_row + (row.y * grid.cells.y + row.x) * grid.cells.x;
    return grid_chord_inside(GridChord(first_cell, grid_chord_cells(spans, row), false));
}

fn consider_wrapped_span(fold: ptr<function, Fold>, me: Particle, slot: u32, span: vec2u) {
    if SMALL_KERNEL {
        for (var other = span.x; other < span.y; other++) {
            consider(fold, me, sorted_particle(other), VISITS_ITSELF | (other != slot), GRID_WRAPS);
        }
    } else {
        consider_span(fold, me, slot, span, GRID_WRAPS);
    }
}

// Considers the rows that are not among `inner`, and the spills of all rows.
fn consider_rest(fold: ptr<function, Fold>, me: Particle, slot: u32, spans: ptr<function, GridSpans>, inner: InnerRows) {
    let low = (*spans).low;
    let high = (*spans).high;
    let widest = GridChord(0, grid_chord_cells(*spans, vec2(0)), false);
    if all((low == inner.low) & (high == inner.high)) & !grid_chord_spills(widest) {
        return;
    }
    for (var z = low.y; z <= high.y; z++) {
        for (var y = low.x; y <= high.x; y++) {
            let chord = grid_chord(*spans, vec2(y, z));
            // Part 0 is inside the table, and part 1 is the spill. They share one copy of the loop.
            for (var part = u32(is_inner(inner, vec2(y, z))); part <= u32(grid_chord_spills(chord)); part++) {
                let cells = select(grid_chord_inside(chord), grid_chord_spill(chord), part == 1u);
                consider_wrapped_span(fold, me, slot, span_of(spans, cells));
            }
        }
    }
}

// Finds a particle's neighbours in 2D, row by row. Adjacent threads have similar spans, so they read the same memory
// when they go through each row together.

// Considers whole batches, without testing for the end of the span or for the particle itself. Those tests are a
// tenth of the instructions of a simple rule.
fn consider_unmasked(fold: ptr<function, Fold>, me: Particle, span: vec2u) {
    for (var first = span.x; first < span.y; first += BATCH) {
        let others = load_batch(first);
        for (var k = 0u; k < BATCH; k++) { consider(fold, me, others[k], true, false); } // unrolled
    }
}

// Whether a batch may run past `end`. The later particles of the same row are beyond the chord, so the distance test
// rejects them. Those of the next row, or of the chord's spill, could be neighbours, and would then count twice.
fn may_overrun(chord: GridChord, end: u32) -> bool {
    return (chord.cells.x >= 0) & (end + BATCH <= grid_starts[chord.row + grid.cells.x]);
}

fn visit_neighbours(fold: ptr<function, Fold>, me: Particle, slot: u32) -> GridSpans {
    var spans = grid_spans(me.position);
    for (var row = spans.low.x; row <= spans.high.x; row++) {
        let chord = grid_chord(spans, vec2(row, 0));
        if !grid_enter_span(&spans, grid_chord_inside(chord)) {
            break;
        }
        if !chord.crosses {
            if !SMALL_KERNEL && (may_overrun(chord, spans.end) & (VISITS_ITSELF | (row != 0))) {
                consider_unmasked(fold, me, vec2(spans.first, spans.end));
            } else {
                consider_span(fold, me, slot, vec2(spans.first, spans.end));
            }
        }
        // Part 0 is the span above, if it crosses the seam. Part 1 is the spill. They share one copy of the code.
        for (var part = u32(!chord.crosses); part <= u32(grid_chord_spills(chord)); part++) {
            if part == 0u || grid_enter_span(&spans, grid_chord_spill(chord)) {
                consider_wrapped_span(fold, me, slot, vec2(spans.first, spans.end));
            }
        }
    }
    return spans;
}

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
        let span = span_of(&spans, grid_chord_inside(chord));
        if !SMALL_KERNEL && (!chord.crosses & may_overrun(chord, span.y) & (VISITS_ITSELF | (row != 0))) {
            consider_unmasked(fold, me, span);
        } else if !chord.crosses {
            consider_span(fold, me, slot, span);
        }
        if chord.crosses | grid_chord_spills(chord) {
            consider_rest(fold, me, slot, &spans, chord, select(vec2(0u), span, chord.crosses));
        }
    }
    return spans;
}

// Finds a particle's neighbours in 2D, row by row. Adjacent threads have similar spans, so they read the same memory
// when they go through each row together.

fn visit_neighbours(fold: ptr<function, Fold>, me: Particle, slot: u32) -> GridSpans {
    var spans = grid_spans(me.position);
    let inner = inner_rows(spans);
    consider_rest(fold, me, slot, &spans, inner);
    for (var row = inner.low.x; row <= inner.high.x; row++) {
        consider_span(fold, me, slot, span_of(&spans, inner_cells(spans, vec2(row, 0))), false);
    }
    return spans;
}

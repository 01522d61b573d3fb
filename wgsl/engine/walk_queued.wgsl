// Finds a particle's neighbours in 3D. There, adjacent threads have very different spans. Each thread therefore queues
// its spans and runs through them in one loop, so that it does not wait for the others at the end of each span.

// The number of spans that a thread queues before it processes them.
const QUEUE_LENGTH = 9u;

fn unpack_span(packed: u32, slot_bits: u32) -> vec2u {
    let first = packed & ~(~0u << slot_bits);
    return vec2(first, first + (packed >> slot_bits));
}

// The queue is in memory and not in registers, so each span is packed into one word: the first slot in the low
// bits, and the length above them. A span that is too long for that is not queued.
fn visit_neighbours(fold: ptr<function, Fold>, me: Particle, slot: u32) -> GridSpans {
    // At least 22, so that the order of a sum does not depend on how many worlds run at once.
    let slot_bits = max(22u, 32u - countLeadingZeros(grid.count));
    var spans = grid_spans(me.position);
    var queue: array<u32, QUEUE_LENGTH + 1u>;
    var row = spans.low;
    while row.y <= spans.high.y {
        var queued = 0u;
        while (queued < QUEUE_LENGTH) & (row.y <= spans.high.y) {
            let chord = grid_chord(spans, row);
            let span = span_of(&spans, grid_chord_inside(chord));
            let length = span.y - span.x;
            let is_common = !chord.crosses & (length <= ~0u >> slot_bits);
            queue[queued] = span.x | (length << slot_bits);
            queued += u32(is_common & (length > 0u));
            if !is_common | grid_chord_spills(chord) {
                consider_rest(fold, me, slot, &spans, chord, select(span, vec2(0u), is_common));
            }
            row = select(vec2(row.x + 1, row.y), vec2(spans.low.x, row.y + 1), row.x == spans.high.x);
        }
        // A zero marks the end of the queue.
        queue[queued] = 0u;
        var current = 0u;
        var span = unpack_span(queue[0], slot_bits);
        while span.y != 0u {
            consider_batch(fold, me, slot, span, false);
            span.x += BATCH;
            if span.x >= span.y {
                current++;
                span = unpack_span(queue[current], slot_bits);
            }
        }
    }
    return spans;
}

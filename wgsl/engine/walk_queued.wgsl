// Finds a particle's neighbours in 3D. There, adjacent threads have very different spans. Each thread therefore queues
// its spans and runs through them in one loop, so that it does not wait for the others at the end of each span.
//
// The host defines ROW_REACH, the number of rows that a search reaches on each side of the particle's own. The margin
// for rounding sometimes adds another, which is left to `consider_rest`.

const ROWS_ACROSS = 2 * ROW_REACH + 1;

// The queue is in memory and not in registers, so each span is packed into one word: the first slot in the low
// bits, and the length above them.
fn pack_span(span: vec2u, slot_bits: u32) -> u32 {
    return span.x | ((span.y - span.x) << slot_bits);
}

fn unpack_span(packed: u32, slot_bits: u32) -> vec2u {
    let first = packed & ~(~0u << slot_bits);
    return vec2(first, first + (packed >> slot_bits));
}

fn visit_neighbours(fold: ptr<function, Fold>, me: Particle, slot: u32) -> GridSpans {
    // At least 22, so that the order of a sum does not depend on how many worlds run at once.
    let slot_bits = max(22u, 32u - countLeadingZeros(grid.count));
    var spans = grid_spans(me.position);
    var inner = inner_rows(spans);
    inner = InnerRows(max(inner.low, vec2(-ROW_REACH)), min(inner.high, vec2(ROW_REACH)));

    // It has room for each row, for the second part of the own row, and for the end mark.
    var queue: array<u32, ROWS_ACROSS * ROWS_ACROSS + 2>;
    var queued = 0u;
    var longest = 0u;
    // These bounds are constant, so that the compiler can unroll the loops and overlap their loads.
    for (var z = -ROW_REACH; z <= ROW_REACH; z++) {
        for (var y = -ROW_REACH; y <= ROW_REACH; y++) {
            grid_enter_span(&spans, select(vec2(0), inner_cells(spans, vec2(y, z)), is_inner(inner, vec2(y, z))));
            longest = max(longest, spans.end - spans.first);
            // As in `consider_span`, the own row is cut in two at the particle itself.
            if !VISITS_ITSELF && y == 0 && z == 0 && slot - spans.first < spans.end - spans.first {
                queue[queued] = pack_span(vec2(spans.first, slot), slot_bits);
                queued += u32(slot > spans.first);
                spans.first = slot + 1u;
            }
            queue[queued] = pack_span(vec2(spans.first, spans.end), slot_bits);
            queued += u32(spans.end > spans.first);
        }
    }
    // If a span is too long to pack, `consider_rest` does the whole search. It also enforces the limit.
    if (longest > ~0u >> slot_bits) | grid_exceeded_limit(spans) {
        inner = NO_ROWS;
        queued = 0u;
        spans.seen = 0u;
    }
    // A zero marks the end of the queue.
    queue[queued] = 0u;
    consider_rest(fold, me, slot, &spans, inner);

    var current = 0u;
    var span = unpack_span(queue[0], slot_bits);
    while span.y != 0u {
        consider_batch(fold, me, span, false);
        span.x += BATCH;
        if span.x >= span.y {
            current++;
            span = unpack_span(queue[current], slot_bits);
        }
    }
    return spans;
}

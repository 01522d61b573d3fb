// Finds a particle's neighbours in 3D. There, adjacent threads have very different spans. Each thread therefore queues
// its spans and runs through them in one loop, so that it does not wait for the others at the end of each span.

// The number of spans that a thread queues before it processes them.
const QUEUE_LENGTH = 9u;

fn unpack_span(packed: u32, slot_bits: u32) -> vec2u {
    let first = packed & ~(~0u << slot_bits);
    return vec2(first, first + (packed >> slot_bits));
}

// The queue is in memory and not in registers, so each span is packed into one word: the first slot in the low
// bits, and the length above them. A span that is too long for that is split into several.
fn visit_neighbours(fold: ptr<function, Fold>, me: Particle, slot: u32) -> GridSpans {
    // At least 22, so that the order of a sum does not depend on how many worlds run at once.
    let slot_bits = max(22u, 32u - countLeadingZeros(grid.count));
    var spans = grid_spans(me.position);
    var queue: array<u32, QUEUE_LENGTH + 1u>;
    var more = true;
    while more {
        var queued = 0u;
        while queued < QUEUE_LENGTH {
            if spans.first >= spans.end {
                more = grid_next_span(&spans);
                if !more {
                    break;
                }
            }
            if spans.crosses {
                consider_wrapped_span(fold, me, slot, vec2(spans.first, spans.end));
                spans.first = spans.end;
            } else if spans.first < spans.end {
                let length = min(spans.end - spans.first, ~0u >> slot_bits);
                queue[queued] = spans.first | (length << slot_bits);
                spans.first += length;
                queued++;
            }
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

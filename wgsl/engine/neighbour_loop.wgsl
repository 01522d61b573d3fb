// The loop that calls a rule's `visit` for each neighbour of a particle. It reads the sorted copy of the particles.
// The host defines SWAPPED, BATCH and MAY_VISIT_ITSELF.
//
// The grid gives the candidates as spans. A span is a run of consecutive slots from one row of cells.

const LANES = 128u;
// The number of spans that a thread queues before it processes them.
const QUEUE_LENGTH = 9u;

// How many times `visit` has run. Only rebirth reads it, so without rebirth the compiler removes it.
var<private> visit_count: u32;

fn sorted_particle(slot: u32) -> Particle {
    return unpack_particle(packed_at(slot), SWAPPED);
}

// Visits `other` if it is valid and within the radius. `crosses` says that it may be across the seam.
fn consider(fold: ptr<function, Fold>, me: Particle, other: Particle, is_valid: bool, crosses: bool) {
    var offset = other.position - me.position;
    if crosses {
        offset = shortest_offset(me.position, other.position, narrow(grid.size));
    }
    let distance_squared = dot(offset, offset);
    if (distance_squared < grid.radius * grid.radius) & is_valid {
        visit(fold, me, as_neighbour(other, offset, distance_squared));
        visit_count++;
    }
}

// Tests the first BATCH slots of `span`, or all of them if it has fewer. All the loads are issued first, so that
// their latencies overlap. They may run past the last particle, and the sorted copy has spare slots for that.
fn consider_batch(fold: ptr<function, Fold>, me: Particle, slot: u32, span: vec2u) {
    var others: array<Particle, BATCH>;
    for (var k = 0u; k < BATCH; k++) { others[k] = sorted_particle(span.x + k); } // unrolled
    let left = span.y - span.x;
    let own_index = select(slot - span.x, BATCH, MAY_VISIT_ITSELF);
    for (var k = 0u; k < BATCH; k++) { consider(fold, me, others[k], (own_index != k) & ((k == 0u) | (left > k)), false); } // unrolled
}

// Spans across the seam have a separate loop, so that the common loop needs no code for wrapping.
fn consider_across_seam(fold: ptr<function, Fold>, me: Particle, slot: u32, span: vec2u) {
    for (var other = span.x; other < span.y; other++) {
        consider(fold, me, sorted_particle(other), other != slot, true);
    }
    // The caller subtracts the particle's visit to itself. This loop never makes that visit, so it is counted here.
    visit_count += u32(MAY_VISIT_ITSELF && slot >= span.x && slot < span.y);
}

// In 2D, adjacent threads have similar spans. They read the same memory if they process each span together.
fn walk_in_lockstep(fold: ptr<function, Fold>, me: Particle, slot: u32) -> GridSpans {
    var spans = grid_spans(me.position);
    while grid_next_span(&spans) {
        if spans.crosses {
            consider_across_seam(fold, me, slot, vec2(spans.first, spans.end));
        } else {
            for (var first = spans.first; first < spans.end; first += BATCH) {
                consider_batch(fold, me, slot, vec2(first, spans.end));
            }
        }
    }
    return spans;
}

fn unpack_span(packed: u32, slot_bits: u32) -> vec2u {
    let first = packed & ~(~0u << slot_bits);
    return vec2(first, first + (packed >> slot_bits));
}

// In 3D, adjacent threads have very different spans. Each thread therefore queues its spans and runs through them
// in one loop, so that it does not wait for the others at the end of each span.
//
// The queue is in memory and not in registers, so each span is packed into one word: the first slot in the low
// bits, and the length above them. A span that is too long for that is split into several.
fn walk_queued(fold: ptr<function, Fold>, me: Particle, slot: u32) -> GridSpans {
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
                consider_across_seam(fold, me, slot, vec2(spans.first, spans.end));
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
            consider_batch(fold, me, slot, span);
            span.x += BATCH;
            if span.x >= span.y {
                current++;
                span = unpack_span(queue[current], slot_bits);
            }
        }
    }
    return spans;
}

fn visit_neighbours(fold: ptr<function, Fold>, me: Particle, slot: u32) -> GridSpans {
    var spans: GridSpans;
    if AXES == 2 {
        spans = walk_in_lockstep(fold, me, slot);
    } else {
        spans = walk_queued(fold, me, slot);
    }
    return spans;
}

// The step of a rule that sees neighbours: a fold over the sorted copy, written back as the state.
// The host gives SWAPPED, BATCH and MAY_VISIT_ITSELF.

const LANES = 128u;
// Spans that a thread lines up before it walks them.
const QUEUE = 9u;

// How many times `visit` has run. Only rebirth reads it, and without that the compiler drops it.
var<private> visit_count: u32;

fn sorted_particle(slot: u32) -> Particle {
    return unpack_particle(packed_at(slot), SWAPPED);
}

fn consider(fold: ptr<function, Fold>, me: Particle, other: Particle, counts: bool, crosses: bool) {
    var offset = other.position - me.position;
    if crosses {
        offset = shortest_offset(me.position, other.position, narrow(grid.size));
    }
    let distance_squared = dot(offset, offset);
    if (distance_squared < grid.radius * grid.radius) & counts {
        visit(fold, me, Neighbour(offset, distance_squared, other.velocity, other.species, other.id, other.memory));
        visit_count++;
    }
}

// The first BATCH slots of `span`, or as many as it has. The loads come first, so that they overlap.
// They may run past the last particle, and the sorted copy has room for that.
fn consider_batch(fold: ptr<function, Fold>, me: Particle, slot: u32, span: vec2u) {
    var others: array<Particle, BATCH>;
    for (var k = 0u; k < BATCH; k++) { others[k] = sorted_particle(span.x + k); } // unrolled
    let left = span.y - span.x;
    let own = select(slot - span.x, BATCH, MAY_VISIT_ITSELF);
    for (var k = 0u; k < BATCH; k++) { consider(fold, me, others[k], (own != k) & ((k == 0u) | (left > k)), false); } // unrolled
}

// A span across the seam has a loop of its own, so that the common one does no work for it.
fn consider_across_seam(fold: ptr<function, Fold>, me: Particle, slot: u32, span: vec2u) {
    for (var other = span.x; other < span.y; other++) {
        consider(fold, me, sorted_particle(other), other != slot, true);
    }
    // This loop never visits the particle itself, so it counts the visit that the other would have made.
    visit_count += u32(MAY_VISIT_ITSELF && slot >= span.x && slot < span.y);
}

// In a plane, threads side by side have spans alike, and read the same memory if they keep in step.
fn walk_in_step(fold: ptr<function, Fold>, me: Particle, slot: u32) -> GridSpans {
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

// In space their spans differ widely, so each thread runs on into its next span without waiting.
//
// The queue lies in memory, so a span is packed into one word: its first slot, and above that its
// length. One that is too long for that goes in as several.
fn walk_apart(fold: ptr<function, Fold>, me: Particle, slot: u32) -> GridSpans {
    // At least 22, so that the order of a sum does not depend on how many worlds run at once.
    let slot_bits = max(22u, 32u - countLeadingZeros(grid.count));
    var spans = grid_spans(me.position);
    var queue: array<u32, QUEUE + 1u>;
    var more = true;
    while more {
        var queued = 0u;
        while queued < QUEUE {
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

@compute @workgroup_size(LANES)
fn particles_move(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= step_params.count {
        return;
    }
    var me = sorted_particle(slot);
    if is_alive(me) {
        grid_enter(slot);
        rule_enter(me);
        var fold = start(me);
        var spans: GridSpans;
        if AXES == 2 {
            spans = walk_in_step(&fold, me, slot);
        } else {
            spans = walk_apart(&fold, me, slot);
        }
        if grid_gave_up(spans) {
            atomicMin(&faults.crowded_step, step_state.step);
        } else {
            let output = finish(fold, me);
            me = integrate(rule_leave(me), output);
            me = maybe_reborn_among(me, visit_count - u32(MAY_VISIT_ITSELF));
        }
    }
    store_particle(slot, me);
    if loops_were_cut_short() {
        atomicMin(&faults.cut_short_step, step_state.step);
    }
}

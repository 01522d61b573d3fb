// Calls a rule's `visit` for the particles of a span, which is a run of consecutive slots from one row of cells. They
// are candidates: the grid cannot tell which of them are within the radius. The loops read the sorted copy of the
// particles. The host defines SWAPPED, BATCH, VISITS_ITSELF and SMALL_KERNEL, and replaces the block comment with the
// call.

const LANES = 128u;

// How many neighbours were found. Only rebirth reads it, so without rebirth the compiler removes it.
var<private> visit_count: u32;

fn sorted_particle(slot: u32) -> Particle {
    return unpack_particle(packed_at(slot), SWAPPED);
}

// Loads BATCH consecutive slots before any is used, so that the latencies overlap. They may run past the last
// particle, and the sorted copy has spare slots for that.
fn load_batch(first: u32) -> array<Particle, BATCH> {
    var others: array<Particle, BATCH>;
    for (var k = 0u; k < BATCH; k++) { others[k] = sorted_particle(first + k); } // unrolled
    return others;
}

// `candidate` is a neighbour if it is valid and within the radius. `crosses` says that it may be across the seam.
fn consider(fold: ptr<function, Fold>, me: Particle, candidate: Particle, is_valid: bool, crosses: bool) {
    var offset = candidate.position - me.position;
    if crosses {
        offset = shortest_offset(me.position, candidate.position, narrow(grid.size));
    }
    let other = as_neighbour(candidate, offset, dot(offset, offset));
    // `&` evaluates both sides, where `&&` would be a branch.
    let is_neighbour = (other.distance_squared < grid.radius_squared) & is_valid;
    /* call the rule */
    visit_count += u32(is_neighbour);
}

// Considers the first BATCH slots of `span`, or all of them if it has fewer.
fn consider_batch(fold: ptr<function, Fold>, me: Particle, span: vec2u, crosses: bool) {
    let others = load_batch(span.x);
    let left = span.y - span.x;
    for (var k = 0u; k < BATCH; k++) { consider(fold, me, others[k], (k == 0u) | (left > k), crosses); } // unrolled
}

// Considers a span that may hold the particle's own `slot`. If the rule must not visit the particle itself, the span
// is cut in two there, which costs less than a test for every candidate.
fn consider_span(fold: ptr<function, Fold>, me: Particle, slot: u32, span: vec2u, crosses: bool) {
    var part = span;
    if !VISITS_ITSELF && slot - span.x < span.y - span.x {
        part.y = slot;
    }
    loop {
        for (; part.x < part.y; part.x += BATCH) {
            consider_batch(fold, me, part, crosses);
        }
        if VISITS_ITSELF || part.y == span.y {
            break;
        }
        part = vec2(slot + 1u, span.y);
    }
}

// Returns the slots of a range of cells, or none once the search has exceeded its limit.
fn span_of(spans: ptr<function, GridSpans>, cells: vec2i) -> vec2u {
    let is_allowed = grid_enter_span(spans, cells);
    return vec2((*spans).first, select((*spans).first, (*spans).end, is_allowed));
}

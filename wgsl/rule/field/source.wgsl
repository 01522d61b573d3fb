// Computes where and when each particle starts its flight. Both follow from its id, so neither is stored.

// Slots are assigned to panels in runs of this length, so that each workgroup uses only one network.
const PANEL_RUN = 256u;

// What a panel shows.
const FLOW = 0u;
const CROSSFADE = 1u;
const PAIRING = 2u;

struct Panel {
    // A point `p` of the network's frame is at `origin + scale * p` in the world.
    origin: vec2f,
    shows: u32,
    network: u32,
}

struct Stage {
    panels: array<Panel, 3>,
    panel_count: u32,
    scale: f32,
    // The left edge of the frame, and one over its width.
    across: vec2f,
    parts: u32,
    pairs: u32,
    is_map: u32,
    // The number of steps in a cycle: one flight, plus the rest on the target.
    cycle: u32,
    repeats: u32,
}

// One ellipse of the source.
struct Part {
    centre: vec2f,
    // The interval of `place_in_source` that belongs to this part.
    range: vec2f,
    axes: mat2x2f,
    code: f32,
    filled: u32,
}

// Not a uniform: Mesa 22's software driver crashes on this kernel if it is one.
@group(0) @binding(34) var<storage, read> stage: Stage;
@group(0) @binding(35) var<storage, read> parts: array<Part>;
// Each element holds a start in xy and its target in zw.
@group(0) @binding(36) var<storage, read> pairs: array<vec4f>;

struct Start {
    // A point on the source and the jitter to add to it, in the network's coordinates.
    point: vec2f,
    jitter: vec2f,
    code: f32,
}

fn panel_of(slot: u32) -> Panel {
    return stage.panels[(slot / PANEL_RUN) % stage.panel_count];
}

// Maps an id to [0, 1). Multiples of the golden ratio cover that evenly for any number of particles.
fn place_in_source(id: u32) -> f32 {
    return f32((id * 0x9E3779B9u + step_params.seed * 0x85EBCA6Bu) >> 8u) * 0x1p-24f;
}

fn start_of(id: u32) -> Start {
    let place = place_in_source(id);
    // A binary search for the part whose range holds `place`.
    var low = 0u;
    var high = stage.parts - 1u;
    while low < high {
        let middle = (low + high) / 2u;
        if parts[middle].range.y <= place {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    let part = parts[low];
    let angle = TAU * ((place - part.range.x) / max(part.range.y - part.range.x, 1e-9) - 0.5);
    var random = random_after(step_params.seed, 3u * id);
    let radius = select(1.0, sqrt(random_unit(&random)), part.filled == 1u);
    var start = Start(part.centre - part.axes * (radius * vec2(cos(angle), sin(angle))), vec2(0.0), part.code);
    if params.source_jitter > 0.0 {
        // The Box-Muller transform gives a normal distribution.
        let length = params.source_jitter * sqrt(-2.0 * min(log(1.0 - random_unit(&random)), 0.0));
        start.jitter = length * random_direction(&random);
    }
    return start;
}

// A particle's start and target. It interpolates between two consecutive pairs if they are close together.
fn pair_of(id: u32) -> vec4f {
    let place = place_in_source(id) * f32(stage.pairs);
    let first = pairs[min(u32(place), stage.pairs - 1u)];
    let second = pairs[min(u32(place) + 1u, stage.pairs - 1u)];
    return select(first, mix(first, second, fract(place)), distance(first, second) < 0.04);
}

// The number of steps since a particle's current flight began. It is negative before the first flight, and while
// the particle returns to its start. Runs of 64 ids share a phase, so that adjacent threads rest at the same time.
fn flight_step(id: u32) -> i32 {
    let phase = params.phase_spread * f32(((id / 64u) * 0x6A09E667u) >> 8u) * 0x1p-24f;
    let now = i32(step_state.step - 1u - params.start_step);
    // First flights are spread over the length of a flight, so that the picture forms soon.
    let since_first = now - i32(phase * f32(params.steps_per_cycle));
    let lead = i32(min(params.return_steps, stage.cycle - params.steps_per_cycle));
    let second = i32(stage.cycle) + i32(phase * f32(stage.cycle)) - lead;
    if stage.repeats == 0u || now < second {
        return since_first;
    }
    return i32(u32(now - second) % stage.cycle) - lead;
}

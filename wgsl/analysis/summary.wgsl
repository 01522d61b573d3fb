// Totals over all particles, added in a fixed order so that they repeat bit for bit.
// The host adds a file that has `count_neighbours`.

const LANES = 256u;

struct Totals {
    // The sum of the unit velocities, and of the speeds.
    motion: vec4f,
    neighbours: f32,
    alive: u32,
    cut_short: u32,
}

struct Sizes {
    particles: u32,
    parts: u32,
}

@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(0) @binding(1) var<storage, read_write> parts: array<Totals>;
@group(0) @binding(2) var<storage, read_write> whole: Totals;

var<workgroup> lanes: array<Totals, LANES>;

fn add(a: Totals, b: Totals) -> Totals {
    return Totals(a.motion + b.motion, a.neighbours + b.neighbours, a.alive + b.alive, a.cut_short | b.cut_short);
}

// Lane 0 gets the sum over the workgroup. It is written without a loop, since a walk that has used
// up the software driver's iterations must still be reported.
fn add_lanes(lane: u32, own: Totals) -> Totals {
    lanes[lane] = own;
    add_quarters(lane, 64u);
    add_quarters(lane, 16u);
    add_quarters(lane, 4u);
    add_quarters(lane, 1u);
    return lanes[lane];
}

fn add_quarters(lane: u32, quarter: u32) {
    workgroupBarrier();
    if lane < quarter {
        let low = add(lanes[lane], lanes[lane + quarter]);
        lanes[lane] = add(low, add(lanes[lane + 2u * quarter], lanes[lane + 3u * quarter]));
    }
}

@compute @workgroup_size(LANES)
fn parts_sum(thread: Thread) {
    let slot = thread_index(thread, LANES);
    var own = Totals();
    if slot < sizes.particles {
        let me = particle_at(slot);
        if is_alive(me) {
            let speed = length(me.velocity);
            let heading = select(Vector(), me.velocity / speed, speed > 0.0);
            own = Totals(vec4(widen(heading), speed), f32(count_neighbours(me.position)), 1u, 0u);
        }
    }
    own.cut_short = u32(loops_were_cut_short(thread));
    let sum = add_lanes(thread.lane, own);
    if thread.lane == 0u && group_index(thread) < sizes.parts {
        parts[group_index(thread)] = sum;
    }
}

@compute @workgroup_size(LANES)
fn whole_sum(thread: Thread) {
    var own = Totals();
    for (var part = thread.lane; part < sizes.parts; part += LANES) {
        own = add(own, parts[part]);
    }
    let sum = add_lanes(thread.lane, own);
    if thread.lane == 0u {
        whole = sum;
    }
}

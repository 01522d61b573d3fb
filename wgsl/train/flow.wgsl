// One training step of flow matching on a ReLU network, in two dispatches. In `gradients_find`, each workgroup
// computes the gradient of 16 samples. `weights_adam` then sums those gradients and applies Adam. Every sum has a
// fixed order, so training repeats bit for bit. `src/train/field/cpu.rs` is the CPU reference.

const LANES = 256u;
const SAMPLES = 16u;
// A workgroup is split into 16 teams. Each team has one thread for each sample, and the teams divide a layer's
// groups of units among them.
const TEAMS = LANES / SAMPLES;

// `Schedule` in `src/train/field/dataset.rs` describes the fields.
struct Schedule {
    steps: u32,
    batch: u32,
    seed: u32,
    examples: u32,
    is_map: u32,
    warm_up: u32,
    rate: f32,
    noise: f32,
    pull: f32,
    softness: f32,
}

struct Example {
    source: vec2f,
    goal: vec2f,
    code: f32,
}

// The step number. Each dispatch reads the copy that the other one wrote, so none reads a value while changing it.
struct Clock {
    for_gradient: u32,
    for_adam: u32,
}

@group(0) @binding(0) var<uniform> schedule: Schedule;
@group(0) @binding(1) var<storage, read> examples: array<Example>;
@group(0) @binding(2) var<storage, read> waves: array<vec4f>;
@group(0) @binding(3) var<storage, read> weights: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> new_weights: array<vec4f>;
// For each workgroup, its gradient in the layout of the weights, then its squared error.
@group(0) @binding(5) var<storage, read_write> gradients: array<vec4f>;
@group(0) @binding(6) var<storage, read_write> moments: array<Moments>;
@group(0) @binding(7) var<storage, read_write> clock: Clock;
@group(0) @binding(8) var<storage, read_write> losses: array<f32>;

// The activations of every layer. Each group of four units has an entry for every sample. The backward pass
// overwrites a layer's activations with the gradients of its pre-activations.
var<workgroup> units: array<vec4f, (INPUTS + DEPTH * WIDTH + 1u) * SAMPLES>;
var<workgroup> team_sums: array<vec4f, LANES>;

struct Layer {
    // The numbers of inputs and outputs, in groups of four.
    inputs: u32,
    outputs: u32,
    // Where its inputs start in `units`; its outputs follow them.
    first_unit: u32,
    first_weight: u32,
}

fn layer_at(index: u32) -> Layer {
    if index == 0u {
        return Layer(INPUTS, WIDTH, 0u, 0u);
    }
    return Layer(WIDTH, select(WIDTH, 1u, index == DEPTH), INPUTS + (index - 1u) * WIDTH, layer_start(index));
}

fn row_of(layer: Layer, group: u32) -> u32 {
    return layer.first_weight + group * (4u * layer.inputs + 1u);
}

fn block(first: u32) -> mat4x4f {
    return mat4x4f(weights[first], weights[first + 1u], weights[first + 2u], weights[first + 3u]);
}

fn wave(index: u32) -> vec4f {
    return waves[index];
}

struct Sample {
    raw: vec4f,
    velocity: vec2f,
}

// Draws a point on the straight path of a random pair. For a field, the point is moved off the path by noise, and
// the target velocity includes a term that leads back to the path.
fn draw_sample(index: u32) -> Sample {
    var random = random_after(schedule.seed, 4u * index);
    let example = examples[random_bits(&random) % schedule.examples];
    let t = random_unit(&random);
    let x = random_unit(&random);
    let jitter = schedule.noise * (2.0 * vec2(x, random_unit(&random)) - 1.0);
    let displacement = example.goal - example.source;
    if schedule.is_map == 1u {
        return Sample(vec4(example.source, 0.0, example.code), displacement);
    }
    return Sample(vec4(example.source + t * displacement + jitter, t, 0.0), displacement - schedule.pull * jitter);
}

fn forward_layer(layer: Layer, team: u32, sample: u32) {
    for (var g = team; g < layer.outputs; g += TEAMS) {
        let row = row_of(layer, g);
        var sum = weights[row + 4u * layer.inputs];
        for (var k = 0u; k < layer.inputs; k++) {
            sum += block(row + 4u * k) * units[(layer.first_unit + k) * SAMPLES + sample];
        }
        let is_output = layer.first_weight == OUTPUT_ROW;
        units[(layer.first_unit + layer.inputs + g) * SAMPLES + sample] = select(max(sum, vec4(0.0)), sum, is_output);
    }
}

// Stores a layer's gradient, summed over the workgroup's samples. Each thread handles one 4x4 block of weights. The
// thread with the last block of a row also stores that row's biases.
fn store_gradient(layer: Layer, lane: u32, base: u32) {
    for (var index = lane; index < layer.inputs * layer.outputs; index += LANES) {
        let g = index / layer.inputs;
        let k = index % layer.inputs;
        var sum = mat4x4f();
        var bias = vec4(0.0);
        for (var i = 0u; i < SAMPLES; i++) {
            // Each input group starts at a different sample, so that the threads read different memory banks.
            let sample = (i + k) % SAMPLES;
            let delta = units[(layer.first_unit + layer.inputs + g) * SAMPLES + sample];
            let x = units[(layer.first_unit + k) * SAMPLES + sample];
            sum += mat4x4f(delta * x.x, delta * x.y, delta * x.z, delta * x.w);
            bias += delta;
        }
        let first = base + row_of(layer, g) + 4u * k;
        gradients[first] = sum[0];
        gradients[first + 1u] = sum[1];
        gradients[first + 2u] = sum[2];
        gradients[first + 3u] = sum[3];
        if k + 1u == layer.inputs {
            gradients[first + 4u] = bias;
        }
    }
}

// Backpropagates through one layer and the ReLU before it.
fn backward_layer(layer: Layer, team: u32, sample: u32) {
    for (var k = team; k < layer.inputs; k += TEAMS) {
        var sum = vec4(0.0);
        for (var g = 0u; g < layer.outputs; g++) {
            sum += units[(layer.first_unit + layer.inputs + g) * SAMPLES + sample] * block(row_of(layer, g) + 4u * k);
        }
        let slot = (layer.first_unit + k) * SAMPLES + sample;
        units[slot] = select(vec4(0.0), sum, units[slot] > vec4(0.0));
    }
}

@compute @workgroup_size(LANES)
fn gradients_find(thread: Thread) {
    let team = thread.lane / SAMPLES;
    let sample = thread.lane % SAMPLES;
    let step = clock.for_gradient;
    let drawn = draw_sample(step * schedule.batch + group_index(thread) * SAMPLES + sample);
    for (var k = team; k < INPUTS; k += TEAMS) {
        units[k * SAMPLES + sample] = network_input(drawn.raw, k);
    }
    for (var index = 0u; index <= DEPTH; index++) {
        workgroupBarrier();
        forward_layer(layer_at(index), team, sample);
    }

    let base = group_index(thread) * (NETWORK_LENGTH + 1u);
    let output = (INPUTS + DEPTH * WIDTH) * SAMPLES;
    if team == 0u {
        // The loss is the pseudo-Huber loss, softness^2 * (sqrt(1 + error^2 / softness^2) - 1). The network has
        // only two outputs, so the third component is free to carry the squared error to lane 0.
        let error = units[output + sample].xy - drawn.velocity;
        let delta = error * inverseSqrt(1.0 + dot(error, error) / (schedule.softness * schedule.softness));
        units[output + sample] = vec4(delta, dot(error, error), 0.0) / f32(schedule.batch);
    }
    workgroupBarrier();
    if thread.lane == 0u {
        var squared = 0.0;
        for (var other = output; other < output + SAMPLES; other++) {
            squared += units[other].z;
            units[other].z = 0.0;
        }
        gradients[base + NETWORK_LENGTH] = vec4(squared);
        if group_index(thread) == 0u {
            clock.for_adam = step;
        }
    }
    for (var above = DEPTH + 1u; above > 0u; above--) {
        workgroupBarrier();
        store_gradient(layer_at(above - 1u), thread.lane, base);
        workgroupBarrier();
        if above > 1u {
            backward_layer(layer_at(above - 1u), team, sample);
        }
    }
}

// Each workgroup updates 16 vec4f of weights. Each team sums a sixteenth of the partial gradients, and then the
// first team adds up those sums and applies Adam.
@compute @workgroup_size(LANES)
fn weights_adam(thread: Thread) {
    let team = thread.lane / SAMPLES;
    let index = min(group_index(thread) * SAMPLES + thread.lane % SAMPLES, NETWORK_LENGTH + 1u);
    var gradient = vec4(0.0);
    for (var part = team; part < schedule.batch / SAMPLES && index <= NETWORK_LENGTH; part += TEAMS) {
        gradient += gradients[part * (NETWORK_LENGTH + 1u) + index];
    }
    team_sums[thread.lane] = gradient;
    workgroupBarrier();
    if team != 0u || index > NETWORK_LENGTH {
        return;
    }
    for (var other = 1u; other < TEAMS; other++) {
        gradient += team_sums[other * SAMPLES + thread.lane];
    }
    let step = clock.for_adam;
    // The entry after the weights is the squared error.
    if index == NETWORK_LENGTH {
        losses[min(step, schedule.steps - 1u)] = gradient.x;
        clock.for_gradient = step + 1u;
        return;
    }

    let next = adam_moments(moments[index], gradient);
    moments[index] = next;
    new_weights[index] -= adam_change(next, scheduled_rate(schedule.rate, schedule.warm_up, schedule.steps, step), step);
}

// Estimates how many particles share a cell, by sampling evenly spaced slots. The host defines SAMPLES.

@group(0) @binding(0) var<uniform> cell_count: u32;
@group(0) @binding(1) var<storage, read> starts: array<u32>;
@group(0) @binding(2) var<storage, read_write> populations: array<u32>;

@compute @workgroup_size(SAMPLES)
fn crowding_sample(thread: Thread) {
    let sample = thread_index(thread, SAMPLES);
    let slot = starts[cell_count] / SAMPLES * sample;
    // A binary search for the last cell that starts at or before that slot.
    var low = 0u;
    var high = cell_count;
    while low + 1u < high {
        let middle = (low + high) / 2u;
        if starts[middle] <= slot {
            low = middle;
        } else {
            high = middle;
        }
    }
    populations[sample] = starts[low + 1u] - starts[low];
}

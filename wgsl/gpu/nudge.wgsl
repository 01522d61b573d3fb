// The least work that needs a barrier before it can be done again.

@group(0) @binding(0) var<storage, read_write> word: u32;

@compute @workgroup_size(1)
fn word_write() {
    word = 0u;
}

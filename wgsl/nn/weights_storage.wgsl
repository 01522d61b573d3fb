// Weights that are read from a storage buffer, which holds any number of them.

@group(0) @binding(32) var<storage, read> weights: array<vec4f>;

// Declares the weights as a storage buffer, which has room for a network of any size.

@group(0) @binding(32) var<storage, read> weights: array<vec4f>;

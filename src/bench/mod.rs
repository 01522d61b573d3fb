//! Times the kernels, and checks their results.

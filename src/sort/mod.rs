//! A prefix sum and a stable radix sort, in plain WebGPU. No workgroup ever waits for another.

mod radix;
mod scan;

pub(crate) use radix::Pairs;
pub use radix::Sort;
pub(crate) use scan::Scan;

//! An exclusive prefix sum of `u32`.

use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Shader, shared_struct, wgsl};

const LANES: u32 = 256;
/// Each tile adds up all the tiles before it, so they grow rather than multiply.
const MAX_TILES: u32 = 2048;
/// Up to this many tiles, adding up the counts themselves costs less than a dispatch.
const MAX_DIRECT_TILES: u32 = 16;

shared_struct! {
    struct Sizes {
        length: u32,
        rounds: u32,
        direct: u32,
    }
}

/// Counts, and the dispatches that find the sum before each of them and after the last.
#[derive(Debug)]
pub(crate) struct Scan {
    pub(crate) counts: Buffer,
    pub(crate) starts: Buffer,
    pub(crate) dispatches: [Dispatch; 2],
}

impl Scan {
    /// Room for `count` counts, all zero.
    pub(crate) fn new(gpu: &Gpu, count: u32) -> Result<Self> {
        let length = (count + 1).div_ceil(4);
        let rounds = length.div_ceil(LANES * MAX_TILES);
        let tiles = length.div_ceil(LANES * rounds);
        let direct = tiles <= MAX_DIRECT_TILES;
        let [counts, starts] = ["counts", "starts"].map(|name| gpu.buffer(name, 16 * u64::from(length)));
        let bindings = [
            ("scan", &gpu.shared(Sizes { length, rounds, direct: direct.into() })),
            ("tile_sums", &gpu.buffer("tile sums", 4 * u64::from(tiles))),
            ("counts", &counts),
            ("starts", &starts),
        ];
        let shader = Shader::new().with(wgsl!("sort/lanes.wgsl")).with(wgsl!("sort/scan.wgsl"));
        let dispatches = [
            gpu.dispatch(&shader, "tiles_sum", &bindings, if direct { 0 } else { tiles * LANES })?,
            gpu.dispatch(&shader, "tiles_scan", &bindings, tiles * LANES)?,
        ];
        Ok(Self { counts, starts, dispatches })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::gpu;

    #[test]
    fn it_matches_a_running_sum_on_each_side_of_every_boundary() {
        for count in [0, 1, 1022, 1023, 1024, 16_383, 16_384, 300_000, 2_097_151, 2_097_152] {
            let (scan, mut random) = (Scan::new(gpu(), count).unwrap(), crate::random::Mulberry32::new(count));
            let counts: Vec<_> = (0..count).map(|_| random.bits() % 7).collect();
            let work = gpu().submit(|recorder| {
                gpu().upload(recorder, &scan.counts, &counts);
                recorder.run("scan", &scan.dispatches);
                Ok(())
            });
            work.unwrap();
            let sums = counts.iter().chain([&0]).scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count)));
            assert!(sums.eq(gpu().read::<u32>(&scan.starts, count as usize + 1).unwrap()), "{count}");
        }
    }
}

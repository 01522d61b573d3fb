//! An exclusive prefix sum of `u32`.

use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Shader, shared_struct, wgsl};

const LANES: u32 = 256;
/// Each tile sums all the tiles before it, which is quadratic. So a larger input gets larger tiles, not more.
const MAX_TILES: u32 = 2048;
/// With up to this many tiles, `tiles_sum` is skipped and each tile sums the earlier counts itself, which is cheaper.
const MAX_DIRECT_TILES: u32 = 16;

shared_struct! {
    /// `Scan` in `wgsl/sort/scan.wgsl`, which describes the fields.
    struct Sizes {
        length: u32,
        rounds: u32,
        direct: u32,
    }
}

/// A buffer of counts, and the dispatches that write their exclusive prefix sum to `starts`. The entry after the last
/// count gets the total.
#[derive(Debug)]
pub(crate) struct Scan {
    pub(crate) counts: Buffer,
    pub(crate) starts: Buffer,
    pub(crate) dispatches: [Dispatch; 2],
}

impl Scan {
    /// Creates a scan of `count` counts, which start at zero.
    pub(crate) fn new(gpu: &Gpu, count: u32) -> Result<Self> {
        Self::with_spare_words(gpu, count, 0)
    }

    /// Like [`new`](Self::new), with `spare` words after the counts. They are the caller's, and affect no start.
    pub(crate) fn with_spare_words(gpu: &Gpu, count: u32, spare: u32) -> Result<Self> {
        // The kernels work on vectors of four counts. The extra entry is for the total.
        let length = (count + 1).div_ceil(4);
        let rounds = length.div_ceil(LANES * MAX_TILES);
        let tiles = length.div_ceil(LANES * rounds);
        let direct = tiles <= MAX_DIRECT_TILES;
        let counts = gpu.buffer("counts", 16 * u64::from((count + spare + 1).div_ceil(4)));
        let starts = gpu.buffer("starts", 16 * u64::from(length));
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
    fn the_scan_matches_a_running_sum_around_each_size_threshold() {
        for count in [0, 1, 1022, 1023, 1024, 16_383, 16_384, 300_000, 2_097_151, 2_097_152] {
            let scan = Scan::new(gpu(), count).unwrap();
            let mut random = crate::random::Mulberry32::new(count);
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

//! A stable radix sort of 32-bit keys with 32-bit values.

use crate::gpu::{Buffer, Dispatch, Gpu, Recorder, Shader, shared_struct, wgsl};
use crate::{Error, Result};

const LANES: u32 = 256;
const DIGIT_BITS: u32 = 8;
/// The number of keys that each thread handles, without subgroups and with them.
const PLAIN_ROUNDS: u32 = 4;
const SUBGROUP_ROUNDS: u32 = 8;
/// With up to this many tiles, the scan is skipped and each tile sums the counts itself, which is cheaper.
const MAX_UNSCANNED_TILES: u32 = 24;

shared_struct! {
    /// `Digit` in `wgsl/sort/radix.wgsl`, which describes the fields.
    struct Digit {
        count: u32,
        tiles: u32,
        shift: u32,
        mask: u32,
    }
}

/// Sorts key-value pairs of `u32` in two of the caller's buffers, by the low bits of their keys. The sort is stable:
/// pairs with equal keys keep their order.
///
/// Each pass sorts up to 8 bits, so fewer key bits make a faster sort. To order your own records without moving them,
/// use their indices as the values.
#[derive(Debug)]
pub struct Sort {
    passes: Passes,
    dispatches: Vec<Dispatch>,
}

/// The buffers and the parameters of a sort, from which the dispatches for any count can be built.
#[derive(Debug)]
struct Passes {
    gpu: Gpu,
    capacity: u32,
    key_bits: u32,
    passes: u32,
    /// The input of the first pass, if it must be preserved. Otherwise the first pass reads `pairs[0]`.
    unsorted: Option<Pairs>,
    /// Each pass reads one of these and writes the other.
    pairs: [Pairs; 2],
    digit_counts: Buffer,
}

/// A buffer of keys, and the buffer of their values.
#[derive(Clone, Debug)]
pub(crate) struct Pairs {
    pub(crate) keys: Buffer,
    pub(crate) values: Buffer,
}

impl Pairs {
    pub(crate) fn new(gpu: &Gpu, count: u32) -> Self {
        let bytes = 4 * u64::from(count);
        Self { keys: gpu.buffer("keys", bytes), values: gpu.buffer("values", bytes) }
    }
}

impl Sort {
    /// Prepares to sort the first `count` pairs in place, by the lowest `key_bits` bits of each key.
    /// Both buffers need the `STORAGE` usage.
    pub fn new(gpu: &Gpu, keys: &wgpu::Buffer, values: &wgpu::Buffer, count: u32, key_bits: u32) -> Result<Self> {
        if !(1..=32).contains(&key_bits) {
            return Err(Error::input("key_bits", format!("{key_bits} is not from 1 to 32")));
        }
        if keys == values {
            return Err(Error::input("values", "the keys and the values need a buffer each"));
        }
        gpu.check_fits(count.into(), 4, "keys")?;
        let bytes = 4 * u64::from(count);
        let pairs =
            Pairs { keys: Buffer::borrowed(keys, bytes, "keys")?, values: Buffer::borrowed(values, bytes, "values")? };
        // With an even number of passes, the result ends up in the caller's buffers.
        let passes = key_bits.div_ceil(DIGIT_BITS).next_multiple_of(2);
        let (sort, _) = Self::with_passes(gpu, None, pairs, count, key_bits, passes)?;
        Ok(sort)
    }

    /// Creates a sort by all 32 bits that leaves `unsorted` unchanged. Also returns the buffers of the result.
    pub(crate) fn copying(gpu: &Gpu, unsorted: &Pairs, count: u32) -> Result<(Self, Pairs)> {
        Self::with_passes(gpu, Some(unsorted), Pairs::new(gpu, count), count, u32::BITS, u32::BITS / DIGIT_BITS)
    }

    /// Creates a sort with the fewest passes, which may overwrite `pairs`. Also returns the buffers of the result.
    pub(crate) fn fastest(gpu: &Gpu, pairs: Pairs, count: u32, key_bits: u32) -> Result<(Self, Pairs)> {
        Self::with_passes(gpu, None, pairs, count, key_bits, key_bits.div_ceil(DIGIT_BITS))
    }

    /// Creates a sort with the given number of passes. The first pass reads `unsorted` if it is given, or else
    /// `from`.
    fn with_passes(
        gpu: &Gpu,
        unsorted: Option<&Pairs>,
        from: Pairs,
        count: u32,
        key_bits: u32,
        passes: u32,
    ) -> Result<(Self, Pairs)> {
        let tiles = count.div_ceil(LANES * rounds(gpu));
        let digit_counts = gpu.buffer("digit counts", (4 << DIGIT_BITS) * u64::from(tiles + 1));
        let pairs = [from, Pairs::new(gpu, count)];
        let sorted = pairs[passes as usize % 2].clone();
        let unsorted = unsorted.cloned();
        let passes = Passes { gpu: gpu.clone(), capacity: count, key_bits, passes, unsorted, pairs, digit_counts };
        Ok((Self { dispatches: passes.dispatches(count)?, passes }, sorted))
    }

    /// Sorts only the first `count` pairs from now on. `count` may not exceed the count that the sort was created
    /// with. No large buffer is allocated.
    pub fn set_count(&mut self, count: u32) -> Result<()> {
        let capacity = self.passes.capacity;
        if count > capacity {
            return Err(Error::input("count", format!("{count} is more than the capacity of {capacity}")));
        }
        self.dispatches = self.passes.dispatches(count)?;
        Ok(())
    }

    /// Records one sort of the contents that the buffers have when the commands run.
    pub fn record(&self, recorder: &mut Recorder<'_>) {
        self.record_as(recorder, "sort");
    }

    pub(crate) fn into_dispatches(self) -> Vec<Dispatch> {
        self.dispatches
    }

    pub(crate) fn record_as(&self, recorder: &mut Recorder<'_>, pass: &'static str) {
        recorder.run(pass, &self.dispatches);
    }
}

impl Passes {
    fn dispatches(&self, count: u32) -> Result<Vec<Dispatch>> {
        let gpu = &self.gpu;
        let rounds = rounds(gpu);
        let shader = Shader::new()
            .constant("ROUNDS", format!("{rounds}u"))
            .constant("MAX_UNSCANNED_TILES", MAX_UNSCANNED_TILES)
            .with(wgsl!("sort/radix.wgsl"));
        let shader = if let Some([min, max]) = gpu.subgroup_sizes() {
            let shader = shader.constant("MIN_SUBGROUP", format!("{min}u")).constant("MAX_SUBGROUP", format!("{max}u"));
            shader.with(wgsl!("sort/subgroups.wgsl"))
        } else {
            shader.with(wgsl!("sort/lanes.wgsl")).with(wgsl!("sort/rank.wgsl"))
        };
        let tiles = count.div_ceil(LANES * rounds);
        let mut dispatches = Vec::new();
        for pass in 0..self.passes {
            // The bits are shared evenly among the passes.
            let shift = self.key_bits * pass / self.passes;
            let end = self.key_bits * (pass + 1) / self.passes;
            let digits = 1 << (end - shift);
            let digit = gpu.shared(Digit { count, tiles, shift, mask: digits - 1 });
            let from = match &self.unsorted {
                Some(unsorted) if pass == 0 => unsorted,
                _ => &self.pairs[pass as usize % 2],
            };
            let to = &self.pairs[(pass as usize + 1) % 2];
            let bindings = [
                ("digit", &digit),
                ("counts", &self.digit_counts),
                ("keys_in", &from.keys),
                ("values_in", &from.values),
                ("keys_out", &to.keys),
                ("values_out", &to.values),
            ];
            let scan_groups = if tiles > MAX_UNSCANNED_TILES { digits } else { 0 };
            for (entry, groups) in [("digits_count", tiles), ("digits_scan", scan_groups), ("pairs_scatter", tiles)] {
                dispatches.push(gpu.dispatch(&shader, entry, &bindings, groups * LANES)?);
            }
        }
        Ok(dispatches)
    }
}

/// The number of keys that each thread handles on this device.
fn rounds(gpu: &Gpu) -> u32 {
    if gpu.subgroup_sizes().is_some() { SUBGROUP_ROUNDS } else { PLAIN_ROUNDS }
}

//! A stable radix sort of 32-bit keys with 32-bit values.

use crate::gpu::{Buffer, Dispatch, Gpu, Recorder, Shader, shared_struct, wgsl};
use crate::{Error, Result};

const LANES: u32 = 256;
const DIGIT_BITS: u32 = 8;
/// Keys to a thread, without subgroups and with them.
const ROUNDS: [u32; 2] = [4, 8];
/// Up to this many tiles, each adds up the counts for itself, which costs less than a dispatch.
const MAX_UNSCANNED_TILES: u32 = 24;

shared_struct! {
    struct Digit {
        count: u32,
        tiles: u32,
        shift: u32,
        mask: u32,
    }
}

/// Sorts pairs of `u32` in two buffers of the caller's, by the low bits of their keys. Pairs with
/// equal keys keep their order.
///
/// A pass takes 8 bits, so name only the bits in use. To order your own records without moving
/// them, sort their indices as the values.
#[derive(Debug)]
pub struct Sort {
    dispatches: Vec<Dispatch>,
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
        // An even number of passes ends in the buffers where it began.
        let passes = key_bits.div_ceil(DIGIT_BITS).next_multiple_of(2);
        Ok(Self::in_passes(gpu, None, pairs, count, key_bits, passes)?.0)
    }

    /// Sorts by all 32 bits and leaves `unsorted` as it is. Says where the result will lie.
    pub(crate) fn copying(gpu: &Gpu, unsorted: &Pairs, count: u32) -> Result<(Self, Pairs)> {
        Self::in_passes(gpu, Some(unsorted), Pairs::new(gpu, count), count, u32::BITS, u32::BITS / DIGIT_BITS)
    }

    /// Sorts in the fewest passes, and says where the result will lie. `pairs` may be overwritten.
    pub(crate) fn fastest(gpu: &Gpu, pairs: Pairs, count: u32, key_bits: u32) -> Result<(Self, Pairs)> {
        Self::in_passes(gpu, None, pairs, count, key_bits, key_bits.div_ceil(DIGIT_BITS))
    }

    /// The first pass reads `unsorted`, if there is one, in place of `from`.
    fn in_passes(
        gpu: &Gpu,
        mut unsorted: Option<&Pairs>,
        mut from: Pairs,
        count: u32,
        key_bits: u32,
        passes: u32,
    ) -> Result<(Self, Pairs)> {
        let rounds = ROUNDS[usize::from(gpu.subgroup_sizes().is_some())];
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
        let counts = gpu.buffer("digit counts", (4 << DIGIT_BITS) * u64::from(tiles + 1));
        let mut to = Pairs::new(gpu, count);
        let mut dispatches = Vec::new();
        for pass in 0..passes {
            let [shift, end] = [pass, pass + 1].map(|pass| key_bits * pass / passes);
            let digits = 1 << (end - shift);
            let digit = gpu.shared(Digit { count, tiles, shift, mask: digits - 1 });
            let input = unsorted.take().unwrap_or(&from);
            let bindings = [
                ("digit", &digit),
                ("counts", &counts),
                ("keys_in", &input.keys),
                ("values_in", &input.values),
                ("keys_out", &to.keys),
                ("values_out", &to.values),
            ];
            let scans = if tiles > MAX_UNSCANNED_TILES { digits } else { 0 };
            for (entry, groups) in [("digits_count", tiles), ("digits_scan", scans), ("pairs_scatter", tiles)] {
                dispatches.push(gpu.dispatch(&shader, entry, &bindings, groups * LANES)?);
            }
            std::mem::swap(&mut from, &mut to);
        }
        Ok((Self { dispatches }, from))
    }

    /// Records one sort of whatever the buffers hold by then.
    pub fn record(&self, recorder: &mut Recorder<'_>) {
        self.record_as(recorder, "sort");
    }

    pub(crate) fn record_as(&self, recorder: &mut Recorder<'_>, pass: &'static str) {
        recorder.run(pass, &self.dispatches);
    }
}

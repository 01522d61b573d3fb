//! The sort, against a stable sort on the CPU.

use flockfield::Sort;
use proptest::prelude::*;

use crate::common::{Random, download, gpu, seeded, upload};

/// Keys to a workgroup.
const TILE: u32 = 1024;

#[track_caller]
fn assert_sorts(count: u32, key_bits: u32, mut key: impl FnMut(u32) -> u32) {
    let keys: Vec<_> = (0..count).map(&mut key).collect();
    let mut order: Vec<_> = (0..count).collect();
    let (key_buffer, value_buffer) = (upload(&keys), upload(&order));
    let sort = Sort::new(gpu(), &key_buffer, &value_buffer, count, key_bits).unwrap();
    let record = |recorder: &mut flockfield::Recorder<'_>| {
        sort.record(recorder);
        Ok(())
    };
    gpu().submit(record).unwrap();
    order.sort_by_key(|&index| keys[index as usize] << (32 - key_bits));
    assert!(download(&value_buffer) == order, "the values of {count} keys of {key_bits} bits");
    assert!(download(&key_buffer).into_iter().eq(order.iter().map(|&index| keys[index as usize])));
}

/// A word of a mask, a round, tiles, the last count with no scan, and a scan with two tiles a lane.
#[test]
fn counts_on_each_side_of_every_boundary() {
    let mut random = Random(1);
    let rounds = (1..4).map(|round| 256 * round);
    for boundary in [1, 32].into_iter().chain(rounds).chain([1, 2, 3, 24, 25, 256].map(|tiles| tiles * TILE)) {
        for count in [boundary - 1, boundary, boundary + 1] {
            assert_sorts(count, if boundary < 100_000 { 32 } else { 11 }, |_| random.bits());
        }
    }
}

#[test]
fn keys_that_are_equal_ordered_or_reversed() {
    for count in [5000, 30 * TILE + 7] {
        assert_sorts(count, 32, |_| u32::MAX);
        assert_sorts(count, 17, |index| index / 3);
        assert_sorts(count, 32, |index| !index);
    }
}

#[test]
fn bad_arguments_are_refused() {
    let (keys, values) = (upload(&[0; 4]), upload(&[0; 4]));
    for (values, count, bits, message) in [
        (&values, 4, 33, "key_bits: 33 is not from 1 to 32"),
        (&values, 9, 8, "keys: the buffer has 20 bytes, and 36 are needed"),
        (&keys, 4, 8, "a buffer each"),
    ] {
        let error = Sort::new(gpu(), &keys, values, count, bits).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn twenty_million_keys() {
    let mut random = Random(2);
    assert_sorts(20_000_000, 32, |_| random.bits());
    assert_sorts(20_000_000, 19, |_| random.bits());
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_keys_sort_stably(count in 0..30 * TILE, key_bits in 1..=32_u32, mask: u32, seed: u32) {
        let mut random = Random(seed);
        assert_sorts(count, key_bits, |_| random.bits() & mask);
    }
}

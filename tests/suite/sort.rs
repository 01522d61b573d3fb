//! Compares the GPU sort with a stable sort on the CPU.

use flockfield::Sort;
use proptest::prelude::*;

use crate::common::{Random, download, gpu, seeded_config, upload};

/// The number of keys that one workgroup sorts.
const TILE: u32 = 1024;

#[track_caller]
fn assert_sorts(count: u32, key_bits: u32, mut key: impl FnMut(u32) -> u32) {
    let keys: Vec<_> = (0..count).map(&mut key).collect();
    let mut order: Vec<_> = (0..count).collect();
    let key_buffer = upload(&keys);
    let value_buffer = upload(&order);
    let sort = Sort::new(gpu(), &key_buffer, &value_buffer, count, key_bits).unwrap();
    let record = |recorder: &mut flockfield::Recorder<'_>| {
        sort.record(recorder);
        Ok(())
    };
    gpu().submit(record).unwrap();
    // The shift discards the bits above `key_bits`, which the sort ignores.
    order.sort_by_key(|&index| keys[index as usize] << (32 - key_bits));
    assert!(download(&value_buffer) == order, "the values of {count} keys of {key_bits} bits");
    assert!(download(&key_buffer).into_iter().eq(order.iter().map(|&index| keys[index as usize])));
}

/// The boundaries are one word of a mask, each round within a tile, whole tiles, the largest count that
/// needs no scan, and the count at which the scan has two tiles for each lane.
#[test]
fn sorts_counts_on_each_side_of_every_boundary() {
    let mut random = Random(1);
    let rounds = (1..4).map(|round| 256 * round);
    for boundary in [1, 32].into_iter().chain(rounds).chain([1, 2, 3, 24, 25, 256].map(|tiles| tiles * TILE)) {
        for count in [boundary - 1, boundary, boundary + 1] {
            assert_sorts(count, if boundary < 100_000 { 32 } else { 11 }, |_| random.bits());
        }
    }
}

#[test]
fn sorts_equal_ordered_and_reversed_keys() {
    for count in [5000, 30 * TILE + 7] {
        assert_sorts(count, 32, |_| u32::MAX);
        assert_sorts(count, 17, |index| index / 3);
        assert_sorts(count, 32, |index| !index);
    }
}

#[test]
fn the_count_can_vary_up_to_the_capacity() {
    let capacity = 30 * TILE;
    let mut random = Random(2);
    let keys = upload(&vec![0; capacity as usize]);
    let values = upload(&vec![0; capacity as usize]);
    let mut sort = Sort::new(gpu(), &keys, &values, capacity, 32).unwrap();
    for count in [700, capacity, 0, 26 * TILE + 1] {
        let mut expected: Vec<_> = (0..capacity).map(|_| random.bits()).collect();
        gpu().queue().write_buffer(&keys, 0, bytemuck::cast_slice(&expected));
        sort.set_count(count).unwrap();
        let record = |recorder: &mut flockfield::Recorder<'_>| {
            sort.record(recorder);
            Ok(())
        };
        gpu().submit(record).unwrap();
        expected[..count as usize].sort_unstable();
        assert!(download(&keys) == expected, "{count}");
    }
    assert!(sort.set_count(capacity + 1).unwrap_err().to_string().contains("more than the capacity"));
}

#[test]
fn bad_arguments_are_refused() {
    let keys = upload(&[0; 4]);
    let values = upload(&[0; 4]);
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
fn sorts_twenty_million_keys() {
    let mut random = Random(2);
    assert_sorts(20_000_000, 32, |_| random.bits());
    assert_sorts(20_000_000, 19, |_| random.bits());
}

proptest! {
    #![proptest_config(seeded_config(48))]

    #[test]
    fn any_keys_sort_stably(count in 0..30 * TILE, key_bits in 1..=32_u32, mask: u32, seed: u32) {
        let mut random = Random(seed);
        assert_sorts(count, key_bits, |_| random.bits() & mask);
    }
}

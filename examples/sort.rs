//! Sorts your own buffers of keys and values, without the rest of the engine.

mod common;

use flockfield::{Gpu, Sort};

fn main() -> common::Outcome {
    let gpu = Gpu::open()?;
    let keys: Vec<u32> = (0..100_000).map(|index| index * 7919 % 1000).collect();
    let mut indices: Vec<u32> = (0..100_000).collect();
    let key_buffer = common::upload(&gpu, &keys);
    let index_buffer = common::upload(&gpu, &indices);

    // The keys are below 1,024, so ten bits are enough.
    let sort = Sort::new(&gpu, &key_buffer, &index_buffer, 100_000, 10)?;
    gpu.submit(|recorder| {
        sort.record(recorder);
        Ok(())
    })?;

    let sorted: Vec<u32> = common::download(&gpu, &index_buffer)?;
    indices.sort_by_key(|&index| keys[index as usize]);
    assert_eq!(sorted, indices);
    println!("equal keys kept their order: {:?}", &sorted[..5]);
    Ok(())
}

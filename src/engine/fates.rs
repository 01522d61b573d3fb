//! The passes that carry out a rule's births and removals. `wgsl/engine/fates.wgsl` describes them.

use super::State;
use crate::Result;
use crate::gpu::{Bindings, Dispatch, Gpu, Shader};
use crate::sort::Scan;

/// `work` is the cost of the rule's `birth`.
pub(super) fn dispatches(
    gpu: &Gpu,
    shader: &Shader,
    state: &State,
    shared: &Bindings<'_>,
    work: f64,
) -> Result<Vec<Dispatch>> {
    let threads = state.count.max(1);
    let free = Scan::new(gpu, threads)?;
    let parents = Scan::new(gpu, threads)?;
    let own = [
        ("is_free", &free.counts),
        ("is_parent", &parents.counts),
        ("free_before", &free.starts),
        ("parents_before", &parents.starts),
        ("parent_slots", &gpu.buffer("parent slots", 4 * u64::from(threads))),
    ];
    let bindings = [shared, &state.to_write(), &own].concat();
    let dispatch = |entry| gpu.dispatch(shader, entry, &bindings, threads);
    let placing = [dispatch("parents_list")?, dispatch("children_place")?.with_work(work), dispatch("fates_end")?];
    Ok([&[dispatch("fates_mark")?][..], &free.dispatches, &parents.dispatches, &placing].concat())
}

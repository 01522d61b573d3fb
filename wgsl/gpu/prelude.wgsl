// Helpers that are included in every kernel.

const PI = 3.14159265358979;
const TAU = 2.0 * PI;

// A large or slow dispatch is recorded in several parts. This uniform describes the current part.
struct DispatchPart {
    // The number of workgroups in the earlier parts.
    first_group: u32,
    // Always 0x7f800000. See `is_finite`.
    exponent_bits: u32,
    // 1 on an adapter that runs on the CPU.
    is_software: u32,
}

@group(0) @binding(40) var<uniform> dispatch_part: DispatchPart;

fn float_exponent_mask() -> u32 {
    return dispatch_part.exponent_bits;
}

// A thread's position in its part of a dispatch. Do not add `num_workgroups` here: on DirectX 12, its value is only
// correct when it is a direct parameter of the entry point.
struct Thread {
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
}

// The workgroup's index in the whole dispatch. Use this in place of `group_index` to decide on a return before a
// barrier, because a browser's uniformity analysis treats every field of a `Thread` as non-uniform.
fn common_group_index(group: vec3u) -> u32 {
    return dispatch_part.first_group + group.x;
}

fn group_index(thread: Thread) -> u32 {
    return common_group_index(thread.group);
}

// The thread's index in the whole dispatch, including the earlier parts.
fn thread_index(thread: Thread, workgroup_size: u32) -> u32 {
    return group_index(thread) * workgroup_size + thread.lane;
}

// Mesa's software driver silently ends every loop once an invocation has made 65,535 iterations in total. This
// detects that by running a loop of two iterations, which then makes only one.
fn loops_were_cut_short() -> bool {
    if dispatch_part.is_software == 0u {
        return false;
    }
    var iterations = 0u;
    // The bound is 1, but the compiler cannot know that and remove the loop.
    while iterations <= dispatch_part.is_software {
        iterations++;
    }
    return iterations < 2u;
}

// Returns `count` in a way that the compiler cannot see through, so that it does not unroll a loop with this bound.
// Mesa unrolls every loop over a whole array, and can then take minutes to compile it.
fn not_unrolled(count: u32) -> u32 {
    return count + dispatch_part.is_software / 2u;
}

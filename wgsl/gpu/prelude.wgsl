// Helpers that every kernel has.

const PI = 3.14159265358979;
const TAU = 2.0 * PI;

// A large or long dispatch is recorded in several parts, each with one of these.
struct DispatchPart {
    // The workgroups in the parts before this one.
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

// Where a thread is in its part of a dispatch. `num_workgroups` must not be added here: on DirectX 12
// it is only right where an entry point reads it directly.
struct Thread {
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
}

// For a return before a barrier. A browser takes all of a `Thread` to differ from lane to lane.
fn common_group_index(group: vec3u) -> u32 {
    return dispatch_part.first_group + group.x;
}

fn group_index(thread: Thread) -> u32 {
    return common_group_index(thread.group);
}

fn thread_index(thread: Thread, workgroup_size: u32) -> u32 {
    return group_index(thread) * workgroup_size + thread.lane;
}

// Mesa's software driver silently ends every loop once an invocation has made 65,535 iterations
// in all. After that, a loop of two iterations makes only one.
fn loops_were_cut_short() -> bool {
    if dispatch_part.is_software == 0u {
        return false;
    }
    var made = 0u;
    // The bound is 1, but the compiler cannot know that and remove the loop.
    while made <= dispatch_part.is_software {
        made++;
    }
    return made < 2u;
}

// Helpers that every kernel has.

const PI = 3.14159265358979;
const TAU = 2.0 * PI;

// Where a thread is in its dispatch. Large dispatches are folded into rows of workgroups.
struct Thread {
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
}

// For a return before a barrier. A browser takes all of a `Thread` to differ from lane to lane.
fn common_group_index(group: vec3u, groups: vec3u) -> u32 {
    return group.y * groups.x + group.x;
}

fn group_index(thread: Thread) -> u32 {
    return common_group_index(thread.group, thread.groups);
}

fn thread_index(thread: Thread, workgroup_size: u32) -> u32 {
    return group_index(thread) * workgroup_size + thread.lane;
}

// Mesa's software driver silently ends every loop once an invocation has made 65,535 iterations
// in all. After that, a loop of two iterations makes only one.
fn loops_were_cut_short(thread: Thread) -> bool {
    var made = 0u;
    while made <= thread.groups.z {
        made++;
    }
    return made < 2u;
}

// Finds connected groups with a lock-free union-find. A group's root is always its lowest member, so the result
// does not depend on the order in which threads run. Particles are numbered by their slots in the grid.

struct Linking {
    // Particles nearer than this are linked.
    distance: f32,
    // The minimum number of members in a cluster.
    min_members: u32,
    // The time for which a stable link would last.
    horizon: f32,
}

@group(0) @binding(3) var<uniform> linking: Linking;
@group(0) @binding(4) var<storage, read_write> groups: array<Group>;

struct Group {
    parent: atomic<u32>,
    // At a root, the number of members. Counting stops once there are enough for a cluster.
    members: atomic<u32>,
}

// Finds a slot's root. On the way it points each node at its grandparent (path splitting).
fn root_of(slot: u32) -> u32 {
    var here = slot;
    var parent = atomicLoad(&groups[here].parent);
    while parent != here {
        let grandparent = atomicLoad(&groups[parent].parent);
        if grandparent != parent {
            atomicStore(&groups[here].parent, grandparent);
        }
        here = parent;
        parent = grandparent;
    }
    return here;
}

// Joins the groups of two slots, and returns the lowest member that it met.
//
// It makes the lower slot the parent of the higher one. If that already had a parent, only the lower of the two
// parents is kept, so those two must be joined next.
fn unite(first: u32, second: u32) -> u32 {
    var a = first;
    var b = root_of(second);
    while a != b {
        let high = max(a, b);
        b = min(a, b);
        let old_parent = atomicMin(&groups[high].parent, b);
        a = select(old_parent, b, old_parent == high);
    }
    return a;
}

fn is_in_grid(slot: u32) -> bool {
    return slot < grid_starts[grid.total];
}

@compute @workgroup_size(256)
fn groups_reset(thread: Thread) {
    let slot = thread_index(thread, 256u);
    if slot < grid.count {
        atomicStore(&groups[slot].parent, slot);
        atomicStore(&groups[slot].members, 0u);
    }
}

@compute @workgroup_size(256)
fn members_count(thread: Thread) {
    let slot = thread_index(thread, 256u);
    if is_in_grid(slot) {
        let root = root_of(slot);
        if atomicLoad(&groups[root].members) < linking.min_members {
            atomicAdd(&groups[root].members, 1u);
        }
    }
}

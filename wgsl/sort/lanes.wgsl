// A prefix sum across a workgroup of 256. A second call needs a barrier before it.

var<workgroup> scan_lanes: array<vec2u, 17 * 16>;
var<workgroup> scan_teams: array<vec2u, 16>;

// The sum of `value` over the lanes before this one, in 16 teams of 16.
fn sum_before(lane: u32, value: vec2u) -> vec2u {
    // A team's row is 17 long, so that the teams' leaders use different banks.
    let own = lane + lane / 16u;
    scan_lanes[own] = value;
    workgroupBarrier();
    if lane < 16u {
        var sum = vec2(0u);
        for (var member = 17u * lane; member < 17u * lane + 16u; member++) {
            let before = sum;
            sum += scan_lanes[member];
            scan_lanes[member] = before;
        }
        scan_teams[lane] = sum;
    }
    workgroupBarrier();
    var sum = scan_lanes[own];
    for (var team = 0u; team < lane / 16u; team++) {
        sum += scan_teams[team];
    }
    return sum;
}

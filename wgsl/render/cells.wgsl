// Draws the grid of a 2D world over the finished picture. Each cell is tinted by its number of particles.

@group(0) @binding(5) var<storage, read_write> pixels: array<u32>;

@compute @workgroup_size(32, 8)
fn cells_overlay(@builtin(global_invocation_id) id: vec3u) {
    let offset = (vec2f(id.xy) + 0.5 - 0.5 * vec2f(pane_size())) * vec2(1.0, -1.0) / view.scale;
    let position = view.centre.xy + offset;
    let inside = all((position >= vec2(0.0)) & (position < view.world.xy));
    if any(id.xy >= pane_size()) || !(inside || view.tiled == 1u) {
        return;
    }
    let place = grid_place(grid_wrap(position));
    let cell = grid_row(place.cell.y, 0) + place.cell.x;
    let held = f32(grid_starts[cell + 1] - grid_starts[cell]);
    let mean = max(f32(view.count) / f32(grid.total), 0.5);
    // From blue for a few to orange for sixteen times the mean.
    let heat = saturate(log2(1.0 + held / mean) / 4.0);
    let tint = vec4(mix(vec3(0.1, 0.35, 0.9), vec3(1.0, 0.55, 0.15), heat), select(0.0, 0.2 + 0.35 * heat, held > 0.0));

    // Cell borders fade in once they are far enough apart to be told from each other.
    let side = grid.width.xy * view.scale;
    let to_wall = min(place.fraction.xy, 1.0 - place.fraction.xy) * side;
    let walls = saturate(1.0 - to_wall) * smoothstep(vec2(3.0), vec2(12.0), side);

    let index = id.y * view.pitch + id.x;
    var pixel = mix(unpack4x8unorm(pixels[index]), vec4(tint.rgb, 1.0), tint.a);
    pixel = mix(pixel, vec4(0.6, 0.65, 0.75, 1.0), 0.4 * max(walls.x, walls.y));
    pixels[index] = pack4x8unorm(pixel);
}

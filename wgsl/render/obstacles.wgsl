// Paints the obstacles of a flat world over the finished picture.

@group(0) @binding(5) var<storage, read_write> pixels: array<u32>;

@compute @workgroup_size(32, 8)
fn obstacles_paint(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= view.size) {
        return;
    }
    let from_middle = vec2f(vec2(id.x % view.pane_width, id.y)) + 0.5 - 0.5 * vec2f(pane_size());
    let position = view.centre.xy + from_middle * vec2(1.0, -1.0) / view.scale;
    if step_params.boundary == WRAP && view.tiled == 0u && any((position < vec2(0.0)) | (position >= view.world.xy)) {
        return;
    }
    var pixel = unpack4x8unorm(pixels[id.y * view.pitch + id.x]);
    for (var index = 0u; index < step_params.obstacles; index++) {
        let colour = obstacles[index].colour;
        let cover = colour.a * view.opacity * saturate(0.5 - contact_with(index, position).distance * view.scale);
        let alpha = cover + pixel.a * (1.0 - cover);
        pixel = vec4(mix(pixel.rgb, colour.rgb, cover / max(alpha, 1e-9)), alpha);
    }
    pixels[id.y * view.pitch + id.x] = pack4x8unorm(pixel);
}

"""The boids and circles workloads in NVIDIA Warp, with its HashGrid, written as its manual advises.

    python3 warp_step.py boids|circles PARTICLES STEPS

Prints one JSON line. The workloads are defined in docs/performance.md.
"""

import json
import sys
import time
from typing import TYPE_CHECKING

import numpy as np
import warp as wp

wp.config.quiet = True
wp.init()
wp.set_module_options({"fast_math": True, "enable_backward": False})

# Warp's array types are values, which a type checker does not accept as annotations.
if TYPE_CHECKING:
    from warp import array as Floats
    from warp import array as Vectors
else:
    Floats = wp.array(dtype=float)
    Vectors = wp.array(dtype=wp.vec3)

# Warp 1.4 refuses a kernel that is annotated with `-> None`.
# mypy: disable-error-code="no-untyped-def, untyped-decorator"
# In a kernel, `float(0.0)` declares a variable that a loop may change. A bare literal would be a constant.
# ruff: noqa: UP018


@wp.kernel
def boids(grid: wp.uint64, size: float, x: Vectors, v: Vectors, new_x: Vectors, new_v: Vectors, counts: Floats):
    i = wp.hash_grid_point_id(grid, wp.tid())
    radius = 1.0 / 32.0
    p = x[i]
    count = float(0.0)
    offsets = wp.vec2()
    velocities = wp.vec2()
    crowding = wp.vec2()
    for j in wp.hash_grid_query(grid, p, radius):
        d = wp.vec2(x[j][0] - p[0], x[j][1] - p[1])
        d -= size * wp.vec2(wp.rint(d[0] / size), wp.rint(d[1] / size))
        squared = wp.dot(d, d)
        if squared < radius * radius and j != i:
            count += 1.0
            offsets += d
            velocities += wp.vec2(v[j][0], v[j][1])
            if squared < 0.0625 * radius * radius:
                crowding += d / wp.max(squared, 0.0025 * radius * radius)
    u = wp.vec2(v[i][0], v[i][1])
    if count > 0.0:
        u += (12.0 * (velocities / count - u) + 16.0 * offsets / count - 0.003125 * crowding) / 60.0
    u *= wp.clamp(wp.length(u), 0.1, 0.25) / wp.length(u)
    q = wp.vec2(p[0], p[1]) + u / 60.0
    # The world is [size, 2 size), so that a query never has a negative coordinate. Writing in cell order keeps
    # neighbours close in memory.
    wrapped_x = q[0] - size * (wp.floor(q[0] / size) - 1.0)
    wrapped_y = q[1] - size * (wp.floor(q[1] / size) - 1.0)
    new_x[wp.tid()] = wp.vec3(wrapped_x, wrapped_y, p[2])
    new_v[wp.tid()] = wp.vec3(u[0], u[1], 0.0)
    counts[wp.tid()] = count


@wp.kernel
def circles(grid: wp.uint64, size: float, x: Vectors, v: Vectors, new_x: Vectors, new_v: Vectors, counts: Floats):
    p = x[wp.hash_grid_point_id(grid, wp.tid())]
    count = float(0.0)
    total = wp.vec3()
    for j in wp.hash_grid_query(grid, p, 2.0):
        d = x[j] - p
        r = wp.length(d)
        if r < 2.0 and r > 0.0:
            count += 1.0
            total += 0.05 * wp.sin(-3.141 * r) * d / r
    new_x[wp.tid()] = p + total / wp.max(count, 1.0)
    counts[wp.tid()] = count


def main() -> None:
    name = sys.argv[1]
    particles = int(sys.argv[2])
    steps = int(sys.argv[3])
    draws = np.random.default_rng(1).random((particles, 3))
    if name == "boids":
        kernel = boids
        size = np.sqrt(particles * np.pi / 57) / 32
        side = int(size * 32)
        width = size / side
        grid = wp.HashGrid(side, side, 1)
        positions = np.c_[size * (1 + draws[:, :2]), np.ones(particles)]
    else:
        kernel = circles
        size = np.cbrt(particles)
        side = int(size / 2) + 2
        width = 2.0
        grid = wp.HashGrid(side, side, side)
        positions = size * draws + 4
    angles = 2 * np.pi * draws[:, 2]
    velocities = 0.175 * np.c_[np.cos(angles), np.sin(angles), np.zeros(particles)]
    counts = wp.zeros(particles, dtype=float)

    def run(steps: int) -> tuple[float, float]:
        """Returns the milliseconds of a step, and the mean number of neighbours in the last one."""
        state = [wp.array(values, dtype=wp.vec3) for values in (positions, velocities)]
        next_state = [wp.array(values, dtype=wp.vec3) for values in (positions, velocities)]
        wp.synchronize()
        began = time.perf_counter()
        for _ in range(steps):
            grid.build(state[0], width)
            wp.launch(kernel, particles, [grid.id, size, *state, *next_state, counts])
            state, next_state = next_state, state
        wp.synchronize()
        return (time.perf_counter() - began) * 1000 / steps, float(counts.numpy().mean(dtype=np.float64))

    _, first = run(1)
    run(50)
    ms, last = run(steps)
    workload = {"workload": name, "warp": wp.__version__, "particles": particles, "steps": steps}
    print(json.dumps(workload | {"ms_per_step": round(ms, 4), "neighbours_first": first, "neighbours_last": last}))


if __name__ == "__main__":
    main()

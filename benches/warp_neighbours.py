"""Neighbour lists with NVIDIA Warp's HashGrid, for benches/neighbours.py."""

# Warp's annotations are calls, which mypy does not accept, and Warp 1.4 refuses a kernel that is annotated with `-> None`.
# mypy: disable-error-code="valid-type, no-untyped-def, untyped-decorator"
import numpy as np
import warp as wp


@wp.kernel
def visit(
    grid: wp.uint64,
    points: wp.array(dtype=wp.vec3),
    radius: float,
    starts: wp.array(dtype=int),
    found: wp.array(dtype=int),
    writes: int,
):
    me = wp.hash_grid_point_id(grid, wp.tid())
    count = wp.int32(0)
    for other in wp.hash_grid_query(grid, points[me], radius):
        if other != me and wp.length_sq(points[other] - points[me]) <= radius * radius:
            if writes == 1:
                found[starts[me] + count] = other
            count += 1
    if writes == 0:
        found[me] = count


def with_warp(plane: np.typing.NDArray[np.float32], radius: float) -> int:
    points = wp.array(np.pad(plane, ((0, 0), (0, 1))), dtype=wp.vec3)
    grid = wp.HashGrid(512, 512, 4)
    grid.build(points, radius)
    counts, starts = wp.empty(len(plane), dtype=int), wp.empty(len(plane), dtype=int)
    wp.launch(visit, len(plane), [grid.id, points, radius, starts, counts, 0])
    wp.utils.array_scan(counts, starts, inclusive=False)
    first = np.repeat(np.arange(len(plane), dtype=np.int32), counts.numpy())
    found = wp.empty(len(first), dtype=int)
    wp.launch(visit, len(plane), [grid.id, points, radius, starts, found, 1])
    return len(found.numpy())

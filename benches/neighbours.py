"""Times `flockfield.neighbours` beside SciPy and NVIDIA Warp, from a NumPy array to NumPy arrays.

    python3 benches/neighbours.py [POINTS]

It needs the Python package and SciPy. Warp is timed if it is installed.
"""

import importlib.util
import sys
import time
from collections.abc import Callable

import flockfield as ff
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

NEIGHBOURS = 57


def with_scipy(points: NDArray[np.float32], radius: float) -> int:
    """It only lists each pair one way round, which is less work."""
    return 2 * len(cKDTree(points).query_pairs(radius, output_type="ndarray"))


def with_flockfield(points: NDArray[np.float32], radius: float) -> int:
    return len(ff.neighbours(points, radius)[0])


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    points = np.random.default_rng(1).random((count, 2), np.float32)
    radius = float(np.sqrt(NEIGHBOURS / np.pi / count))
    methods: dict[str, Callable[[NDArray[np.float32], float], int]] = {
        "SciPy": with_scipy,
        ff.adapter(): with_flockfield,
    }
    if importlib.util.find_spec("warp"):
        from warp_neighbours import with_warp

        methods["Warp"] = with_warp
    for name, method in methods.items():
        seconds = []
        for _ in range(5):
            began = time.perf_counter()
            pairs = method(points, radius)
            seconds.append(time.perf_counter() - began)
        print(f"{name}: {pairs:,} ordered pairs in {sorted(seconds)[2]:.3f} s")


if __name__ == "__main__":
    main()

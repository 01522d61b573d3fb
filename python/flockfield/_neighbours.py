"""Exact neighbour lists."""

import os

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import floats, number, rows, whole

# The memory that is assumed where the system does not say.
DEFAULT_MEMORY = 16 * 2**30


def neighbours(
    points: ArrayLike, radius: float, box: ArrayLike | None = None, *, max_pairs: int | None = None
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Returns `i, j`: every ordered pair of different points that are at most `radius` apart, sorted by `i`.

    `points` has the shape (n, 2) or (n, 3). `box` makes space periodic: it is one length, or one for each axis. Points
    outside it are wrapped into it. More than `max_pairs` pairs raise a ValueError that gives their number. By default
    they may take half of the machine's memory.
    """
    coordinates = rows("points", points, (2, 3))
    axes = coordinates.shape[1]
    period = None
    if box is not None:
        sides = floats("box", box)
        period = [float(sides)] * axes if sides.ndim == 0 else sides.ravel().tolist()
    if max_pairs is None:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else DEFAULT_MEMORY
        max_pairs = memory // 16
    limit = whole("max_pairs", max_pairs, high=2**60)
    i, j = _core.neighbours(coordinates.ravel(), axes, number("radius", radius), period, limit)
    return i.view(np.int32), j.view(np.int32)

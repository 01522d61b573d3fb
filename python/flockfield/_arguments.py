"""Checks and converts what callers pass in."""

from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

Path = str | PathLike[str]
Floats = NDArray[np.float64]


def floats(name: str, value: Any) -> Floats:
    """Any array, list or PyTorch tensor of real numbers, as float64. A masked entry becomes NaN."""
    if hasattr(value, "detach"):
        value = value.detach().cpu().double()
    try:
        array = np.asanyarray(value)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"it holds {array.dtype}")
        return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}: it must be an array of real numbers ({error})") from None


def rows(name: str, value: Any, widths: tuple[int, ...]) -> Floats:
    """An array with a row for each point. An empty list has no rows."""
    array = floats(name, value)
    if array.shape == (0,):
        return array.reshape(0, widths[0])
    if array.ndim != 2 or array.shape[1] not in widths:
        wanted = " or ".join(f"(n, {width})" for width in widths)
        raise ValueError(f"{name}: its shape is {array.shape}, but must be {wanted}")
    return array


def number(name: str, value: Any) -> float:
    array = floats(name, value)
    if array.ndim != 0 or value is None:
        raise ValueError(f"{name}: it is {value!r}, but must be one number")
    return float(array)


def whole(name: str, value: Any, low: int = 0, high: int = 2**32 - 1) -> int:
    """A whole number in a range. It may be written as a float, such as 1e6."""
    given = number(name, value)
    if not (low <= given <= high and given.is_integer()):
        raise ValueError(f"{name}: it is {value!r}, but must be a whole number from {low} to {high:,}")
    return int(given)


def image(pixels: tuple[int, int, bytes]) -> NDArray[np.uint8]:
    width, height, data = pixels
    return np.frombuffer(data, np.uint8).reshape(height, width, 4).copy()

"""The weights of a network, as a dict of arrays."""

import json
import pathlib
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import Path, floats


class Weights(dict[str, NDArray[np.float32]]):
    """A network's arrays by name. `metadata` has everything else that it needs, such as its radius."""

    def __init__(self, arrays: Mapping[str, Any], metadata: Mapping[str, str] | None = None) -> None:
        super().__init__({name: floats(name, array).astype(np.float32) for name, array in arrays.items()})
        self.metadata = dict(metadata or {})

    def to_bytes(self) -> bytes:
        """The contents of a safetensors file."""
        header: dict[str, Any] = {"__metadata__": {key: str(value) for key, value in self.metadata.items()}}
        data = b""
        for name, given in self.items():
            array = floats(name, given).astype("<f4")
            header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
            data += array.tobytes()
        text = json.dumps(header).encode()
        text += b" " * (-len(text) % 8)
        return len(text).to_bytes(8, "little") + text + data

    def save(self, path: Path) -> None:
        """Writes a safetensors file, which the command line and the viewer read."""
        if pathlib.Path(path).suffix != ".safetensors":
            raise ValueError(f"{path}: the name of a weight file must end in .safetensors")
        pathlib.Path(path).write_bytes(self.to_bytes())


def parse(contents: bytes) -> Weights:
    """Reads a safetensors file that the library has just written, whose arrays are always float32."""
    start = 8 + int.from_bytes(contents[:8], "little")
    header = json.loads(contents[8:start])
    metadata = header.pop("__metadata__")
    data = contents[start:]
    arrays = {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"])
        for name, entry in header.items()
    }
    return Weights(arrays, metadata)


def contents_of(weights: Any, metadata: Mapping[str, str] | None = None) -> bytes:
    """The weight file for a path, a learned rule, a module or a dict. Plain arrays get the given `metadata`."""
    if isinstance(weights, str | PathLike):
        return pathlib.Path(weights).read_bytes()
    if hasattr(weights, "state_dict"):
        weights = weights.state_dict()
    weights = getattr(weights, "weights", weights)
    if not isinstance(weights, Mapping):
        raise ValueError("weights: they must be a dict of arrays, a state_dict, a learned rule or the name of a file")
    return Weights(weights, getattr(weights, "metadata", None) or metadata).to_bytes()

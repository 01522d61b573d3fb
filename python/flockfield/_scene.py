"""Scenes, and the keys that change them."""

import io
import json
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._arguments import floats
from ._weights import contents_of

Keys = Mapping[str, Any]
# The keys that name a file of numbers, and so may be given the numbers themselves.
ARRAY_KEYS = {"particles.from", "rule.table", "target.points", "beside.tracks"}


class Scene:
    """A world, its particles, their rule and their look. It is plain data, and needs no GPU.

    `source` is a built-in name, a file, a link, the TOML of a scene, or a dict of keys. `keys` changes any of its
    keys, as in `{"rule.cohesion": 40}`. A link that holds WGSL is refused, unless `allow_code` is true.
    """

    def __init__(self, source: Any = "boids", keys: Keys | None = None, *, allow_code: bool = False) -> None:
        source = getattr(source, "scene", source)
        if isinstance(source, Scene):
            source = source._core
        elif isinstance(source, Mapping):
            source = _core.Scene.parse("seed = 1").changed(*encode(source))
        elif (
            isinstance(source, str)
            and re.search(r"^\s*[\w.]+\s*=", source, re.MULTILINE)
            and not os.path.exists(source)
        ):
            source = _core.Scene.parse(source)
        elif str(source).endswith(".safetensors"):
            raise ValueError(f"{source}: these are weights, not a scene; name them as `rule.weights` in one")
        elif isinstance(source, str | os.PathLike):
            source = _core.Scene.open(os.fspath(source), allow_code)
        elif not isinstance(source, _core.Scene):
            raise ValueError(f"scene: it is {source!r}, but must be a name, a file, a link, TOML or a dict of keys")
        self._core: _core.Scene = source if keys is None else source.changed(*encode(keys))

    def keys(self) -> dict[str, Any]:
        """Every key of the scene, with its value or its default."""
        return dict(json.loads(self._core.values()))

    def __getitem__(self, key: str) -> Any:
        return self.keys()[key]

    def link(self) -> str:
        """A short line of text that opens this scene anywhere."""
        return self._core.link()

    def __repr__(self) -> str:
        """The TOML of a scene file."""
        return self._core.toml()


def encode(keys: Keys) -> tuple[str, list[tuple[str, bytes]]]:
    """Returns the keys as JSON, and a file for each array or network among their values."""
    if not isinstance(keys, Mapping):
        raise ValueError(f"keys: they are {keys!r}, but must be a dict, such as {{'rule.cohesion': 40}}")
    values: dict[str, Any] = {}
    files: list[tuple[str, bytes]] = []

    def add_file(key: str, ending: str, contents: bytes) -> None:
        values[key] = f"{key} (from Python).{ending}"
        files.append((values[key], contents))

    def add(key: str, value: Any) -> None:
        if value is None or isinstance(value, str | os.PathLike):
            values[key] = value and os.fspath(value)
        elif isinstance(value, bytes):
            add_file(key, "safetensors", value)
        elif key.endswith("weights") or (key == "rule.table" and isinstance(value, Mapping)):
            add_file(key, "safetensors", contents_of(value))
        elif key in ARRAY_KEYS:
            np.save(file := io.BytesIO(), floats(key, value))
            add_file(key, "npy", file.getvalue())
        elif isinstance(value, Mapping):
            for name, item in value.items():
                add(f"{key}.{name}", item)
        elif isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
            for number, table in enumerate(value, 1):
                add(f"{key}.{number}", table)
        else:
            values[key] = plain(key, value)

    for key, value in keys.items():
        add(str(key), value)
    return json.dumps(values), files


def plain(key: str, value: Any) -> Any:
    """A value with NumPy's types replaced by Python's."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return [plain(key, item) for item in value]
    if isinstance(value, str | bool) or (isinstance(value, int | float) and abs(value) < 1e300):
        return value
    raise ValueError(f"`{key}` is {value!r}, but must be a finite number, a flag, text or a list")

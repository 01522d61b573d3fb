"""A running scene."""

import base64
import json
import pathlib
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _weights
from ._arguments import Path, floats, image, number, rows, whole
from ._progress import Bar
from ._scene import Keys, Scene, encode
from ._weights import Weights

# A particle, as `python/src/simulation.rs` lays it out.
LIFETIME = ("life", "decay", "size", "hue")
PARTICLE = np.dtype(
    [("id", "u4"), ("type", "u4"), ("position", "f4", 3), ("velocity", "f4", 3)]
    + [(name, "f4") for name in LIFETIME]
    + [("memory", "f4", 4)]
)
# Steps run in batches of about this long, so that Ctrl-C is seen soon.
BATCH_SECONDS = 0.1
MAX_STEPS = 2**53
NOTEBOOK_SIZE = (800, 450)


@dataclass(frozen=True)
class Animation:
    """A GIF, which a notebook plays."""

    gif: bytes = field(repr=False)

    def _repr_html_(self) -> str:
        return f'<img alt="Moving particles" src="data:image/gif;base64,{base64.b64encode(self.gif).decode()}">'


class Simulation:
    """A scene that runs on the GPU, with the same bits as on the command line.

    The arguments are those of `Scene`. `scene` may also be a learned rule, or the name of a `.flock` snapshot to
    continue from. Arrays that are read from it are copies, in id order. To change the particles, use `set_state`.
    """

    def __init__(self, scene: Any = "boids", keys: Keys | None = None, *, allow_code: bool = False) -> None:
        if isinstance(scene, str | pathlib.PurePath) and str(scene).lower().endswith(".flock"):
            self._core = _core.Simulation.resume(scene)
            self.set(keys or {})
        else:
            with Bar() as bar:
                self._core = _core.Simulation(Scene(scene, keys, allow_code=allow_code)._core, bar)
        self._run_seconds = 0.0
        self._passes_ms: dict[str, float] = {}
        self._warn()

    def _warn(self) -> None:
        for message in self._core.take_warnings():
            warnings.warn(message, stacklevel=3)

    def run(self, steps: int = 1) -> None:
        """Takes steps, and waits for them. After Ctrl-C, the simulation can go on from where it stopped."""
        self._advance(whole("steps", steps, high=MAX_STEPS))

    def _advance(self, steps: int, every: int = MAX_STEPS, on_frame: Callable[[], None] = lambda: None) -> None:
        done, batch = 0, 1
        with Bar() as bar:
            while done < steps:
                count = min(batch, steps - done, every - done % every)
                began = time.perf_counter()
                is_last = done + count == steps
                self._core.run(count - is_last)
                if is_last:
                    self.timings(1)
                seconds = time.perf_counter() - began
                self._run_seconds += seconds
                batch = max(1, min(4 * batch, int(count * BATCH_SECONDS / max(seconds, 1e-6))))
                done += count
                if done % every == 0:
                    on_frame()
                bar("steps", done, steps)
        self._warn()

    @property
    def steps(self) -> int:
        """The number of steps so far."""
        return self._core.status()[0]

    @property
    def elapsed(self) -> float:
        """The simulated time of those steps."""
        return self._core.status()[1]

    @property
    def axes(self) -> int:
        """2 or 3."""
        return self._core.status()[2]

    @property
    def scene(self) -> Scene:
        """The scene that this began with, and the changes since."""
        return Scene(self._core.scene(False))

    def get(self, key: str) -> Any:
        """The value that a key has now."""
        keys = Scene(self._core.scene(True)).keys()
        if key not in keys:
            raise ValueError(f"`{key}` is not a key; `scene.keys()` lists them")
        return keys[key]

    def set(self, key: str | Keys, value: Any = None) -> None:
        """Changes a key from the next step on, or a dict of keys together. `None` restores a key's default."""
        self._core.change(*encode({key: value} if isinstance(key, str) else key))
        self._warn()

    def _state(self) -> tuple[NDArray[np.void], dict[str, NDArray[Any]]]:
        particles, attributes = self._core.state()
        arrays = {}
        for name, components, is_integer, data in attributes:
            values = np.frombuffer(data, np.float64).astype(np.int64 if is_integer else np.float32)
            arrays[name] = values if components == 1 else values.reshape(-1, components)
        return np.frombuffer(particles, PARTICLE), arrays

    @property
    def positions(self) -> NDArray[np.float32]:
        """The shape is (particles, axes)."""
        return np.array(self._state()[0]["position"][:, : self.axes])

    @property
    def velocities(self) -> NDArray[np.float32]:
        """The shape is (particles, axes)."""
        return np.array(self._state()[0]["velocity"][:, : self.axes])

    @property
    def types(self) -> NDArray[np.int32]:
        """Each particle's type."""
        return self._state()[0]["type"].astype(np.int32)

    @property
    def ids(self) -> NDArray[np.int64]:
        """Each particle's id. They count from 0, and have gaps where particles have died."""
        return self._state()[0]["id"].astype(np.int64)

    @property
    def attributes(self) -> dict[str, NDArray[Any]]:
        """The rule's attributes by name, such as a fluid's `density`. A user's rule also has its `memory`."""
        particles, attributes = self._state()
        return attributes | {name: np.array(particles[name]) for name in self._built_in_attributes()}

    def _built_in_attributes(self) -> tuple[str, ...]:
        keys = Scene(self._core.scene(True)).keys()
        return ("memory",) * bool(keys["rule.kind"] == "wgsl") + LIFETIME * ("emitter.1.rate" in keys)

    def set_state(
        self,
        positions: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
        types: ArrayLike | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Replaces some of the particles' arrays, and keeps the rest.

        If `positions` has another number of rows, there are that many new particles, and whatever is not given is zero.
        """
        old, kept = self._state()
        particles, axes = old.copy(), self.axes
        if positions is not None and len(places := rows("positions", positions, (axes,))) != len(old):
            particles, kept = np.zeros(len(places), PARTICLE), {}
            particles["id"], particles["life"], particles["size"] = np.arange(len(places)), 1, 1

        def checked(name: str, value: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float64]:
            array = floats(name, value)
            if array.shape != shape and array.size + shape[0] > 0:
                raise ValueError(f"{name}: its shape is {array.shape}, but must be {shape}")
            return array.reshape(shape)

        # A number that is too large for a float32 becomes infinite, which the library then reports.
        with np.errstate(over="ignore"):
            for name, column, value in (("positions", "position", positions), ("velocities", "velocity", velocities)):
                if value is not None:
                    particles[column][:, :axes] = checked(name, value, (len(particles), axes))
            given = dict(attributes or {})
            for name in set(given) & set(self._built_in_attributes()):
                particles[name] = checked(name, given.pop(name), particles[name].shape)
        if types is not None:
            numbers = checked("types", types, (len(particles),))
            if not np.isin(numbers, np.arange(256)).all():
                raise ValueError("types: each must be a whole number from 0 to 255")
            particles["type"] = numbers
        arrays = {name: np.atleast_1d(floats(name, value)) for name, value in {**kept, **given}.items()}
        encoded = [(name, int(np.prod(array.shape[1:])), array.tobytes()) for name, array in arrays.items()]
        self._core.set_state(particles.tobytes(), encoded)

    def summary(self) -> dict[str, Any]:
        """The statistics of the particles now, with the keys of `flockfield run --json`.

        `passes_ms` is of the last step that was taken. `timings` measures it over many.
        """
        summary = dict(json.loads(self._core.summary()))
        return summary | {"passes_ms": dict(self._passes_ms), "wall_ms": 1e3 * self._run_seconds}

    def timings(self, steps: int = 20) -> dict[str, float]:
        """Takes steps, and returns the mean GPU milliseconds of each pass. It is empty if the GPU has no timestamps."""
        count = whole("steps", steps, 1, 10_000)
        self._passes_ms = mean_times(self._core.time(count), count)
        return dict(self._passes_ms)

    def record(self, steps: int, every: int = 1) -> NDArray[np.float32]:
        """Takes steps, and returns the positions now and after each `every` steps, as (frames, particles, axes).

        There is a column for each particle that is ever alive, in id order, with NaN while it is not.
        """
        frames = []

        def keep() -> None:
            particles = self._state()[0]
            frames.append((particles["id"].copy(), particles["position"][:, : self.axes].copy()))

        lengths = whole("steps", steps, high=MAX_STEPS), whole("every", every, 1)
        keep()
        self._advance(*lengths, keep)
        if all(np.array_equal(ids, frames[0][0]) for ids, _ in frames):
            return np.stack([positions for _, positions in frames])
        every_id = np.unique(np.concatenate([ids for ids, _ in frames]))
        tracks = np.full((len(frames), len(every_id), self.axes), np.nan, np.float32)
        for frame, (ids, positions) in zip(tracks, frames, strict=True):
            frame[np.searchsorted(every_id, ids)] = positions
        return tracks

    def render(self, width: int = 1280, height: int = 720) -> NDArray[np.uint8]:
        """An RGBA picture of shape (height, width, 4). Trails build up over pictures of the same size."""
        return image(self._core.render(size_of(width, height)))

    def video(
        self,
        path: Path,
        steps: int,
        *,
        every: int | None = None,
        size: tuple[int, int] = (1280, 720),
        fps: float | None = None,
    ) -> None:
        """Takes steps, and writes a frame after each `every`. A GIF needs nothing, and MP4, WebM and MOV need ffmpeg."""
        usual_every = 2 if str(path).lower().endswith(".gif") and fps is None else 1
        lengths = whole("steps", steps, 1, MAX_STEPS), whole("every", usual_every if every is None else every, 1)
        pixels = size_of(*size)
        self._core.begin_video(path, pixels, None if fps is None else number("fps", fps))
        try:
            self._advance(*lengths, lambda: self._core.add_frame(pixels))
        finally:
            self._core.end_video()

    def animate(self, steps: int = 120, *, every: int = 2, size: tuple[int, int] = (640, 360)) -> Animation:
        """Takes steps, and returns them as an animation for a notebook."""
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "animation.gif")
            self.video(path, steps, every=every, size=size)
            return Animation(path.read_bytes())

    @property
    def weights(self) -> Weights | None:
        """A copy of the arrays of the scene's network, or of its rule's table. It is `None` if there is neither."""
        contents = self._core.weights()
        return None if contents is None else _weights.parse(contents)

    def set_weights(self, weights: Any) -> None:
        """Swaps the network for a dict of arrays, a PyTorch `state_dict`, a learned rule or a weight file.

        Plain arrays keep the radius and the scales of the network in use. With the same shapes, nothing is compiled.
        """
        current = self.weights
        if current is None:
            raise ValueError("this scene has no network; set `rule.kind` and `rule.weights` together")
        own_key = "rule.table" if self.get("rule.kind") == "wgsl" else "rule.weights"
        key = "beside.weights" if self.get("beside.kind") == "learned" else own_key
        self.set(
            key,
            weights if isinstance(weights, str | pathlib.PurePath) else _weights.contents_of(weights, current.metadata),
        )

    def save(self, path: Path) -> None:
        """Writes a snapshot (`.flock`), the particles (`.csv` or `.npy`) or the scene (`.toml`)."""
        self._core.save(path)

    def _repr_png_(self) -> bytes:
        return self._core.png(NOTEBOOK_SIZE)

    def __repr__(self) -> str:
        return f"<Simulation of {self.get('rule.kind')} in {self.axes}D at step {self.steps:,}>"

    def __reduce__(self) -> str:
        raise TypeError("a Simulation lives on the GPU, and cannot be pickled; `save` writes a snapshot of it")


def size_of(width: int, height: int) -> tuple[int, int]:
    return whole("width", width, 1), whole("height", height, 1)


def mean_times(spans: list[tuple[str, float]], steps: int) -> dict[str, float]:
    means: dict[str, float] = {}
    for name, milliseconds in spans:
        means[name] = means.get(name, 0.0) + milliseconds / steps
    return means

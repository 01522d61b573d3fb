"""Training, comparisons and sweeps."""

import json
import os
import pathlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _weights
from ._arguments import Floats, Path, floats, image, number, rows, whole
from ._progress import Bar
from ._scene import Scene
from ._simulation import Simulation
from ._weights import Weights


@dataclass(frozen=True)
class LearnedRule:
    """A trained rule. Pass it to `Simulation` to run it."""

    error: float
    """Its relative error on examples that it was not fitted to. Predicting zero scores 1."""
    report: dict[str, Any]
    """Its `network` and its `errors`. From tracks, also the `behaviour` of the recording and of its own run."""
    weights: Weights = field(repr=False)
    scene: Scene = field(repr=False)
    """A scene that runs it. From tracks, that starts from their first frame, and shows them beside it."""
    figure: NDArray[np.uint8] | None = field(default=None, repr=False)
    """From tracks, an RGBA picture of the distributions in the recording and in the rule's own run."""

    def save(self, path: Path) -> None:
        """Writes the weights as a safetensors file."""
        self.weights.save(path)

    def save_scene(self, path: Path) -> None:
        """Writes a scene file that runs the rule, such as `fish.toml`, with `fish.safetensors` beside it.

        A rule from tracks also gets its initial state, as `fish.start.csv`.
        """
        file = pathlib.Path(path)
        if file.suffix != ".toml":
            raise ValueError(f"{path}: the name of a scene file must end in .toml")
        self.save(weights := file.with_suffix(".safetensors"))
        keys: dict[str, Any] = {"rule.weights": weights, "beside.kind": None, "beside.tracks": None}
        if self.scene["particles.from"] is not None:
            Simulation(self).save(start := file.with_suffix(".start.csv"))
            keys["particles.from"] = start
        Simulation(self, keys).save(file)


def train_rule(
    scene: Any = None,
    *,
    tracks: ArrayLike | Path | None = None,
    radius: float | None = None,
    fps: float | None = None,
    box: ArrayLike | None = None,
    smooth: float = 0,
    window: int | None = None,
    arena: str = "auto",
    columns: str = "",
    network: str = "auto",
    plain: bool = False,
    psi: Sequence[int] | None = None,
    message: int | None = None,
    phi: Sequence[int] | None = None,
    steps: int | None = None,
    seed: int = 0,
) -> LearnedRule:
    """Learns a rule from a scene's own rule, or from recorded tracks.

    `tracks` is an array of (frames, particles, axes) with NaN for a missing position, or a tracker's file. It needs
    `radius`, how far an animal sees, and `fps`. `box` gives the sides of a world that wraps. The other arguments are
    the flags of `flockfield train rule`. A poor fit prints a warning, which is also `report["warning"]`.
    """
    options = {
        "network": str(network),
        "plain": bool(plain),
        "psi": None if psi is None else [whole("psi", width) for width in psi],
        "message": None if message is None else whole("message", message),
        "phi": None if phi is None else [whole("phi", width) for width in phi],
        "steps": None if steps is None else whole("steps", steps, 1, 100_000),
        "seed": whole("seed", seed),
    }
    if (scene is None) == (tracks is None) or isinstance(scene, np.ndarray):
        raise ValueError("train_rule: its first argument is a scene; give tracks by name, as tracks=, radius= and fps=")
    figure = None
    with Bar() as bar, tempfile.TemporaryDirectory() as scratch:
        if tracks is None:
            teacher = Scene(scene)
            contents, fit = _core.train_from_scene(teacher._core, options, bar)
            own = Scene(teacher, {"rule.kind": "learned", "rule.radius": None, "rule.weights": contents})
        else:
            axes = 2
            if not isinstance(tracks, str | os.PathLike):
                array = floats("tracks", tracks)
                if array.ndim != 3:
                    raise ValueError(f"tracks: their shape is {array.shape}, but must be (frames, particles, axes)")
                axes = array.shape[-1]
                np.save(tracks := pathlib.Path(scratch, "tracks.npy"), array)
            sides = None if box is None else floats("box", box)
            recording = {
                "path": tracks,
                "columns": str(columns),
                "radius": number("radius", radius),
                "fps": number("fps", fps),
                "wrap": None if sides is None else [float(sides)] * axes if sides.ndim == 0 else sides.ravel().tolist(),
                "smooth": number("smooth", smooth),
                "window": None if window is None else whole("window", window),
                "arena": str(arena),
            }
            contents, fit, replay, pixels = _core.train_from_tracks(recording, scratch, options, bar)
            own, figure = Scene(replay), image(pixels)
    report = json.loads(fit)
    return LearnedRule(report.pop("error"), report, _weights.parse(contents), own, figure)


def train_field(
    text: str | None = None,
    *,
    image: Path | None = None,
    points: ArrayLike | None = None,
    font: Path | None = None,
    fill: bool = False,
    steps: int | None = None,
    seed: int = 0,
) -> Weights:
    """Trains a field that moves particles onto a text, a picture or an SVG, or points of shape (n, 2).

    Run it with `Simulation("word", {"rule.weights": weights})`.
    """
    if sum(given is not None for given in (text, image, points)) != 1:
        raise ValueError("train_field: give one of text, image= and points=")
    target = {
        "text": text,
        "font": font and os.fspath(font),
        "image": image,
        "points": b"" if points is None else rows("points", points, (2,)).tobytes(),
    }
    count = None if steps is None else whole("steps", steps)
    with Bar() as bar:
        return _weights.parse(_core.train_field(target, bool(fill), count, whole("seed", seed), bar))


def train_grow(
    image: Path | None = None,
    *,
    text: str | None = None,
    font: Path | None = None,
    particles: int | None = None,
    hidden: int | None = None,
    steps: int | None = None,
    seed: int = 0,
) -> tuple[Weights, dict[str, dict[str, float]]]:
    """Trains particles to grow into a picture, an SVG or a text. The arguments are the flags of `train grow`.

    It returns the weights, and the `psnr` and `overlap` at `step_128`, at `step_1024` and when `healed`. Run the
    weights with `Simulation("grow", {"rule.weights": weights})`.
    """
    if (image is None) == (text is None):
        raise ValueError("train_grow: give either a picture or text=")
    target = {"text": text, "font": font and os.fspath(font), "image": image, "points": b""}
    sizes = {"particles": particles, "hidden": hidden, "steps": steps}
    growth = {name: None if size is None else whole(name, size, 1) for name, size in sizes.items()}
    with Bar() as bar:
        contents, report = _core.train_grow(target, growth | {"seed": whole("seed", seed)}, bar)
    return _weights.parse(contents), json.loads(report)


def compare(scene: Any, weights: Any, *, particles: int = 4000, steps: int = 600) -> dict[str, Any]:
    """Compares a learned rule with the scene's written one.

    It returns what `flockfield compare --json` prints, and an RGBA picture as `figure`.
    """
    sizes = whole("particles", particles, 1), whole("steps", steps)
    with Bar() as bar:
        report, pixels = _core.compare(Scene(scene)._core, _weights.contents_of(weights), *sizes, bar)
    return dict(json.loads(report)) | {"figure": image(pixels)}


def sweep(
    scene: Any,
    key: str,
    values: ArrayLike,
    statistics: str | Sequence[str] = "polarisation",
    *,
    seeds: int = 5,
    burn_in: int = 1000,
    steps: int = 1000,
    every: int = 10,
) -> dict[str, Floats]:
    """Measures statistics at each of the `values` of a key, over `steps` steps that follow `burn_in` others.

    It returns columns: the key's values, each statistic's mean over the seeds, and its standard error as `NAME_error`.
    """
    numbers = floats("values", values).ravel()
    names = [statistics] if isinstance(statistics, str) else list(statistics)
    lengths = (
        whole("seeds", seeds, 1, 10_000),
        whole("burn_in", burn_in),
        whole("steps", steps, 1),
        whole("every", every, 1),
    )
    with Bar() as bar:
        results = _core.sweep(Scene(scene)._core, key, numbers.tolist(), names, lengths, bar)
    table = {key: numbers}
    for name in names:
        table[name], table[f"{name}_error"] = np.array(results[name], np.float64).reshape(-1, 2).T
    return table

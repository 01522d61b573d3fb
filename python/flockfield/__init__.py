"""Millions of interacting particles on any GPU, with NumPy in and out.

>>> import flockfield as ff
>>> sim = ff.Simulation("boids", {"particles.count": 1000, "world.size": [0.3, 0.3]})
>>> sim.run(60)
>>> sim.positions.shape
(1000, 2)
"""

import os as _os
import sys as _sys

from . import _core
from ._learning import LearnedRule, compare, sweep, train_field, train_grow, train_rule
from ._neighbours import neighbours
from ._scene import Scene
from ._simulation import Animation, Simulation
from ._weights import Weights

__version__ = _core.__version__
__all__ = [
    "Animation",
    "LearnedRule",
    "Scene",
    "Simulation",
    "Weights",
    "adapter",
    "compare",
    "neighbours",
    "scenes",
    "sweep",
    "train_field",
    "train_grow",
    "train_rule",
]

# Outside a desktop session, Mesa's device selection layer prints errors about a missing Wayland socket.
if _sys.platform == "linux" and "XDG_RUNTIME_DIR" not in _os.environ:
    _os.environ.setdefault("NODEVICE_SELECT", "1")


def adapter() -> str:
    """The name of the GPU in use. The environment variable WGPU_ADAPTER_NAME chooses another."""
    return _core.adapter()


def scenes() -> list[str]:
    """The names of the built-in scenes."""
    return _core.scenes()

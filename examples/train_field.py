"""Trains a field in NumPy, from a circle to a star, and writes it in flockfield's format.

    pip install numpy safetensors
    python3 examples/train_field.py star.safetensors
    flockfield word --set rule.weights=star.safetensors

The viewer watches the file, so running this again replaces the field while the particles move.
docs/formats.md gives the layout.
"""

import json
import sys
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

Array = NDArray[np.float64]
STEPS, BATCH = 1500, 128
random = np.random.default_rng(1)

# Random Fourier features. Each row has a frequency, in radians per unit of x, y and t.
waves = random.normal(size=(10, 3)) * [4.0, 4.0, 1.0]


def features(raw: Array) -> Array:
    """The network's inputs: x, y and t, followed by the sine and cosine of each wave."""
    angles = raw @ waves.T
    return np.hstack([raw, np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(raw), -1)])


def batch() -> tuple[Array, Array]:
    """Points on the straight paths from the circle to the star, and the velocities along them."""
    angle = random.uniform(0, 2 * np.pi, (BATCH, 1))
    t = random.uniform(0, 1, (BATCH, 1))
    direction = np.hstack([np.cos(angle), np.sin(angle)])
    start = 0.5 * direction
    goal = (1 + 0.3 * np.cos(5 * angle)) * direction
    return features(np.hstack([start + t * (goal - start), t])), goal - start


def train() -> dict[str, Array]:
    """Fits a ReLU network to the velocities with Adam, minimising the squared error."""
    tensors: dict[str, Array] = {}
    for layer, (inputs, outputs) in enumerate(pairwise([3 + 2 * len(waves), 32, 32, 2])):
        tensors[f"layers.{layer}.weight"] = random.normal(size=(outputs, inputs)) / np.sqrt(2 * inputs)
        tensors[f"layers.{layer}.bias"] = np.zeros(outputs)
    means, squares = ({name: np.zeros_like(tensor) for name, tensor in tensors.items()} for _ in range(2))
    for step in range(STEPS):
        x, velocity = batch()
        # The forward pass keeps the input of each layer for the backward pass.
        units = [x]
        for layer in range(3):
            x = x @ tensors[f"layers.{layer}.weight"].T + tensors[f"layers.{layer}.bias"]
            x = np.maximum(x, 0) if layer < 2 else x
            units.append(x)
        # The backward pass. `slope` is the gradient of the loss for the current layer's output.
        slope = (x - velocity) / BATCH
        rate = 0.005 * (1 + np.cos(np.pi * step / STEPS))
        for layer in reversed(range(3)):
            gradients = {f"layers.{layer}.weight": slope.T @ units[layer], f"layers.{layer}.bias": slope.sum(axis=0)}
            slope = slope @ tensors[f"layers.{layer}.weight"] * (units[layer] > 0)
            for name, gradient in gradients.items():
                means[name] += 0.1 * (gradient - means[name])
                squares[name] += 0.01 * (gradient**2 - squares[name])
                tensors[name] -= rate * means[name] / (np.sqrt(squares[name]) + 1e-10)
    return tensors


if __name__ == "__main__":
    metadata = {
        "kind": "field",
        "features": json.dumps(waves.tolist()),
        "frame": json.dumps([[-1.3, -1.3], [1.3, 1.3]]),
        "source": json.dumps([{"centre": [0, 0], "axes": [[0.5, 0], [0, 0.5]]}]),
    }
    save_file(train(), sys.argv[1], metadata)

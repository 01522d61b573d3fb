"""Trains a learned rule in PyTorch, and saves weights that flockfield runs.

    flockfield train rule --scene flock.toml --examples-out examples.npz
    python3 train_rule.py examples.npz rule.safetensors [STEPS]
    flockfield flock.toml --set rule.kind=learned --set rule.weights=rule.safetensors

The weights are saved every 100 steps, and the viewer loads them each time. docs/formats.md describes both files.
"""

import json
import os
import sys

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

MESSAGE = 16
BATCH = 256


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    layers = [nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, outputs)]
    return nn.Sequential(*layers)


class Rule(nn.Module):  # type: ignore[misc]
    """The names `psi`, `phi` and `skip`, and the pools, are fixed. The widths and the depths are yours."""

    def __init__(self, psi_inputs: int, own_inputs: int, axes: int) -> None:
        super().__init__()
        self.psi = perceptron(psi_inputs, 32, MESSAGE)
        self.phi = perceptron(3 * MESSAGE + own_inputs, 64, axes)
        self.skip = nn.Linear(3 * MESSAGE + own_inputs, axes)

    def forward(self, seen: Tensor, counts: Tensor, own: Tensor) -> Tensor:
        """`seen` has a row for each neighbour, particle by particle. `counts` says how many each particle has."""
        total = torch.zeros(len(counts), MESSAGE).index_add(0, torch.repeat_interleave(counts), self.psi(seen))
        mean = total / counts.clamp(min=1)[:, None]
        units = [group / (group.square().sum(1, keepdim=True) + 1e-4).sqrt() for group in mean.split(4, dim=1)]
        pooled = torch.cat([total / 8, mean, *units, own], dim=1)
        return self.phi(pooled) + self.skip(pooled)


def main() -> None:
    examples_path, weights_path = sys.argv[1:3]
    steps = int(sys.argv[3]) if len(sys.argv) > 3 else 4000
    file = np.load(examples_path)
    metadata = json.loads(file["metadata"][0]) | {"kind": "rule", "activation": "relu"}
    data = {name: torch.from_numpy(file[name]) for name in file.files if name != "metadata"}
    seen = data["psi_inputs"].split(data["neighbour_counts"].tolist())

    torch.manual_seed(0)
    rule = Rule(data["psi_inputs"].shape[1], data["own_inputs"].shape[1], data["outputs"].shape[1])
    adam = torch.optim.Adam(rule.parameters(), lr=0.02, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, steps)

    def loss_of(chosen: Tensor) -> Tensor:
        neighbours = torch.cat([seen[index] for index in chosen.tolist()])
        error = rule(neighbours, data["neighbour_counts"][chosen], data["own_inputs"][chosen]) - data["outputs"][chosen]
        # Where a speed limit hid part of a recorded acceleration, that part does not count.
        hidden = data["hidden_directions"][chosen]
        error = error - hidden * (hidden * error).sum(1, keepdim=True)
        return (data["weights"][chosen, None] * error).square().sum(1).mean()

    fitted = (~data["held_out"]).nonzero()[:, 0]
    held_out = data["held_out"].nonzero()[::8, 0]
    for step in range(1, steps + 1):
        adam.zero_grad()
        loss_of(fitted[torch.randint(len(fitted), (BATCH,))]).backward()
        adam.step()
        schedule.step()
        if step % 100 == 0 or step == steps:
            # Renaming a finished file means that the viewer never reads half of one.
            save_file(rule.state_dict(), f"{weights_path}.part", metadata)
            os.replace(f"{weights_path}.part", weights_path)
            with torch.no_grad():
                print(f"step {step}: held-out error {loss_of(held_out).sqrt():.3f}", flush=True)


if __name__ == "__main__":
    main()

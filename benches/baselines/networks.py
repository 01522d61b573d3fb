"""The PyTorch baseline for the learned rules: one step of the 11-64-64-2 field, its training, Deep Sets and growth.

    python3 networks.py [PARTICLES]

Prints one JSON line per measurement. The workloads are defined in docs/performance.md.
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

DEVICE = "cuda"
NEIGHBOURS = 57
OCTAVES = math.pi * 2.0 ** torch.arange(4, device=DEVICE)


def network() -> nn.Module:
    layers = [nn.Linear(11, 64), nn.LeakyReLU(), nn.Linear(64, 64), nn.LeakyReLU(), nn.Linear(64, 2)]
    return nn.Sequential(*layers).to(DEVICE)


def features(x: Tensor, t: Tensor) -> Tensor:
    return torch.cat([x, t, torch.sin(t * OCTAVES), torch.cos(t * OCTAVES)], dim=1)


def median_ms(work: Callable[[], object], repeats: int) -> float:
    samples = []
    for _ in range(6):
        torch.cuda.synchronize()
        begin = time.perf_counter()
        for _ in range(repeats):
            work()
        torch.cuda.synchronize()
        samples.append((time.perf_counter() - begin) * 1e3 / repeats)
    # The first sample is the warm-up.
    return round(statistics.median(samples[1:]), 4)


def field_step(particles: int, dtype: torch.dtype, compiled: bool) -> float:
    net = network().to(dtype)
    x = torch.randn(particles, 2, device=DEVICE)
    t = torch.rand(particles, 1, device=DEVICE)

    def step(x: Tensor, t: Tensor) -> Tensor:
        return x + net(features(x, t).to(dtype)).float() / 150

    chosen = torch.compile(step) if compiled else step
    with torch.no_grad():
        return median_ms(lambda: chosen(x, t), 50)


def deep_sets_step(particles: int, dtype: torch.dtype, compiled: bool) -> float:
    """The default perceptrons over a ready list of 57 neighbours each. Equal counts let it sum without atomics."""

    def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
        first, second = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden)
        return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.Linear(hidden, outputs)).to(DEVICE, dtype)

    def unit(vectors: Tensor, softening: float = 1e-8) -> Tensor:
        return vectors * (vectors.square().sum(-1, keepdim=True) + softening).rsqrt()

    psi, phi, skip = perceptron(24, 32, 16), perceptron(51, 64, 2), nn.Linear(51, 2).to(DEVICE, dtype)
    hats = torch.arange(16, device=DEVICE)
    neighbours = nearby_neighbours(particles)

    def step(x: Tensor, v: Tensor) -> Tensor:
        ahead = unit(v)
        left = torch.stack([-ahead[:, 1], ahead[:, 0]], dim=1)

        def in_frame(vectors: Tensor) -> Tensor:
            return torch.stack([(vectors * axis[:, None]).sum(-1) for axis in (ahead, left)], dim=-1)

        offset, theirs, own = in_frame(x[neighbours] - x[:, None]), in_frame(v[neighbours]), in_frame(v[:, None])
        place = 15 * offset.norm(dim=-1, keepdim=True).sqrt()
        seen = torch.cat([(1 - (place - hats).abs()).relu(), unit(offset), offset, theirs - own, unit(theirs)], dim=-1)
        total = psi(seen.to(dtype)).float().sum(1)
        mean = total / NEIGHBOURS
        crowding = torch.full_like(v[:, :1], math.log1p(NEIGHBOURS) / 4)
        pooled = torch.cat([total / 8, mean, unit(mean.view(-1, 4, 4), 1e-4).flatten(1), own[:, 0], crowding], dim=1)
        output = (phi(pooled.to(dtype)) + skip(pooled.to(dtype))).float()
        return v + (output[:, :1] * ahead + output[:, 1:] * left) / 60

    chosen = torch.compile(step) if compiled else step
    x, v = torch.rand(2, particles, 2, device=DEVICE) / 2
    with torch.no_grad():
        return median_ms(lambda: chosen(x, v), 2)


def nearby_neighbours(particles: int) -> Tensor:
    """The neighbours are near in memory, as they are after a sort by cell."""
    nearby = torch.randint(-100, 100, (particles, NEIGHBOURS), device=DEVICE)
    return (torch.arange(particles, device=DEVICE)[:, None] + nearby) % particles


def grow_step(particles: int, dtype: torch.dtype, compiled: bool) -> float:
    """An organism's two passes and its network, over a ready list of 57 neighbours each. Half the particles update."""
    update = nn.Sequential(nn.Linear(66, 128), nn.ReLU(), nn.Linear(128, 18)).to(DEVICE, dtype)
    neighbours = nearby_neighbours(particles)

    def squashed(vectors: Tensor) -> Tensor:
        length = vectors.square().sum(-1, keepdim=True).sqrt().clamp(min=1e-6)
        return vectors * length.log1p() / length

    def step(x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        q = x[neighbours] - x[:, None]
        distance = q.square().sum(-1, keepdim=True).sqrt().clamp(min=1e-10)
        smoothing = (1 - distance.square()).relu() ** 3
        slope = (1 - distance).relu().square() * q / distance
        volume = (1 / smoothing.sum(1).clamp(min=1))[neighbours]
        theirs = state[neighbours]
        weight = volume * slope
        xx, xy, yy = ((q[..., a] * weight[..., b]).sum(1, keepdim=True) for a, b in [(0, 0), (0, 1), (1, 1)])
        xx, yy = xx + 0.005, yy + 0.005
        along_x, along_y = ((weight[..., axis, None] * (theirs - state[:, None])).sum(1) for axis in (0, 1))
        corrected = torch.stack([yy * along_x - xy * along_y, xx * along_y - xy * along_x], dim=-1)
        gradients = squashed(corrected / (xx * yy - xy * xy)[..., None]).flatten(1)
        seen = torch.cat([state, (volume * smoothing * theirs).sum(1), gradients, squashed(slope.sum(1))], dim=1)
        output = update(seen.to(dtype)).float() * (torch.rand_like(x[:, :1]) < 0.5)
        move = output[:, 16:]
        return x + 0.5 * move / (1 + move.norm(dim=1, keepdim=True)), state + output[:, :16]

    chosen = torch.compile(step) if compiled else step
    x, state = torch.rand(particles, 2, device=DEVICE), torch.rand(particles, 16, device=DEVICE)
    with torch.no_grad():
        return median_ms(lambda: chosen(x, state), 2)


def training_step(batch: int, graphed: bool) -> float:
    net = network()
    source, target = torch.randn(2, 12_000, 2, device=DEVICE)
    adam = torch.optim.Adam(net.parameters(), lr=1e-3, fused=True, capturable=True)

    def step() -> None:
        pick = torch.randint(len(source), (batch,), device=DEVICE)
        t = torch.rand(batch, 1, device=DEVICE)
        x0, x1 = source[pick], target[pick]
        adam.zero_grad()
        nn.functional.mse_loss(net(features(torch.lerp(x0, x1, t), t)), x1 - x0).backward()
        adam.step()

    if not graphed:
        return median_ms(step, 200)
    with torch.cuda.stream(torch.cuda.Stream()):
        median_ms(step, 1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return median_ms(graph.replay, 200)


def main() -> None:
    particles = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    for dtype in (torch.float32, torch.float16):
        for compiled in (False, True):
            for workload, step in [("field", field_step), ("perceptrons", deep_sets_step), ("grow", grow_step)]:
                row = {"workload": workload, "particles": particles, "dtype": str(dtype), "compiled": compiled}
                print(json.dumps(row | {"ms_per_step": step(particles, dtype, compiled)}), flush=True)
    for graphed in (False, True):
        row = {"workload": "train-field", "batch": 1024, "cuda_graph": graphed}
        print(json.dumps(row | {"ms_per_step": training_step(1024, graphed)}), flush=True)


if __name__ == "__main__":
    main()

"""The PyTorch baseline for the learned rules: one step of the 11-64-64-2 field, and its training.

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
            row = {"workload": "field", "particles": particles, "dtype": str(dtype), "compiled": compiled}
            print(json.dumps(row | {"ms_per_step": field_step(particles, dtype, compiled)}), flush=True)
    for graphed in (False, True):
        row = {"workload": "train-field", "batch": 1024, "cuda_graph": graphed}
        print(json.dumps(row | {"ms_per_step": training_step(1024, graphed)}), flush=True)


if __name__ == "__main__":
    main()

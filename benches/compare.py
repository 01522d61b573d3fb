"""Runs the benchmarks beside their baselines on one card, and prints the tables of docs/performance.md.

    python3 benches/compare.py target/release/flockfield [steps] [networks] [pictures]

It exits with 1 if a neighbour count differs from the baseline's, or a time is over its limit.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Report = dict[str, Any]
BASELINES = Path(__file__).parent / "baselines"
# The workload, its particles and steps, and the most that it may take in times its baseline.
STEPS = [
    ("boids", 1_000_000, 600, 1.25),
    ("life", 1_000_000, 600, 1.25),
    ("circles", 1_000_000, 200, 1.25),
    ("boids", 10_000_000, 600, None),
    ("boids", 12_000, 600, None),
]
FRAME_LIMIT_MS = 1.5
VIDEO_LIMIT_S = 20.0

failures: list[str] = []


def check(holds: bool, claim: str) -> None:
    if not holds:
        failures.append(claim)


def output(*command: object, env: dict[str, str] | None = None) -> str:
    return subprocess.run(
        [str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True, env=env
    ).stdout


def bench(program: str, workload: str, *options: object) -> Report:
    report: Report = json.loads(output(program, "bench", workload, *options, "--json"))
    return report


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*headings: str) -> None:
    print()
    row(*headings)
    row(*["---"] * len(headings))


def steps(program: str, scratch: Path) -> None:
    cuda = scratch / "step"
    output("nvcc", "-O3", "-use_fast_math", "-std=c++17", "-arch=native", BASELINES / "step.cu", "-o", cuda)
    table(
        "workload", "particles", "neighbours", "ms a step", "CUDA", "ratio", "hash", "sort", "ranges", "force", "error"
    )
    sort_ms = 0.0
    for workload, particles, count, limit in STEPS:
        theirs = json.loads(output(cuda, workload, particles, count))
        ours = bench(program, workload, "--particles", particles, "--steps", count)
        name, ratio = f"{workload} at {particles:,}", ours["ms_per_step"] / theirs["ms_per_step"]
        first, last = ours["neighbours_first"], ours["neighbours_last"]
        times = [f"{ms:.3f}" for ms in (ours["ms_per_step"], theirs["ms_per_step"])]
        passes = [f"{ms:.3f}" for ms in ours["passes_ms"].values()]
        error = ours["velocity_error"]
        row(workload, f"{particles:,}", f"{first:.3f} to {last:.1f}", *times, f"{ratio:.2f}", *passes, f"{error:.0e}")
        check(abs(first - theirs["neighbours_first"]) <= 0.01, f"{name}: the first neighbours")
        check(abs(last / theirs["neighbours_last"] - 1) <= 0.05, f"{name}: the last neighbours")
        check(error <= 1e-4, f"{name}: the CPU twin")
        check(limit is None or ratio <= limit, f"{name}: at most {limit} times CUDA")
        sort_ms = sort_ms or theirs["sort32_ms"]
    ours = bench(program, "sort")
    print(f"\nsort of 1M pairs: {ours['ms_per_step']:.3f} ms, of which passes {ours['passes_ms']['sort']:.3f}", end="")
    print(f"; CUB {sort_ms:.3f} ms\non {ours['adapter']}")


def networks(program: str, scratch: Path) -> None:
    lines = [json.loads(line) for line in output(sys.executable, BASELINES / "networks.py").splitlines()]

    def pytorch(key: str, value: object) -> float:
        return float(min(line["ms_per_step"] for line in lines if line.get(key) == value))

    table("workload", "ms a step", "PyTorch", "ratio", "default network", "error")
    for command, theirs, limit in [
        ("field", pytorch("dtype", "torch.float16"), 0.25),
        ("field --portable", pytorch("dtype", "torch.float32"), 0.4),
        ("train-field", pytorch("workload", "train-field"), 0.5),
        ("train-field --portable", pytorch("workload", "train-field"), 0.5),
    ]:
        ours = bench(program, *command.split())
        ms, error = ours["ms_per_step"], ours.get("velocity_error", ours.get("gradient_error"))
        default = ours["default_network_ms_per_step"]
        row(command, f"{ms:.3f}", f"{theirs:.3f}", f"{ms / theirs:.2f}", f"{default:.3f}", f"{error:.0e}")
        check(ms / theirs <= limit, f"{command}: at most {limit} times PyTorch")

    table("text", "form", "seconds", "mean", "p95", "coverage")
    for text, form, mean in [("FIELD", "field", 0.15), ("Hamburgefonts", "auto", 0.3), ("B8&g@", "auto", 0.3)]:
        weights = scratch / "field.safetensors"
        ours = json.loads(output(program, "train", "field", "--text", text, "--form", form, "-o", weights, "--json"))
        landing = ours["landing_percent"]
        row(text, ours["form"], f"{ours['seconds']:.2f}", *(f"{percent:.3f}" for percent in landing.values()))
        check(landing["mean"] <= mean and ours["seconds"] <= 0.5, f"{text}: within {mean}% in 0.5 s")


def pictures(program: str, scratch: Path) -> None:
    frame_ms = bench(program, "frame")["ms_per_step"]
    check(frame_ms <= FRAME_LIMIT_MS, f"a frame in {FRAME_LIMIT_MS} ms")
    # An ffmpeg that only drains its pipe leaves the encoder out of the time.
    drain = scratch / "ffmpeg"
    drain.write_text("#!/bin/sh\nexec cat >/dev/null\n")
    drain.chmod(0o755)
    env = os.environ | {"PATH": f"{scratch}{os.pathsep}{os.environ['PATH']}"}
    began = time.perf_counter()
    output(program, "run", "boids", "--steps", 600, "--video", scratch / "video.mp4", env=env)
    seconds = time.perf_counter() - began
    check(seconds < VIDEO_LIMIT_S, f"600 frames in {VIDEO_LIMIT_S} s")
    print(
        f"\nframe: {frame_ms:.3f} ms\n600 frames of 1080p video, start-up included, the encoder aside: {seconds:.1f} s"
    )


def main() -> None:
    program = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        for part in (steps, networks, pictures):
            if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
                part(program, Path(scratch))
    for claim in failures:
        print(f"MISSED: {claim}")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()

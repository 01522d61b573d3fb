"""Runs the benchmarks and their baselines on one card, and prints the tables of docs/performance.md.

    python3 benches/compare.py target/release/flockfield [steps] [loads] [networks] [growth] [studies] [pictures]

It needs nvcc, PyTorch and NVIDIA Warp. It exits with 1 if a neighbour count differs from a baseline's, or a time
is over its limit.
"""

import functools
import itertools
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Report = dict[str, Any]
BASELINES = Path(__file__).parent / "baselines"
# Each row has a workload, its particles, its steps, and the maximum ratio of its time to that of tuned CUDA.
STEPS = [
    ("boids", 1_000_000, 600, 1.15),
    ("life", 1_000_000, 600, 1.1),
    ("circles", 1_000_000, 200, 1.1),
    ("learned", 1_000_000, 600, 3.0),
    ("boids", 12_000, 600, 1.3),
    ("boids", 10_000_000, 600, 1.15),
    ("boids", 50_000_000, 100, 1.25),
]
WARP_ROWS = [("boids", 1_000_000), ("circles", 1_000_000)]
# The lower bound on the time of the arithmetic and the memory traffic of a million boids, on an H100.
LOWER_BOUND_MS = 0.06
FLOCK = "world.size = [0.464, 0.464]\nparticles.count = 4000\nmotion = { min_speed = 0.1, max_speed = 0.25 }"
FRAME_LIMIT_MS = 0.45
VIDEO_LIMIT_S = 20.0

failures: list[str] = []


def check(holds: bool, claim: str) -> None:
    """Records a failure for the end, so that the remaining benchmarks still run."""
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


@functools.cache
def compiled(name: str, scratch: Path) -> Path:
    program = scratch / name
    output("nvcc", "-O3", "-use_fast_math", "-std=c++17", "-arch=native", BASELINES / f"{name}.cu", "-o", program)
    return program


@functools.cache
def baseline(*command: object) -> Report:
    report: Report = json.loads(output(*command).splitlines()[-1])
    return report


def steps(program: str, scratch: Path) -> None:
    passes = ["hash", "ranges", "sort", "force"]
    table("workload", "particles", "neighbours", "ours", "tuned CUDA", "ratio", "plain CUDA", "Warp", *passes, "error")
    reports = {}
    for workload, particles, count, limit in STEPS:
        work = (workload.replace("learned", "boids"), particles, count)
        theirs = {name: baseline(compiled(name, scratch), *work) for name in ("tuned", "step")}
        if (workload, particles) in WARP_ROWS:
            theirs["Warp"] = baseline(sys.executable, BASELINES / "warp_step.py", *work)
        ours = reports[workload, particles] = bench(program, workload, "--particles", particles, "--steps", count)
        ratio = ours["ms_per_step"] / theirs["tuned"]["ms_per_step"]
        first = ours["neighbours_first"]
        last = ours["neighbours_last"]
        error = ours["velocity_error"]
        ms = {name: f"{report['ms_per_step']:.3f}" for name, report in (theirs | {"ours": ours}).items()}
        times = [ms["ours"], ms["tuned"], f"{ratio:.2f}", ms["step"], ms.get("Warp", "")]
        parts = [f"{ours['passes_ms'][part]:.3f}" for part in passes]
        row(workload, f"{particles:,}", f"{first:.3f} to {last:.1f}", *times, *parts, f"{error:.0e}")

        title = f"{workload} at {particles:,}"
        for name, report in theirs.items():
            # Warp's particles start at other random places than ours and CUDA's.
            tolerance = 0.1 if name == "Warp" else 0.01
            check(abs(first - report["neighbours_first"]) <= tolerance, f"{title}: the first neighbours of {name}")
            check(abs(last / report["neighbours_last"] - 1) <= 0.05, f"{title}: the last neighbours of {name}")
        check(error <= 1e-4, f"{title}: agreement with the CPU reference")
        check(ratio <= limit, f"{title}: at most {limit} times tuned CUDA")

    boids = reports["boids", 1_000_000]
    boids_ms = boids["ms_per_step"]
    size = boids["bytes_per_particle"]
    user_ms = bench(program, "wgsl")["ms_per_step"]
    sort = bench(program, "sort")["ms_per_step"]
    cub = baseline(compiled("step", scratch), "boids", 1_000_000, 600)["sort32_ms"]
    print(f"\nboids: {boids_ms / LOWER_BOUND_MS:.1f} times the lower bound, {size} bytes each, on {boids['adapter']}")
    print(f"boids as a user's rule: {user_ms:.3f} ms, {user_ms / boids_ms:.2f} times the built-in")
    print(f"sort of 1M pairs: {sort:.3f} ms, CUB {cub:.3f} ms, ratio {sort / cub:.2f}")
    check(reports["boids", 10_000_000]["ms_per_step"] <= 10 * boids_ms, "10M boids: no slower each than 1M")
    check(size <= 80, "80 bytes a boid")
    check(user_ms <= 1.1 * boids_ms, "a user's rule: at most 1.1 times the built-in")
    check(sort <= 1.1 * cub, "the sort: at most 1.1 times CUB")


def loads(program: str, scratch: Path) -> None:
    table("workload", "neighbours", "ms a step")
    for command, limit in [
        ("boids --particles 1300021", math.inf),
        ("boids --neighbours 10", math.inf),
        ("boids --neighbours 500", math.inf),
        ("clump", math.inf),
        ("emitters --particles 10M", 1.0),
        ("analysis", 0.95),
    ]:
        ours = bench(program, *command.split())
        counts = [f"{ours[key]:.0f}" for key in ("neighbours_first", "neighbours_last") if ours.get(key)]
        row(command, " to ".join(counts), f"{ours['ms_per_step']:.3f}")
        check(ours["ms_per_step"] <= limit, f"{command}: at most {limit} ms")
    # A scene's time is the sum of its passes, so it includes the small cost of their timestamps.
    for scene in ("murmuration", "worms"):
        ours = json.loads(output(program, "run", scene, "--steps", 600, "--json"))
        row(f"the scene {scene}", f"{ours['neighbours']:.0f}", f"{sum(ours['passes_ms'].values()):.3f}")


def studies(program: str, scratch: Path) -> None:
    (scratch / "flock.toml").write_text(FLOCK)
    train = ["train", "rule", "--scene", scratch / "flock.toml", "-o", scratch / "rule.safetensors"]
    discover = ["discover", "--candidates", 1000, "-o", scratch / "finds"]
    print()
    for name, command, limit in [("train rule", train, 3), ("discover, 1,000 candidates", discover, 5)]:
        seconds = json.loads(output(program, *command, "--json"))["seconds"]
        print(f"{name}: {seconds:.2f} s")
        check(seconds <= limit, f"{name}: at most {limit} s")


@functools.cache
def pytorch_lines() -> list[Report]:
    return [json.loads(line) for line in output(sys.executable, BASELINES / "networks.py").splitlines()]


def pytorch(workload: str, dtype: str | None = None) -> float:
    """The best time of PyTorch's variants."""
    chosen = [line for line in pytorch_lines() if (line["workload"], line.get("dtype")) == (workload, dtype)]
    return float(min(line["ms_per_step"] for line in chosen))


def growth(program: str, scratch: Path) -> None:
    table("picture", "seed", "seconds", "dB at 128", "dB at 1,024", "overlap", "dB healed")
    for picture, seed in itertools.product(["fish", "flower", "butterfly"], [0, 1]):
        train = ["train", "grow", "--svg", f"built-in:{picture}.svg", "--seed", seed, "--json"]
        ours = json.loads(output(program, *train, "-o", scratch / "organism.safetensors"))
        grown, kept, healed = (ours[name]["psnr"] for name in ("step_128", "step_1024", "healed"))
        overlap, seconds = ours["step_1024"]["overlap"], ours["seconds"]
        row(picture, seed, f"{seconds:.1f}", f"{grown:.1f}", f"{kept:.1f}", f"{overlap:.3f}", f"{healed:.1f}")
        check(kept >= 30 and overlap >= 0.95 and healed >= 28, f"{picture}, seed {seed}: 30 dB, 0.95, and 28 dB healed")
        check(seconds <= 10, f"{picture}, seed {seed}: at most 10 s")
    ms = bench(program, "grow")["ms_per_step"]
    print(f"\ngrow: {ms:.3f} ms, PyTorch {pytorch('grow', 'torch.float32'):.3f} ms")


def networks(program: str, scratch: Path) -> None:
    table("workload", "ms a step", "PyTorch", "ratio", "default network", "error")
    for command, theirs, limit in [
        ("field", pytorch("field", "torch.float16"), 0.17),
        ("field --portable", pytorch("field", "torch.float32"), 0.27),
        ("perceptrons", pytorch("perceptrons", "torch.float32"), 0.2),
        ("train-field", pytorch("train-field"), 0.2),
        ("train-field --portable", pytorch("train-field"), 0.2),
    ]:
        ours = bench(program, *command.split())
        ms = ours["ms_per_step"]
        error = ours.get("velocity_error", ours.get("gradient_error"))
        default = ours.get("default_network_ms_per_step", ms)
        row(command, f"{ms:.3f}", f"{theirs:.3f}", f"{ms / theirs:.2f}", f"{default:.3f}", f"{error:.0e}")
        check(ms / theirs <= limit, f"{command}: at most {limit} times PyTorch")
    print(f"\nperceptrons in PyTorch with f16: {pytorch('perceptrons', 'torch.float16'):.3f} ms")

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

    def timed(*command: object) -> float:
        began = time.perf_counter()
        output(program, *command, env=env)
        return time.perf_counter() - began

    seconds = timed("run", "boids", "--steps", 600, "--video", scratch / "video.mp4")
    first = timed("run", "boids", "--steps", 1, "--png", scratch / "first.png")
    bare = timed("info")
    print(f"\nfrom launch to a first frame on disk and exit: {first:.2f} s; to open the device and exit: {bare:.2f} s")
    check(first <= 1, "a first frame in 1 s")
    check(seconds < VIDEO_LIMIT_S, f"600 frames in {VIDEO_LIMIT_S} s")
    print(
        f"frame: {frame_ms:.3f} ms\n600 frames of 1080p video, start-up included, without the encoder: {seconds:.1f} s"
    )


def main() -> None:
    program = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        for part in (steps, loads, networks, growth, studies, pictures):
            if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
                part(program, Path(scratch))
    for claim in failures:
        print(f"MISSED: {claim}")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()

"""Trains a rule on each teacher with the default command, and prints the table of errors in docs/learning.md.

    python3 benches/learning.py target/release/flockfield [TEACHER...] [--seeds 3]

The errors come from `compare`, on a run that was not used in training. It exits with 1 if one is over its limit.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
MAX_SECONDS = 10.0
SETS = ["scattered", "written_flock", "learned_flock"]


def teacher(name: str) -> list[str]:
    return [str(HERE / "teachers" / f"{name}.toml")]


# Each teacher has its scene and the limit on its error, for scattered particles and for the written rule's flock.
TEACHERS = {
    "boids": (teacher("boids"), 0.02),
    "boids-3d": (teacher("boids-3d"), 0.02),
    "life": (teacher("life"), 0.001),
    "swirl": (teacher("swirl"), 0.02),
    "vicsek": (teacher("vicsek"), 0.08),
    "chase": (teacher("chase"), 0.08),
    "blind-boids": (teacher("blind-boids"), 0.08),
    "couzin": ([str(HERE.parent / "examples/rules/couzin.toml"), "--set", "rule.noise=0"], 0.08),
}


def report(*command: object) -> Any:
    return json.loads(subprocess.run([*map(str, command), "--json"], check=True, stdout=subprocess.PIPE).stdout)


def spread(values: list[float], places: int) -> str:
    return " to ".join(dict.fromkeys(f"{value:.{places}f}" for value in (min(values), max(values))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the flockfield program")
    parser.add_argument("teachers", nargs="*", help="by default, all of them")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    missed = []
    print("| teacher | network | seconds | scattered | written flock | own flock |")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.teachers or TEACHERS:
            scene, limit = TEACHERS[name]
            files = [f"{folder}/{seed}.safetensors" for seed in range(arguments.seeds)]
            train = [arguments.program, "train", "rule", "--scene", *scene]
            trainings = [report(*train, "--seed", seed, "-o", file) for seed, file in enumerate(files)]
            first = report(arguments.program, "compare", *scene, *(f"--weights={file}" for file in files))
            rules = [first, *first["others"]]
            seconds = [training["seconds"] for training in trainings]
            errors = [[rule[part]["error"] for rule in rules] for part in SETS]
            networks = ", ".join(sorted({training["network"] for training in trainings}))
            cells = [name, networks, spread(seconds, 1), *(spread(values, 3) for values in errors)]
            print("|", " | ".join(cells), "|", flush=True)
            if not all(error <= limit for error in errors[0] + errors[1]) or max(seconds) > MAX_SECONDS:
                missed.append(f"MISSED: {name}, within {limit} in {MAX_SECONDS} s")
    sys.exit("\n".join(missed) or None)


if __name__ == "__main__":
    main()

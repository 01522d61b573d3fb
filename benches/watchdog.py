"""Finds the longest submission that heavy work would make on a slow GPU: python3 benches/watchdog.py FLOCKFIELD

With `FLOCKFIELD_SLOWDOWN=N`, the program splits its work as if the GPU were N times slower. It times each
submission, and multiplies that time by N. Windows resets a GPU after two seconds, and this script fails above one.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

LIMIT_SECONDS = 1.0
PICTURE = "--png out.png --steps"


def crowd(neighbours: int) -> str:
    """The command for a million boids with about this many neighbours each, and a neighbour limit just above that."""
    radius = (neighbours / 1e6 / 3.1416) ** 0.5
    keys = f"world.size=1,1 rule.radius={radius} grid.cell=0.125 grid.max_neighbours={int(1.3 * neighbours)}"
    return "run flocks " + " ".join(f"--set {key}" for key in keys.split())


# Each case has a slowdown and a command. A slow GPU has fewer cores, not slower threads, so multiplying the time is
# only valid while each submission still fills the fast GPU. That is why the densest case has a small slowdown.
CASES = {
    "a million boids": (100, f"run boids {PICTURE} 300"),
    "twenty million boids": (100, f"run flocks --set particles.count=20000000 --set world.size=43,24 {PICTURE} 3"),
    "two million emitted": (100, f"run fire {PICTURE} 200"),
    "a field": (100, f"run titles --portable {PICTURE} 100"),
    "a crowd of 2,000 neighbours, with links": (100, f"{crowd(2_000)} --set view.links=0.005 {PICTURE} 2"),
    "a collapse to 75,000 neighbours": (4, f"{crowd(75_000)} {PICTURE} 2"),
    "training a field": (100, "train field --text Hamburg -o out.safetensors"),
    "training a rule": (100, "train rule --scene cells -o out.safetensors"),
    "Discover": (100, "discover --candidates 1000 -o finds"),
}


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    longest = 0.0
    print("| work | times slower | longest submission, s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, (slowdown, command) in CASES.items():
            environment = os.environ | {"FLOCKFIELD_SLOWDOWN": str(slowdown)}
            result = subprocess.run(
                [program, *command.split()], cwd=folder, env=environment, capture_output=True, text=True, check=False
            )
            found = re.search(r"longest submission would take ([\d.]+) s", result.stderr)
            if result.returncode != 0 or not found:
                sys.exit(f"{name}: {result.stderr}")
            print(f"| {name} | {slowdown} | {found[1]} |", flush=True)
            longest = max(longest, float(found[1]))
    sys.exit(longest > LIMIT_SECONDS)


if __name__ == "__main__":
    main()

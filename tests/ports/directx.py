"""Runs the Windows build under Wine, and compares DirectX 12 with Vulkan: python3 tests/ports/directx.py FOLDER

FOLDER holds flockfield.exe, and Microsoft's d3dcompiler_47.dll beside it. The pictures are left there.
"""

import json
import math
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from PIL import Image, ImageChops, ImageStat

SCENES = {
    "worms": "--set particles.count=3000 --set world.size=1,0.56 --set view.zoom=1 --steps 20",
    "eels": "--set particles.count=1500 --set world.size=0.35,0.2,0.35 --steps 20",
    "constellation": "--steps 20",
    "attract": "--set particles.count=20000 --steps 30",
    "word": "--set particles.count=3000 --set rule.weights=field-1.safetensors --steps 100",
}
STATISTICS = ["particles", "mean_speed", "neighbours", "nearest", "clusters"]
# Two compilers may round differently, so the statistics may differ by this relative error.
TOLERANCE = 1e-3
# The largest allowed mean difference of the pixels, out of 255.
PIXEL_TOLERANCE = 0.1


def run(folder: Path, name: str, backend: str) -> tuple[dict[str, Any], Image.Image]:
    picture = f"{name}-{backend}.png"
    arguments = f"flockfield.exe run {name} {SCENES[name]} --size 640x360 --png {picture} --json".split()
    command = shlex.split(os.environ.get("WINE", "wine")) + arguments
    environment = os.environ | {"WGPU_BACKEND": backend}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{name} on {backend}: {result.stderr[-1000:]}")
    return json.loads(result.stdout), Image.open(folder / picture).convert("RGB")


def main() -> None:
    folder = Path(sys.argv[1])
    has_failed = False
    for name in SCENES:
        found, drawn = run(folder, name, "dx12")
        expected, reference = run(folder, name, "vulkan")
        # A statistic that could not be computed is null.
        errors = [
            math.inf if found[key] is None else abs(found[key] - expected[key]) / (abs(expected[key]) or 1)
            for key in STATISTICS
        ]
        pixels = max(ImageStat.Stat(ImageChops.difference(drawn, reference)).mean)
        # The count of colours makes sure that two blank pictures do not pass.
        agrees = max(errors) <= TOLERANCE and pixels <= PIXEL_TOLERANCE and len(reference.getcolors(1 << 24) or []) > 50
        verdict = "ok" if agrees else "FAILED"
        print(f"{verdict}: {name}: statistics differ by {max(errors):.1e}, and pixels by {pixels:.4f}", flush=True)
        has_failed |= not agrees
    sys.exit(has_failed)


if __name__ == "__main__":
    main()

"""Runs built-in scenes for ten simulated minutes, and fails if one collapses or its picture empties.

It writes a contact sheet of every scene at steps 600, 7,200 and 36,000. It needs a GPU, NumPy and Pillow.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

# The run pauses at each step in `STOPS`. The two intervals that end at `SETTLED` and `LAST` are timed.
SETTLED = 1_200
LAST = 36_000
STOPS = [600, SETTLED, 7_200, LAST - 600, LAST]
SHOWN = [600, 7_200, LAST]
# The neighbour count may grow by at most this factor after step `SETTLED`.
MAX_GROWTH = 2.0
# The lit area at the end must be at least this fraction of the lit area at step `SETTLED`.
MIN_FILL = 2 / 3
PICTURE = (1280, 720)
THUMBNAIL = (640, 360)
SCENES_PER_SHEET = 6


@dataclass
class Run:
    name: str
    neighbours: dict[int, float] = field(default_factory=dict)
    step_ms: dict[int, float] = field(default_factory=dict)
    pictures: dict[int, Image.Image] = field(default_factory=dict)

    @property
    def peak(self) -> float:
        return max(count for step, count in self.neighbours.items() if step >= SETTLED)

    def faults(self) -> list[str]:
        # Written with `not`, so that a NaN also counts as a collapse.
        collapsed = not self.peak <= MAX_GROWTH * self.neighbours[SETTLED]
        emptied = fill(self.pictures[LAST]) < MIN_FILL * fill(self.pictures[SETTLED])
        return ["collapsed"] * collapsed + ["emptied"] * emptied

    def row(self) -> str:
        neighbours = [f"{count:.0f}" for count in (self.neighbours[SETTLED], self.neighbours[LAST], self.peak)]
        fills = [f"{fill(self.pictures[step]):.2f}" for step in (SETTLED, LAST)]
        times = [f"{self.step_ms[step]:.3f}" for step in (SETTLED, LAST)]
        return " | ".join(["", self.name, *neighbours, *fills, *times, ", ".join(self.faults()) or "ok", ""]).strip()


def fill(picture: Image.Image) -> float:
    """The fraction of 32 by 18 tiles in which over a twentieth of the pixels stand out from the background."""
    pixels = np.asarray(picture.convert("L"), dtype=np.int16)
    darkest, lightest = np.percentile(pixels, [2, 98])
    # Ink lies on a pale background, and light on a dark one.
    background = lightest if np.median(pixels) > 160 else min(darkest, 16)
    stands_out = np.abs(pixels - background) > 24
    tiles = stands_out.reshape(18, picture.height // 18, 32, picture.width // 32).mean(axis=(1, 3))
    return float((tiles > 0.05).mean())


def run_scene(program: str, scene: str) -> Run:
    run = Run(Path(scene).stem)
    with tempfile.TemporaryDirectory() as folder:
        snapshot, picture = f"{folder}/run.flock", f"{folder}/picture.png"
        for begin, end in zip([0, *STOPS], STOPS):
            statistics = Path(folder, f"{end}.csv")
            command = [program, "run", *(["--resume", snapshot] if begin else [scene]), "--steps", str(end - begin)]
            command += ["--save", snapshot, "--png", picture, "--size", "{}x{}".format(*PICTURE)]
            command += ["--stats-out", str(statistics), "--stats-every", "600"]
            is_timed = end in (SETTLED, LAST)
            result = subprocess.run(command + ["--json"] * is_timed, capture_output=True, text=True, check=False)
            if result.returncode != 0:
                sys.exit(f"{scene}: {result.stderr}")
            if is_timed:
                passes = json.loads(result.stdout)["passes_ms"]
                run.step_ms[end] = sum(ms for name, ms in passes.items() if name not in ("analysis", "render"))
            for row in csv.DictReader(statistics.read_text().splitlines()):
                # The count is empty where the particles were too crowded to count.
                run.neighbours[int(row["step"])] = float(row["neighbours"] or "inf")
            run.pictures[end] = Image.open(picture).convert("RGB")
    return run


def contact_sheet(runs: list[Run]) -> Image.Image:
    width, height = THUMBNAIL
    sheet = Image.new("RGB", (width * len(SHOWN), height * len(runs)))
    for row, run in enumerate(runs):
        for column, step in enumerate(SHOWN):
            thumbnail = run.pictures[step].resize(THUMBNAIL, Image.Resampling.LANCZOS)
            label = f"{run.name}, step {step:,}, {run.neighbours[step]:.0f} neighbours"
            ImageDraw.Draw(thumbnail).text((8, 6), label, font_size=16, stroke_width=2, stroke_fill="black")
            sheet.paste(thumbnail, (column * width, row * height))
    return sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the flockfield program")
    parser.add_argument("folder", type=Path, help="where the contact sheets go")
    parser.add_argument("scenes", nargs="*", help="names or files; by default, every built-in scene")
    parser.add_argument(
        "--jobs", type=int, default=1, help="how many scenes to run at once; above 1, times are unreliable"
    )
    arguments = parser.parse_args()
    info = json.loads(subprocess.run([arguments.program, "info", "--json"], check=True, capture_output=True).stdout)
    scenes = arguments.scenes or [scene["name"] for scene in info["scenes"]]

    print("| scene | neighbours at 1,200 | at 36,000 | peak | fill at 1,200 | at 36,000 | ms at 1,200 | at 36,000 | |")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    runs = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for index, run in enumerate(pool.map(lambda scene: run_scene(arguments.program, scene), scenes)):
            print(run.row(), flush=True)
            runs.append(run)
            # The sheet is saved after every scene, so that an interrupted run keeps its results so far.
            number = index // SCENES_PER_SHEET
            contact_sheet(runs[number * SCENES_PER_SHEET :]).save(
                arguments.folder / f"sheet-{number + 1}.jpg", quality=88
            )
    sys.exit(any(run.faults() for run in runs))


if __name__ == "__main__":
    main()

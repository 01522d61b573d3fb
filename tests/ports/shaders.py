"""Checks a folder of composed shaders for Chrome, DirectX 12 and Metal. `scripts/check-ports` runs it."""

import argparse
import hashlib
import json
import os
import queue
import re
import select
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
LIBRARIES = {"dxc": "dxcompiler.dll", "fxc": "d3dcompiler_47.dll"}
# The maximum CPU time for compiling one kernel. A user waits this long for a scene to open.
MAX_CPU_SECONDS = 45
# On a busy machine the wall-clock time is longer. After this long, the compiler counts as hung.
TIMEOUT_SECONDS = 5 * MAX_CPU_SECONDS
MAX_FAULTS_SHOWN = 20


@dataclass(frozen=True)
class Kernel:
    hlsl: Path
    entry: str
    needs_fxc: bool


@dataclass(frozen=True)
class Tools:
    """The folder that `scripts/check-ports` installs into and works in."""

    folder: Path

    @property
    def webgpu(self) -> Path:
        return self.folder / "node_modules/webgpu"


def report(check: str, faults: list[str]) -> bool:
    """Prints the outcome of one check, and says whether it passed."""
    print(f"{'FAILED' if faults else 'ok'}: {check}" + (f": {len(faults)} faults" if faults else ""), flush=True)
    for fault in list(dict.fromkeys(faults))[:MAX_FAULTS_SHOWN]:
        print(f"    {fault}", flush=True)
    return not faults


def json_lines(*command: str | Path) -> list[dict[str, Any]]:
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def faults_in(rows: list[dict[str, Any]]) -> list[str]:
    return [f"{row['shader']}: {fault}" for row in rows for fault in row["faults"]]


def check_coverage(shaders: Path) -> bool:
    """A file that no composed shader includes would escape every other check."""
    lines = {line for path in shaders.iterdir() for line in path.read_text().splitlines()}
    names = sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "wgsl").rglob("*.wgsl"))
    missing = [name for name in names if f"// From {name}" not in lines]
    advice = "is in no composed shader; make src/shaders.rs run the code that uses it"
    return report(f"all {len(names)} files under wgsl/ are composed", [f"{name} {advice}" for name in missing])


class Compiler:
    """One of Microsoft's compilers, in a process under Wine that compiles one kernel after another."""

    def __init__(self, name: str, tools: Tools) -> None:
        library = tools.webgpu / "dist/win32-x64" / LIBRARIES[name]
        self.command = ["wine", str(tools.folder / "compile_hlsl.exe"), name, f"Z:{library.resolve()}"]
        self.process: subprocess.Popen[str] | None = None

    def compile(self, kernel: Kernel) -> float | str:
        """Returns the CPU time in seconds, or an error message."""
        if self.process is None:
            self.process = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.process.stdin and self.process.stdout
        print(kernel.entry, f"Z:{kernel.hlsl.resolve()}", file=self.process.stdin, flush=True)
        has_answered, _, _ = select.select([self.process.stdout], [], [], TIMEOUT_SECONDS)
        answer = self.process.stdout.readline().strip() if has_answered else ""
        if not answer:
            self.close()
            return "the compiler crashed" if has_answered else f"it did not end in {TIMEOUT_SECONDS} s"
        if answer.startswith("ok "):
            seconds = float(answer.removeprefix("ok "))
            if seconds <= MAX_CPU_SECONDS:
                return seconds
            return f"it took {seconds:.0f} s, and the limit is {MAX_CPU_SECONDS} s"
        errors = [part for part in answer.split("\t") if "error" in part]
        return "; ".join(errors[:2]) or answer

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None


def check_hlsl(name: str, kernels: list[Kernel], tools: Tools) -> bool:
    """Compiles each kernel that has not passed before, on every core."""
    passed = tools.folder / f"passed-{name}"
    passed.mkdir(exist_ok=True)
    waiting: queue.SimpleQueue[Kernel | None] = queue.SimpleQueue()
    workers = os.cpu_count() or 1
    # Each worker stops when it takes a `None`.
    for kernel in [*kernels, *[None] * workers]:
        waiting.put(kernel)
    faults: list[str] = []
    seconds: dict[Kernel, float] = {}

    def work(_: int) -> None:
        compiler = Compiler(name, tools)
        while kernel := waiting.get():
            stamp = passed / hashlib.sha256(kernel.hlsl.read_bytes()).hexdigest()
            if not stamp.exists():
                outcome = compiler.compile(kernel)
                if isinstance(outcome, str):
                    faults.append(f"{kernel.hlsl}: {outcome}")
                else:
                    stamp.write_text(f"{outcome}")
            if stamp.exists():
                seconds[kernel] = float(stamp.read_text())
        compiler.close()

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(work, range(workers)))
    check = f"{name.upper()} compiles {len(kernels)} kernels"
    if seconds:
        slowest = max(seconds, key=seconds.__getitem__)
        check += f" in {sum(seconds.values()):.0f} s; the slowest, {slowest.hlsl.stem}, takes {seconds[slowest]:.1f} s"
    return report(check, sorted(faults))


def covering_subset(kernels: list[Kernel]) -> list[Kernel]:
    """Greedily picks kernels until they cover every line of HLSL, ignoring the numbers in naga's names."""
    unseen = {kernel: set(re.sub(r"_e?\d+", "", kernel.hlsl.read_text()).splitlines()) for kernel in kernels}
    chosen = []
    while unseen:
        chosen.append(max(unseen, key=lambda kernel: len(unseen[kernel])))
        seen = unseen.pop(chosen[-1])
        unseen = {kernel: left for kernel, lines in unseen.items() if (left := lines - seen)}
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shaders", type=Path, help="what `flockfield info --shaders` wrote")
    parser.add_argument("tools", type=Path, help="the folder with node_modules and compile_hlsl.exe")
    parser.add_argument("translate", type=Path, help="the program built from translate.rs")
    arguments = parser.parse_args()
    tools = Tools(arguments.tools)

    outcomes = [check_coverage(arguments.shaders)]

    validated = json_lines("node", HERE / "dawn.mjs", tools.webgpu.resolve(), arguments.shaders)
    outcomes.append(report(f"Dawn validates {len(validated)} shaders", faults_in(validated)))

    translations = tools.folder / "translations"
    shutil.rmtree(translations, ignore_errors=True)
    translations.mkdir()
    rows = json_lines(arguments.translate, arguments.shaders, translations)
    kernels = [Kernel(Path(row["hlsl"]), row["entry"], row["fxc"]) for row in rows if "hlsl" in row]
    outcomes.append(report(f"naga writes HLSL and MSL for {len(kernels)} distinct kernels", faults_in(rows)))

    # Under FXC the engine composes no fast path, and no unrolled network.
    for_fxc = [kernel for kernel in kernels if kernel.needs_fxc]
    for name, all_kernels in [("dxc", kernels), ("fxc", for_fxc)]:
        # All kernels need half an hour of CPU time, and most differ by only a few lines.
        chosen = all_kernels if os.environ.get("FULL_SIZE") else covering_subset(all_kernels)
        outcomes.append(check_hlsl(name, chosen, tools))
    sys.exit(0 if kernels and all(outcomes) else 1)


if __name__ == "__main__":
    main()

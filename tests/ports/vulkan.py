"""Runs scenes under the Vulkan validation layers: python3 tests/ports/vulkan.py FLOCKFIELD"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

LAYER = "VK_LAYER_KHRONOS_validation"
# Naga gives every array and struct an explicit layout, which SPIR-V forbids outside buffers. Any
# workgroup array has this fault, so no WGSL can avoid it, and drivers accept it.
IGNORED_ERRORS = {"VUID-StandaloneSpirv-None-10684"}
SMALL = "--set particles.count=600 --steps 3 --size 96x54 --png out.png --json"
WEIGHTS = Path(__file__).resolve().parent.parent / "formats"
COMMANDS = [
    f"run worms {SMALL} --set view.links=0.02 --set view.cells=true --save out.flock",
    f"run eels {SMALL}",
    f"run fire {SMALL}",
    f"run word {SMALL} --set rule.weights=field-1.safetensors",
    f"run flocks {SMALL} --set beside.kind=learned --set beside.weights=rule-1.safetensors --set view.colour=error",
    f"run grow {SMALL}",
    "record-viewer constellation --frames 3 --size 640x360 --panel profiler -o out%d.png",
]


def faults_of(program: Path, command: str, folder: str) -> list[str]:
    environment = os.environ | {
        "VK_INSTANCE_LAYERS": LAYER,
        "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
        # This makes the loader list its layers. Otherwise it would silently skip a missing layer.
        "VK_LOADER_DEBUG": "layer",
        "WGPU_BACKEND": "vulkan",
    }
    result = subprocess.run(
        [program, *command.split()], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    output = result.stdout + result.stderr
    if result.returncode != 0:
        return [f"it ended with the status {result.returncode}: {output[-500:]}"]
    if not re.search(f'Insert instance layer "?{LAYER}', output):
        return [f"{LAYER} was not loaded"]
    errors = re.findall(r"Validation Error: \[ (\S+) \](.*\n?.*)", output)
    return list({name: f"{name}{message[:400]}" for name, message in errors if name not in IGNORED_ERRORS}.values())


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    has_failed = False
    with tempfile.TemporaryDirectory() as folder:
        for weights in WEIGHTS.glob("*.safetensors"):
            Path(folder, weights.name).symlink_to(weights)
        for command in COMMANDS:
            faults = faults_of(program, command, folder)
            print(f"{'FAILED' if faults else 'ok'}: validation layers: {' '.join(command.split()[:2])}", flush=True)
            for fault in faults:
                print(f"    {fault}")
            has_failed |= bool(faults)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()

"""Opens the built page in headless Firefox: python3 tests/ports/firefox.py SITE FLOCKFIELD [PICTURES]

Playwright cannot drive a stock Firefox, so a page of the test's own runs the viewer and reports back.
"""

import functools
import http.server
import io
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import urllib.parse
from base64 import b64decode
from pathlib import Path
from typing import Any

from PIL import Image

# This limit only keeps a hung page from hanging the check.
TIMEOUT_SECONDS = 300
# The part of the canvas that the panels leave for the particles.
PARTICLE_AREA = (360, 130, 900, 460)

reports: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()


class Handler(http.server.SimpleHTTPRequestHandler):
    def translate_path(self, path: str) -> str:
        return str(Path(__file__).with_suffix(".html")) if path == "/test.html" else super().translate_path(path)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/report":
            reports.put(json.loads(body))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def preferences(port: int) -> str:
    settings = {
        "dom.webgpu.enabled": True,
        "gfx.webgpu.ignore-blocklist": True,
        # Firefox's own requests go to the test's server, and so never leave the machine.
        "network.proxy.type": 1,
        "network.proxy.failover_direct": False,
        "network.proxy.allow_bypass": False,
        **{f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")},
        **{f"network.proxy.{scheme}_port": port for scheme in ("http", "ssl")},
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "network.dns.disablePrefetch": True,
        "network.trr.mode": 5,
    }
    return "".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in settings.items())


def scenes(program: str) -> list[dict[str, Any]]:
    """A built-in scene that is fitted to the GPU, a link to a 3D scene with rebirth, and a link with emitters."""

    def link(arguments: str) -> str:
        command = [program, "share", *arguments.split()]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    return [
        {"scene": "boids", "title": "Boids", "steps": 10},
        {"scene": link("eels --set particles.count=800 --set world.size=0.3,0.2,0.3"), "title": "Eels", "steps": 10},
        {"scene": link("universe --set emitter.1.spread=180"), "title": "Universe", "steps": 40},
    ]


def check(report: dict[str, Any], title: str, pictures: Path | None) -> None:
    assert "error" not in report, report["error"]
    assert not report["status"]["errors"], report["status"]
    picture = Image.open(io.BytesIO(b64decode(report["picture"].split(",")[1])))
    if pictures:
        picture.save(pictures / f"firefox-{title}.png")
    lit = sum(picture.crop(PARTICLE_AREA).convert("L").histogram()[60:])
    assert lit > 300, f"only {lit} pixels of {title} are lit"
    print(f"ok: Firefox runs and draws {title}, with {report['status']['particles']} particles", flush=True)


def main() -> None:
    site, program = sys.argv[1:3]
    pictures = Path(sys.argv[3]) if sys.argv[3:] else None
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    wanted = scenes(program)
    address = f"http://localhost:{server.server_port}/test.html#{urllib.parse.quote(json.dumps(wanted))}"
    firefox = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or "firefox"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        Path(profile, "user.js").write_text(preferences(server.server_port))
        command = [firefox, "--headless", "--no-remote", "--profile", profile, address]
        browser = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
        )
        try:
            for scene in wanted:
                check(reports.get(timeout=TIMEOUT_SECONDS), scene["title"], pictures)
            check(reports.get(timeout=TIMEOUT_SECONDS), "the player", pictures)
        finally:
            os.killpg(browser.pid, signal.SIGKILL)
            browser.wait()


if __name__ == "__main__":
    main()

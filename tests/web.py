"""Drives the built page in headless Chromium: python3 tests/web.py SITE FLOCKFIELD [PICTURES]

With FULL_SIZE set, it also trains a field and a rule and runs Discover, which take minutes with no GPU.
"""

import csv
import functools
import http.server
import io
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

FLAGS = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--disable-background-networking"]
# A canvas needs these too, when there is no GPU.
FLAGS += ["--enable-features=Vulkan", "--use-vulkan=swiftshader", "--use-angle=swiftshader"]
SCENE = ["worms", "--set", "particles.count=800", "--set", "world.size=0.48,0.27", "--set", "view.zoom=1"]
FLOCK = ["flocks", "--set", "particles.count=300", "--set", "world.size=0.32,0.18"]
# Frames are faster in a small window. `PANELS_VIEWPORT` is the smallest size that shows every panel.
SMALL_VIEWPORT = {"width": 300, "height": 200}
PANELS_VIEWPORT = {"width": 720, "height": 260}
SIDE_BY_SIDE_SCENE = """world.size = [0.2, 0.2]
particles.count = 300
motion = { min_speed = 0.1, max_speed = 0.25 }
beside = { kind = "learned", weights = "flock.safetensors" }
view.colour = "error"
"""
# Records each device and whether it is alive. A promise in `window.gate` delays the next device request.
DEVICE_SPY = """
window.devices = [];
const request = GPUAdapter.prototype.requestDevice;
GPUAdapter.prototype.requestDevice = async function (...args) {
  window.asked = true;
  await window.gate;
  const device = await request.apply(this, args);
  const entry = { device, alive: true };
  devices.push(entry);
  device.lost.then(() => { entry.alive = false; });
  return device;
};
"""

site, program = (str(Path(argument).resolve()) for argument in sys.argv[1:3])
pictures = Path(sys.argv[3]) if sys.argv[3:] else None


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=site))
origin = f"http://localhost:{server.server_port}/"


def run_native(*arguments: str) -> str:
    return subprocess.run([program, *arguments], check=True, capture_output=True, text=True).stdout.strip()


@contextmanager
def visit(browser: Browser, path: str, script: str = DEVICE_SPY, **options: Any) -> Iterator[Page]:
    """Opens a page, and fails afterwards if the page logged any error or warning."""
    options.setdefault("viewport", {"width": 1100, "height": 620})
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
    page = context.new_page()
    page.set_default_timeout(240_000)
    logged: list[str] = []
    page.on("console", lambda message: logged.append(message.text) if message.type in ("error", "warning") else None)
    page.on("pageerror", lambda error: logged.append(str(error)))
    page.add_init_script(script)
    page.goto(origin + path)
    try:
        yield page
    finally:
        context.close()
        assert not logged, logged[:5]


def wait_until(page: Page, condition: str) -> Any:
    """Waits until the JavaScript condition is true for the viewer's status `s`, and returns that status."""
    check = f"() => {{ const s = window.flockfield?.status(); return s && (s.errors.length || ({condition})) && s; }}"
    status = page.wait_for_function(check, polling=100).json_value()
    assert not status["errors"], status
    return status


def downloaded(page: Page, ask: Callable[[], object]) -> bytes:
    with page.expect_download() as download:
        ask()
    return Path(download.value.path()).read_bytes()


def saved(page: Page, name: str) -> bytes:
    return downloaded(page, lambda: page.evaluate("name => flockfield.save(name)", name))


def rows(text: bytes) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text.decode())))


def wait_steps(page: Page, steps: int) -> None:
    wait_until(page, f"s.steps > {wait_until(page, 'true')['steps'] + steps}")


def drop(page: Page, files: dict[str, bytes]) -> None:
    page.evaluate(
        """files => {
          const dataTransfer = new DataTransfer();
          for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
          document.querySelector('canvas').dispatchEvent(new DragEvent('drop', { dataTransfer }));
        }""",
        [[name, list(data)] for name, data in files.items()],
    )


def save_screenshot(page: Page, name: str) -> None:
    if pictures:
        page.screenshot(path=pictures / f"{name}.png")


def a_native_link_gives_the_same_initial_state_and_can_be_shared_again(browser: Browser) -> None:
    link = run_native("share", *SCENE)
    with visit(browser, f"?paused#{link}") as page, tempfile.TemporaryDirectory() as folder:
        run_native("run", link, "--steps", "0", "--state-out", f"{folder}/initial.csv")
        assert wait_until(page, "s.particles == 800")["steps"] == 0
        initial = rows(saved(page, "initial.csv"))
        assert initial == rows(Path(folder, "initial.csv").read_bytes())

        page.locator("canvas").press("Space")
        wait_until(page, "s.steps > 20")
        assert sum(now[1:3] != then[1:3] for now, then in zip(rows(saved(page, "now.csv")), initial)) > 700
        page.keyboard.press("l")
        page.wait_for_function("async link => (await navigator.clipboard.readText()).endsWith('#' + link)", arg=link)
        Path(folder, "shot.png").write_bytes(downloaded(page, lambda: page.keyboard.press("s")))
        assert run_native("share", f"{folder}/shot.png") == link
        page.keyboard.press("i")
        wait_steps(page, 12)
        save_screenshot(page, "life")

        # Block the page for two seconds, as in a background tab. The viewer must not try to catch up.
        before, after = page.evaluate(
            """async () => {
              for (const end = Date.now() + 2000; Date.now() < end; );
              const before = flockfield.status().steps;
              await new Promise(requestAnimationFrame);
              return [before, flockfield.status().steps];
            }"""
        )
        assert after - before <= 4

        page.evaluate("() => devices[0].device.destroy()")
        page.wait_for_function("() => devices.length == 2 && devices[1].alive")
        # The old device's last frame may have shown a read that failed.
        page.wait_for_function("() => !flockfield.status().errors.length")
        wait_steps(page, 2)


def a_word_is_trained_and_its_weights_run_natively(browser: Browser) -> None:
    link = run_native("share", "word", "--set", "particles.count=500", "--set", "rule.text=Hi")
    with visit(browser, f"#{link}") as page, tempfile.TemporaryDirectory() as folder:
        status = wait_until(page, "s.trained.length && s.steps > 3")
        assert float(status["trained"][0].split("It lands ")[1].split("%")[0]) < 0.3, status
        Path(folder, "hi.safetensors").write_bytes(saved(page, "hi.safetensors"))
        run_native("run", link, "--set", f"rule.weights={folder}/hi.safetensors", "--steps", "2")
        save_screenshot(page, "word")


def a_dropped_scene_loads_its_rule_and_a_pinch_zooms(browser: Browser) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run_native("new", f"{folder}/mine")
        files = {path.name: path.read_bytes().replace(b"20000", b"300") for path in Path(folder).iterdir()}
    with visit(browser, "#universe", viewport={"width": 400, "height": 700}, has_touch=True) as page:
        wait_until(page, "s.steps > 2 && !s.opening")
        drop(page, files)
        wait_until(page, "s.scene == 'mine' && s.steps > 2")
        screen = page.context.new_cdp_session(page)
        for kind, reach in [("touchStart", 30), ("touchMove", 50), ("touchMove", 80), ("touchMove", 120)]:
            fingers = [{"x": 200 + side * reach, "y": 350, "id": side + 1} for side in (-1, 1)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
            wait_steps(page, 8)
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        assert float(saved(page, "mine.toml").decode().split("zoom = ")[1].split()[0]) > 1.5
        save_screenshot(page, "phone")


def the_brush_tools_work_and_a_learned_flock_runs_side_by_side(browser: Browser) -> None:
    weights = (Path(__file__).parent / "formats/rule-1.safetensors").read_bytes()
    with visit(browser, "#" + run_native("share", *FLOCK)) as page:
        wait_until(page, "s.steps > 2")
        page.locator("canvas").press("g")
        page.mouse.move(700, 300)
        for tool in "be":
            page.keyboard.press(tool)
            page.mouse.down()
            wait_steps(page, 8)
            page.mouse.up()
        page.evaluate("() => flockfield.set('particles.count=200')")
        wait_until(page, "s.particles == 200")
        drop(page, {"flock.safetensors": weights, "both.toml": SIDE_BY_SIDE_SCENE.encode()})
        wait_until(page, "s.scene == 'both' && s.steps > 20")
        assert saved(page, "flock.safetensors") == weights
        save_screenshot(page, "beside")


def boids_are_learned_and_matrices_discovered(browser: Browser) -> None:
    with visit(browser, "#written-vs-learned") as page:
        page.set_default_timeout(1_200_000)
        status = wait_until(page, "s.trained.length && s.steps > 60")
        assert float(status["trained"][0].split(": ")[1].split()[0]) < 0.05, status
        save_screenshot(page, "written-vs-learned")
    with visit(browser, "?paused#" + run_native("share", *SCENE)) as page:
        page.set_default_timeout(1_200_000)
        wait_until(page, "s.particles == 800")
        # Open Discover, and tab past the number of candidates to the search button.
        for key in ["o", "Tab", "Tab", "Enter"]:
            page.locator("canvas").press(key)
            page.wait_for_timeout(1000)
        save_screenshot(page, "discovering")
        wait_until(page, "s.finds == 12")
        page.wait_for_timeout(1000)
        save_screenshot(page, "discovered")


def the_page_asks_for_the_fast_gpu_and_fits_the_particle_count(browser: Browser) -> None:
    script = """
    window.preferences = [];
    const requestAdapter = GPU.prototype.requestAdapter;
    GPU.prototype.requestAdapter = function (options) {
      preferences.push(options?.powerPreference);
      return requestAdapter.call(this, options);
    };
    """
    with visit(browser, "?paused#boids", script, viewport=SMALL_VIEWPORT) as page:
        status = wait_until(page, "!s.opening")
        assert 2_000 <= status["particles"] < 1_000_000 and status["steps"] == 0, status
        assert set(page.evaluate("preferences")) == {"high-performance"}
        page.locator("canvas").press("Space")
        wait_steps(page, 5)
        save_screenshot(page, "fitted")


def changing_the_scene_frees_the_old_buffers(browser: Browser) -> None:
    script = """
    window.bytes = 0;
    const createBuffer = GPUDevice.prototype.createBuffer, destroy = GPUBuffer.prototype.destroy;
    GPUDevice.prototype.createBuffer = function (descriptor) {
      bytes += descriptor.size;
      return createBuffer.call(this, descriptor);
    };
    GPUBuffer.prototype.destroy = function () {
      bytes -= this.size;
      destroy.call(this);
    };
    """
    # Each of these has about 6 MB of particles and cells.
    links = {
        count: run_native("share", "flocks", "--set", f"particles.count={count}") for count in range(90_000, 90_004)
    }
    with visit(browser, f"?paused#{links[90_000]}", script, viewport=SMALL_VIEWPORT) as page:
        held = []
        for count, link in links.items():
            page.evaluate("link => flockfield.navigate(link)", link)
            wait_until(page, f"s.particles == {count}")
            held.append(page.evaluate("bytes"))
        assert held[0] > 6e6 and held[-1] < held[0] + 2e6, held


def safari_uses_cmd_and_opens_the_file_picker_inside_the_input_event(browser: Browser) -> None:
    # This script hides the adapter information, as Safari does, and records the event in which each picker opens.
    script = """
    delete GPUAdapter.prototype.info;
    window.pickers = [];
    HTMLInputElement.prototype.click = () => pickers.push(window.event?.type ?? "no event");
    """
    agent = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Version/26.0 Safari/605.1.15"
    with visit(browser, "#" + run_native("share", *FLOCK), script, user_agent=agent, viewport=PANELS_VIEWPORT) as page:
        status = wait_until(page, "s.steps > 2 && s.openButton")
        assert status["adapter"] == "this browser's GPU", status
        left, top, right, bottom = status["openButton"]
        page.mouse.click((left + right) / 2, (top + bottom) / 2)
        wait_steps(page, 12)
        page.keyboard.press("Meta+o")
        wait_steps(page, 12)
        assert page.evaluate("pickers") == ["click", "keydown"]
        # Cmd+S opens the Save dialog, in which Enter downloads the scene. A plain S would download a picture.
        page.keyboard.press("Meta+s")
        wait_until(page, "!s.openButton")
        wait_steps(page, 12)
        assert downloaded(page, lambda: page.keyboard.press("Enter")).startswith(b"format = 1")


def pasted_text_is_inserted_only_once(browser: Browser) -> None:
    with visit(browser, "#" + run_native("share", *FLOCK), viewport=PANELS_VIEWPORT) as page:
        wait_until(page, "s.steps > 2")
        page.locator("canvas").press("Control+s")
        wait_until(page, "!s.openButton")
        # Copied text is on both the page's clipboard and egui's own, so it could be pasted twice.
        for keys in ["Control+a", *"ab", "Control+a", "Control+c", "End", "Control+v", *".toml"]:
            wait_steps(page, 8)
            page.keyboard.press(keys)
        wait_steps(page, 8)
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        assert download.value.suggested_filename == "abab.toml", download.value.suggested_filename


def removing_the_viewer_frees_its_device_even_while_it_starts(browser: Browser) -> None:
    with visit(
        browser, "#constellation", DEVICE_SPY + "window.gate = new Promise(open => { window.release = open; });"
    ) as page:
        page.wait_for_function("() => window.asked")
        page.evaluate("async () => { await flockfield.remove(); release(); }")
        page.wait_for_function("() => devices.length == 1 && !devices[0].alive")
        page.evaluate(
            """async () => {
              const { mount } = await import('./flockfield.js');
              window.flockfield = mount(document.querySelector('canvas'), { scene: 'constellation' });
            }"""
        )
        wait_until(page, "s.steps > 2")
        page.evaluate("() => flockfield.remove()")
        page.wait_for_function("() => devices.length == 2 && !devices[1].alive")


def a_missing_webgpu_and_a_damaged_link_are_explained(browser: Browser) -> None:
    with visit(browser, "", "delete Navigator.prototype.gpu;") as page:
        page.get_by_text("WebGL has no compute shaders").wait_for()
        save_screenshot(page, "no-webgpu")
    with visit(browser, "#" + run_native("share", *SCENE)[:-3]) as page:
        page.get_by_text("damaged or cut short").wait_for()


def a_link_with_code_waits_for_its_reader(browser: Browser) -> None:
    link = run_native("share", "epidemic", "--set", "particles.count=300")
    with visit(browser, f"?paused#{link}", viewport=SMALL_VIEWPORT) as page:
        assert wait_until(page, "s.asking")["scene"] != "Epidemic"


def run_all(tests: list[Callable[[Browser], None]]) -> None:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        for test in tests:
            began = time.monotonic()
            test(browser)
            print(f"ok: {test.__name__.replace('_', ' ')} ({time.monotonic() - began:.0f} s)", flush=True)


if __name__ == "__main__":
    slow = [a_word_is_trained_and_its_weights_run_natively, boids_are_learned_and_matrices_discovered]
    run_all(
        [
            a_native_link_gives_the_same_initial_state_and_can_be_shared_again,
            a_link_with_code_waits_for_its_reader,
            a_dropped_scene_loads_its_rule_and_a_pinch_zooms,
            the_brush_tools_work_and_a_learned_flock_runs_side_by_side,
            the_page_asks_for_the_fast_gpu_and_fits_the_particle_count,
            changing_the_scene_frees_the_old_buffers,
            safari_uses_cmd_and_opens_the_file_picker_inside_the_input_event,
            pasted_text_is_inserted_only_once,
            removing_the_viewer_frees_its_device_even_while_it_starts,
            a_missing_webgpu_and_a_damaged_link_are_explained,
            *(slow if os.environ.get("FULL_SIZE") else []),
        ]
    )

"""Drives the player in headless Chromium, on a page with text above and below it.

python3 tests/player.py SITE FLOCKFIELD [PICTURES]
"""

import io
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import Browser, Page

from web import DEVICE_SPY, run_all, run_native, save_screenshot, site, visit

RED, BLUE, PAPER = (230, 20, 60), (10, 40, 200), (250, 245, 230)
SCENE = """world.size = [2, 1]
particles.count = 1500
rule.kind = "none"
target = { image = "flag.png", pull = 1, speed = 10 }
"""
PAGE = f"""<!doctype html><link rel="icon" href="data:,"><script type="module" src="../flockfield.js"></script>
<style>body {{ margin: 0; background: rgb{PAPER}; }} flock-field {{ width: 200px; height: 100px; }}</style>
<p><a id="above" href="#">Text above</a></p>
<flock-field id="first" src="flag.toml" poster="flag.png" transparent></flock-field>
<p style="height: 2000px"><a id="below" href="#">Text below</a></p>
<flock-field id="second" src="flag.toml"></flock-field>
<script>window.seen = []; for (const name of ["ready", "play", "pause", "error"])
  first.addEventListener(name, () => seen.push(name));</script>
"""
VIEWPORT = {"width": 240, "height": 220}
folder = Path(site, "test-page")


def wait(page: Page, condition: str) -> None:
    page.wait_for_function(f"() => {condition}", polling=50)


def wait_steps(page: Page, piece: str, steps: int) -> None:
    wait(page, f"{piece}.status?.()")
    wait(page, f"{piece}.status().steps > {page.evaluate(f'{piece}.status().steps') + steps}")


def assert_colours(page: Page, selector: str, expected: dict[tuple[int, int], tuple[int, int, int]]) -> None:
    shot = Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("RGB")
    for place, colour in expected.items():
        found: Any = shot.getpixel(place)
        assert max(abs(a - b) for a, b in zip(found, colour)) <= 2, (place, found, colour)


def pieces_share_a_page_that_scrolls_and_tabs(browser: Browser) -> None:
    with visit(browser, "test-page/page.html", viewport=VIEWPORT) as page:
        wait_steps(page, "first", 40)
        assert_colours(page, "#first", {(60, 50): RED, (140, 50): BLUE, (4, 4): PAPER})
        save_screenshot(page, "player")
        wait(page, "second.status()")
        assert page.evaluate("[second.status().steps, devices.length, seen]") == [0, 1, ["ready", "play"]]
        assert not page.evaluate("performance.getEntries().some(entry => entry.name.includes('engine'))")

        page.locator("#above").press("Tab")
        assert page.evaluate("document.activeElement.id") == "below"
        page.locator("#first").hover()
        page.mouse.wheel(0, 3000)
        wait(page, "scrollY > 1500 && seen.includes('pause')")
        steps = page.evaluate("first.status().steps")
        wait_steps(page, "second", 40)
        assert page.evaluate("first.status().steps") == steps

        page.evaluate("second.set('target.text', '\u2588').then(() => second.set('target.tint', '#00ff00'))")
        wait_steps(page, "second", 50)
        assert_colours(page, "#second", {(100, 50): (0, 255, 0)})
        assert "did you mean" in page.evaluate("second.set('target.pul', 0).catch(error => error.message)")
        assert page.evaluate("second.get('world.size')") == [2, 1]

        page.evaluate("devices[0].device.destroy()")
        wait(page, "devices.length == 2")
        wait_steps(page, "second", 2)
        page.evaluate("document.body.replaceChildren()")
        wait(page, "!devices.some(entry => entry.alive)")


def a_poster_stands_in_without_webgpu_and_for_reduced_motion(browser: Browser) -> None:
    no_webgpu = "delete Navigator.prototype.gpu;"
    for script, motion, event in [(no_webgpu, "no-preference", "error"), (DEVICE_SPY, "reduce", "ready")]:
        with visit(browser, "test-page/page.html", script, viewport=VIEWPORT, reduced_motion=motion) as page:
            wait(page, f"seen.includes('{event}')")
            page.wait_for_timeout(500)
            assert_colours(page, "#first", {(4, 4): RED, (195, 95): BLUE})
            assert page.evaluate("[seen, first.status()?.steps ?? 0]") == [[event], 0]


def mount_takes_a_scene_and_its_files_as_bytes(browser: Browser) -> None:
    mount = """async ([text, bytes, editor]) => {
      const { mount } = await import('../flockfield.js');
      const canvas = Object.assign(document.createElement('canvas'), { style: 'width: 200px; height: 100px' });
      document.body.replaceChildren(canvas);
      const files = { 'given.png': new Uint8Array(bytes) };
      window.piece = mount(canvas, { editor, scene: new TextEncoder().encode(text), files, set: { 'particles.count': 900 } });
      await piece.ready;
    }"""
    with visit(browser, "test-page/", viewport=VIEWPORT) as page:
        for editor in [False, True]:
            page.evaluate(mount, [SCENE.replace("flag", "given"), list((folder / "flag.png").read_bytes()), editor])
            wait(page, "piece.status()?.particles == 900")
            wait_steps(page, "piece", 40)
            assert_colours(page, "canvas", {(60, 50): RED, (140, 50): BLUE})
            page.evaluate("piece.remove()")


def an_exported_folder_plays(browser: Browser) -> None:
    text = ["--set", "target.text=\u2588", "--set", "target.tint=#00ff00", "--steps", "2", "--size", "64x36"]
    run_native("export", str(folder / "flag.toml"), *text, "-o", str(folder / "exported"), "--player", site)
    with visit(browser, "test-page/exported/", viewport=VIEWPORT) as page:
        wait_steps(page, "document.querySelector('flock-field')", 40)
        assert_colours(page, "flock-field", {(120, 110): (0, 255, 0)})


def an_organism_grows_from_its_sample_weights(browser: Browser) -> None:
    with visit(browser, "test-page/", viewport=VIEWPORT) as page:
        page.add_script_tag(url="../flockfield.js", type="module")
        page.evaluate(
            """document.body.innerHTML = '<flock-field id="fish" scene="grow" style="width: 200px; height: 200px">'"""
        )
        wait_steps(page, "fish", 40)
        shot = Image.open(io.BytesIO(page.locator("#fish").screenshot())).convert("RGB")
        colours: Any = shot.getcolors(200 * 200)
        assert sum(count for count, (red, _, blue) in colours if red > 200 and blue < 100) > 4000


def check_package() -> None:
    """Packs the site as the npm package, installs that, and checks its scripts and a use of its types."""
    use = """import { mount } from "flockfield";
mount(document.createElement("canvas"), { editor: false }).addEventListener("frame", (event) => event.detail.steps);
document.querySelector("flock-field")?.set("target.pull", 1);
"""
    with tempfile.TemporaryDirectory() as temporary:
        package, user = Path(temporary, "package"), Path(temporary, "user")
        shutil.copytree(site, package / "dist", ignore=shutil.ignore_patterns("test-page", "*.wasm"))
        shutil.copy(Path(__file__).parent.parent / "web/package.json", package)
        packed = subprocess.check_output(["npm", "pack", "--ignore-scripts", "--json"], cwd=package)
        user.mkdir()
        (user / "use.mts").write_text(use)
        archive = package / json.loads(packed)[0]["filename"]
        subprocess.run(["npm", "install", "--silent", "--prefix", user, archive, "typescript@5"], check=True)
        tsc: list[str | Path] = [user / "node_modules/.bin/tsc", "--noEmit", "--strict", "--module", "nodenext"]
        scripts = [package / f"dist/{name}.js" for name in ["element", "editor", "player", "files"]]
        subprocess.run([*tsc, "--allowJs", "--skipLibCheck", user / "use.mts", *scripts], check=True)
    print("ok: the npm package installs, and its types hold", flush=True)


if __name__ == "__main__":
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    flag = Image.new("RGB", (40, 20), RED)
    flag.paste(BLUE, (20, 0, 40, 20))
    flag.save(folder / "flag.png")
    (folder / "flag.toml").write_text(SCENE)
    (folder / "page.html").write_text(PAGE)
    (folder / "index.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    check_package()
    run_all(
        [
            pieces_share_a_page_that_scrolls_and_tabs,
            a_poster_stands_in_without_webgpu_and_for_reduced_motion,
            mount_takes_a_scene_and_its_files_as_bytes,
            an_exported_folder_plays,
            an_organism_grows_from_its_sample_weights,
        ]
    )
    shutil.rmtree(folder)

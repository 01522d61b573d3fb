import json
import os
import signal
import subprocess
import sys
import threading

import flockfield as ff
import numpy as np
import pytest

SMALL = {"particles.count": 500, "world.size": [0.25, 0.2]}


def test_it_has_the_bits_and_the_summary_of_the_command_line(tmp_path):
    sim = ff.Simulation("life", SMALL)
    sim.run(25)
    command = "flockfield run life --set particles.count=500 --set world.size=0.25,0.2 --steps 25 --json"
    output = subprocess.check_output([*command.split(), "--state-out", tmp_path / "s.npy"])
    assert np.array_equal(np.load(tmp_path / "s.npy"), np.c_[sim.positions, sim.velocities, sim.types])
    report, summary = json.loads(output), sim.summary()
    assert summary.keys() == report.keys() and summary["passes_ms"].keys() == report["passes_ms"].keys()
    assert summary["neighbours"] == report["neighbours"]
    assert subprocess.run(["flockfield", "run", "nothing"], capture_output=True, check=False).returncode == 2


def test_any_array_sets_the_state_and_the_rest_is_kept():
    sim = ff.Simulation("life", SMALL)
    types, places = sim.types, (sim.positions[::-1] / 2).astype(np.float16)
    for given in [places, np.asfortranarray(places, np.float64), places.astype(">f4"), places.tolist()]:
        sim.set_state(positions=given)
        assert np.array_equal(sim.positions, places) and np.array_equal(sim.types, types)
    sim.set_state(positions=[[0.1, 0.1]], velocities=[[0, 1]])
    assert sim.velocities.tolist() == [[0, 1]]


def test_a_rule_in_wgsl_has_its_attributes_and_its_table_as_arrays():
    source = "fn act(me: Particle) -> Vector { set_age(me.age + u32(table(1u))); return me.goal; }"
    rule = {"kind": "wgsl", "source": source, "output": "velocity", "table": np.array([0, 3])}
    sim = ff.Simulation({"particles.count": 2, "rule": rule, "attributes": {"age": "u32", "goal": "Vector"}})
    sim.set_state(attributes={"goal": [[1, 2], [3, 4]], "age": [2**31, 0]})
    sim.run(2)
    sim.set_weights({"values": [0, 10]})
    sim.run()
    assert sim.attributes["age"].tolist() == [2**31 + 16, 16] and sim.velocities.tolist() == [[1, 2], [3, 4]]


def test_tracks_pictures_and_snapshots(tmp_path):
    sim = ff.Simulation("boids", SMALL)
    start = sim.positions
    tracks = sim.record(steps=30, every=10)
    assert tracks.shape == (4, 500, 2) and np.array_equal(tracks[[0, -1]], [start, sim.positions])
    image = sim.render(64, 36)
    assert image.shape == (36, 64, 4) and image.dtype == np.uint8 and image[..., :3].std() > 5
    assert sim._repr_png_().startswith(b"\x89PNG") and sim.animate(6, size=(32, 18)).gif.startswith(b"GIF")
    sim.set("rule.cohesion", np.float32(40))
    sim.save(tmp_path / "a.flock")
    resumed = ff.Simulation(tmp_path / "a.flock")
    assert resumed.timings(5)["force"] > 0
    sim.run(5)
    assert np.array_equal(resumed.positions, sim.positions) and resumed.get("rule.cohesion") == 40
    assert ff.Scene(sim.scene.link())["rule.cohesion"] == 40


def test_tracks_have_gaps_where_particles_are_not_alive():
    tracks = ff.Simulation("rule.kind = 'none'\nemitter = [{ burst = 3, life = 0.04 }]").record(5)
    assert np.isfinite(tracks[:, :3]).all(axis=(1, 2)).tolist() == [False, True, True, True, False, False]


def test_weights_are_learned_compared_and_swapped():
    teacher = ff.Scene("boids", {"particles.count": 600, "world.size": [0.2, 0.2], "rule.radius": 1 / 32})
    rule = ff.train_rule(teacher, network="spline", steps=10)
    assert rule.error < 0.2
    assert ff.compare(teacher, rule, particles=300, steps=5)["figure"].ndim == 3
    sim = ff.Simulation(rule, {"motion.min_speed": 0, "motion.max_speed": 10, "driver.strength": 0, "forces.curl": 0})
    sim.set_weights({name: 0 * array for name, array in sim.weights.items()})
    before = sim.velocities
    sim.run()
    assert np.array_equal(sim.velocities, before) and sim.weights.metadata == rule.weights.metadata
    with pytest.raises(ValueError, match="tensor|weight"):
        sim.set_weights({"wrong": [1]})


def test_an_organism_is_trained_and_run():
    weights, report = ff.train_grow(text="O", particles=32, hidden=4, steps=2)
    assert weights["update.0.weight"].shape == (4, 66) and 0 <= report["healed"]["overlap"] <= 1
    assert ff.Simulation("grow", {"rule.weights": weights}).positions.shape == (32, 2)
    with pytest.raises(FileNotFoundError):
        ff.train_grow("missing.png")


def test_a_sweep_gives_columns():
    scene = ff.Scene("vicsek", {"particles.count": 200, "world.size": [0.1, 0.1], "rule.radius": 0.03})
    table = ff.sweep(scene, "rule.noise", [0, 6], seeds=2, burn_in=50, steps=10)
    assert table["polarisation"][0] > 0.9 and table["polarisation"][1] < 0.3 and len(table["polarisation_error"]) == 2


def test_bad_input_is_named():
    sim = ff.Simulation("boids", SMALL)
    for call, message in [
        (lambda: ff.Simulation("boid"), "did you mean `boids`"),
        (lambda: ff.Simulation("boids", {"particles.count": -1}), "particles.count"),
        (lambda: ff.Simulation(3), "must be a name"),
        (lambda: ff.Simulation(ff.Scene("epidemic").link()), "shader code"),
        (lambda: sim.set("rule.cohesoin", 1), "did you mean `rule.cohesion`"),
        (lambda: sim.set("rule.cohesion", float("nan")), "finite"),
        (lambda: sim.run(-1), "steps"),
        (lambda: sim.render(10**6, 10), "16"),
        (lambda: sim.set_state(velocities=np.zeros((3, 2))), r"\(500, 2\)"),
        (lambda: sim.set_state(positions=[[0, 1e60]]), "not finite"),
        (lambda: sim.set_state(attributes={"heat": np.zeros(500)}), "no such attribute"),
        (lambda: ff.train_rule(tracks=np.zeros((5, 2)), radius=1, fps=1), "frames"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    for call in [lambda: ff.Simulation("missing.toml"), lambda: sim.set({"rule.kind": "learned", "rule.weights": "w"})]:
        with pytest.raises(FileNotFoundError):
            call()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has neither this signal nor fork")
def test_ctrl_c_stops_a_run_and_a_forked_process_gets_an_error():
    sim = ff.Simulation("boids", SMALL)
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sim.run(10**12)
    if (child := os.fork()) == 0:
        try:
            sim.run()
        except RuntimeError as error:
            del sim
            os._exit(7 if "spawn" in str(error) else 1)
        os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    steps = sim.steps
    sim.run(2)
    assert sim.steps == steps + 2

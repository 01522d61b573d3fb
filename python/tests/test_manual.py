import pathlib

import nbclient
import nbformat

ROOT = pathlib.Path(__file__).parents[2]


def test_the_notebook_learns_a_rule_from_tracks_and_plots_both(tmp_path):
    notebook = nbformat.read(ROOT / "examples/tracks_to_rule.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("assert rule.error < 0.2 and learned.shape == tracks.shape"))
    saving = "rule.save_scene('a.toml')\nassert (ff.Simulation('a.toml').record(120) == learned).all()"
    notebook.cells.append(nbformat.v4.new_code_cell(saving))
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2

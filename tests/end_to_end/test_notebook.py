"""The example notebook, run from top to bottom in a kernel."""

import os

import nbformat
from nbclient import NotebookClient

from tests.support.paths import ROOT

CHECKS = """
assert larvae["count"].sum() == 8
assert len(study.selected_nm) == 2
assert assessment.model.bands_nm == tuple(study.selected_nm) and assessment.metrics.accuracy > 0.6
assert census.to_dataframe().set_index("block").verdict.to_dict() == {"7": "above", "8": "below"}
assert (folder / "census" / "report.html").is_file()
"""


def test_it_goes_from_cubes_to_bands_a_model_and_a_census(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("IPYTHONDIR", os.path.abspath("ipython"))
    notebook = nbformat.read(ROOT / "examples" / "from_cubes_to_census.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS))
    NotebookClient(notebook, timeout=600).execute()
    shown = {
        cell.source.rpartition("\n")[2]: output.data.get("text/html", "")
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if output.output_type == "execute_result"
    }
    assert "<img" in shown["cube"]
    assert "<img" in shown["run.shots[0]"]
    assert "<table" in shown["census"]

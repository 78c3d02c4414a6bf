"""The notebooks, run from top to bottom in a fresh kernel."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.shared_data import shared

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def outputs_of(name, folder):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    return outputs


def printed(outputs):
    return "".join(output.get("text", "") for output in outputs)


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_kept_without_outputs(path):
    assert not any(cell.get("outputs") for cell in nbformat.read(path, as_version=4).cells)


@pytest.mark.parametrize(
    ("name", "pictures", "saved"),
    [
        ("1-first-analysis", 4, "first-analysis"),
        ("2-added-value", 6, "added-value"),
        ("4-another-platform", 1, "another-platform"),
    ],
)
def test_a_notebook_shows_tables_and_figures_and_saves_a_report(name, pictures, saved, tmp_path):
    shown = [output.get("data", {}) for output in outputs_of(name, tmp_path)]
    assert sum("image/png" in data for data in shown) == pictures
    assert any("<table" in data.get("text/html", "") for data in shown)
    assert (tmp_path / saved / "report.html").is_file()


def test_the_papers_cohorts_are_skipped_until_downloaded(tmp_path):
    assert printed(outputs_of("3-paper-cohorts", tmp_path)).count("Skipped") == 4


def test_the_breast_rules_give_the_papers_counts(tmp_path):
    (tmp_path / "downloads").mkdir()
    shutil.copy(shared("formats/E-TABM-158.sdrf.txt"), tmp_path / "downloads")
    assert "18 poor / 31 good" in printed(outputs_of("3-paper-cohorts", tmp_path))

"""Notebooks, executed by nbconvert through the kernelspec that `icuda install` writes."""

import subprocess
import sys

import nbformat
import pytest
from harness import ROOT, on_gpu
from servers import write_notebook

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
MATRIX_PRODUCT = ROOT / "notebooks/02-matrix-product.ipynb"


@pytest.fixture
def nbconvert(tmp_path, jupyter_env):
    """Executes a notebook into out.ipynb, and returns the finished process."""
    command = [sys.executable, "-m", "nbconvert", "--execute", "--to", "notebook"]
    command += ["--output-dir", tmp_path, "--output", "out"]
    return lambda path: subprocess.run(
        [*command, path], env=jupyter_env, capture_output=True, text=True
    )


def outputs(cell, kind):
    return [output for output in cell.outputs if output.output_type == kind]


def printed(cell):
    return "".join(output.text for output in outputs(cell, "stream"))


def preview(cell):
    (result,) = outputs(cell, "execute_result")
    return result.data["text/plain"]


def facts(cell, key):
    """What the cell's outputs have under metadata.icuda.KEY."""
    parts = (output.get("metadata", {}).get("icuda", {}) for output in cell.outputs)
    return [part[key] for part in parts if key in part]


def launch_counts(cell):
    return {row["kernel"]: row["count"] for table in facts(cell, "launches") for row in table}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_valid_and_opens_with_icuda(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "icuda"
    assert notebook.metadata.language_info.pygments_lexer == "cuda"


def test_nbconvert_carries_state_from_cell_to_cell(nbconvert, tmp_path):
    path = write_notebook(tmp_path / "in.ipynb", "int n = 6;", 'printf("%d\\n", n * 7);')
    process = nbconvert(path)
    assert process.returncode == 0, process.stderr
    assert printed(nbformat.read(tmp_path / "out.ipynb", 4).cells[1]) == "42\n"


def test_first_steps_gives_the_results_that_its_text_promises(nbconvert, tmp_path):
    process = nbconvert(ROOT / "notebooks/01-first-steps.ipynb")
    assert process.returncode == 0, process.stderr
    cells = {cell.id: cell for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells}

    assert launch_counts(cells["launch"]) == {"saxpy": 1}
    assert "min 1, max 1999, mean 1000" in preview(cells["launch"])
    assert launch_counts(cells["loop"]) == {"saxpy": 10}
    assert "y[999] = 11989\n" in printed(cells["loop"])
    assert launch_counts(cells["edit"]) == {"saxpy": 1}
    assert "min 1, max 1, mean 1" in preview(cells["edit"])
    assert "min 1, max 250000, mean 62750" in preview(cells["preview"])


def uses_cublas(cell):
    return "cublas" in cell.metadata.get("tags", [])


def test_every_step_of_the_matrix_product_is_right_and_timed(nbconvert, tmp_path):
    notebook = nbformat.read(MATRIX_PRODUCT, 4)
    notebook.cells = [cell for cell in notebook.cells if not uses_cublas(cell)]
    nbformat.write(notebook, tmp_path / "in.ipynb")
    process = nbconvert(tmp_path / "in.ipynb")
    assert process.returncode == 0, process.stderr
    cells = {cell.id: cell for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells}

    for step in ("naive", "coalesced", "shared", "registers", "tuned"):
        assert "%compare C expected" in cells[step].source
        (timing,) = facts(cells[step], "timeit")
        assert timing["median_us"] > 0
    variants = facts(cells["tune"], "tune")[-1]
    assert [variant["status"] for variant in variants] == ["ok"] * 8


def test_the_cublas_step_of_the_matrix_product_compiles(kernel):
    cells = {cell.id: cell for cell in nbformat.read(MATRIX_PRODUCT, 4).cells}
    if kernel.run("#include <cublas_v2.h>").status != "ok":
        pytest.skip("the toolkit has no cublas_v2.h")
    kernel.ok(cells["size"].source)
    kernel.ok(cells["inputs"].source)
    if on_gpu():
        kernel.ok(cells["cublas"].source)
    else:
        assert (
            "cublasCreate needs a GPU" in kernel.fails("Unsupported", cells["cublas"].source).text
        )

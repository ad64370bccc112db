"""Notebooks run with nobody watching: nbconvert to HTML, and papermill."""

import re
import subprocess
import sys

import nbformat
import pytest
from servers import write_notebook

SQUARES = """__global__ void square(int *a) { a[threadIdx.x] *= a[threadIdx.x]; }
%array int a[100] = i
square<<<1, 100>>>(a);
a"""
OVERRUN = "square<<<1, 101>>>(a);"
AFTERWARDS = 'printf("<b>%d</b>\\n", 6 * 7);'


@pytest.fixture
def run(tmp_path, jupyter_env):
    """Runs one of Jupyter's programs in the test's folder."""

    def run_program(*arguments):
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=jupyter_env, capture_output=True, text=True
        )

    return run_program


def test_html_has_highlighted_code_every_output_and_an_expected_failure(run, tmp_path):
    overrun = nbformat.v4.new_code_cell(OVERRUN, metadata={"tags": ["raises-exception"]})
    notebook = write_notebook(tmp_path / "in.ipynb", SQUARES, overrun, AFTERWARDS)
    # nbconvert takes its lexer from the file, where a first run leaves what the kernel has named.
    assert run("nbconvert", "--execute", "--inplace", notebook).returncode == 0
    process = run("nbconvert", "--execute", "--to", "html", notebook)
    assert process.returncode == 0, process.stderr
    page = notebook.with_suffix(".html").read_text()
    assert re.search(r'<span class="k\w*">__global__</span>', page)
    assert '<span class="nb">threadIdx</span>' in page
    assert 'class="err"' not in page
    assert re.search(r"<td[^>]*>square</td>", page)
    assert page.count('src="data:image/png;base64,') == 1
    assert "InvalidAccess" in page
    assert "&lt;b&gt;42&lt;/b&gt;" in page


def test_latex_has_the_values_and_the_tables_beside_their_pictures(run, tmp_path):
    notebook = write_notebook(tmp_path / "in.ipynb", SQUARES, "%occupancy square")
    process = run("nbconvert", "--execute", "--to", "latex", notebook)
    assert process.returncode == 0, process.stderr
    document = notebook.with_suffix(".tex").read_text()
    assert "sum 328350" in document
    assert "limited by" in document
    assert document.count("\\adjustimage{") == 2


@pytest.mark.parametrize(
    ("source", "ename"), [("int n = nowhere;", "CompileError"), (OVERRUN, "InvalidAccess")]
)
def test_a_failing_cell_fails_nbconvert(run, tmp_path, source, ename):
    path = write_notebook(tmp_path / "in.ipynb", SQUARES, source)
    process = run("nbconvert", "--execute", "--to", "html", path)
    assert process.returncode != 0
    assert ename in process.stderr
    assert not path.with_suffix(".html").exists()


def test_papermill_runs_a_notebook(run, tmp_path):
    process = run(
        "papermill", write_notebook(tmp_path / "in.ipynb", SQUARES, AFTERWARDS), "out.ipynb"
    )
    assert process.returncode == 0, process.stderr
    squares, afterwards = nbformat.read(tmp_path / "out.ipynb", 4).cells
    assert "sum 328350" in squares.outputs[-2].data["text/plain"]
    assert "image/png" in squares.outputs[-1].data
    assert afterwards.outputs[-1].text == "<b>42</b>\n"


def test_papermill_stops_at_a_failing_cell_and_keeps_the_outputs(run, tmp_path):
    path = write_notebook(tmp_path / "in.ipynb", SQUARES, OVERRUN, AFTERWARDS)
    assert run("papermill", path, "out.ipynb").returncode != 0
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    _, overrun, afterwards = (cell for cell in cells if cell.cell_type == "code")
    assert overrun.outputs[-1].ename == "InvalidAccess"
    assert afterwards.outputs == []

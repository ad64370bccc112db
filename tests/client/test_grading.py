"""The course of docs/grading.md, graded by nbgrader."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from harness import ROOT

PAGE = (ROOT / "docs/grading.md").read_text()
ANSWER, *TESTS = re.findall(r"```cuda\n(.*?)\n```", PAGE, re.DOTALL)
# What each student hands in, and the marks: 1 for a right answer, and 2 for a coalesced one.
STUDENTS = {
    "right": (ANSWER, 3),
    "strided": (ANSWER.replace("y * n + x", "x * n + y"), 1),
    "wrong": (ANSWER.replace("/ 2", "* 2"), 2),
    "overrun": (ANSWER.replace("out[y", "out[n + y"), 0),
    "blank": (None, 0),
}


def graded_cell(source, name, points=None):
    roles = {"solution": not points, "grade": bool(points), "locked": bool(points), "task": False}
    roles |= {"grade_id": name, "schema_version": 3} | ({"points": points} if points else {})
    return nbformat.v4.new_code_cell(source, metadata={"nbgrader": roles})


def write(notebook, folder):
    folder.mkdir(parents=True)
    nbformat.write(notebook, folder / "halve.ipynb")


def test_each_student_gets_the_marks_that_are_due(tmp_path, jupyter_env):
    pytest.importorskip("nbgrader")
    env = jupyter_env | {
        "PATH": f"{Path(sys.executable).parent}:{jupyter_env['PATH']}"
    }  # alembic's

    def nbgrader(*words):
        argv = [sys.executable, "-m", "nbgrader", *words]
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    (tmp_path / "nbgrader_config.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.S)[1])
    cells = [graded_cell(ANSWER, "answer")]
    cells += [graded_cell(test, f"test{points}", points) for points, test in enumerate(TESTS, 1)]
    spec = {"name": "icuda", "display_name": "CUDA C", "language": "cuda-cpp"}
    write(
        nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": spec}),
        tmp_path / "source/one",
    )
    nbgrader("generate_assignment", "one")
    for student, (answer, _) in STUDENTS.items():
        notebook = nbformat.read(tmp_path / "release/one/halve.ipynb", 4)
        assert "YOUR CODE HERE" in notebook.cells[0].source
        notebook.cells[0].source = answer or notebook.cells[0].source
        write(notebook, tmp_path / "submitted" / student / "one")
    nbgrader("autograde", "one")
    nbgrader("export")
    rows = csv.DictReader((tmp_path / "grades.csv").read_text().splitlines())
    assert {row["student_id"]: float(row["score"]) for row in rows} == {
        student: marks for student, (_, marks) in STUDENTS.items()
    }

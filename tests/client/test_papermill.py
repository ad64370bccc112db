"""Parameters, through the real papermill and the entry point that pyproject.toml declares."""

import json
import os
import re
import subprocess
import sys

import nbformat
import pytest
from harness import ROOT
from servers import write_notebook

ENTRY_POINT = re.compile(r'entry-points\."papermill\.engine"\]\n(?:#.*\n)*(\w+) = "(.*)"')
DECLARATIONS = """\
const int n = 8; // Threads.
const char *title = "none";
float rate = 1;
bool fast = false, safe = true;"""


@pytest.fixture
def papermill(tmp_path, jupyter_env):
    """Runs a notebook of a parameters cell and one more, and returns the finished process."""
    installed = tmp_path / "site/icuda-0.dist-info"
    installed.mkdir(parents=True)
    name, target = ENTRY_POINT.search((ROOT / "pyproject.toml").read_text()).groups()
    (installed / "entry_points.txt").write_text(f"[papermill.engine]\n{name} = {target}\n")
    folders = [installed.parent, ROOT / "package", *filter(None, [os.environ.get("PYTHONPATH")])]
    env = jupyter_env | {"PYTHONPATH": os.pathsep.join(map(str, folders))}

    def run(declarations, code, *arguments):
        first = nbformat.v4.new_code_cell(declarations, metadata={"tags": ["parameters"]})
        write_notebook(tmp_path / "in.ipynb", first, code)
        command = [sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def printed(process, folder):
    assert process.returncode == 0, process.stderr
    last = nbformat.read(folder / "out.ipynb", 4).cells[-1]
    return "".join(output.text for output in last.outputs if output.output_type == "stream")


def test_parameters_keep_their_types(papermill, tmp_path):
    code = """
        static_assert(n == 4096);
        printf("%s %g %zu %d %d", title, rate, sizeof rate, fast, safe);"""
    options = "-p n 4096 -p title hello -p rate 0.5 -p fast true -p safe false"
    process = papermill(DECLARATIONS, code, *options.split())
    assert printed(process, tmp_path) == "hello 0.5 4 1 0"


def test_a_string_stays_text(papermill, tmp_path):
    text = 'say "hi"; C:\\new // %d ??/ \u00e9\u4e16\U0001f600 \u201c\u00a0\ufeff\x011\r\n!ls \\'
    code = 'for (const char *at = title; *at; at++) printf("%02x", *at & 255);'
    process = papermill(DECLARATIONS, code, "-r", "title", text)
    assert printed(process, tmp_path) == text.encode().hex()


def test_large_numbers_lists_and_new_names_arrive(papermill, tmp_path):
    declarations = "#include <vector>\nsize_t most; long least; double far; std::vector<int> sizes;"
    code = 'printf("%zu %ld %g %zu %d %s", most, least, far, sizes.size(), sizes[1], extra);'
    values = {"most": 2**64 - 1, "least": -(2**63), "sizes": [32, 64], "extra": "new"}
    process = papermill(declarations, code, "-y", json.dumps(values), "-p", "far", "-inf")
    assert printed(process, tmp_path) == f"{2**64 - 1} {-(2**63)} -inf 2 64 new"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["-p", "n", str(2**64)], "does not fit in 64 bits"),
        (["-p", "title", "None"], "None is not a number"),
        (["-y", "n: {a: 1}"], "is not a number"),
        (["-y", r'title: "a\0b"'], "cannot hold a NUL"),
        (["-p", "n = 1; int m", "2"], "not a name in C"),
        (["-p", "n", "3000000000"], "narrowing conversion"),
    ],
)
def test_a_value_that_would_change_is_refused(papermill, arguments, complaint):
    process = papermill(DECLARATIONS, "n", *arguments)
    assert process.returncode != 0
    assert complaint in process.stderr


def test_help_lists_the_parameters(papermill):
    process = papermill(DECLARATIONS + "\n#define TILE 16 // A side.", "n", "--help-notebook")
    assert re.search(r"n: const int \(default 8\) +Threads\.", process.stdout)
    assert re.search(r"TILE: #define \(default 16\) +A side\.", process.stdout)
    assert 'title: const char * (default "none")' in process.stdout

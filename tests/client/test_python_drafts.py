"""Drafts of %%icuda cells, in a real ipykernel. ICUDA_PYTHON is as in test_python_magics.py."""

import pytest
from harness import PATIENCE_S
from servers import wait_for
from test_python_magics import ARRAYS, ipykernel

SCALE = """%%icuda -i x,n
__global__ void scale(int n, float *x) {{ x[threadIdx.x] = n + {0}; }}
scale<<<1, 4>>>(n, x);
printf("%d\\n", {0});"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """With an empty cache."""
    folder = tmp_path_factory.mktemp("drafts")
    with ipykernel(folder, ICUDA_CACHE_DIR=folder / "cache") as kernel:
        kernel.ok(f"%load_ext icuda\n{ARRAYS}")
        assert "Compiled in" in kernel.ok(SCALE.format(0)).text
        yield kernel


def test_an_edited_cell_with_inputs_waits_for_no_compiler(python):
    assert python.draft(SCALE.format(1)) == []
    python.ok("assert x[0] == 1000")
    result = python.ok(SCALE.format(1))
    assert result.stdout == "1\n" and "Compiled earlier" in result.text
    python.ok("assert x[0] == 1001")


def test_errors_have_the_editors_lines_and_spare_the_names_after_i(python):
    cell = "%%icuda -i fresh\nfresh[0] = 1;\nint b = missing;"
    (error,) = python.draft(cell)
    assert error["line"] == 3 and "missing" in error["message"]
    assert [error["line"] for error in python.draft(f"\n\n{cell}")] == [5]


@pytest.mark.parametrize("name", ["is_complete", "complete", "inspect"])
def test_a_request_about_a_cell_makes_it_a_draft(python, name):
    cell = f"%%icuda\n__global__ void by_{name}() {{}}\nby_{name}<<<1, 1>>>();"
    getattr(python.client, name)(cell)
    assert python.client.get_shell_msg(timeout=PATIENCE_S)["msg_type"] == f"{name}_reply"
    builds, symbol = python.cwd / "cache/icuda-builds", f"by_{name}".encode()
    wait_for(lambda: any(symbol in cubin.read_bytes() for cubin in builds.glob("*/cubin")))


def test_a_draft_runs_nothing_and_starts_no_engine(python):
    assert python.draft('%%icuda\n!touch made\nint made = system("touch made");') == []
    python.ok("icuda.notebook.stop()")
    assert python.draft("%%icuda\nint b = missing;") == []
    python.ok("assert icuda.notebook.engine.has_ended")
    assert not (python.cwd / "made").exists()
    python.ok("%reload_ext icuda")
    assert len(python.draft("%%icuda\nint b = missing;")) == 1

"""Drafts: text that is compiled before it is run."""

import contextlib
import time

import psutil
import pytest

from tests.client.harness import PATIENCE_S, Kernel

SAY = """__global__ void say() {{ printf("said %d\\n", {0}); }}
say<<<1, 1>>>();
"""
ENDLESS = """template <int N, int M> struct Big {
    static constexpr long v = Big<N - 1, 2 * M>::v + Big<N - 1, 2 * M + 1>::v;
};
template <int M> struct Big<0, M> { static constexpr long v = 1; };
__global__ void big(long *p) { *p = Big<28, 0>::v; }
big<<<1, 1>>>(nullptr);
"""


@pytest.fixture
def own(tmp_path):
    """A kernel with an empty cache."""
    with Kernel(tmp_path, {"ICUDA_CACHE_DIR": tmp_path / "cache"}) as kernel:
        kernel.ok(SAY.format(0))
        yield kernel


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_compiled(result):
    return "Compiled in" in result.text


def test_a_drafted_cell_waits_for_no_compiler(own):
    assert has_compiled(own.ok(SAY.format(1)))
    cells = [
        SAY.format(2),
        "%%time\n" + SAY.format(3),
        "%array float x[4] = i + 4\n" + SAY.format(4),
        'template <class T> __global__ void put(T v) { printf("said %d\\n", v); }\n'
        "put<<<1, 1>>>(5);",
        "#if __CUDACC_VER_MAJOR__ > 11\n" + SAY.format(6) + "#endif",
        SAY.format(7).replace("say<<<1, 1>>>();", "int main() { say<<<1, 1>>>(); }"),
    ]
    for number, cell in enumerate(cells, 2):
        assert own.draft(cell) == []
        result = own.ok(cell)
        assert f"said {number}" in result.stdout and not has_compiled(result), cell


@pytest.mark.parametrize("request_name", ["is_complete", "complete", "inspect"])
def test_a_request_about_a_text_makes_it_a_draft(own, request_name):
    cell = SAY.format(8)
    getattr(own.client, request_name)(cell)
    own.client.get_shell_msg(timeout=PATIENCE_S)
    builds = own.cwd / "cache/icuda-builds"
    wait_until(lambda: any(b"say" in cubin.read_bytes() for cubin in builds.glob("*/cubin")))
    assert "said 8" in own.ok(cell).stdout


def test_a_run_takes_over_at_any_moment(own):
    for number in range(10, 22):
        own.client.is_complete(SAY.format(number if number % 3 else -number))
        own.client.get_shell_msg(timeout=PATIENCE_S)
        time.sleep((number - 10) * 0.004)
        assert own.ok(SAY.format(number)).stdout == f"said {number}\n"


def test_a_draft_runs_nothing_and_changes_nothing(own):
    own.ok("struct P { int x; };\nP p{3};\nint twice(int n) { return 2 * n; }")
    for cell in [
        '!touch made\n%flags -DGONE\nint fresh = system("touch made");',
        "%%writefile made\nint a;",
        "%%bash\ntouch made",
        "%reset\nstruct P { double x; };\nint twice(int n) { return 0; }",
        'struct Early { Early() { fopen("made", "w"); } }; static const Early early;',
    ]:
        assert own.draft(cell) == []
    assert not (own.cwd / "made").exists()
    assert own.ok("twice(p.x)").value == "6"
    assert own.run("fresh").ename == "CompileError"
    assert "GONE" not in own.ok("%flags").text


def test_a_draft_has_its_errors_by_line(own):
    errors = own.draft("__global__ void k() {\n    int a = 1;\n    a = missing;\n}")
    assert [error["line"] for error in errors] == [3] and "missing" in errors[0]["message"]
    assert [error["line"] for error in own.draft("%%check\nint a = 1;\nint b = c;")] == [3]
    assert own.draft("int f() {\n") == [{"line": 1, "message": "this '{' is never closed"}]
    assert own.draft("%flags -Dc=1\nint b = c;") == []


def test_an_error_of_a_drafted_cell_is_placed_in_that_cell(own):
    cell = "__global__ void past(int *a) { a[4] = 1; }\n%array int a[4]\npast<<<1, 1>>>(a);"
    own.draft(cell)
    own.ok("1")
    assert "In[3]:1" in own.run(cell).text


def test_a_header_that_changes_after_the_draft_counts(own):
    header = own.cwd / "value.h"
    header.write_text("#define VALUE 30\n")
    cell = '#include "value.h"\n' + SAY.format("VALUE")
    own.draft(cell)
    header.write_text("#define VALUE 31\n")
    assert "said 31" in own.ok(cell).stdout


def busy_descendants(pid):
    busy = []
    for child in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if child.status() == psutil.STATUS_RUNNING:
                busy.append(child)
    return busy


def test_a_draft_that_never_ends_gives_way(own):
    own.client.is_complete(ENDLESS)
    own.client.get_shell_msg(timeout=PATIENCE_S)
    time.sleep(0.3)
    own.client.complete("sa")
    assert "say" in own.client.get_shell_msg(timeout=PATIENCE_S)["content"]["matches"]
    own.client.is_complete(ENDLESS)
    own.client.get_shell_msg(timeout=PATIENCE_S)
    time.sleep(0.3)
    assert own.ok(SAY.format(40)).stdout == "said 40\n"
    wait_until(lambda: not busy_descendants(own.pid))


def test_drafts_leave_little_on_the_disk(own):
    builds = own.cwd / "cache/icuda-builds"
    before = len(list(builds.glob("*.ptx")))
    for number in range(100, 124):
        own.draft(SAY.format(number))
    assert len(list(builds.glob("*.ptx"))) <= before + 1  # The first cell may have left one.
    assert len(list(builds.glob("*/source"))) <= 20

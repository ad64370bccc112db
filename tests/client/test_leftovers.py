"""However a kernel ends, and whatever it is doing, no process or temporary file remains."""

import contextlib
import os
import signal
import stat
import time
from pathlib import Path

import psutil
import pytest
from harness import PATIENCE_S, POLL_S

SPIN = "for (volatile bool on = true; on;) {}"
MARK = 'fclose(fopen("started", "w"));'

# A cell, and the name of a process or a file that shows that it is under way.
ACTIVITIES = {
    "idle": ("!touch started", "started"),
    "compiling": ('#include <regex>\nstd::regex r("a");', "cc1plus"),
    "nvcc": ("#include <thrust/device_vector.h>\nthrust::device_vector<int> v(7);", "cudafe++"),
    "shell": ("!sleep 1000 | (touch started; sleep 1000)", "started"),
    "shell job": ("!sleep 1000 &\n!touch started", "started"),
    "cell's child": (f'system("sleep 1000 &"); {MARK} {SPIN}', "started"),
    "program": (f'int main() {{ system("sleep 1000 &"); {MARK} {SPIN} }}', "started"),
    "sweep": (f"%%tune N=1,2\nif (N) {{ {MARK} {SPIN} }}", "started"),
}


def processes_with(folder):
    """The name of each live process whose environment names `folder`, by its number."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if bytes(folder) in (entry / "environ").read_bytes():
                found[int(entry.name)] = (entry / "comm").read_text().strip()
    return found


def descendants(pid):
    return [child.pid for child in psutil.Process(pid).children(recursive=True)]


def kill_as_an_editor_does(kernel):
    for pid in [*descendants(kernel.pid), kernel.pid]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


ENDINGS = {
    "shutdown": lambda kernel: kernel.client.shutdown(),
    "SIGTERM": lambda kernel: os.kill(kernel.pid, signal.SIGTERM),
    "SIGKILL": lambda kernel: os.killpg(kernel.pid, signal.SIGKILL),
}


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition() and time.monotonic() < deadline:
        time.sleep(POLL_S)
    return condition()


@pytest.fixture
def temporary(tmp_path):
    (tmp_path / "temporary").mkdir()
    return tmp_path / "temporary"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def kernel(start_kernel, temporary, cache):
    return start_kernel(env={"TMPDIR": temporary, "ICUDA_CACHE_DIR": cache})


def expect_nothing_left(kernel, activity, end):
    cell, sign = ACTIVITIES[activity]
    folder = kernel.cwd
    kernel.client.execute(cell)
    assert eventually(lambda: (folder / sign).exists() or sign in processes_with(folder).values())
    end(kernel)
    assert eventually(lambda: not processes_with(folder)), processes_with(folder)
    assert list((folder / "temporary").iterdir()) == []
    assert [path for path in folder.glob("cache/*/*") if path.is_dir()] == []


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("activity", ACTIVITIES)
def test_nothing_is_left(kernel, activity, ending):
    expect_nothing_left(kernel, activity, ENDINGS[ending])


def test_nothing_is_left_when_the_descendants_are_killed_too(kernel):
    expect_nothing_left(kernel, "sweep", kill_as_an_editor_does)


def test_a_save_that_is_killed_leaves_the_old_file_alone(kernel, tmp_path):
    def has_draft(pid):
        with contextlib.suppress(OSError):
            return any(str(saved) in os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir())

    saved = tmp_path / "saved"
    saved.mkdir()
    (saved / "x.csv").write_text("old")
    kernel.ok("%array float x[100000000]")
    kernel.client.execute("%save x saved/x.csv")
    assert eventually(lambda: any(map(has_draft, descendants(kernel.pid))))
    ENDINGS["SIGKILL"](kernel)
    assert eventually(lambda: not processes_with(tmp_path))
    assert {path.name: path.read_text() for path in saved.iterdir()} == {"x.csv": "old"}


def test_folders_are_private_whatever_the_umask(start_kernel, temporary, cache, tmp_path):
    previous = os.umask(0)
    try:
        kernel = start_kernel(env={"TMPDIR": temporary, "ICUDA_CACHE_DIR": cache})
    finally:
        os.umask(previous)
    kernel.client.execute(ACTIVITIES["sweep"][0])
    assert eventually((tmp_path / "started").exists)
    (backup,) = temporary.iterdir()
    (builds,) = cache.iterdir()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (backup, cache, builds)} == {0o700}


@pytest.mark.parametrize("opened", [".", "icuda-builds"])
def test_nothing_is_loaded_from_a_cache_that_others_can_write(kernel, cache, temporary, opened):
    cell = "#include <dlfcn.h>\nDl_info self; dladdr((void *)+[] {}, &self); puts(self.dli_fname);"
    assert kernel.ok(cell).stdout.startswith(str(cache))
    (cache / opened).chmod(0o777)
    assert kernel.ok(cell).stdout.startswith(str(temporary))
    ENDINGS["SIGKILL"](kernel)
    assert eventually(lambda: not any(temporary.iterdir()))


REPEATED = [
    "__global__ void add(float *a, int n) { a[threadIdx.x] += n; }",
    "int n = 32;\n%array float x[n] = i\nadd<<<1, n>>>(x, n);\nx",
    "float *p; cudaMalloc(&p, 3 << 20); add<<<1, 1>>>(p, 0); cudaFree(p);",
    "!true",
]


def holdings(kernel, temporary, cache):
    """What the kernel and its worker hold. Compilers come and go in the background."""
    own = psutil.Process(kernel.pid)
    (worker,) = (child for child in own.children() if child.name().startswith("icuda-worker"))
    both = [own, worker]
    return {
        "descriptors": sum(process.num_fds() for process in both),
        "mappings": sum(len(process.memory_maps(grouped=False)) for process in both),
        "threads": sum(process.num_threads() for process in both),
        "files": len([*temporary.rglob("*"), *cache.glob("*/*/*")]),
    }


def test_repeated_cells_leave_nothing_behind(kernel, temporary, cache):
    for cell in REPEATED * 5:
        kernel.ok(cell)
    before = holdings(kernel, temporary, cache)
    before["mappings"] += 10  # The C library maps heaps as it sees fit.
    for cell in REPEATED * 50:
        kernel.ok(cell)

    def grown():
        after = holdings(kernel, temporary, cache)
        return {name: after[name] - before[name] for name in after if after[name] > before[name]}

    assert eventually(lambda: not grown()), grown()

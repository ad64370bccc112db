"""What the kernel process holds after its workers die."""

import os
import resource
import signal
import time
from pathlib import Path

from harness import on_gpu

SETUP = """%check off
#include <signal.h>
%array int keep[1 << 20] = i
int plain = 42;
__global__ void wild(int *p) { p[1L << 33] = 1; }
__global__ void refuse(int n) { assert(n > 0); }
"""
READ_BACK = """int last; cudaMemcpy(&last, keep + (1 << 20) - 1, 4, cudaMemcpyDeviceToHost);
printf("%d %d", last, plain);"""
INTACT = f"{(1 << 20) - 1} 42"
FREE_BYTES = 'size_t left, all; cudaMemGetInfo(&left, &all); printf("%zu", left);'
FAULTS = [
    ("InvalidAccess", "wild<<<1, 1>>>(keep);"),
    ("DeviceAssert", "refuse<<<1, 1>>>(0);"),
    ("HostCrash", "abort();"),
    ("HostCrash", "%array int again[1 << 20]\nraise(SIGKILL);"),
    ("ExitStatus", "exit(2);"),
]
FAULT_COUNT = int(os.environ.get("ICUDA_TEST_FAULTS", "100"))


def children(pid):
    """By name, the ids of its child processes, those that have ended included."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, _, rest = stat.read_text().rpartition(") ")
        except OSError:
            continue
        if int(rest.split()[1]) == pid:
            found.setdefault(head.partition("(")[2], []).append(int(stat.parent.name))
    return found


def workers(kernel):
    return next(ids for name, ids in children(kernel.pid).items() if "icuda-worker" in name)


def worker_of(kernel):
    (worker,) = workers(kernel)
    return worker


def descriptors(pid):
    return list(Path(f"/proc/{pid}/fd").iterdir())


def holdings(kernel, folder):
    free_bytes = int(kernel.ok(FREE_BYTES).stdout)
    return {
        "workers": len(workers(kernel)),
        "descriptors": len(descriptors(kernel.pid)),
        "files": sorted(folder.rglob("*")),
    }, free_bytes


def test_many_faults_leave_nothing_behind(start_kernel, tmp_path):
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    kernel = start_kernel(env={"TMPDIR": temporary})
    kernel.ok(SETUP)
    for ename, code in FAULTS:
        kernel.fails(ename, code)
    before, free_before = holdings(kernel, tmp_path)
    for number in range(FAULT_COUNT):
        kernel.fails(*FAULTS[number % len(FAULTS)])
    after, free_after = holdings(kernel, tmp_path)
    assert after == before
    assert kernel.ok(READ_BACK).stdout == INTACT
    # Other tests share a GPU. There, each block that outlives a worker is a descriptor above.
    if not (on_gpu() and "PYTEST_XDIST_WORKER" in os.environ):
        assert free_after == free_before


def test_a_worker_killed_between_cells_costs_one_cell(kernel):
    kernel.ok(SETUP + "char *text = (char *)malloc(4);")
    worker = worker_of(kernel)
    os.kill(worker, signal.SIGKILL)
    while ") Z " not in Path(f"/proc/{worker}/stat").read_text():
        time.sleep(0.01)
    assert "text" in kernel.fails("HostCrash", READ_BACK).text
    assert kernel.ok(READ_BACK).stdout == INTACT
    kernel.fails("LostValue", "text[0] = 1;")


def test_a_lost_variable_gives_back_its_storage(kernel):
    def storage_blocks():
        links = descriptors(kernel.pid)
        (file,) = (link for link in links if "icuda-variables" in os.readlink(link))
        return file.stat().st_blocks

    kernel.ok('const char *names[1 << 20];\nfor (auto &name : names) name = "x";')
    before = storage_blocks()
    kernel.fails("HostCrash", "abort();")
    assert storage_blocks() < before / 10


def test_arrays_that_the_kernel_could_not_hold_are_lost_by_name(kernel):
    kernel.ok(SETUP)
    limits = resource.prlimit(kernel.pid, resource.RLIMIT_NOFILE)
    no_more = f"prlimit(getppid(), RLIMIT_NOFILE, &(const rlimit &)rlimit{{8, {limits[1]}}}, 0);"
    as_before = no_more.replace("{8,", f"{{{limits[0]},")
    kernel.ok(
        "#include <sys/resource.h>\n#include <unistd.h>\nint *unheld;\n"
        f"{no_more}\ncudaMalloc(&unheld, 8 << 20);\nint *middle = unheld + 5;\n{as_before}"
    )
    report = kernel.fails("HostCrash", "abort();").text
    assert "unheld" in report
    assert "middle" in report
    assert "device arrays and" not in report
    kernel.fails("LostValue", "cudaMemset(middle, 0, 4);")
    assert kernel.ok(READ_BACK).stdout == INTACT

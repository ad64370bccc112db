"""A full disk gives an error that says so and loses nothing, and room brings the notebook back."""

import contextlib
import resource
import subprocess

import psutil
import pytest
from harness import PATIENCE_S, Kernel
from servers import wait_for

MOUNT = 'mount -t tmpfs -o size=96m,mode=700 small "$0" && exec "$@"'
KERNEL = "__global__ void add(int *x) {{ x[threadIdx.x] += {0}; }}\nadd<<<1, 4>>>(x);"
LONG_TEXT = "// filler\n" * 2000


@pytest.fixture
def on_small_disk(tmp_path):
    """on_small_disk(**env) gives a Kernel for which the folder `disk` is a disk of its own."""
    (tmp_path / "disk").mkdir()
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, str(tmp_path / "disk")]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no private mounts")

    def make(**folders):
        kernel = Kernel(tmp_path, {name: tmp_path / path for name, path in folders.items()})
        kernel.manager.kernel_spec.argv[:0] = prefix
        return kernel

    return make


def is_precompiling(kernel):
    for child in psutil.Process(kernel.pid).children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if "c++-header" in child.cmdline():
                return True
    return False


def fill(kernel, free_kib=0):
    """A header that is being precompiled would fail, and give back the room that it had taken."""
    wait_for(lambda: not is_precompiling(kernel))
    kernel.ok(f"!cat /dev/zero >> disk/filler; truncate -s -{free_kib}K disk/filler")


def expect_no_room(kernel, cell):
    assert "No space left" in kernel.fails("UsageError", cell).text


def declare(kernel):
    kernel.ok("int kept = 7;\n%array int x[100000] = 1")


def first_element(kernel):
    return int(kernel.ok("int first; cudaMemcpy(&first, x, 4, cudaMemcpyDefault);\nfirst").value)


def test_a_full_cache_costs_only_the_cells_that_meet_it(on_small_disk):
    with on_small_disk(ICUDA_CACHE_DIR="disk/cache") as kernel:
        declare(kernel)
        # Each amount of room stops the build at another step, or at none.
        total, refused = 1, 0
        for free_kib in (0, 4, 8, 12, 16, 24, 32, 48, 64, 128, 1024):
            fill(kernel, free_kib)
            result = kernel.run(KERNEL.format(free_kib + 1))
            if result.status == "ok":
                total += free_kib + 1
            else:
                assert result.ename == "UsageError" and "No space left" in result.text, result
                refused += 1
        assert refused
        kernel.ok("!rm disk/filler")
        kernel.ok(KERNEL.format(1))
        assert (first_element(kernel), kernel.ok("kept").value) == (total + 1, "7")
        history = kernel.client.history(hist_access_type="tail", reply=True, timeout=PATIENCE_S)
        assert history["content"]["history"][2][2] == KERNEL.format(1)


def test_nvcc_says_that_the_disk_is_full(on_small_disk):
    cell = "__global__ void inner() {}\n__global__ void outer() { inner<<<1, 1>>>(); }\n"
    cell += "auto twice = [] __device__(int i) { return 2 * i; };"
    with on_small_disk(ICUDA_CACHE_DIR="disk/cache") as kernel:
        declare(kernel)
        for free_kib in (256, 2048):
            fill(kernel, free_kib)
            expect_no_room(kernel, cell)
        kernel.ok("!rm disk/filler")
        kernel.ok(cell)


def test_a_full_temporary_folder_stops_a_sweep_and_a_load(on_small_disk, tmp_path):
    (tmp_path / "x.csv").write_text("5\n" * 100000)
    sweep, load = "%%tune STEP=1,2\n" + KERNEL.format("STEP"), '%array int x[] = load("x.csv")'
    with on_small_disk(TMPDIR="disk") as kernel:
        declare(kernel)
        fill(kernel)
        expect_no_room(kernel, sweep)
        assert "no room" in kernel.fails("UsageError", load).text
        assert first_element(kernel) == 1
        # With no GPU, the shell itself gets a folder of links there.
        left = r"find disk -mindepth 1 \( -type f -o -empty \)"
        assert kernel.ok(f"!rm disk/filler; {left}").stdout == ""
        kernel.ok(load)
        assert first_element(kernel) == 5


WRITERS = {
    "a.npy": "%save x disk/a.npy",
    "a.npz": "%save x y=x disk/a.npz",
    "a.safetensors": "%save x y=x disk/a.safetensors",
    "a.csv": "%save x disk/a.csv",
    "a.bin": "%save x disk/a.bin",
    "a.txt": f"%%writefile disk/a.txt\n{LONG_TEXT}",
    "b.txt": f"%%writefile -a disk/b.txt\n{LONG_TEXT}",
    "a.cu": "%export disk/a.cu",
}


def test_a_file_is_kept_when_its_new_contents_do_not_fit(on_small_disk):
    with on_small_disk() as kernel:
        declare(kernel)
        kernel.ok("!cd disk; " + "; ".join(f"echo old > {name}" for name in WRITERS))
        fill(kernel)
        for cell in WRITERS.values():
            expect_no_room(kernel, cell)
        assert kernel.ok("!rm disk/filler; ls -A disk").stdout.split() == sorted(WRITERS)
        assert kernel.ok("!cat disk/*").stdout == "old\n" * len(WRITERS)
        for name, cell in WRITERS.items():
            kernel.ok(cell)
            assert int(kernel.ok(f"!wc -c < disk/{name}").stdout) > len("old\n")


@pytest.mark.parametrize("name", ["a.txt", "b.txt", "a.cu"])
def test_a_file_is_kept_under_a_limit_on_file_size(kernel, tmp_path, name):
    (tmp_path / "disk").mkdir()
    (tmp_path / "disk" / name).write_text("old")
    declare(kernel)
    usual = resource.prlimit(kernel.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(kernel.pid, resource.RLIMIT_FSIZE, (16, usual[1]))
    assert "File too large" in kernel.fails("UsageError", WRITERS[name]).text
    assert {path.name: path.read_text() for path in tmp_path.glob("disk/*")} == {name: "old"}
    resource.prlimit(kernel.pid, resource.RLIMIT_FSIZE, usual)
    assert kernel.ok("kept").value == "7"


def test_headers_that_were_precompiled_without_room_do_no_harm(on_small_disk):
    def add(step):
        return "#include <cuda_fp16.h>\n" + KERNEL.format(f"(int)__float2half({step})")

    with on_small_disk(ICUDA_CACHE_DIR="disk/cache") as kernel:
        declare(kernel)
        fill(kernel, 512)
        result = kernel.run(add(0))
        assert result.status == "ok" or "No space left" in result.text, result
        kernel.ok("!rm disk/filler")
        kernel.ok(add(1))
        kernel.ok(add(2))
        assert first_element(kernel) == 4

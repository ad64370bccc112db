"""Loading a large .npy file that is in the page cache, beside cupy.load."""

import time

from tests.bench.table import Row, at_most
from tests.client.harness import Kernel

TITLE = "load a 1 GiB .npy"
NEEDS_GPU = True
ROUNDS = 3
COUNT = 1 << 28


def seconds_for(action):
    """The first round is left out: it compiles, and makes the context."""
    times = []
    for _ in range(1 + ROUNDS):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return times[1:]


def measure(folder):
    try:
        import cupy
    except ImportError:
        return [Row(TITLE, verdict="skipped: needs CuPy")]

    def load_with_cupy():
        assert cupy.load(folder / "large.npy")[-1].get() == COUNT - 1

    with Kernel(folder) as kernel:
        kernel.ok(f"%array int a[{COUNT}] = i\n%save a large.npy\n%free a")
        ours = seconds_for(lambda: kernel.ok('%array int a[] = load("large.npy")'))
        assert kernel.ok("a[-1]").value == str(COUNT - 1)
    theirs = seconds_for(load_with_cupy)
    cupy.get_default_memory_pool().free_all_blocks()
    return [at_most(TITLE, ours, "cupy.load", theirs, times=1)]

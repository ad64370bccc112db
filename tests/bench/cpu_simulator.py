"""The CPU device beside Numba's CUDA simulator, at the same small sizes."""

import importlib
import os

from tests.bench.cpu_speed import SIZES, Workload, checked, kernel_with_workloads, on_icuda, on_peer
from tests.bench.table import faster

TITLE = "the CPU device beside a simulator"
NEEDS_GPU = False


def measure(folder):
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    simulated, rows = importlib.import_module("tests.bench.workloads"), []
    with kernel_with_workloads(folder) as kernel:
        for name, (dimensions, _, n) in SIZES.items():
            if n is None:
                continue
            work = Workload(name, dimensions, n)
            ours, result = on_icuda(kernel, work)
            call = getattr(simulated, name)[work.geometry]
            theirs = checked(work, result, on_peer(call, work, rounds=1))
            rows.append(
                faster(f"CPU device: {work}", ours, "Numba's simulator", theirs, times=1000)
            )
    return rows

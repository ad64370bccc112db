"""What icuda's own work on an array costs on the CPU device, beside NumPy's on the same numbers."""

import time

import numpy as np

from tests.bench.table import Row
from tests.client.harness import Kernel

TITLE = "CPU device: 25 million numbers"
NEEDS_GPU = False
RUNS, MOST_TIMES = 5, 2
LINE, SQUARE = (25_000_000,), (5000, 5000)
ARRAYS = [
    ("float", "float32", LINE),
    ("float", "float32", SQUARE),
    ("double", "float64", SQUARE),
    ("__half", "float16", LINE),
    ("int", "int32", SQUARE),
    ("long long", "int64", LINE),
    ("unsigned char", "uint8", LINE),
]


def best_seconds(work):
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def row(what, ours, theirs, peer):
    ours_s, theirs_s = best_seconds(ours), best_seconds(theirs)
    return Row(
        what,
        f"{ours_s * 1e3:.0f} ms",
        f"{theirs_s * 1e3:.0f} ms (NumPy's {peer})",
        f"{ours_s / theirs_s:.1f}x as long",
        f"{MOST_TIMES}x",
        "met" if ours_s <= MOST_TIMES * theirs_s else "MISSED",
    )


def differ(kernel):
    assert kernel.run("%compare a 1000").ename == "Mismatch"


def array_rows(kernel, element, dtype, shape):
    a = np.random.default_rng(1).uniform(0, 100, shape).astype(dtype)
    b, path = a.copy(), kernel.cwd / "a.npy"
    np.save(path, a)
    extents = "".join(f"[{extent}]" for extent in shape)
    load = f'%array {element} a{extents} = load("a.npy")'
    kernel.ok(f"#include <cuda_fp16.h>\n{load}\n{load.replace(' a[', ' b[')}")

    def cell(code):
        return lambda: kernel.ok(code)

    def anew(save):
        """In place of an old file, %save also waits for the disk, which NumPy does not."""
        return lambda: (path.unlink(), save())

    works = [
        ("preview", cell("a"), lambda: (a.min(), a.max(), a.mean()), "min, max and mean"),
        ("%compare", cell("%compare a b"), lambda: np.allclose(a, b), "allclose"),
    ]
    if (dtype, shape) == ("float32", SQUARE):
        works += [
            (
                "%compare, all wrong",
                lambda: differ(kernel),
                lambda: np.allclose(a, 1000),
                "allclose",
            ),
            ("histogram", cell("%show a --plot hist"), lambda: np.histogram(a, 64), "histogram"),
            ("load", cell(load), lambda: np.load(path), "load"),
            (
                "%save to a new file",
                anew(cell("%save a a.npy")),
                anew(lambda: np.save(path, a)),
                "save",
            ),
        ]
    return [row(f"CPU device, {element}{extents}: {what}", *rest) for what, *rest in works]


def measure(folder):
    with Kernel(folder, {"ICUDA_DEVICE": "cpu"}) as kernel:
        return [row for array in ARRAYS for row in array_rows(kernel, *array)]

"""An edit of each everyday kernel, cold and drafted, beside CuPy, nvcc and NVRTC alone."""

import contextlib
import importlib.util
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

from tests.bench import nvcc, nvrtc
from tests.bench.clients import Icuda, Ipykernel
from tests.bench.race import new_number, race
from tests.bench.table import Row, adds_at_most, at_most, faster
from tests.client.harness import on_gpu

TITLE = "edits of everyday kernels"
NEEDS_GPU = False
OPTIONS = {"edits": (3, "of each kernel, for each contender")}
TYPING_PAUSE_S, PAUSE_S = 0.5, 0.03
N = 1 << 16

VECTORS = """#pragma once
struct Vector { float x, y, z; };
#define BOTH __host__ __device__ inline
BOTH Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
BOTH Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
BOTH Vector operator*(Vector a, float s) { return {a.x * s, a.y * s, a.z * s}; }
BOTH float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
BOTH Vector vector_at(const float *x, int i) { return {x[3 * i], x[3 * i + 1], x[3 * i + 2]}; }
"""
ALLOCATE = f"""
int n = {N};
float *x, *y, *values = (float *)malloc(n * sizeof(float));
for (int i = 0; i < n; i++) values[i] = i % 97 / 97.0f;
cudaMalloc(&x, n * sizeof(float));
cudaMalloc(&y, n * sizeof(float));
cudaMemcpy(x, values, n * sizeof(float), cudaMemcpyHostToDevice);
"""
LAUNCH = r"""
{0.name}<<<dim3({0.grid}), dim3({0.block})>>>(x, y, n);
cudaMemcpy(values, y, sizeof(float), cudaMemcpyDeviceToHost);
printf("%.0f\n", values[0]);
"""
CUPY_ALLOCATE = f"""
import cupy, numpy
n = numpy.int32({N})
x = (cupy.arange(n) % 97 / 97).astype(cupy.float32)
y = cupy.empty_like(x)
"""
CUPY_CELL = """
module = cupy.RawModule(code={source!r}, options=("-std=c++17", "-I{folder}", "-I{include}"),
                        name_expressions=[{0.name!r}])
module.get_function({0.name!r})(({0.grid},), ({0.block},), (x, y, n))
print("%.0f" % y[0].item())
"""


class Workload(NamedTuple):
    title: str
    name: str
    grid: str
    block: str
    source: str


def read_workloads():
    for part in Path(__file__).with_suffix(".cu").read_text().split("\n//// ")[1:]:
        heading, source = part.split("\n", 1)
        yield Workload(*heading.split(" | "), source)


class Edits:
    """Each method times a new text of one kernel. All must print the same, less its offset."""

    def __init__(self, workload, folder):
        self.workload, self.folder, self.expected = workload, folder, None

    def edit(self):
        self.offset = new_number()
        return self.workload.source.replace("OFFSET", str(self.offset))

    def seconds(self, kernel, cell):
        seconds, result = kernel.timed(cell)
        assert result.status == "ok", result
        value = int(result.stdout) - self.offset
        self.expected = value if self.expected is None else self.expected
        assert abs(value - self.expected) <= 2, f"wanted {self.expected}, got {value}"
        return seconds

    def cold(self, kernel):
        return self.seconds(kernel, self.edit() + LAUNCH.format(self.workload))

    def drafted(self, kernel):
        cell = self.edit() + LAUNCH.format(self.workload)
        kernel.reply(kernel.client.is_complete(cell))
        time.sleep(TYPING_PAUSE_S)
        return self.seconds(kernel, cell)

    def with_cupy(self, python):
        folders = {"folder": self.folder, "include": nvcc.toolkit() / "include"}
        cell = CUPY_CELL.format(self.workload, source=self.edit(), **folders)
        return self.seconds(python, cell)

    def with_nvrtc(self):
        return nvrtc.seconds_to_compile(self.folder, self.edit(), self.workload.name)

    def with_nvcc(self):
        text = nvcc.program(self.edit(), ALLOCATE + LAUNCH.format(self.workload))
        start = time.perf_counter()
        binary = nvcc.build_text(self.folder, text)
        if on_gpu():
            assert abs(int(nvcc.run(binary)) - self.offset - self.expected) <= 2
        return time.perf_counter() - start


def run_races(folder, edits):
    """For each workload's title, the seconds of each contender."""
    (folder / "vectors.cuh").write_text(VECTORS)
    with contextlib.ExitStack() as kernels:
        kernel, python = kernels.enter_context(Icuda(folder)), None
        kernel.ok(ALLOCATE)
        if on_gpu() and importlib.util.find_spec("cupy"):
            python = kernels.enter_context(Ipykernel(folder))
            python.ok(CUPY_ALLOCATE)
        for workload in read_workloads():
            each = Edits(workload, folder)
            contenders = {
                "cold": partial(each.cold, kernel),
                "drafted": partial(each.drafted, kernel),
                "NVRTC": each.with_nvrtc,
            } | ({"CuPy": partial(each.with_cupy, python)} if python else {})
            yield workload.title, race(contenders, edits, PAUSE_S, {"nvcc": each.with_nvcc}, 1)


def measure(folder, edits):
    medians = {}
    for title, seconds in run_races(folder, edits):
        allowed = 0.15 * median(seconds["NVRTC"]) + 0.005
        yield adds_at_most(f"{title}: cold", seconds["cold"], "NVRTC", seconds["NVRTC"], allowed)
        peer = "CuPy" if "CuPy" in seconds else "nvcc"
        yield at_most("  drafted", seconds["drafted"], peer, seconds[peer])
        for name, times in seconds.items():
            medians.setdefault(name, []).append(median(times))
    mean = {name: [geometric_mean(times)] for name, times in medians.items()}
    yield faster("geometric mean, drafted", mean["drafted"], nvcc.label(), mean["nvcc"], times=100)
    yield faster("  cold", mean["cold"], nvcc.label(), mean["nvcc"])
    if "CuPy" in mean:
        yield at_most("  drafted, beside CuPy", mean["drafted"], "CuPy", mean["CuPy"], times=0.1)
        yield at_most("  cold, beside CuPy", mean["cold"], "CuPy", mean["CuPy"], times=0.9)
    else:
        yield Row("  beside CuPy", verdict="skipped: needs a GPU and CuPy")

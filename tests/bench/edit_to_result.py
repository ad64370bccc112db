"""The wait from an edit to the printed result of a launch, beside CuPy and nvcc."""

import contextlib
import importlib.util
from functools import partial

from tests.bench import nvcc, sample
from tests.bench.clients import Icuda, Ipykernel
from tests.bench.race import new_number, race
from tests.bench.table import Row, at_most, faster
from tests.client.harness import on_gpu

TITLE = "an edit to its result"
NEEDS_GPU = False
ROUNDS, NVCC_ROUNDS = 9, 3
ONE_CELL, TWO_CELLS = "a kernel's body edited, in one cell", "the same, launched in the next cell"
ALL_NEW, CUPY = "new host code and kernel", "CuPy's RawKernel"

CUPY_ALLOCATE = """
import cupy, numpy
n = 1000
y = cupy.empty(n, cupy.float32)
"""
CUPY_CELL = """
scale = cupy.RawKernel({source!r}, "scale")
scale(((n + 255) // 256,), (256,), (numpy.int32(n), numpy.float32(2), y))
print("%.0f" % y[n - 1].item())
"""


def in_one_cell(kernel):
    offset = new_number()
    cell = sample.definition(offset) + sample.launch()
    return kernel.seconds_to_print(sample.answer(offset), cell)


def in_two_cells(kernel):
    offset = new_number()
    cells = sample.definition(offset), sample.launch()
    return kernel.seconds_to_print(sample.answer(offset), *cells)


def all_new(kernel):
    cell, answer = sample.all_new()
    return kernel.seconds_to_print(answer, cell)


def with_cupy(python):
    offset = new_number()
    cell = CUPY_CELL.format(source='extern "C"' + sample.definition(offset))
    return python.seconds_to_print(sample.answer(offset), cell)


def has_cupy():
    return on_gpu() and importlib.util.find_spec("cupy")


def run_race(folder):
    routes = {ONE_CELL: in_one_cell, TWO_CELLS: in_two_cells, ALL_NEW: all_new}
    with contextlib.ExitStack() as kernels:
        kernel = kernels.enter_context(Icuda(folder))
        kernel.ok(sample.ALLOCATE)
        contenders = {name: partial(route, kernel) for name, route in routes.items()}
        if has_cupy():
            python = kernels.enter_context(Ipykernel(folder))
            python.ok(CUPY_ALLOCATE)
            contenders[CUPY] = partial(with_cupy, python)
        slow = {"nvcc": partial(sample.seconds_with_nvcc, folder)}
        return race(contenders, ROUNDS, slow=slow, slow_rounds=NVCC_ROUNDS)


def measure(folder):
    seconds = run_race(folder)
    for what in ONE_CELL, TWO_CELLS:
        yield faster(what, seconds[what], nvcc.label(), seconds["nvcc"], times=25)
        if CUPY in seconds:
            yield at_most("  beside CuPy", seconds[what], CUPY, seconds[CUPY], times=1)
        else:
            yield Row("  beside CuPy", verdict="skipped: needs a GPU and CuPy")
    yield faster(ALL_NEW, seconds[ALL_NEW], nvcc.label(), seconds["nvcc"], times=12)

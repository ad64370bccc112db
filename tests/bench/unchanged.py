"""Cells that have been compiled before, in this kernel or an earlier one."""

import os
import time
from pathlib import Path

from tests.bench import sample
from tests.bench.clients import Icuda, Ipykernel, expect_printed
from tests.bench.race import LONG_PAUSE_S, race
from tests.bench.table import at_most, within

TITLE = "an unchanged cell"
NEEDS_GPU = False
ROUNDS, PAUSE_S = 7, 0.02
NOTEBOOK = sample.ALLOCATE + sample.definition(0)


def printing(kernel, number):
    return kernel.seconds_to_print(1000 + number, rf'printf("%d\n", n + {number});')


def launching(kernel, number):
    """Without the cell's own work, which is taken to be its kernel's time on the device."""
    seconds, result = kernel.timed(sample.launch(number))
    expect_printed(result, sample.answer(0, number))
    (row,) = result.metadata["launches"]
    return seconds - row["median_us"] / 1e6


def compiled_files():
    """With their inodes, which change when a file is built again."""
    files = Path(os.environ["ICUDA_CACHE_DIR"]).rglob("*")
    found = {(path, path.stat().st_ino) for path in files if path.suffix in (".library", ".cubin")}
    assert found, "the cache holds no compiled file"
    return found


def rows_for(what, kernel, python, numbers):
    def in_turn(route):
        remaining = iter(numbers)
        return lambda: route(kernel, next(remaining))

    ours = {what: in_turn(printing), "  with a launch, less its kernel's time": in_turn(launching)}
    seconds = race(ours | {"empty": python.seconds_for_empty_cell}, ROUNDS, PAUSE_S)
    for name in ours:
        yield at_most(name, seconds[name], "ipykernel's empty cell", seconds["empty"], times=2)


def measure(folder):
    numbers = range(1 + ROUNDS)
    with Ipykernel(folder) as python:
        with Icuda(folder) as kernel:
            kernel.ok(NOTEBOOK)
            for number in numbers:
                printing(kernel, number)
                launching(kernel, number)
            before = compiled_files()
            yield from rows_for("a cell run again unchanged", kernel, python, [0] * len(numbers))
            yield within("  files compiled", len(compiled_files() - before), limit=0)
        before = compiled_files()
        with Icuda(folder) as kernel:
            kernel.ok(NOTEBOOK)
            time.sleep(LONG_PAUSE_S)
            yield from rows_for("a cell's first run after a restart", kernel, python, numbers)
            yield within("  files compiled", len(compiled_files() - before), limit=0)

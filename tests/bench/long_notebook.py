"""Cells late in a long notebook, beside the same cells early in a short one."""

from functools import partial

from tests.bench import sample
from tests.bench.clients import Icuda
from tests.bench.race import new_number, race
from tests.bench.table import at_most

TITLE = "a long notebook"
NEEDS_GPU = False
OPTIONS = {"cells": (1000, "its cells, half of them definitions and half arrays")}
ROUNDS = 7
EARLY_CELLS = 2  # With the first cell and the round that warms, timing starts after cell 5.


class Notebook:
    """Grows by a kernel, and then by an array with a launch on it. Every name and text is new."""

    def __init__(self, kernel):
        self.kernel = kernel
        kernel.ok("int n = 1000;")

    def define(self):
        self.number = new_number()
        name = f"scale{self.number}"
        seconds, result = self.kernel.timed(sample.definition(self.number, name))
        assert result.status == "ok", result
        assert name in result.text, result
        return seconds

    def launch(self):
        array = f"y{self.number}"
        launch = sample.launch(name=f"scale{self.number}", array=array)
        cell = f"%array float {array}[n]{launch}"
        return self.kernel.seconds_to_print(sample.answer(self.number), cell)

    def grow(self, cells):
        return [(self.define(), self.launch()) for _ in range(cells // 2)]


def measure(folder, cells):
    with Icuda(folder) as first, Icuda(folder) as second:
        late, early = Notebook(first), Notebook(second)
        late.grow(max(cells - ROUNDS, 2))
        early.grow(EARLY_CELLS)
        notebooks = {"late": late, "early": early}
        pairs = race({name: partial(each.grow, 2) for name, each in notebooks.items()}, ROUNDS)
        again = race({name: each.launch for name, each in notebooks.items()}, 3 * ROUNDS, 0.02)
    what, peer = f"cell {cells:,} of a notebook", "cell 5"
    for at, kind in enumerate(["a definition", "an array and a launch"]):
        ours, theirs = ([pair[at] for (pair,) in pairs[name]] for name in notebooks)
        yield at_most(f"{what}: {kind}", ours, peer, theirs, times=1.2)
    yield at_most(f"{what}: run again", again["late"], peer, again["early"], times=1.2)

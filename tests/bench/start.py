"""Starting a kernel: the wait for its first reply and its first result, and its memory."""

import contextlib
import time
from collections import defaultdict
from functools import partial

import psutil

from tests.bench import nvcc, sample
from tests.bench.clients import Icuda, Ipykernel, expect_printed
from tests.bench.race import LONG_PAUSE_S, race
from tests.bench.table import at_most, faster, smaller

TITLE = "starting"
NEEDS_GPU = False
ROUNDS = 3
FIRST_CELL = sample.ALLOCATE + sample.definition(0) + sample.launch()


def tree_pss(process):
    total = 0
    for member in [process, *process.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += member.memory_full_info().pss
    return total


def start(make, cell, notes):
    """Returns the seconds to the first reply. `notes` gets what there is after the first cell."""
    with make() as kernel:
        result = kernel.run(cell)
        notes["result"].append(time.perf_counter() - kernel.started)
        expect_printed(result, sample.answer(0))
        if not notes["rss"]:  # The round that warms: let the cache fill.
            time.sleep(LONG_PAUSE_S)
        notes["rss"].append(kernel.process.memory_info().rss)
        notes["pss"].append(tree_pss(kernel.process))
        return kernel.first_reply_s


def measure(folder):
    ours, theirs = defaultdict(list), defaultdict(list)
    contenders = {
        "icuda": partial(start, partial(Icuda, folder), FIRST_CELL, ours),
        "ipykernel": partial(start, partial(Ipykernel, folder), "print(2 * 999)", theirs),
    }
    seconds = race(contenders, ROUNDS, slow={"nvcc": partial(sample.seconds_with_nvcc, folder)})
    result, rss, pss = (ours[name][1:] for name in ("result", "rss", "pss"))
    return [
        faster("start to first reply", seconds["icuda"], "ipykernel", seconds["ipykernel"], 3),
        at_most("start to first result, warm cache", result, nvcc.label(), seconds["nvcc"], 1),
        smaller("the kernel process's memory (RSS)", rss, "ipykernel", theirs["rss"][1:], 3),
        smaller("  with its workers and compilers (PSS)", pss, "ipykernel", theirs["pss"][1:]),
    ]

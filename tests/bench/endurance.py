"""What many cells leave behind: nothing if they are repeats, and a fixed cost for each new one."""

import itertools
import time

from tests.bench import sample
from tests.bench.clients import Icuda
from tests.bench.race import LONG_PAUSE_S
from tests.bench.table import Row, within

TITLE = "many cells"
NEEDS_GPU = False
OPTIONS = {
    "repeats": (10_000, "cells that are run again"),
    "distinct": (100, "cells with new host code and a new kernel"),
}
WARMING_CELLS = 200

# What may be gained over all the repeats. The C library's heap grows in steps.
SLACK = {
    "KiB of the kernel process": 1024,
    "KiB of the workers": 1024,
    "descriptors": 0,
    "mappings": 0,
    "temporary files": 0,
}
REPEATED = [
    (sample.definition(0) + sample.launch(), sample.answer(0)),
    ("%array float z[n] = i" + sample.launch(array="z"), sample.answer(0)),
    (r'int twice = 2 * n; printf("%d\n", twice);', 2000),
    (sample.launch(1), sample.answer(0, 1)),
]


def count_mappings(process):
    with open(f"/proc/{process.pid}/maps", "rb") as mappings:
        return sum(1 for _ in mappings)


def read_gauges(kernel):
    """In the order of SLACK. Builds work in folders inside the cache, which count as temporary."""
    time.sleep(LONG_PAUSE_S)
    own = kernel.process
    workers = [child for child in own.children() if "icuda-worker" in child.name()]
    assert workers, "the kernel has no worker"
    return [
        own.memory_info().rss // 1024,
        sum(worker.memory_info().rss for worker in workers) // 1024,
        sum(process.num_fds() for process in [own, *workers]),
        sum(map(count_mappings, [own, *workers])),
        len([*kernel.cwd.glob("temporary/**/*"), *kernel.cwd.glob("cache/*/*/*")]),
    ]


def run(kernel, cells):
    for cell, answer in cells:
        kernel.seconds_to_print(answer, cell)
    return read_gauges(kernel)


def measure(folder, repeats, distinct):
    (folder / "temporary").mkdir()
    with Icuda(folder, {"TMPDIR": folder / "temporary"}) as kernel:
        kernel.ok(sample.ALLOCATE)
        cells = itertools.cycle(REPEATED)
        warm = run(kernel, itertools.islice(cells, WARMING_CELLS))
        repeated = run(kernel, itertools.islice(cells, repeats))
        for (name, slack), before, after in zip(SLACK.items(), warm, repeated, strict=True):
            row = within(f"{repeats:,} repeated cells: more {name}", after - before, slack)
            yield row._replace(peer=f"{before:,} (before)")
        grown = run(kernel, (sample.all_new() for _ in range(distinct)))
        for name, before, after in zip(SLACK, repeated, grown, strict=True):
            yield Row(f"each distinct cell: more {name}", f"{(after - before) / distinct:.2f}")

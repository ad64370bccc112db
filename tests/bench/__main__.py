"""Measures icuda beside its peers, in one run, and prints one table.

A group of rows is a module with a TITLE, NEEDS_GPU, and measure(folder), which gives Rows.
"""

import argparse
import os
import tempfile
from pathlib import Path

from tests.bench import (
    checked_launch,
    cpu_memory,
    cpu_simulator,
    cpu_speed,
    edit_to_result,
    kernel_time,
    launch_loop,
    load_file,
    pasted_program,
    previews,
    recovery,
    timeit,
    tune,
)
from tests.bench.table import Row, render
from tests.client.harness import on_gpu

GROUPS = {
    "edit": edit_to_result,
    "program": pasted_program,
    "timing": kernel_time,
    "timeit": timeit,
    "tune": tune,
    "check": checked_launch,
    "loop": launch_loop,
    "load": load_file,
    "recovery": recovery,
    "preview": previews,
    "cpu": cpu_speed,
    "simulator": cpu_simulator,
    "memory": cpu_memory,
}


def measure(group):
    if group.NEEDS_GPU and not on_gpu():
        return [Row(group.TITLE, verdict="skipped: needs a GPU")]
    with tempfile.TemporaryDirectory(prefix="icuda-bench-") as folder:
        os.environ["ICUDA_CACHE_DIR"] = str(Path(folder, "cache"))
        return group.measure(Path(folder))


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS, help="these groups")
    print(render([row for name in parser.parse_args().only for row in measure(GROUPS[name])]))


if __name__ == "__main__":
    main()

"""Measures icuda beside its peers, in one run, and prints one table.

A group of rows is a module with a TITLE, NEEDS_GPU, and measure(folder), which gives Rows.
Its OPTIONS, if it has any, are sizes that measure takes too: each a name, a default and its help.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.bench import (
    checked_launch,
    cpu_arrays,
    cpu_memory,
    cpu_simulator,
    cpu_speed,
    edit_to_result,
    endurance,
    everyday,
    from_python,
    growth,
    heavy_headers,
    in_lab,
    kernel_time,
    launch_loop,
    load_file,
    long_notebook,
    pasted_program,
    previews,
    profile,
    recovery,
    run_command,
    start,
    thrust,
    timeit,
    tune,
    typos,
    unchanged,
    watched_launch,
)
from tests.bench.table import Row, render
from tests.client.harness import on_gpu

GROUPS = {
    "edit": edit_to_result,
    "lab": in_lab,
    "everyday": everyday,
    "program": pasted_program,
    "run": run_command,
    "python": from_python,
    "typo": typos,
    "unchanged": unchanged,
    "headers": heavy_headers,
    "thrust": thrust,
    "loop": launch_loop,
    "start": start,
    "notebook": long_notebook,
    "growth": growth,
    "endurance": endurance,
    "timing": kernel_time,
    "timeit": timeit,
    "tune": tune,
    "check": checked_launch,
    "watch": watched_launch,
    "profile": profile,
    "load": load_file,
    "recovery": recovery,
    "preview": previews,
    "cpu": cpu_speed,
    "arrays": cpu_arrays,
    "simulator": cpu_simulator,
    "memory": cpu_memory,
}
FAILED = "FAILED"


def options_of(group):
    return getattr(group, "OPTIONS", {})


def measure(group, arguments):
    """A group that breaks costs only its own rows."""
    if group.NEEDS_GPU and not on_gpu():
        yield Row(group.TITLE, verdict="skipped: needs a GPU")
        return
    sizes = {name: getattr(arguments, name) for name in options_of(group)}
    try:
        with tempfile.TemporaryDirectory(prefix="icuda-bench-") as folder:
            os.environ["ICUDA_CACHE_DIR"] = str(Path(folder, "cache"))
            yield from group.measure(Path(folder), **sizes)
    except Exception:
        traceback.print_exc()
        yield Row(group.TITLE, verdict=FAILED)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS, help="these groups")
    for name, group in GROUPS.items():
        for option, (default, text) in options_of(group).items():
            text = f"{name}: {text} ({default})"
            parser.add_argument(f"--{option}", type=int, default=default, metavar="N", help=text)
    return parser.parse_args()


def main():
    """Progress goes to stderr, row by row, so that a run that is cut off still shows something."""
    arguments, rows = parse_arguments(), []
    for name in arguments.only:
        began = time.perf_counter()
        for row in measure(GROUPS[name], arguments):
            rows.append(row)
            print(f"[{name}]", " | ".join(filter(None, row)), file=sys.stderr, flush=True)
        print(f"[{name}] took {time.perf_counter() - began:.0f} s", file=sys.stderr, flush=True)
    print(render(rows))
    return any(row.verdict == FAILED for row in rows)


if __name__ == "__main__":
    sys.exit(main())

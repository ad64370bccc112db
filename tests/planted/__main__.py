"""Prints the table of planted bugs that compute-sanitizer and icuda find. Needs a GPU.

Fails if icuda misses one that compute-sanitizer finds, if either raises a false alarm, or if a run
of compute-sanitizer does not finish.
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.bench import nvcc
from tests.client.harness import Kernel, on_gpu
from tests.planted import sanitizer
from tests.planted.mutator import KINDS, SEED, SITES_PER_KIND, plant
from tests.planted.programs import PROGRAMS
from tests.planted.verdicts import false_alarm, missed

START = time.monotonic()
CORES = len(os.sched_getaffinity(0))
KERNELS = min(6, CORES)


def progress(text):
    print(f"{time.monotonic() - START:5.1f} s  {text}", file=sys.stderr, flush=True)


def judge_share(folder, verdicts):
    with Kernel(folder, {"ICUDA_CACHE_DIR": folder / "cache"}) as kernel:
        answers = []
        for verdict in verdicts:
            answers.append(verdict(kernel))
            if answers[-1]:
                progress(answers[-1])
        return answers


def ask_icuda(folder, bugs):
    """Returns a verdict for each bug, and the false alarms."""
    verdicts = [partial(missed, bug=bug) for bug in bugs]
    verdicts += [partial(false_alarm, program=p, full=f) for p in PROGRAMS for f in (False, True)]
    with ThreadPoolExecutor(KERNELS) as pool:
        shares = [verdicts[first::KERNELS] for first in range(KERNELS)]
        for first, answers in enumerate(pool.map(partial(judge_share, folder), shares)):
            verdicts[first::KERNELS] = answers
    return verdicts[: len(bugs)], list(filter(None, verdicts[len(bugs) :]))


def ask_sanitizer(folder, bugs):
    """Returns whether it found each bug, and its false alarms and unfinished runs."""
    binary = sanitizer.build(folder, [*PROGRAMS, *(bug.program for bug in bugs)])
    progress("nvcc has built the programs")
    with ThreadPoolExecutor(min(16, CORES)) as pool:
        start = partial(pool.submit, sanitizer.run, binary)
        clean = {tool: start(tool, PROGRAMS) for tool in sanitizer.TOOLS}
        faulty = {bug.program.name: start(bug.kind.tool, [bug.program]) for bug in bugs}
    troubles = []
    for name, run in (clean | faulty).items():
        count, output = run.result()
        if count is None or (count and name in clean):
            troubles.append(f"compute-sanitizer, {name}:\n{output}")
    return [bool(run.result()[0]) for run in faulty.values()], troubles


def table(bugs, found_by_sanitizer, found_by_icuda):
    def row(title, kinds):
        chosen = [at for at, bug in enumerate(bugs) if bug.kind in kinds]
        found = [sum(by[at] for at in chosen) for by in (found_by_sanitizer, found_by_icuda)]
        return f"| {title} | {len(chosen)} | {found[0]} | {found[1]} |"

    heading = "| bug | planted | found by compute-sanitizer | found by icuda, at the right line |"
    rows = [row(kind.name.replace("__", r"\_\_"), [kind]) for kind in KINDS]
    return "\n".join([heading, "|---|--:|--:|--:|", *rows, row("**all**", KINDS)])


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.planted", description=__doc__)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--sites", type=int, default=SITES_PER_KIND, help="for each kind of bug")
    options = parser.parse_args()
    if not (on_gpu() and nvcc.sanitizer()):
        parser.error("this needs a GPU and compute-sanitizer; `pytest tests/planted` needs neither")
    bugs = plant(options.seed, options.sites)
    # One after the other: while compute-sanitizer starts, the driver keeps everyone else waiting.
    with tempfile.TemporaryDirectory(prefix="icuda-planted-") as name:
        misses, alarms = ask_icuda(Path(name), bugs)
        progress(f"icuda missed {sum(map(bool, misses))}, with {len(alarms)} false alarms")
        found, troubles = ask_sanitizer(Path(name), bugs)
    for complaint in filter(None, troubles):
        print(complaint, file=sys.stderr)
    print(table(bugs, found, [not miss for miss in misses]))
    print(f"\nFalse alarms from icuda in {len(PROGRAMS)} correct programs: {len(alarms)}.")
    outdone = any(miss and seen for miss, seen in zip(misses, found, strict=True))
    return 1 if outdone or alarms or troubles else 0


if __name__ == "__main__":
    sys.exit(main())

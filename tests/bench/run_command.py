"""The wait from typing `icuda run prog.cu` to the program's first line of output."""

import os
import subprocess
import tempfile
import time
from functools import partial

from tests.bench import nvcc
from tests.bench.pasted_program import new_program, with_nvcc
from tests.bench.race import LONG_PAUSE_S, race
from tests.bench.table import faster
from tests.client.harness import BINARY, on_gpu

TITLE = "icuda run"
NEEDS_GPU = False
ROUNDS = 5


def seconds_to_print(folder, program, cache):
    answer, text = program
    (folder / "prog.cu").write_text(text)
    command, env = [BINARY, "run", folder / "prog.cu"], os.environ | {"ICUDA_CACHE_DIR": str(cache)}
    start = time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        line = run.stdout.readline()
        seconds = time.perf_counter() - start
        _, errors = run.communicate()
    assert line.decode().strip() == str(answer), errors
    return seconds


def measure(folder):
    same, cache = new_program(), folder / "cache"
    seconds_to_print(folder, same, cache)
    ours = {
        "cold cache": lambda: seconds_to_print(folder, new_program(), tempfile.mkdtemp(dir=folder)),
        "after an edit": lambda: seconds_to_print(folder, new_program(), cache),
        "unchanged": lambda: seconds_to_print(folder, same, cache),
    }
    seconds = race(ours, ROUNDS, LONG_PAUSE_S, {"nvcc": partial(with_nvcc, folder)})
    targets = {"cold cache": 3, "unchanged": None if on_gpu() else 15}
    return [
        faster(f"{TITLE}, {name}", seconds[name], nvcc.label(), seconds["nvcc"], targets.get(name))
        for name in ours
    ]

"""The wait for a typo's error, beside the same cell's success."""

from functools import partial

from tests.bench import sample
from tests.bench.clients import Icuda
from tests.bench.race import new_number, race
from tests.bench.table import at_most

TITLE = "a typo's error"
NEEDS_GPU = False
ROUNDS = 5

# The right text, the wrong text, and what the error must say. The success that a typo in the kernel
# is held to is a body edit's, where the host's compiler has nothing to do.
IN_KERNEL = {
    "an undefined name in a kernel": ("a * i", "alpha * i", '"alpha"'),
    "a missing semicolon in a kernel": ("threadIdx.x;", "threadIdx.x", '";"'),
}
IN_HOST_CODE = {"a misspelt name in host code": ("cudaMemcpy(", "cudaMemcopy(", "cudaMemcopy")}


def edited(side):
    """A cell in which only this side is new, and its answer."""
    offset, extra = (new_number(), 0) if side == "kernel" else (0, new_number())
    return sample.definition(offset) + sample.launch(extra), sample.answer(offset, extra)


def succeed(kernel, side):
    cell, answer = edited(side)
    return kernel.seconds_to_print(answer, cell)


def fail(kernel, side, right, wrong, diagnosis):
    cell, _ = edited(side)
    seconds, result = kernel.timed(cell.replace(right, wrong))
    assert result.ename == "CompileError", result
    assert diagnosis in result.text, result
    return seconds


def measure(folder):
    with Icuda(folder) as kernel:
        kernel.ok(sample.ALLOCATE)
        for side, typos in ("kernel", IN_KERNEL), ("host", IN_HOST_CODE):
            failures = {name: partial(fail, kernel, side, *typo) for name, typo in typos.items()}
            seconds = race({"success": partial(succeed, kernel, side)} | failures, ROUNDS)
            for name in typos:
                yield at_most(name, seconds[name], "its success", seconds["success"], times=1)

"""A form is one instruction with all its modifiers chosen, and what it needs around it."""

import itertools
import math
import re
from typing import NamedTuple

from tests.differential.operands import FLOAT_LAYOUTS, KINDS, decode

INPUTS = "abcx"
RESULTS = "de"


class Bound(NamedTuple):
    """The manual's limit on the error of an approximate instruction."""

    relative: float = 0
    absolute: float = 0


class Form(NamedTuple):
    """`code` reads the registers named in INPUTS and writes those in RESULTS.

    It is PTX, or else a call of an intrinsic. See cell.py for the other names that it can use.
    """

    code: str
    results: tuple[str, ...]
    inputs: tuple[str, ...]
    bound: Bound | None = None

    @property
    def name(self):
        return f"{self.code} ({' '.join(self.results)} <- {' '.join(self.inputs)})"

    def agrees(self, operands, ours, theirs):
        if ours == theirs:
            return True
        if self.bound:
            return _within(self.bound, self.results[0], ours[0], theirs[0])
        # Which of several NaNs lends its payload depends on how the assembler orders them.
        return _count_nans(self.inputs, operands) > 1 and all(
            mine == other or _count_nans((kind, kind), (mine, other)) == 2
            for kind, mine, other in zip(self.results, ours, theirs, strict=True)
        )

    def describe(self, operands, ours, theirs):
        return (
            f"{_show(INPUTS, self.inputs, operands)}: got {_show(RESULTS, self.results, ours)}, "
            f"the GPU gave {_show(RESULTS, self.results, theirs)}"
        )


def forms(types, signature, *patterns, bound=None):
    """Every form of these patterns, in which <x|y> is a choice and T is each of the types.

    The signature gives the kinds of the results and the inputs, as in "pred <- T T".
    """
    for kind, pattern in itertools.product(types.split() or [""], patterns):
        results, inputs = (tuple(side.split()) for side in signature.replace("T", kind).split("<-"))
        parts = re.split(r"<(.*?)>", pattern.replace("T", kind))
        choices = [part.split("|") if i % 2 else [part] for i, part in enumerate(parts)]
        for choice in itertools.product(*choices):
            yield Form("".join(choice), results, inputs, bound)


def _count_nans(kinds, values):
    pairs = zip(kinds, values, strict=True)
    return sum(kind == "f64" and math.isnan(decode(kind, value)) for kind, value in pairs)


def _within(bound, kind, ours, theirs):
    if kind.endswith("x2"):
        return all(
            _within(bound, kind[:-2], ours >> shift & 0xFFFF, theirs >> shift & 0xFFFF)
            for shift in (0, 16)
        )
    mine, other = decode(kind, ours), decode(kind, theirs)
    if math.isnan(mine) or math.isnan(other):
        return math.isnan(mine) and math.isnan(other)
    if math.isinf(mine) or math.isinf(other) or mine == other == 0:
        return ours == theirs
    # The bound is from the true value, which no result can hold to better than a rounding.
    rounding = max(abs(other) * 2.0 ** -(FLOAT_LAYOUTS[kind][1] + 1), 2 * decode(kind, 1))
    return abs(mine - other) <= bound.relative * abs(other) + bound.absolute + rounding


def _show(names, kinds, values):
    return " ".join(
        f"{name}=0x{value:0{KINDS[kind].bits // 4}x}"
        + (f"({decode(kind, value):.9g})" if kind in FLOAT_LAYOUTS else "")
        for name, kind, value in zip(names, kinds, values, strict=False)
    )

"""Plants bugs in the correct programs. The seed chooses the sites and how far each bug strays.

A mutation takes a site and a random generator. It gives the faulty program and the lines that a
report must name, or None if it does not suit the site.
"""

import random
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tests.planted.programs import SITES, Program

SEED = 1
SITES_PER_KIND = 2
THREAD = "threadIdx.y * blockDim.x + threadIdx.x"
INDENT = r"^\s*"


def _access(site, replacement):
    return site.program.edit(site.line, re.escape(site.detail), replacement), [site.line]


def shift(sign, site, rng):
    return _access(site, f"{site.array}[(int)({site.index}) {sign} {rng.choice([1, 1, 2, 3])}]")


def misalign(site, rng):
    pointer = f"(decltype(&{site.detail}))((char *){site.array} + {rng.randint(1, 3)})"
    return _access(site, f"(*{pointer})")


def spoil_pointer(statement, site, _rng):
    launch = site.program.find("<<<")
    spoiling = statement.format(site.host_pointer)
    return site.program.edit(launch, "^", spoiling + " "), [site.line]


def drop_barrier(site, _rng):
    return site.program.edit(site.line, r"__sync\w+\(\);", ""), site.related_lines


def guard_barrier(site, rng):
    """The first threads miss it. The last may have no work left, as after a legal early return."""
    guard = rf"\g<0>if ({THREAD} >= {rng.choice([16, 32, 48])}) "
    return site.program.edit(site.line, INDENT, guard), [site.line]


def shorten_upload(site, rng):
    upload = site.program.find(f"cudaMemcpy({site.host_pointer}, ")
    size = rf"\g<0> - {rng.randint(1, 3)} * sizeof *{site.host_pointer}"
    return upload and (site.program.edit(upload, r"sizeof \w+", size), [site.line])


def skip_store(site, rng):
    guard = rf"\g<0>if ({THREAD} != {rng.randrange(64)}) "
    return site.program.edit(site.line, INDENT, guard), site.related_lines


def shift_copy(site, rng):
    uploads = "HostToDevice" in site.program.lines[site.line - 1]
    device_pointer = r"\(\w+" if uploads else r", \w+"
    shifted = rf"\g<0> + {rng.randint(1, 3)}"
    return site.program.edit(site.line, device_pointer, shifted), [site.line]


def free_again(site, _rng):
    return site.program.edit(site.line, ".+", r"\g<0>\n\g<0>"), [site.line + 1]


class Kind(NamedTuple):
    name: str
    site: str
    mutate: Callable
    ename: str = "InvalidAccess"
    tool: str = "memcheck"  # compute-sanitizer's
    says: str = ""
    at_every_site: bool = False

    @property
    def needs_full_check(self):
        return self.tool != "memcheck"


PAST, BEFORE = partial(shift, "+"), partial(shift, "-")
FREE = partial(spoil_pointer, "cudaFree({0});")
NULL = partial(spoil_pointer, "{0} = nullptr;")
HOST = partial(spoil_pointer, "{0} = (decltype({0}))calloc(1, 1 << 16);")

KINDS = [
    # Every program has a global site, so this tries each way of reaching memory.
    Kind("global, past the end", "global", PAST, says="past the end", at_every_site=True),
    Kind("global, before the start", "global", BEFORE, says="before the start"),
    Kind("shared, past the end", "shared", PAST, says="past the end"),
    Kind("shared, before the start", "shared", BEFORE, says="before the start"),
    Kind("local, past the end", "local", PAST, says="past the end"),
    Kind("local, before the start", "local", BEFORE, says="before the start"),
    Kind("constant, past the end", "constant", PAST, says="past the end"),
    Kind("constant, before the start", "constant", BEFORE, says="before the start"),
    Kind("misaligned", "global", misalign, says="aligned"),
    Kind("freed pointer", "global", FREE, says="freed"),
    Kind("null pointer", "global", NULL, says="null"),
    Kind("host pointer", "global", HOST, says="host"),
    Kind("overrunning copy", "copy", shift_copy),
    Kind("double free", "free", free_again, "CudaError", says="freed"),
    Kind("missing __syncthreads", "barrier", drop_barrier, "DataRace", "racecheck"),
    Kind("missing __syncwarp", "warp-barrier", drop_barrier, "DataRace", "racecheck"),
    Kind("divergent barrier", "barrier", guard_barrier, "BarrierError", "synccheck"),
    Kind("unwritten global", "global", shorten_upload, "UninitializedRead", "initcheck"),
    Kind("unwritten shared", "fill", skip_store, "UninitializedRead", "initcheck"),
]


class Bug(NamedTuple):
    kind: Kind
    program: Program
    lines: list


def _plant(kind, site, rng):
    if not (mutated := kind.mutate(site, rng)):
        return None
    program, lines = mutated
    name = re.sub(r"\W+", "_", f"{kind.name} {program.name} {site.line}")
    # Without its closing assertion, since a checker must not get credit for a wrong result.
    return Bug(kind, Program(name, program.lines[:-1]), lines)


def plant(seed=SEED, sites_per_kind=SITES_PER_KIND):
    """Bugs of every kind, one to a program."""
    bugs = []
    for kind in KINDS:
        rng = random.Random(f"{seed} {kind.name}")
        planted = [_plant(kind, site, rng) for site in SITES if site.what == kind.site]
        planted = [bug for bug in planted if bug]
        assert planted, f"no site for {kind.name}"
        count = len(planted) if kind.at_every_site else min(sites_per_kind, len(planted))
        bugs += rng.sample(planted, count)
    return bugs

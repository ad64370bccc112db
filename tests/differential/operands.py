"""The kinds of operand, and the seeded cases that every form with the same kinds is given."""

import functools
import itertools
import math
import random
import struct
from collections.abc import Callable
from typing import NamedTuple

CASES = 256
CROSSED = 14  # The first so many edges of two operands meet in every pairing.
FLOAT_LAYOUTS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


class Kind(NamedTuple):
    bits: int
    edges: list[int]
    draw: Callable[[random.Random], int]


def encode(kind, number):
    """The bits of a number that this floating-point kind can hold."""
    code = {"f16": "<e", "bf16": "<f", "f32": "<f", "f64": "<d"}[kind]
    bits = int.from_bytes(struct.pack(code, number), "little")
    return bits >> 16 if kind == "bf16" else bits


def decode(kind, bits):
    if kind == "bf16":
        return decode("f32", bits << 16)
    code = {"f16": "<e", "f32": "<f", "f64": "<d"}[kind]
    return struct.unpack(code, bits.to_bytes(struct.calcsize(code), "little"))[0]


def _integer(bits):
    top, half = 1 << bits - 1, 1 << bits // 2
    edges = [0, 1, -1, 2, top, top - 1, top + 1, -2, 7, -7, half, half - 1, half // 2, top // 3]
    for power in (7, 8, 15, 16, 23, 24, 31, 32, 53):
        edges += [sign * (2**power + step) for sign in (1, -1) for step in (-1, 0, 1)]
    for precision in (8, 11, 24, 53):  # Ties, and their neighbours, in each floating-point type.
        edges += [4 * 2**precision + step for step in (3, 4, 5, 12)]
    edges += [65519, 65520, 2**62 + 2**38 + 1]
    edges = list(dict.fromkeys(edge % 2**bits for edge in edges))
    return Kind(bits, edges, lambda rng: rng.getrandbits(bits) >> rng.choice((0, 0, bits // 2)))


def _float(kind):
    exponent, fraction = FLOAT_LAYOUTS[kind]
    sign, normal = 1 << exponent + fraction, 1 << fraction
    infinity, one = sign - normal, encode(kind, 1)
    half_ulp, nan = one - (fraction + 1) * normal, infinity + normal // 2
    edges = [0, sign, one, sign + one, infinity, sign + infinity, nan + 5, 1, sign + normal - 1]
    edges += [normal, infinity - 1, one + 1, half_ulp, one - 1]
    rest = [1, normal - 1, normal, normal + 1, infinity - 1, infinity + 1, nan, half_ulp]
    numbers = [0.25, 0.5, 0.75, 1.5, 2, 2.5, 3, 3.5, 127.5, 128, 129, 255.5, 256, 32768, 65504]
    if kind != "f16":
        numbers += [32767.5, 65519, 65520, 65535.5, 2**31, 2**32, 2**63, 2**64, 2**127]
        numbers += [2**-14, 2**-24, 2**-25, 3 * 2**-25, 2**-134, 2**-127]
        numbers += [1 + odd * 2**-precision for precision in (8, 11) for odd in (1, 3)]
    if kind == "f64":
        numbers += [2**31 - 0.5, 2**32 - 0.5, 2**128, 2**128 - 2**103, 2**-149, 2**-150]
        numbers += [2**-126 - 2**-150, 2**-126 - 2**-152, 1 + 2**-24, 1 + 3 * 2**-24]
        numbers += [1 + 2**-precision + 2**-50 for precision in (8, 11, 24)]  # Not rounded twice.
    rest += [encode(kind, number) for number in numbers]
    edges += [edge + negative for edge in rest for negative in (0, sign)]

    def draw(rng):
        bits = rng.getrandbits(1 + exponent + fraction)
        near_one = bits & (sign + normal - 1) | one + rng.randrange(-4, 8) * normal
        return rng.choice((bits, near_one, near_one))

    return Kind(1 + exponent + fraction, list(dict.fromkeys(edges)), draw)


def _packed(kind, count):
    def pack(parts):
        return sum(part << kind.bits * index for index, part in enumerate(parts))

    size = len(kind.edges)
    edges = [pack(kind.edges[(i + 3 * j) % size] for j in range(count)) for i in range(size)]
    return Kind(kind.bits * count, edges, lambda rng: pack(kind.draw(rng) for _ in range(count)))


def _one_of(bits, values):
    return Kind(bits, values, lambda rng: rng.choice(values))


def _angle():
    """The manual bounds the error of a sine only near zero."""
    numbers = [0.0, -0.0, math.inf, -math.inf, math.nan, 1e-40, -1e-40, 1e-10, math.pi, math.pi / 2]
    edges = [encode("f32", number) for number in numbers]
    return Kind(32, edges, lambda rng: encode("f32", (rng.random() * 4 - 2) * math.pi))


KINDS = {f"{letter}{bits}": _integer(bits) for letter in "bsu" for bits in (16, 32, 64)}
KINDS |= {f"{letter}8": _integer(16) for letter in "bsu"}  # No register is narrower.
KINDS |= {kind: _float(kind) for kind in FLOAT_LAYOUTS}
KINDS |= {f"{kind}x2": _packed(KINDS[kind], 2) for kind in ("f16", "bf16")}
KINDS |= {
    "pred": _one_of(1, [0, 1]),
    "u16x2": _packed(_integer(16), 2),
    "u8x4": _packed(_integer(8), 4),
    "count": _one_of(32, [0, 1, 5, 15, 16, 17, 31, 32, 33, 63, 64, 65, 256, 2**32 - 1, 8, 24]),
    "field": _one_of(32, [0, 1, 5, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 255, 8, 24]),
    "lane": _one_of(32, list(range(32))),
    "few32": _one_of(32, [0, 1, 2**31, 2**32 - 1]),
    "few64": _one_of(64, [0, 1, 2**32, 2**32 + 1]),
    "angle": _angle(),
    "small_halves": _packed(_one_of(16, [encode("f16", n) for n in range(-3, 4)]), 4),
}


@functools.cache
def cases(kinds):
    """CASES tuples of operand bits: edges in each pairing, then edges mixed with random values."""
    rng = random.Random(" ".join(kinds))
    columns = [KINDS[kind] for kind in kinds]
    if len(columns) == 1:
        edges = [(edge,) for edge in columns[0].edges]
        # Few values, repeated, keep the recorded answers small.
        values = edges + [(columns[0].draw(rng),) for _ in range(24)]
        return list(itertools.islice(itertools.cycle(values), CASES))
    pairs = itertools.product(*(column.edges[:CROSSED] for column in columns[:2]))
    rows = [(*pair, *(rng.choice(c.edges[:CROSSED]) for c in columns[2:])) for pair in pairs]
    while len(rows) < CASES:
        rows.append(
            tuple(c.draw(rng) if rng.random() < 0.7 else rng.choice(c.edges) for c in columns)
        )
    return rows

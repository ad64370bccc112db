"""Writes the probe of the instructions that a warp runs together on matrices, and of fp8's cvt.

A form reads four regions of seeded words, `$a`, `$b`, `$c` and `$e`, and writes at `$d`. Each warp
makes one trial, with numbers of another character.
"""

import itertools
import random
from typing import NamedTuple

TRIALS = 4
REGION = 2048
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "tf32": (8, 23), "f32": (8, 23), "f64": (11, 52)}
FLOATS |= {"e4m3": (4, 3), "e5m2": (5, 2)}
BITS = {kind: 1 + exponent + fraction for kind, (exponent, fraction) in FLOATS.items()}
BITS |= {"s8": 8, "u8": 8, "s4": 4, "u4": 4, "b1": 1, "s32": 32, "pairs": 4, "halves": 4}


class Form(NamedTuple):
    name: str
    kinds: tuple[str, ...]
    code: str
    result_bytes: int
    trials: int = TRIALS


def _float(kind, trial, rng):
    """By trial: numbers near one, far apart, tiny, and mostly zero among the largest."""
    exponent, fraction = FLOATS[kind]
    top, bias = 2**exponent - 1, 2 ** (exponent - 1) - 1
    digits = rng.getrandbits(fraction)
    if trial == 0:
        power = bias + rng.randrange(-2, 3)
    elif trial == 1:
        power = bias + rng.randrange(-min(bias, 12), 6)
    elif trial == 2:
        power = rng.choice((0, 0, 0, 1, 2, max(bias // 2 - 4, 0), bias // 2, bias - 3))
        digits >>= rng.choice((0, 0, fraction // 2, fraction))
    elif rng.random() < 0.85:
        power, digits = 0, 0
    else:
        power = rng.choice((top, top - 1, top - 1, bias, bias, bias, bias + 1, 1))
        digits = rng.choice((0, 0, digits, 2**fraction - 1))
    return (rng.getrandbits(1) << exponent | power) << fraction | digits


def _element(kind, trial, rng):
    if kind in FLOATS:
        return _float(kind, trial, rng)
    if kind in ("pairs", "halves"):  # Which elements of a sparse matrix are there.
        return rng.choice((4, 8, 12, 9, 13, 14) if kind == "pairs" else (4, 14))
    if kind == "s32":  # Near the limits, to be saturated.
        return 2**31 + rng.randrange(-(16 ** (trial + 2)), 16 ** (trial + 2)) & 2**32 - 1
    return rng.getrandbits(BITS[kind])


def region(kind, role, trial):
    rng, bits = random.Random(f"{kind} {role} {trial}"), BITS[kind]
    elements = (_element(kind, trial % TRIALS, rng) for _ in range(8 * REGION // bits))
    return sum(value << bits * i for i, value in enumerate(elements)).to_bytes(REGION, "little")


class Registers(NamedTuple):
    name: str
    count: int
    bits: int = 32

    def __str__(self):
        return "{" + ", ".join(f"{self.name}{i}" for i in range(self.count)) + "}"

    def declare(self):
        return f".reg .b{self.bits} {str(self)[1:-1]}; "

    def _each(self, statement):
        size = self.bits // 8
        moves = (statement.format(f"{self.name}{i}", 32 * size * i) for i in range(self.count))
        return f"mad.wide.u32 at, $lane, {size}, ${self.name}; " + "".join(moves)

    def load(self):
        return self.declare() + self._each(f"ld.global.b{self.bits} {{0}}, [at+{{1}}]; ")

    def store(self):
        return self._each(f"st.global.b{self.bits} [at+{{1}}], {{0}}; ")

    @property
    def bytes(self):
        return 4 * self.bits * self.count


def _registers(name, kind, elements):
    bits = max(BITS[kind], 32)
    return Registers(name, elements * BITS[kind] // 32 // bits, bits)


def _trials(kind):
    return TRIALS if kind in FLOATS else 2


def _mma(shape, a, b, c, before="", after="", selector=None):
    m, n, k = shape
    is_sparse = selector is not None
    layouts = "" if before.endswith(("row", "col")) else ".row.col"
    opcode = "mma.sp::ordered_metadata" if is_sparse else "mma"
    name = f"{opcode}.sync.aligned.m{m}n{n}k{k}{layouts}{before}.{c}.{a}.{b}.{c}{after}"
    sources = [_registers("a", a, m * k >> is_sparse), _registers("b", b, k * n)]
    sources += [_registers("c", c, m * n)]
    d = _registers("d", c, m * n)
    last = f", e0, {selector}" if is_sparse else ""
    code = "".join(source.load() for source in (*sources, Registers("e", 1))) + d.declare()
    code += f"{name} {d}, {', '.join(map(str, sources))}{last}; {d.store()}"
    kinds = a, b, c, "halves" if a == "tf32" else "pairs"
    return Form(name + last, kinds, code, d.bytes, 1 if selector else _trials(a))


# A's type, B's, the accumulators', the depths of m16n8, the depth of m8n8, and the sparse depths.
PRODUCTS = (
    ("f16", "f16", "f16 f32", (8, 16), None, (16, 32)),
    ("bf16", "bf16", "f32", (8, 16), None, (16, 32)),
    ("tf32", "tf32", "f32", (4, 8), None, (8, 16)),
    ("f64", "f64", "f64", (4, 8, 16), 4, ()),
    ("e4m3", "e4m3", "f16 f32", (16, 32), None, ()),
    ("e5m2", "e5m2", "f32", (32,), None, ()),
    ("e4m3", "e5m2", "f32", (32,), None, (64,)),
    ("s8", "s8", "s32", (16, 32), 16, (32, 64)),
    ("u8", "s8", "s32", (32,), None, ()),
    ("s4", "u4", "s32", (32, 64), 32, (64, 128)),
    ("b1", "b1", "s32", (128, 256), 128, ()),
)


def products():
    for a, b, accumulators, depths, square, sparse in PRODUCTS:
        shapes = [(16, 8, k) for k in depths] + ([(8, 8, square)] if square else [])
        for shape, c in itertools.product(shapes, accumulators.split()):
            for after in (".xor.popc", ".and.popc") if a == "b1" else ("",):
                yield _mma(shape, a, b, c, after=after)
            if c == "s32" and a != "b1":
                yield _mma(shape, a, b, c, ".satfinite")
        for k, c in itertools.product(sparse, accumulators.split()):
            for selector in range(max(1, 64 // k // (2 if a == "tf32" else 1))):
                yield _mma((16, 8, k), a, b, c, selector=selector)
    for rounding in (".rz", ".rm", ".rp"):
        yield _mma((8, 8, 4), "f64", "f64", "f64", after=rounding)


def quad_products():
    """Volta's shape, in which each quarter of the warp has matrices of its own."""
    layouts = itertools.product(("row", "col"), repeat=2)
    types = ("f16", "f16"), ("f32", "f32"), ("f32", "f16"), ("f32", "f32")
    for (a_layout, b_layout), (to, start) in zip(layouts, types, strict=True):
        name = f"mma.sync.aligned.m8n8k4.{a_layout}.{b_layout}.{to}.f16.f16.{start}"
        a, b = Registers("a", 2), Registers("b", 2)
        c, d = _registers("c", start, 256), _registers("d", to, 256)
        code = f"{a.load()}{b.load()}{c.load()}{d.declare()}{name} {d}, {a}, {b}, {c}; {d.store()}"
        yield Form(name, ("f16", "f16", start, "pairs"), code, d.bytes, 2)


WIDE = (16, 16, 16), (32, 8, 16), (8, 32, 16)
FRAGMENTS = (
    ("f16", "f16 f32", WIDE),
    ("bf16", "f32", WIDE),
    ("s8", "s32", WIDE),
    ("u8", "s32", WIDE[:1]),
    ("tf32", "f32", [(16, 16, 8)]),
    ("f64", "f64", [(8, 8, 4)]),
    ("s4", "s32", [(8, 8, 32)]),
    ("u4", "s32", [(8, 8, 32)]),
    ("b1", "s32", [(8, 8, 128)]),
)


def _wmma(kind, accumulator, shape, layouts):
    """The product through memory, and then the fragments as they were loaded."""
    m, n, k = shape
    size, kinds = f"sync.aligned.m{m}n{n}k{k}", (kind, kind, accumulator, "pairs")
    a = _registers("a", kind, 512 if kind == "f16" else m * k)
    b = _registers("b", kind, 512 if kind == "f16" else k * n)
    c = _registers("c", accumulator, m * n)
    loads = ""
    for fragment, layout, own in zip((a, b, c), layouts, kinds, strict=False):
        role = fragment.name
        load = f"wmma.load.{role}.{size}.{layout}.global.{own} {fragment}, [${role}]; "
        loads += fragment.declare() + load
        if layouts[2] == "row":
            d = fragment._replace(name="d")
            code = d.declare() + load.replace(str(fragment), str(d)) + d.store()
            yield Form(load.split()[0], kinds, code, d.bytes, 1)
    types = f"{accumulator}{'' if kind == 'f16' else f'.{kind}.{kind}'}.{accumulator}"
    operation = {"row": ".xor.popc", "col": ".and.popc"}[layouts[2]] if kind == "b1" else ""
    saturates = accumulator == "s32" and kind != "b1" and layouts[2] == "col"
    name = f"wmma.mma{operation}.{size}.{layouts[0]}.{layouts[1]}.{types}"
    name += ".satfinite" if saturates else ""
    store = f"wmma.store.d.{size}.{layouts[2]}.global.{accumulator} [$d], {c}; "
    yield Form(name, kinds, f"{loads}{name} {c}, {a}, {b}, {c}; {store}", c.bytes, 1)


def fragments():
    for kind, accumulators, shapes in FRAGMENTS:
        second = ("row", "col", "col") if BITS[kind] < 8 else ("col", "row", "col")
        choices = accumulators.split(), shapes, (("row", "col", "row"), second)
        for choice in itertools.product(*choices):
            yield from _wmma(kind, *choice)


def conversions():
    a, b, d = Registers("a", 4), Registers("b", 4), Registers("d", 4)
    rows = [("f16", "movmatrix.sync.aligned.m8n8.trans.b16 d#, a#")]
    for kind, relu in itertools.product(("e4m3", "e5m2"), ("", ".relu")):
        narrow = f"cvt.rn.satfinite{relu}.{kind}x2"
        rows += [("f32", f"{narrow}.f32 h, a#, b#; cvt.u32.u16 d#, h")]
        rows += [("f16", f"{narrow}.f16x2 h, a#; cvt.u32.u16 d#, h")]
        rows += [(kind, f"cvt.u16.u32 h, a#; cvt.rn{relu}.f16x2.{kind}x2 d#, h")]
    rows += [("f32", f"cvt{how}.tf32.f32 d#, a#") for how in (".rn", ".rz", ".rn.relu")]
    for kind, text in rows:
        body = "".join(f"{text.replace('#', str(i))}; " for i in range(d.count))
        code = f".reg .b16 h; {a.load()}{b.load()}{d.declare()}{body}{d.store()}"
        yield Form(text, (kind, kind, kind, "pairs"), code, d.bytes)


TABLES = products, quad_products, fragments, conversions
FORMS = list({form.name: form for table in TABLES for form in table()}.values())

KERNEL = """
__global__ void form%d(const char *a, const char *b, const char *c, const char *e, char *d) {
    size_t in = blockIdx.x * %d;
    asm volatile("{ .reg .b64 at; %s}" :: "l"(a + in), "l"(b + in), "l"(c + in), "l"(e + in),
                 "l"(d + blockIdx.x * %d), "r"(threadIdx.x) : "memory");
}"""
MAIN = """
int main() {
    static char host[%d];
    char *in, *out;
    if (!fread(host, sizeof host, 1, fopen("operands.bin", "rb"))) abort();
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
%s
    answer_status("the end", cudaDeviceSynchronize());
}"""


def program(repeats=1):
    """The source, and the contents of operands.bin."""
    trials = TRIALS * repeats
    regions = list(dict.fromkeys(pair for f in FORMS for pair in zip(f.kinds, "abce", strict=True)))
    operands = b"".join(region(*pair, trial) for pair in regions for trial in range(trials))
    kernels, calls = [], []
    for i, form in enumerate(FORMS):
        code = form.code.replace("$lane", "%5")
        for number, name in enumerate("abced"):
            code = code.replace(f"${name}", f"%{number}")
        kernels.append(KERNEL % (i, REGION, code, form.result_bytes))
        places = (regions.index(pair) for pair in zip(form.kinds, "abce", strict=True))
        arguments = "".join(f"in + {place * trials * REGION}, " for place in places)
        count = form.trials if repeats == 1 else trials
        size = count * form.result_bytes
        calls.append(
            f"    form{i}<<<{count}, 32>>>({arguments}out);\n"
            f"    cudaMemcpy(host, out, {size}, cudaMemcpyDeviceToHost);\n"
            f'    answer("{form.name}", host, {size});'
        )
    main = MAIN % (len(operands), "\n".join(calls))
    return '#include "common.h"\n' + "".join(kernels) + main, operands

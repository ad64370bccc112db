"""The instruction families of sm_80, as tables of forms."""

import itertools

from tests.differential.form import Bound, forms

SIGNED = "s16 s32 s64"
INTEGERS = f"{SIGNED} u16 u32 u64"
WORDS = "s32 u32 s64 u64"
BITS = "b16 b32 b64"
ROUND = "<.rn|.rz|.rm|.rp>"
ROUND_OR_NOT = "<|.rn|.rz|.rm|.rp>"
WHOLE = "<.rni|.rzi|.rmi|.rpi>"
FTZ = "<|.ftz>"
SAT = "<|.sat>"
ORDER = "<eq|ne|lt|le|gt|ge>"
FLOAT_ORDER = "<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>"
UNARY, BINARY, TERNARY = "T <- T", "T <- T T", "T <- T T T"


def integer():
    yield from forms(INTEGERS, BINARY, "<add|sub|mul.lo|mul.hi|div|rem|min|max>.T d, a, b")
    yield from forms(INTEGERS, TERNARY, "<mad.lo|mad.hi|sad>.T d, a, b, c")
    yield from forms(SIGNED, UNARY, "<abs|neg>.T d, a")
    yield from forms("s32", BINARY, "<add|sub>.sat.T d, a, b")
    yield from forms("s32", TERNARY, "<mad|mad24>.hi.sat.T d, a, b, c")
    yield from forms("s32 u32", BINARY, "mul24.<lo|hi>.T d, a, b")
    yield from forms("s32 u32", TERNARY, "mad24.<lo|hi>.T d, a, b, c")
    yield from forms("s32 u32", UNARY, "<add|mul.hi|div|rem|min>.T d, a, <7|-3>")
    for narrow, wide in (("s16 u16", "b32"), ("s32 u32", "b64")):
        yield from forms(narrow, f"{wide} <- T T", "mul.wide.T d, a, b")
        yield from forms(narrow, f"{wide} <- T T {wide}", "mad.wide.T d, a, b, c")
    dot = "<dp4a|dp2a.lo|dp2a.hi>.<s32|u32>.<s32|u32> d, a, b, c"
    yield from forms("", "b32 <- u8x4 u8x4 b32", dot)


def carry():
    yield from forms(
        WORDS,
        "T T <- T T T T",
        "add.cc.T d, a, b; addc.T e, c, x",
        "sub.cc.T d, a, b; subc.T e, c, x",
        "add.cc.T d, c, x; addc.cc.T d, a, b; addc.T e, 0, 0",
        "sub.cc.T d, c, x; subc.cc.T d, a, b; subc.T e, 0, 0",
        "mad.<lo|hi>.cc.T d, a, b, c; madc.hi.T e, a, b, x",
        "add.cc.T d, c, x; madc.<lo|hi>.cc.T d, a, b, c; addc.T e, 0, 0",
    )


def bits():
    yield from forms(f"pred {BITS}", BINARY, "<and|or|xor>.T d, a, b")
    yield from forms(f"pred {BITS}", UNARY, "<not|mov>.T d, a")
    yield from forms(BITS, UNARY, "cnot.T d, a")
    yield from forms(BITS, "T <- T count", "shl.T d, a, b")
    yield from forms(f"{BITS} {INTEGERS}", "T <- T count", "shr.T d, a, b")
    yield from forms("b32 b64", "u32 <- T", "<popc|clz>.T d, a")
    yield from forms("b32 b64", UNARY, "brev.T d, a")
    yield from forms(WORDS, "u32 <- T", "bfind<|.shiftamt>.T d, a")
    yield from forms(WORDS, "T <- T field field", "bfe.T d, a, b, c")
    yield from forms("b32 b64", "T <- T T field field", "bfi.T d, a, b, c, x")
    yield from forms("b32", "T <- T lane", "fns.T d, a, b, <0|1|3|-1|-3>")
    yield from forms("b32", "T <- count count", "bmsk.<clamp|wrap>.T d, a, b")
    yield from forms("s32 u32", "T <- T count", "szext.<clamp|wrap>.T d, a, b")
    yield from forms("b32", "T <- T T count", "shf.<l|r>.<clamp|wrap>.T d, a, b, c")
    yield from forms(
        "b32", "T <- u8x4 u8x4 T", "prmt.T<|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16> d, a, b, c"
    )
    yield from forms("b32", TERNARY, "lop3.T d, a, b, c, <0|0x1a|0x80|0x96|0xca|0xe8|0xff>")
    for half, whole in (("b16", "b32"), ("b32", "b64")):
        yield from forms(half, f"{whole} <- T T", f"mov.{whole} d, {{a, b}}")
        yield from forms(half, f"T T <- {whole}", f"mov.{whole} {{d, e}}, a")
    yield from forms("b16", "b64 <- T T T T", "mov.b64 d, {a, b, c, x}")


def video():
    for lanes, kind in ((2, "u16x2"), (4, "u8x4")):
        yield from forms(kind, UNARY, f"__v<abs|absss|neg|negss>{lanes}(a)")
        yield from forms(
            kind,
            BINARY,
            f"__v<add|sub><|ss|us>{lanes}(a, b)",
            f"__v<absdiff|avg|max|min|sad><s|u>{lanes}(a, b)",
            f"__v<haddu|cmpeq|cmpne|seteq|setne>{lanes}(a, b)",
            f"__v<cmp|set><ge|gt|le|lt><s|u>{lanes}(a, b)",
        )
        yield from forms(
            kind,
            TERNARY,
            f"v<add|sub|avrg|absdiff|min|max>{lanes}<.s32.s32.s32|.u32.u32.u32><|.sat|.add> "
            "d, a, b, c",
            f"vset{lanes}<.s32.s32|.u32.u32>.<lt|eq><|.add> d, a, b, c",
        )
    yield from forms(
        "s32 u32",
        TERNARY,
        f"v<add|sub|absdiff|min|max>.T.T.T{SAT} d, a, b",
        "v<add|absdiff>.T.T.T.<add|max> d, a.b1, b.h1, c",
        "vmad.T.T.T d, a.h0, b.b2, c",
    )
    yield from forms("u32", "T <- T count T", "v<shl|shr>.T.T.T.<clamp|wrap>.add d, a, b, c")


def compare():
    yield from forms(INTEGERS, "pred <- T T", f"setp.{ORDER}.T d, a, b")
    yield from forms("u16 u32 u64", "pred <- T T", "setp.<lo|ls|hi|hs>.T d, a, b")
    yield from forms(BITS, "pred <- T T", "setp.<eq|ne>.T d, a, b")
    yield from forms("f16 f32", "pred <- T T", f"setp.{FLOAT_ORDER}{FTZ}.T d, a, b")
    yield from forms("f64", "pred <- T T", f"setp.{FLOAT_ORDER}.T d, a, b")
    yield from forms("f16x2", "pred pred <- T T", f"setp.{FLOAT_ORDER}.T d|e, a, b")
    combined = "setp.lt.<and|or|xor>.T d|e, a, b, <c|!c>"
    yield from forms("s32 u64 f32 f64 f16x2", "pred pred <- T T pred", combined)
    yield from forms(f"{INTEGERS} f32 f64", "b32 <- T T", "set.<lt|ne>.<u32|s32|f32>.T d, a, b")
    yield from forms("s32 f32", "b32 <- T T pred", "set.ge.<and|or|xor>.<u32|f32>.T d, a, b, !c")
    yield from forms("f32", "b32 <- T T", f"set.{FLOAT_ORDER}.ftz.u32.T d, a, b")
    yield from forms("f16 f16x2", BINARY, f"set.{FLOAT_ORDER}.T.T d, a, b")
    yield from forms("f16 f16x2", "b32 <- T T", f"set.<eq|ltu>{FTZ}.<u32|s32>.T d, a, b")
    yield from forms("s32 f32 f64", "f16 <- T T", "set.lt.f16.T d, a, b")
    yield from forms(f"{BITS} s32 u64 f32 f64", "T <- T T pred", "selp.T d, a, b, c")
    yield from forms("b16 u32 f32 f64", "T <- T T s32", "slct.T.s32 d, a, b, c")
    yield from forms("b16 u32 f32 f64", "T <- T T f32", f"slct{FTZ}.T.f32 d, a, b, c")
    classes = "<finite|infinite|number|notanumber|normal|subnormal>"
    yield from forms("f32 f64", "pred <- T", f"testp.{classes}.T d, a")


def single():
    yield from forms("f32", BINARY, f"<add|sub|mul>{ROUND_OR_NOT}{FTZ}{SAT}.T d, a, b")
    yield from forms(
        "f32", TERNARY, f"fma{ROUND}{FTZ}{SAT}.T d, a, b, c", f"mad{ROUND}.T d, a, b, c"
    )
    yield from forms("f32", BINARY, f"div{ROUND}{FTZ}.T d, a, b", "copysign.T d, a, b")
    yield from forms("f32", BINARY, f"<min|max>{FTZ}<|.NaN>.T d, a, b")
    yield from forms("f32", UNARY, f"<rcp|sqrt>{ROUND}{FTZ}.T d, a", f"<abs|neg>{FTZ}.T d, a")


def double():
    yield from forms("f64", BINARY, f"<add|sub|mul>{ROUND_OR_NOT}.T d, a, b")
    yield from forms("f64", TERNARY, f"<fma|mad>{ROUND}.T d, a, b, c")
    yield from forms("f64", BINARY, f"div{ROUND}.T d, a, b", "<min|max|copysign>.T d, a, b")
    yield from forms("f64", UNARY, f"<rcp|sqrt>{ROUND}.T d, a", "<abs|neg>.T d, a")


def half():
    yield from forms("f16 f16x2", BINARY, f"<add|sub|mul><|.rn>{FTZ}{SAT}.T d, a, b")
    yield from forms("f16 f16x2", TERNARY, f"fma.rn{FTZ}<|.sat|.relu>.T d, a, b, c")
    yield from forms("f16 f16x2", BINARY, f"<min|max>{FTZ}<|.NaN>.T d, a, b")
    yield from forms("f16 f16x2", UNARY, f"<abs|neg>{FTZ}.T d, a")
    yield from forms("bf16 bf16x2", TERNARY, "fma.rn<|.relu>.T d, a, b, c")
    yield from forms("bf16 bf16x2", BINARY, "<min|max><|.NaN>.T d, a, b")
    yield from forms("bf16 bf16x2", UNARY, "<abs|neg>.T d, a")


def approximate():
    for types, signature, pattern, bound in (
        ("f32", UNARY, f"<rcp|sqrt>.approx{FTZ}.T d, a", Bound(2**-23)),
        ("f32", UNARY, f"rsqrt.approx{FTZ}.T d, a", Bound(2**-22.9)),
        ("f32", BINARY, f"div.<approx|full>{FTZ}.T d, a, b", Bound(2**-22)),
        ("f32", "T <- angle", f"<sin|cos>.approx{FTZ}.T d, a", Bound(0, 2**-20.5)),
        ("f32", UNARY, f"lg2.approx{FTZ}.T d, a", Bound(2**-22, 2**-22)),
        ("f32", UNARY, f"ex2.approx{FTZ}.T d, a", Bound(2**-22)),
        ("f32", UNARY, "tanh.approx.T d, a", Bound(2**-11)),
        ("f16 f16x2", UNARY, "ex2.approx.T d, a", Bound(2**-9.9)),
        ("f16 f16x2", UNARY, "tanh.approx.T d, a", Bound(0, 2**-10.987)),
        # These work on the upper word alone, which has 20 bits of fraction.
        ("f64", UNARY, "<rcp|rsqrt>.approx.ftz.T d, a", Bound(2**-19)),
        ("f64", UNARY, "rsqrt.approx.T d, a", Bound(2**-51)),
    ):
        yield from forms(types, signature, pattern, bound=bound)


def convert_integers():
    kinds = f"s8 u8 {INTEGERS}".split()
    for to, source in itertools.product(kinds, kinds):
        wider = int(to[1:]) > int(source[1:])
        always_fits = to == source or (wider and (to[0] == "s" or source[0] == "u"))
        yield from forms(source, f"{to} <- T", f"cvt{'' if always_fits else SAT}.{to}.T d, a")
    yield from forms("s8 u8 s16 u16", "b32 <- b32", "cvt.<s32.T|T.s32> d, a")
    yield from forms("s16 u16", "b32 <- s32 s32", "cvt.pack.sat.T.s32 d, a, b")
    yield from forms("s8 u8 s4 u4 s2 u2", "b32 <- s32 s32 b32", "cvt.pack.sat.T.s32.b32 d, a, b, c")


def convert_mixed():
    for kind in f"s8 u8 {INTEGERS}".split():
        yield from forms("f16 f32 f64", f"T <- {kind}", f"cvt{ROUND}.T.{kind} d, a")
        yield from forms("f16 f32 f64", f"{kind} <- T", f"cvt{WHOLE}.{kind}.T d, a")
        yield from forms("f32", f"{kind} <- T", f"cvt<.rmi|.rpi>.ftz{SAT}.{kind}.T d, a")
        yield from forms("f16 f32 f64", f"T <- {kind}", f"cvt.rn.sat.T.{kind} d, a")


def convert_floats():
    yield from forms("f32", UNARY, f"cvt<|.rni|.rzi|.rmi|.rpi>{FTZ}{SAT}.T.T d, a")
    yield from forms("f16 f64", UNARY, f"cvt<|.rni|.rzi|.rmi|.rpi>{SAT}.T.T d, a")
    for narrow, wide, flush in (("f16", "f32", FTZ), ("f32", "f64", FTZ), ("f16", "f64", "")):
        yield from forms(narrow, f"T <- {wide}", f"cvt{ROUND}{flush}{SAT}.T.{wide} d, a")
        yield from forms(narrow, f"{wide} <- T", f"cvt{flush}{SAT}.{wide}.T d, a")
    narrowing = "cvt<.rn|.rz><|.relu><|.satfinite>.T.f32"
    yield from forms("f16 bf16", "T <- f32", f"{narrowing} d, a")
    yield from forms("f16x2 bf16x2", "T <- f32 f32", f"{narrowing} d, a, b")
    yield from forms("bf16", "f32 <- T", "cvt.f32.T d, a")
    yield from forms("f32", UNARY, "cvt.rna<|.satfinite>.tf32.T d, a")


GLOBAL, SHARED, LOCAL = (".global", "$global"), (".shared", "$shared"), (".local", "$local")
GENERIC = [("", f"$generic_{space}") for space in ("global", "shared", "local")]


def memory():
    for space, at in (GLOBAL, SHARED, LOCAL, *GENERIC):
        fill, load, store = f"st{space}.v2.b64 [{at}], {{a, b}}", f"ld{space}", f"st{space}"
        read_back = f"{load}.v2.b64 {{d, e}}, [{at}]"
        for types, result, offset in (
            ("s8 u8", "b16", 3),
            ("s8 u8 s16 u16", "b32", 6),
            ("s8 b8 s16 b16 s32 u32 b64", "b64", 8),
            ("f32", "b32", 4),
        ):
            yield from forms(types, f"{result} <- b64 b64", f"{fill}; {load}.T d, [{at}+{offset}]")
        signature = "b32 b32 <- b64 b64"
        yield from forms("s8 s16 u16 f32", signature, f"{fill}; {load}.v2.T {{d, e}}, [{at}+8]")
        yield from forms("s8 u16 b32", signature, f"{fill}; {load}.v4.T {{t, d, u, e}}, [{at}]")
        yield from forms(
            "u8 u16 u32",
            "b64 b64 <- b64 b64 b32 b32",
            f"{fill}; {store}.T [{at}+4], c; {read_back}",
            f"{fill}; {store}.v4.T [{at}], {{c, x, x, c}}; {read_back}",
        )
    qualified = "<ld.global.nc|ldu.global|ld.global.cg|ld.volatile.global|ld.acquire.gpu.global>"
    yield from forms("s8 u16 s32", "b64 <- b64", f"{qualified}.T d, [$global]")
    yield from forms(
        "",
        "b64 b64 <- b64 b64",
        "st.shared.v2.b64 [$shared], {b, a}; cp.async.<ca.shared.global [$shared], [$global], 4"
        "|ca.shared.global [$shared], [$global], 8, 3|cg.shared.global [$shared], [$global], 16"
        "|cg.shared.global [$shared], [$global], 16, 0>; cp.async.commit_group; "
        "cp.async.wait_group 0; ld.shared.v2.b64 {d, e}, [$shared]",
    )


ATOMICS = (
    ("u32 s32 u64", "<add|min|max>"),
    ("s64", "<min|max>"),
    ("b32 b64", "<and|or|xor>"),
    ("u32", "<inc|dec>"),
    ("f32 f64", "add"),
    ("f16 f16x2", "add.noftz"),
)


def _atomic(types, signature, space, at, *statements):
    """Each thread has a word to itself, which holds `a` before and gives `e` after."""
    for kind in types.split():
        word = {"f16": "b16", "f16x2": "b32"}.get(kind, kind)
        before, after = f"st{space}.{word} [{at}], a", f"ld{space}.{word} e, [{at}]"
        yield from forms(kind, signature, *(f"{before}; {text}; {after}" for text in statements))


def atomics():
    for space, at in (GLOBAL, SHARED, GENERIC[1]):
        for types, operation in ATOMICS:
            rest = f"{space}.{operation}.T"
            statements = f"atom{rest} d, [{at}], b", f"red{rest} [{at}], b"
            yield from _atomic(types, "T T <- T T", space, at, *statements)
        exchange, swap = f"atom{space}.exch.T d, [{at}], b", f"atom{space}.cas.T d, [{at}], b, c"
        yield from _atomic("b32 b64", "T T <- T T", space, at, exchange)
        yield from _atomic("b16 b32 b64", "T T <- T T T", space, at, swap)
    scoped = "atom<.relaxed.cta|.acq_rel.gpu|.sys>.add.T d, [$generic_global], b"
    yield from _atomic("u32", "T T <- T T", *GENERIC[0], scoped)
    # A whole warp on one word, with operations whose order cannot matter.
    for types, operation in ATOMICS[:3]:
        yield from forms(
            types,
            BINARY,
            f"st.shared.T [$shared], a; {SYNC}; atom.shared.{operation}.T a, [$tile], b; {SYNC}; "
            f"ld.shared.T d, [$tile]; {SYNC}",
        )


SYNC = "bar.warp.sync -1"
# Each sets the mask in `t` and whether the lane takes part in `p`.
WHOLE_WARP = "mov.b32 t, -1; setp.eq.b32 p, t, t"
HALVES = "setp.lt.u32 p, $lane, 16; selp.b32 t, 0xffff, 0xffff0000, p; setp.eq.b32 p, t, t"
LOW_HALF = "mov.b32 t, 0xffff; setp.lt.u32 p, $lane, 16"
SCATTERED = "mov.b32 t, 0x8f0a3356; bfe.u32 u, t, $lane, 1; setp.ne.b32 p, u, 0"


def warp():
    shuffle = "@p shfl.sync.<up|down|bfly|idx>.b32 d|e, a, b"
    signature = "b32 pred <- b32 lane"
    yield from forms("", signature, f"{WHOLE_WARP}; {shuffle}, <0|31|7|0x1800|0x181f|0x1e1f>, t")
    yield from forms("", "b32 pred <- b32 count", f"{WHOLE_WARP}; {shuffle}, 31, t")
    for mask in (HALVES, LOW_HALF):
        yield from forms(
            "",
            signature,
            f"{mask}; and.b32 b, b, 15; @p shfl.sync.<down|bfly|idx>.b32 d|e, a, b, 0x101f, t",
            f"{mask}; @p shfl.sync.up.b32 d|e, a, b, 0x1000, t",
        )
    for mask in (WHOLE_WARP, HALVES, LOW_HALF, SCATTERED):
        # In the first cases `a` is the same in long runs of lanes, so some votes are unanimous.
        test = f"{mask}; setp.<lt|ne>.s32 q, a, 0; @p vote.sync"
        yield from forms("", "pred <- s32 s32", f"{test}.<all|any|uni>.pred d, <q|!q>, t")
        yield from forms("", "b32 <- s32 s32", f"{test}.ballot.b32 d, <q|!q>, t")
        for width in (32, 64):
            match = f"{mask}; @p match"
            yield from forms("", f"b32 <- few{width}", f"{match}.any.sync.b{width} d, a, t")
            every = f"{match}.all.sync.b{width} d|e, <a|c>, t"
            zeroed = f"and.b{width} c, a, 0x40; {every}"
            yield from forms("", f"b32 pred <- b{width} b{width} b{width}", zeroed)
        yield from forms("s32 u32", UNARY, f"{mask}; @p redux.sync.<add|min|max>.T d, a, t")
        yield from forms("b32", BINARY, f"{mask}; @p redux.sync.<and|or|xor>.T d, a, t")
    yield from forms("u32", UNARY, "mov.T d, %<laneid|lanemask_eq|lanemask_lt|lanemask_ge>")
    negative = "setp.lt.s32 q, a, 0"
    yield from forms("", "u32 <- s32 s32", f"{negative}; bar.red.popc.u32 d, 0, <q|!q>")
    yield from forms("", "pred <- s32 s32", f"{negative}; bar.red.<and|or>.pred d, 0, <q|!q>")


def _fragment(name, count):
    return "{" + ", ".join(f"{name}{index}" for index in range(count)) + "}"


def _matrix_product(shape, layouts, accumulator):
    """The warp's operands are A, B and C. Only memory is compared, as fragments are opaque."""
    m, n = shape
    a_layout, b_layout, d_layout = layouts
    size = f"sync.aligned.m{m}n{n}k16"
    a, b = _fragment("fa", 8), _fragment("fb", 8)
    c = _fragment("fc", 8 if accumulator == "f32" else 4)
    a_stride = 16 if a_layout == "row" else m
    b_stride = n if b_layout == "row" else 16
    stride = n if d_layout == "row" else m
    if accumulator == "f32":
        fill = "; ".join(
            f"ld.global.b16 h, [$global+{2 * i}]; cvt.f32.f16 t, h; "
            f"st.shared.b32 [$shared+{4 * i}], t"
            for i in range(8)
        )
        # Whole numbers below 256 lie in the upper half of a float.
        gather = "; ".join(
            f"ld.shared.v4.b32 {_fragment('fa', 4)}, [$shared+{offset}]; "
            f"prmt.b32 t, fa0, fa1, 0x7632; prmt.b32 u, fa2, fa3, 0x7632; mov.b64 {to}, {{t, u}}"
            for to, offset in (("d", 0), ("e", 16))
        )
    else:
        fill = "st.shared.v2.b64 [$shared], {c, x}; st.shared.v2.b64 [$shared+16], {a, b}"
        gather = "mad.lo.u32 t, $lane, 16, $tile; ld.shared.v2.b64 {d, e}, [t]"
    return (
        f".reg .b32 {a[1:-1]}, {b[1:-1]}, {c[1:-1]}; {fill}; {SYNC}; "
        f"wmma.load.a.{size}.{a_layout}.global.f16 {a}, [$operands], {a_stride}; "
        f"wmma.load.b.{size}.{b_layout}.global.f16 {b}, [$operands], {b_stride}; "
        f"wmma.load.c.{size}.{d_layout}.shared.{accumulator} {c}, [$tile], {stride}; {SYNC}; "
        f"wmma.mma.{size}.{a_layout}.{b_layout}.{accumulator}.{accumulator} {c}, {a}, {b}, {c}; "
        f"wmma.store.d.{size}.{d_layout}.shared.{accumulator} [$tile], {c}, {stride}; {SYNC}; "
        f"{gather}; {SYNC}"
    )


def matrix():
    layouts = ("row", "row", "row"), ("row", "col", "col"), ("col", "row", "row"), ("col",) * 3
    for choice in itertools.product(((16, 16), (32, 8), (8, 32)), layouts, ("f16", "f32")):
        yield from forms("small_halves", "b64 b64 <- T T T T", _matrix_product(*choice))


TABLES = (integer, carry, bits, video, compare, single, double, half, approximate)
TABLES += (convert_integers, convert_mixed, convert_floats, memory, atomics, warp, matrix)
FAMILIES = {table.__name__: list(dict.fromkeys(table())) for table in TABLES}

"""The same cells in a notebook, and in one with ten times the variables, kernels or allocations."""

import re

from tests.bench.clients import Icuda
from tests.bench.race import new_number
from tests.bench.table import at_most, within

TITLE = "ten times as much"
NEEDS_GPU = False
OPTIONS = {"allocations": (10_000, "the larger notebook's")}
FACTOR = 10
TIMES = 12
ROUNDS = 3  # Of what can be repeated.

VARIABLES = [
    ("ints", 5000, "int v{i} = {value};"),
    ("host arrays", 2000, "float v{i}[4] = {{{value}}};"),
    ("structs", 2000, "Pair v{i} = {{{value}, 2}};"),
    ("__device__ variables", 2000, "__device__ int v{i} = {value};"),
    ("constants", 5000, "const int v{i} = {value};"),
    ("%array lines", 1000, "%array float v{i}[4]"),
    ("filled %array lines", 100, "%array float v{i}[4] = i + {value}"),
    ("functions", 2000, "int v{i}(int a) {{ return a + {value}; }}"),
]
KERNEL = "__global__ void v{i}(float *x) {{ x[threadIdx.x] += {value}; }}"
WARM_UP = """
struct Pair { int a; float b; };
__global__ void touch(float *p) { *p = 1; }
%array float first[1] = 0
touch<<<1, 1>>>(first);
"""


def lines(form, count):
    """No compiler has seen them."""
    start = new_number()
    return [form.format(i=i, value=start + i) for i in range(count)]


def once(kernel, *cells):
    seconds, result = kernel.timed(*cells)
    assert result.status == "ok", result
    return [seconds]


def often(kernel, cell):
    return [once(kernel, cell)[0] for _ in range(ROUNDS)]


def variables(kernel, count, form):
    cell = "\n".join(lines(form, count))
    yield "declared", once(kernel, cell)
    yield "the next cell", [once(kernel, f"int next = {new_number()};")[0] for _ in range(ROUNDS)]
    yield "run again", often(kernel, cell)
    yield "%who", often(kernel, "%who")
    yield "%export", once(kernel, "%export all.cu")
    yield "%forget of all", once(kernel, "%forget " + " ".join(f"v{i}" for i in range(count)))


def kernels(kernel, count, share_a_cell):
    cells = lines(KERNEL, count)
    yield "defined", once(kernel, *(["\n".join(cells)] if share_a_cell else cells))
    yield "%kernels", once(kernel, "%kernels")
    yield "%ptx", once(kernel, "%ptx v1")


def allocations(kernel, count):
    allocate = f"float *all[{count}]; for (auto &p : all) cudaMalloc(&p, 64);"
    yield "made", once(kernel, allocate)
    yield "%arrays", often(kernel, "%arrays")
    yield "a launch on each", once(kernel, "for (auto p : all) touch<<<1, 1>>>(p);")
    seconds, crash = kernel.timed("*(volatile int *)0 = 1;")
    assert crash.status == "error", crash
    yield "a crash and a launch", [seconds + once(kernel, "touch<<<1, 1>>>(all[0]);")[0]]
    yield "%free", once(kernel, "%free --unnamed")
    kernel.ok(allocate)
    yield "%reset", once(kernel, "%reset")


def compare(folder, what, count, steps, *arguments):
    times = []
    for size in count // FACTOR, count:
        with Icuda(folder) as kernel:
            kernel.ok(WARM_UP)
            times.append(dict(steps(kernel, size, *arguments)))
    small, large = times
    for step, seconds in large.items():
        peer = f"{count // FACTOR:,}"
        yield at_most(f"{count:,} {what}: {step}", seconds, peer, small[step], times=TIMES)


def peak_mib(kernel):
    with open(f"/proc/{kernel.pid}/status") as status:
        return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) // 1024


def memory_to_list(folder, count):
    with Icuda(folder) as kernel:
        kernel.ok(f"for (int i = 0; i < {count}; i++) {{ float *p; cudaMalloc(&p, 64); }}")
        before = peak_mib(kernel)
        kernel.ok("%arrays")
        return within(f"{count:,} allocations: MiB that %arrays adds", peak_mib(kernel) - before, 8)


def measure(folder, **sizes):
    with Icuda(folder) as kernel:  # Neither size is to pay for the precompiled headers.
        kernel.ok(WARM_UP)
        once(kernel, *lines("int v{i} = {value};", 20))
    for what, count, form in VARIABLES:
        yield from compare(folder, what, count, variables, form)
    yield from compare(folder, "kernels in one cell", 1000, kernels, True)
    yield from compare(folder, "kernels in a cell each", 100, kernels, False)
    yield from compare(folder, "allocations", sizes["allocations"], allocations)
    yield memory_to_list(folder, sizes["allocations"])

"""Cells that use a Thrust vector: those with no new kernel, and new algorithms beside nvcc."""

import time

from tests.bench import nvcc
from tests.bench.clients import Icuda
from tests.bench.race import new_number
from tests.bench.table import at_most, faster, under

TITLE = "Thrust"
NEEDS_GPU = False
ROUNDS, LENGTH = 3, 1000

HEADERS = "device_vector host_vector reduce sort scan transform_reduce"
INCLUDES = "".join(f"#include <thrust/{name}.h>\n" for name in HEADERS.split())
DECLARATION = f"thrust::device_vector<int> v({LENGTH}, 1);"
OWN_KERNEL = "__global__ void keep(int *p) { p[threadIdx.x] *= 1; }"
TWICE = "struct Twice { __host__ __device__ int operator()(int x) const { return 2 * x; } };"
SUM_OF = "thrust::transform_reduce(v.begin(), v.end(), {}, 0, thrust::plus<int>())"

# Statements, an expression after them, and its value. The vector holds ones until the last scan.
NO_NEW_KERNEL = {
    "v.size()": ("", "v.size()", LENGTH),
    "v[3]": ("", "v[3]", 1),
    "a copy to a host_vector": ("thrust::host_vector<int> h = v;", "h[3]", 1),
    "the user's own kernel": ("keep<<<1, 8>>>(thrust::raw_pointer_cast(v.data()));", "0", 0),
}
REDUCE = ("", "thrust::reduce(v.begin(), v.end())", LENGTH)
# With the definitions that each needs.
NEW_ALGORITHMS = {
    "reduce": ("", REDUCE),
    "sort": ("", ("thrust::sort(v.begin(), v.end());", "v[3]", 1)),
    "with a functor": (TWICE, ("", SUM_OF.format("Twice()"), 2 * LENGTH)),
    "with a lambda": (
        "",
        (
            f"int sum = {SUM_OF.format('[] __host__ __device__ (int x) { return 3 * x; }')};",
            "sum",
            3 * LENGTH,
        ),
    ),
    "scan": ("", ("thrust::inclusive_scan(v.begin(), v.end(), v.begin());", "v[3]", 4)),
}


def fresh(statements, expression, value):
    """A text that no cache has seen, and what it prints."""
    number = new_number()
    return f'{statements}\nprintf("%d\\n", (int)({expression}) + {number});', value + number


def in_notebook(kernel, workload, definitions=""):
    text, printed = fresh(*workload)
    return kernel.seconds_to_print(printed, f"{definitions}\n{text}")


def preview(kernel):
    seconds, result = kernel.timed(f"(void){new_number()};\nv")
    assert result.value.endswith(f"({LENGTH} elements)"), result
    return seconds


def nvcc_build(folder, workload, definitions):
    text, _ = fresh(*workload)
    flags = ["--extended-lambda"] if "[]" in text else []
    start = time.perf_counter()
    nvcc.build(folder, INCLUDES + definitions, DECLARATION + text, flags)
    return time.perf_counter() - start


def no_new_kernel(what, seconds, declared):
    yield under(f"no new kernel: {what}", seconds, 1)
    yield faster("  against the declaration", seconds, "the declaration", [declared], times=10)


def measure(folder):
    """The cache is new, so the first cells run while Thrust's header is being precompiled."""
    with Icuda(folder) as kernel:
        kernel.ok(f"{OWN_KERNEL}\ncudaFree(0);")
        declared, result = kernel.timed(INCLUDES + DECLARATION)
        assert result.status == "ok", result
        at_once = in_notebook(kernel, NO_NEW_KERNEL["v.size()"])
        yield under("no new kernel, at once after the first #include", [at_once], 1)
        kernel.await_precompiling()
        for what, workload in NO_NEW_KERNEL.items():
            seconds = [in_notebook(kernel, workload) for _ in range(ROUNDS)]
            yield from no_new_kernel(what, seconds, declared)
        yield from no_new_kernel("a preview", [preview(kernel) for _ in range(ROUNDS)], declared)

        theirs = nvcc_build(folder, NO_NEW_KERNEL["v.size()"], "")
        yield at_most("the declaration", [declared], "nvcc, build alone", [theirs], times=0.6)
        for what, (definitions, workload) in NEW_ALGORITHMS.items():
            ours = in_notebook(kernel, workload, definitions)
            theirs = nvcc_build(folder, workload, definitions)
            yield at_most(f"a new algorithm: {what}", [ours], "nvcc, build alone", [theirs], 0.6)
            if workload is REDUCE:
                seconds = [in_notebook(kernel, REDUCE) for _ in range(ROUNDS)]
                yield from no_new_kernel("reduce in a new text", seconds, declared)

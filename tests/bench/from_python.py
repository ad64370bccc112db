"""The Python package in ipykernel: an edit, a large input and a call, on PyTorch's tensors.

With no GPU, or no PyTorch, the arrays are NumPy's.
"""

import ast
import importlib.util
from functools import partial

from tests.bench import sample
from tests.bench.clients import Icuda, Ipykernel
from tests.bench.race import new_number, race
from tests.bench.table import Row, adds_at_most, at_most, faster, under, within
from tests.client.harness import on_gpu

TITLE = "from Python"
NEEDS_GPU = False
ROUNDS, CALLS = 15, 10_000
LAUNCH = "scale<<<(n + 255) / 256, 256>>>(n, 2.0f, y);"

LOAD_INLINE = """
from torch.utils.cpp_extension import load_inline
launcher = "void run(torch::Tensor y)"
body = "{{ scale<<<4, 256>>>(1000, 2.0f, y.data_ptr<float>()); }}"
source = {source!r} + launcher + body
load_inline("scale", launcher + ";", source, functions=["run"], build_directory=".").run(y)
print("%.0f" % y[n - 1])
"""
TIME_CALLS = """
import statistics, time
def time_calls(call, count):
    seconds = []
    for value in range(count):
        start = time.perf_counter()
        call(1000 - value % 500, float(value))
        seconds.append(time.perf_counter() - start)
    return [statistics.mean(seconds)]
%icuda %array float lent[1000]
lent, scale = icuda.array("lent"), icuda.kernel("scale")
on_array = lambda count, value: scale[4, 256](count, value, lent)
on_own = lambda count, value: scale[4, 256](count, value, y)
"""


def has_torch():
    return on_gpu() and importlib.util.find_spec("torch")


def start_cell(mib):
    zeros = (
        "partial(torch.zeros, device='cuda')" if has_torch() else "partial(numpy.ones, dtype='f4')"
    )
    return f"""
%load_ext icuda
import {"torch" if has_torch() else "numpy"}
from functools import partial
zeros, n = {zeros}, 1000
y, large = zeros(n), zeros(({mib} * 32, 8192))
turned = large.T
"""


def edit_in_python(python):
    offset = new_number()
    cell = f"{sample.definition(offset)}{LAUNCH}"
    shown = f"get_ipython().run_cell_magic('icuda', '-i y,n', {cell!r}); print('%.0f' % y[n - 1])"
    return python.seconds_to_print(sample.answer(offset), shown)


def edit_in_cuda_c(kernel):
    offset = new_number()
    cell = sample.definition(offset) + sample.launch()
    return kernel.seconds_to_print(sample.answer(offset), cell)


def measure_edit(folder, python):
    with Icuda(folder) as kernel:
        kernel.ok(sample.ALLOCATE)
        contenders = {
            "python": partial(edit_in_python, python),
            "c": partial(edit_in_cuda_c, kernel),
        }
        ours, theirs = race(contenders, ROUNDS).values()
    yield adds_at_most(f"{TITLE}, an edit to its result", ours, "the CUDA C kernel", theirs, 0.015)
    if not has_torch():
        yield Row("  beside load_inline", verdict="skipped: needs a GPU and PyTorch")
        return
    offset = new_number()
    cell = LOAD_INLINE.format(source=sample.definition(offset))
    peer = [python.seconds_to_print(sample.answer(offset), cell)]
    yield faster("  beside load_inline", ours, "load_inline", peer, times=100)


def measure_input(python, mib):
    def seconds(line):
        waited, result = python.timed(f"%%icuda {line}\n{launch}")
        assert result.status == "ok", result
        return waited

    for name, what in (("large", "which it writes"), ("turned", "transposed")):
        launch = f"scale<<<1, 1>>>(1, 1, {name});"
        lines = {"with": partial(seconds, f"-i {name}"), "without": partial(seconds, "")}
        ours, theirs = race(lines, ROUNDS).values()
        row = adds_at_most(f"  -i of {mib} MiB, {what}", ours, "no -i", theirs, 0.01)
        yield row if has_torch() else row._replace(target="", verdict="")


def measure_calls(folder, python):
    def time_calls(call, count):
        return ast.literal_eval(python.ok(f"time_calls({call}, {count})").value)

    def holdings():
        family = [python.process, *python.process.children(recursive=True)]
        return (
            sum(each.memory_info().rss for each in family) >> 10,
            sum(each.num_fds() + len(each.memory_maps(grouped=False)) for each in family),
            len(list((folder / "cache").rglob("*"))),
        )

    python.ok(TIME_CALLS)
    time_calls("on_array", CALLS)
    before, seconds, after = holdings(), time_calls("on_array", CALLS), holdings()
    yield under("  icuda.kernel on an icuda.Array, mean", seconds, 0.0005)
    growths = ("KiB", "descriptors and mappings", "files compiled")
    for what, old, new, limit in zip(growths, before, after, (1024, 0, 0), strict=True):
        yield within(f"    {what} gained in {CALLS:,} calls", new - old, limit)
    yield at_most("  on Python's own array", time_calls("on_own", 500), "an Array", seconds)


def measure(folder):
    mib = 1024 if has_torch() else 64
    with Ipykernel(folder) as python:
        python.ok(start_cell(mib))
        yield from measure_edit(folder, python)
        yield from measure_input(python, mib)
        yield from measure_calls(folder, python)

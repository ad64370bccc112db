"""What the search for races and unwritten memory costs, by default and under %%check."""

from functools import partial
from pathlib import Path
from statistics import median

from tests.bench.clients import Icuda
from tests.bench.race import new_number, race
from tests.bench.table import adds_at_most, at_most
from tests.client.harness import on_gpu

TITLE = "a watched launch"
NEEDS_GPU = False
ROUNDS, FULL_ROUNDS = 15, 3
SOURCES = "".join(
    Path(__file__).with_name(name).read_text() for name in ("workloads.cu", "checked.cu")
)


def launches(side, product_side):
    elements, tiles = side**2, f"dim3({product_side} / TILE, {product_side} / TILE)"
    return {
        "tiled_product": f"<<<{tiles}, dim3(TILE, TILE)>>>({product_side}, x, x, y);",
        "stencil": f"<<<dim3({side // 32}, {side // 8}), dim3(32, 8)>>>({side}, x, nullptr, y);",
        "histogram": f"<<<{min(1024, elements // 4096)}, BLOCK>>>({elements}, keys, counts);",
        "reduction": f"<<<{elements} / BLOCK, BLOCK>>>({elements}, x, nullptr, y);",
        "softmax": f"<<<{elements // 8192}, dim3(32, 8)>>>(1024, x, y);",
    }


def allocate(side):
    return f"""
%array float x[{side**2}] = i % 3
%array float y[{side**2}]
%array int keys[{side**2}] = i * 2654435761 % (1 << 28)
%array int counts[1024]
"""


def seconds(kernel, check, make_cell):
    kernel.ok(f"%check {check}")
    waited, result = kernel.timed(make_cell())
    assert result.status == "ok" and "partial" not in result.text, result
    return waited


def on_and_off(kernel, make_cell):
    levels = {check: partial(seconds, kernel, check, make_cell) for check in ("on", "off")}
    return race(levels, ROUNDS).values()


def edited(name, launch):
    """A new text for the kernel, and its launch."""
    start = SOURCES.index(f"__global__ void {name}(")
    head, body = SOURCES[start : SOURCES.index("\n}\n", start) + 3].split("{", 1)
    return f"{head}{{ if (blockDim.z == {new_number() + 64}) return;{body}{name}{launch}"


def measure(folder):
    side, product_side = (16384, 4096) if on_gpu() else (2048, 512)
    small = launches(256, 64)
    with Icuda(folder) as kernel:
        kernel.ok(SOURCES + allocate(side))
        for name, launch in launches(side, product_side).items():
            cell = partial(str, name + launch)
            on, off = on_and_off(kernel, cell)
            (row,) = kernel.ok(cell()).metadata["launches"]
            limit_s = max(0.02, 0.1 * median(off))
            yield adds_at_most(f"{TITLE}, {name}", on, "%check off", off, limit_s)
            first, *later = (seconds(kernel, "full", cell) for _ in range(1 + FULL_ROUNDS))
            yield at_most("  under %%check", later, "the kernel", [row["median_us"] / 1e6], 50)
            yield adds_at_most("  its first use", [first], "later ones", later, 0.3)
            on, off = on_and_off(kernel, partial(edited, name, small[name]))
            yield at_most("  an edit, with a small launch", on, "%check off", off, 1.1)

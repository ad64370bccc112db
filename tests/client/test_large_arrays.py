"""The host's loops over a large array find what the GPU's kernels find, which a played GPU runs."""

import pytest
from harness import Kernel
from test_machines import playing

ODD = "i == 200 && j > 600 ? NAN : i > 250 && j == 9 ? -INFINITY :"
ARRAYS = f"""\
#include <cuda_fp16.h>
%array float f[401][701] = {ODD} (i * 37 + j * 11) % 101 - 30.25f
%array --order F __half g[401][701] = (i * 37 + j * 11) % 101 - 30.25f + (i % 90 == 7 && j == 305)
%array long long w[90001] = (i - 9) * (1LL << 45) + 1
%array long long v[90001] = (i - 9) * (1LL << 45) + (i != 70000)
%array double huge[270000] = 1e308 - i * 1e300
%array short thin[70000][3] = i % 1000 * (j - 1)"""
CELLS = [
    "f",
    "%show f[::-2, 5:]",
    "%show g --plot hist",
    "%show thin --plot image",
    "w",
    "huge",
    "%compare f g",
    "%compare w v",
    "%compare thin 0 --atol 990",
]


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    with (
        Kernel(tmp_path_factory.mktemp("cpu"), {"ICUDA_DEVICE": "cpu"}) as cpu,
        Kernel(tmp_path_factory.mktemp("gpu"), playing()) as gpu,
    ):
        for kernel in (cpu, gpu):
            kernel.ok(ARRAYS)
        yield cpu, gpu


def pictures(result):
    return [display["data"].get("image/png") for display in result.displays]


@pytest.mark.parametrize("cell", CELLS)
def test_both_devices_show_the_same(kernels, cell):
    cpu, gpu = (kernel.run(cell) for kernel in kernels)
    assert cpu.ename == "Mismatch" if "%compare" in cell else cpu.status == "ok" and cpu.displays
    assert cpu.text == gpu.text
    assert pictures(cpu) == pictures(gpu)

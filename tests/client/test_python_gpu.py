"""The Python package with PyTorch's and CuPy's arrays, on a GPU."""

import gc
import os
import signal
import threading

import icuda
import numpy as np
import pytest
from test_python import KERNELS, SPELLINGS, VIEWS, fails, floats, fresh_notebook, run_script

__all__ = ["fresh_notebook"]
pytestmark = pytest.mark.needs_gpu
SPIN = "__global__ void spin(volatile float *p) { *p = 1; while (*p) {} }\n"


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


class OnlyCudaInterface:
    def __init__(self, inner):
        self.inner, self.__cuda_array_interface__ = inner, inner.__cuda_array_interface__


def test_each_type_goes_round_with_pytorch(torch):
    for name, spelled in SPELLINGS.items():
        for device in ("cuda", "cpu"):
            values = torch.tensor([[1, 2, 4], [8, 16, 0.5]], device=device)
            x = values.to(getattr(torch, name), copy=True)
            icuda.run(f"flip<{spelled}><<<1, 1>>>(x);", x=x)
            values[0, 0], values[1, 2] = 0.5, 1
            wanted, back = values.to(x.dtype), torch.from_dlpack(icuda.array("x"))
            assert (back.dtype, back.device.type) == (x.dtype, "cuda")
            for each in (x, back):
                assert each.view(torch.uint8).tolist() == wanted.view(torch.uint8).tolist(), name


@pytest.mark.parametrize("wrap", [lambda x: x, OnlyCudaInterface])
def test_each_type_goes_round_with_cupy(cupy, wrap):
    for name in (name for name in SPELLINGS if hasattr(np, name)):
        values = np.array([[1, 2, 4], [8, 16, 0]]).astype(name)
        x = cupy.asarray(values)
        icuda.run(f"flip<{SPELLINGS[name]}><<<1, 1>>>(x);", x=wrap(x))
        values.flat[[0, 5]] = values.flat[[5, 0]]
        lent = icuda.array("x")
        for each in (x, cupy.asarray(lent), cupy.from_dlpack(lent)):
            assert (each.dtype, each.get().tobytes()) == (values.dtype, values.tobytes())


@pytest.mark.parametrize("name", ["uint8", "float16", "float32", "complex128"])
def test_a_view_on_the_device_goes_in_by_rows_and_comes_back(cupy, name):
    icuda.run(
        "template <class T> __global__ void zero(T *p, int n) { EACH(n) if (i % 3) p[i] = T{}; }"
    )
    for view in VIEWS.values():
        wanted = (floats(1500) % 200 + 1).reshape(3, 5, 100).astype(name)
        whole, part = cupy.asarray(wanted), view(wanted)
        icuda.run("zero<<<2, 64>>>(x, n);", x=view(whole), n=part.size)
        part *= np.arange(part.size).reshape(part.shape) % 3 == 0
        assert (whole.get() == wanted).all()
        assert np.asarray(icuda.array("x")).tobytes() == part.tobytes()


def test_pytorchs_own_kinds_of_tensor(torch):
    weight = torch.nn.Parameter(torch.arange(6.0, device="cuda"))
    pinned = torch.arange(6.0).pin_memory()
    icuda.run("flip<<<1, 1>>>(a); flip<<<1, 1>>>(b);", a=weight, b=pinned)
    assert weight.tolist() == pinned.tolist() == [5, 1, 2, 3, 4, 0]
    fails("CompileError", "const", icuda.run, "flip<<<1, 1>>>(x);", x=weight[:1].expand(6))
    complex_one = torch.ones(2, dtype=torch.complex64, device="cuda")
    for odd in (complex_one.conj(), complex_one.conj().imag, weight.to_sparse(), weight.to("meta")):
        fails("UsageError", "odd cannot be taken", icuda.run, "", odd=odd)


def test_pending_work_on_any_stream_is_waited_for(torch):
    icuda.run("%array float z[4]")
    x, shared = torch.zeros(4, device="cuda"), torch.from_dlpack(icuda.array("z"))
    for _ in range(2):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(200_000_000)
            x += 1
            shared += 10
        icuda.run("saxpy<<<1, 4>>>(4, 1, x, z);", x=x)
    assert shared.tolist() == [23] * 4


def test_tensors_share_an_array_that_the_notebook_has_lost(torch, cupy):
    icuda.run("%array float z[1 << 20] = 1")
    z = icuda.array("z")
    tensor, other = torch.as_tensor(z, device="cuda"), cupy.from_dlpack(z)
    del z
    gc.collect()
    icuda.run("%reset")
    icuda.run("%array float z[1 << 20] = 5")
    tensor += 1
    assert (tensor.data_ptr(), other.sum()) == (other.data.ptr, 2 << 20)


def test_python_outlives_an_illegal_address_and_an_endless_kernel(torch, cupy):
    x, y = torch.arange(4.0, device="cuda"), cupy.arange(4, dtype="f4")
    icuda.run("%array float z[4] = 7")
    z = torch.from_dlpack(icuda.array("z"))
    wild = "__global__ void wild(float *p, float *q) { *p = *q = 9; p[1 << 20] = 1; }\n"
    fails("InvalidAccess", "", icuda.run, f"%check off\n{wild}wild<<<1, 1>>>(x, y);", x=x, y=y)
    icuda.run(SPIN, x=x)
    threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        icuda.run("spin<<<1, 1>>>(x);", x=x)
    assert (x + z).tolist() == [7, 8, 9, 10]
    icuda.run("%check on\nsaxpy<<<1, 4>>>(4, 1, x, y);", x=x, y=y)
    assert (y * 2).tolist() == [0, 4, 8, 12]


@pytest.mark.parametrize("setting", ["expandable_segments:True", "backend:cudaMallocAsync"])
def test_any_allocator_will_do(torch, tmp_path, setting):
    script = f"""
import icuda, torch
x = torch.ones(4, 2, device="cuda")
icuda.run({KERNELS!r} + "number<<<1, 4>>>(x, 4);", x=x[:, 1])
assert x.T.tolist() == [[1] * 4, [1000, 1001, 1002, 1003]]
kept = torch.from_dlpack(icuda.array("x"))
"""
    assert run_script(script, tmp_path, PYTORCH_CUDA_ALLOC_CONF=setting).wait() == 0


def test_jaxs_arrays_are_const(tmp_path):
    pytest.importorskip("jax")
    script = """
import icuda, jax.numpy as jnp
for kind in ("float32", "bfloat16"):
    icuda.run("static_assert(std::is_const_v<std::remove_pointer_t<decltype(x)>>);\\n"
              "%array float y[4] = (float)x[i] + 1", x=jnp.arange(4, dtype=kind) * 2)
    assert jnp.from_dlpack(icuda.array("y")).tolist() == [1, 3, 5, 7]
"""
    assert run_script(script, tmp_path, XLA_PYTHON_CLIENT_PREALLOCATE="false").wait() == 0

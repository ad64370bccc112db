"""Thrust over its precompiled header: which cells are spared nvcc, and that they do as nvcc would.

These are no cases, because they must wait for the header.
"""

import pytest
import toolkit
from harness import Kernel

pytestmark = pytest.mark.skipif(not toolkit.has_nvcc(), reason="the toolkit has no nvcc")

INCLUDES = """
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/reduce.h>
"""
NOTICE = "Compiling with nvcc"


def without_nvcc(kernel, code):
    result = kernel.ok(code)
    assert NOTICE not in result.text
    return result


def with_nvcc(kernel, code):
    result = kernel.ok(code)
    assert result.text.count(NOTICE) == 1
    return result


def check_cells_with_no_kernel_of_thrusts(kernel):
    assert without_nvcc(kernel, "v.size()").value == "100"
    assert without_nvcc(kernel, "v[3] = 7;\nv[3]").value == "7"
    assert without_nvcc(kernel, "v").value.startswith("{2, 2, 2, 7, 2,")
    own = """
        template <int N> __global__ void add(int *p) { p[threadIdx.x] += N; }
        add<10><<<1, 4>>>(thrust::raw_pointer_cast(v.data()));
        thrust::host_vector<int> h = v;
        printf("%d %d %d\\n", h[0], h[3], h[4]);
    """
    assert "12 17 2\n" in without_nvcc(kernel, own).stdout


def check_algorithms(kernel):
    """They run on the device, as the table of launches shows, and each is compiled once."""
    total = 2 * 100 + 5 + 40
    assert kernel.draft("thrust::reduce(v.begin(), v.end())") == []
    drafted = without_nvcc(kernel, "thrust::reduce(v.begin(), v.end())")
    again = without_nvcc(kernel, "thrust::reduce(v.begin(), v.end() - 1, 1000)")
    assert (drafted.value, again.value) == (str(total), str(total - 2 + 1000))
    assert "cub::DeviceReduce" in drafted.text
    assert "cub::DeviceReduce" in again.text
    overrun = kernel.fails("InvalidAccess", "\nthrust::reduce(v.begin(), v.end() + 1)")
    assert NOTICE not in overrun.text
    assert f"launched at In[{overrun.reply['execution_count']}]:2" in overrun.text


def check_the_users_code_is_never_stale(kernel):
    """The kernel has one symbol for both versions of the operator, which only the device sees."""
    kernel.ok("thrust::device_vector<int2> pairs = thrust::host_vector<int2>(2, int2{3, 0});")
    for sign, wanted in [("+", "7"), ("*", "9")]:
        kernel.ok(f"__device__ int2 operator+(int2 a, int2 b) {{ return {{a.x {sign} b.x, 0}}; }}")
        total = with_nvcc(kernel, "thrust::reduce(pairs.begin(), pairs.end(), int2{1, 0}).x")
        assert total.value == wanted


def test_only_new_kernels_need_nvcc(tmp_path):
    with Kernel(tmp_path, env={"ICUDA_CACHE_DIR": tmp_path / "cache"}) as kernel:
        without_nvcc(kernel, INCLUDES)
        kernel.await_precompiling()
        assert "cub::" in with_nvcc(kernel, "thrust::device_vector<int> v(100, 2);").text
        check_cells_with_no_kernel_of_thrusts(kernel)
        check_algorithms(kernel)
        # Thrust's own device functions are in the header as bodies that must never run.
        refused = kernel.fails("CompileError", "v.size() +\ncub::RowMajorTid(1, 1, 1)")
        assert f"In[{refused.reply['execution_count']}]:2" in refused.text
        assert "calling a __device__ function" in refused.text
        check_the_users_code_is_never_stale(kernel)
        without_nvcc(kernel, "#include <thrust/unique.h>")
        assert without_nvcc(kernel, "v.size() + 7").value == "107"  # By the earlier header.

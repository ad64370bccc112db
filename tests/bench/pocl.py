"""Runs the kernels of a CUDA file on PoCL, the OpenCL for CPUs."""

import ctypes
import re
import time
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p

DEVICE_TYPE_CPU, PLATFORM_NAME, READ_WRITE_COPY = 2, 0x902, 1 | 32
BUILT_INS = {"threadIdx": "local_id", "blockIdx": "group_id", "blockDim": "local_size"}
SPELLINGS = {
    r"__global__": "__kernel",
    r"__shared__": "__local",
    r"__syncthreads\(\)": "barrier(CLK_LOCAL_MEM_FENCE)",
    r"\bhalf\b": "half_",
    r"atomicAdd": "atomic_add",
    r"\b(sqrt|log|exp|erfc)f\(": r"\1(",
    r"(const )?float \*(?=[abc]\b)": r"__global \g<0>",
    r"(?m)^const int (.*);": r"enum { \1 };",
} | {
    rf"{name}\.{axis}": f"(int)get_{function}({number})"
    for name, function in BUILT_INS.items()
    for number, axis in enumerate("xy")
}


def to_opencl(source):
    for cuda, opencl in SPELLINGS.items():
        source = re.sub(cuda, opencl, source)
    return source


class Pocl:
    """Raises OSError if PoCL is not installed."""

    def __init__(self, source):
        self.library = ctypes.CDLL("libOpenCL.so.1")
        device = c_void_p()
        self.call(
            "GetDeviceIDs", self.platform(), c_uint64(DEVICE_TYPE_CPU), 1, byref(device), None
        )
        self.context = self.create("Context", None, 1, byref(device), None, None)
        self.queue = self.create("CommandQueue", self.context, device, c_uint64(0))
        text = c_char_p(to_opencl(source).encode())
        self.program = self.create("ProgramWithSource", self.context, 1, byref(text), None)
        self.call("BuildProgram", self.program, 0, None, b"", None, None)

    def platform(self):
        platforms, count, name = (c_void_p * 16)(), c_uint(), ctypes.create_string_buffer(256)
        self.library.clGetPlatformIDs(len(platforms), platforms, byref(count))
        for platform in map(c_void_p, platforms[: count.value]):
            self.call("GetPlatformInfo", platform, PLATFORM_NAME, c_size_t(len(name)), name, None)
            if name.value == b"Portable Computing Language":
                return platform
        raise OSError("no OpenCL platform is PoCL")

    def call(self, name, *arguments):
        status = getattr(self.library, "cl" + name)(*arguments)
        assert status == 0, f"cl{name} failed with {status}"

    def create(self, name, *arguments):
        function, status = getattr(self.library, "clCreate" + name), c_int()
        function.restype = c_void_p
        made = function(*arguments, byref(status))
        assert status.value == 0, f"clCreate{name} failed with {status.value}"
        return c_void_p(made)

    def run(self, work, rounds):
        """The seconds of each launch after a first, which compiles it, and the result."""
        (a, b), seconds = work.operands(), []
        c, size = b.copy(), c_size_t(b.nbytes)
        buffers = [
            self.create("Buffer", self.context, c_uint64(READ_WRITE_COPY), size, array.ctypes)
            for array in (a, b, c)
        ]
        kernel = self.create("Kernel", self.program, work.name.encode())
        for index, value in enumerate([c_int(work.n), *buffers]):
            self.call("SetKernelArg", kernel, index, c_size_t(ctypes.sizeof(value)), byref(value))
        block = work.geometry[1]
        sizes = [(c_size_t * len(block))(*sides) for sides in ([work.n] * len(block), block)]
        zero, no_events = c_size_t(0), (0, None, None)
        for _ in range(1 + rounds):
            self.call("EnqueueCopyBuffer", self.queue, *buffers[1:], zero, zero, size, *no_events)
            self.call("Finish", self.queue)
            start = time.perf_counter()
            self.call(
                "EnqueueNDRangeKernel", self.queue, kernel, len(block), None, *sizes, *no_events
            )
            self.call("Finish", self.queue)
            seconds.append(time.perf_counter() - start)
        self.call("EnqueueReadBuffer", self.queue, buffers[2], 1, zero, size, c.ctypes, *no_events)
        self.call("ReleaseKernel", kernel)
        for buffer in buffers:
            self.call("ReleaseMemObject", buffer)
        return seconds[1:], c

"""The floor of a cold edit: NVRTC alone, warm and with a precompiled header, making a cubin."""

import ctypes
import functools
import time

from tests.bench import nvcc


@functools.cache
def _library():
    found = sorted(nvcc.toolkit().glob("lib*/libnvrtc.so*"))[0]
    for builtins in found.parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(builtins)
    return ctypes.CDLL(found)


def _options(folder):
    include = nvcc.toolkit() / "include"
    options = [f"-arch={nvcc.architecture()}", "-std=c++17", "-default-device"]
    options += [f"-I{path}" for path in (folder, include, include / "cccl")]
    major, minor = ctypes.c_int(), ctypes.c_int()
    _library().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    if (major.value, minor.value) >= (12, 9):
        options += ["--pch", f"--pch-dir={folder}", "--no-cache"]
    return options


def seconds_to_compile(folder, source, name):
    library, program = _library(), ctypes.c_void_p()
    options = [option.encode() for option in _options(folder)]
    start = time.perf_counter()
    library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"bare.cu", 0, None, None)
    library.nvrtcAddNameExpression(program, name.encode())
    array = (ctypes.c_char_p * len(options))(*options)
    status = library.nvrtcCompileProgram(program, len(options), array)
    library.nvrtcDestroyProgram(ctypes.byref(program))
    assert status == 0, f"NVRTC did not compile {name}"
    return time.perf_counter() - start

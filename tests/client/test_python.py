"""The Python package as scripts use it: its values, its arrays and its launches."""

import array
import ctypes
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading

import icuda
import ml_dtypes
import numpy as np
import psutil
import pytest
from harness import WITH_PACKAGE, on_gpu
from icuda._notebook import notebook
from icuda._sources import find_source, may_overlap
from servers import wait_for

KERNELS = """
#define FIRST (blockIdx.x * blockDim.x + threadIdx.x)
#define EACH(n) for (long i = FIRST; i < n; i += gridDim.x * blockDim.x)
__global__ void saxpy(int n, float a, const float *x, float *y) { EACH(n) y[i] += a * x[i]; }
__global__ void number(float *p, int n) { EACH(n) p[i] = p[i] * 1000 + i; }
template <class T> __global__ void flip(T *p) { T first = p[0]; p[0] = p[5]; p[5] = first; }
"""
SPELLINGS = {
    "bool": "bool",
    **{f"{u}int{bits}": f"{u}int{bits}_t" for u in ("", "u") for bits in (8, 16, 32, 64)},
    "float16": "half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
    "float64": "double",
    "float8_e4m3fn": "__nv_fp8_e4m3",
    "float8_e5m2": "__nv_fp8_e5m2",
    "float8_e8m0fnu": "__nv_fp8_e8m0",
    "complex64": "cuComplex",
    "complex128": "cuDoubleComplex",
}
VIEWS = {
    "transposed": lambda a: a.transpose(2, 0, 1),
    "transposed in tiles": lambda a: a.reshape(15, 100).T,
    "sliced": lambda a: a[1:, ::2, 3:70],
    "reversed": lambda a: a[::-1, :, ::-3],
    "a column": lambda a: a[:, :, 4],
    "one element": lambda a: a[1, 2, 3, ...],
    "empty": lambda a: a[:, :0],
}


@pytest.fixture(autouse=True)
def fresh_notebook():
    icuda.run("%reset\n%check on")
    icuda.run(KERNELS)


def fails(name, text, function, *arguments, **values):
    with pytest.raises(icuda.Error) as raised:
        function(*arguments, **values)
    assert (raised.value.name, text in str(raised.value)) == (name, True), str(raised.value)
    return raised.value


def floats(count):
    return np.arange(count, dtype="float32")


def bytes_in_use(capsys):
    capsys.readouterr()
    icuda.run("%arrays")
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if "float" in line]
    return sum(int(row[row.index("float") + 2]) for row in rows)


class OnlyDlpack:
    def __init__(self, inner):
        self.inner = inner

    def __dlpack__(self):
        return self.inner.__dlpack__()


class OnlyInterface:
    def __init__(self, inner):
        self.inner, self.__array_interface__ = inner, inner.__array_interface__


# Values going in


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_type_goes_in_and_comes_back(name):
    x = np.array([[1, 2, 4], [8, 16, 0.5]]).astype(getattr(ml_dtypes, name, name))
    wanted = x.copy()
    wanted.flat[[0, 5]] = x.flat[[5, 0]]
    icuda.run(f"flip<{SPELLINGS[name]}><<<1, 1>>>(x);", x=x)
    lent = icuda.array("x")
    assert (lent.dtype, lent.shape) == (name, (2, 3))
    assert np.asarray(lent).dtype == x.dtype
    assert x.tobytes() == np.asarray(lent).tobytes() == wanted.tobytes()


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDlpack, OnlyInterface])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_is_numbered_by_rows_and_nothing_else_changes(view, wrap):
    whole = floats(3 * 5 * 100).reshape(3, 5, 100)
    wanted = whole.copy()
    part = view(wanted)
    part[...] = part * 1000 + floats(part.size).reshape(part.shape)
    icuda.run("number<<<2, 64>>>(x, n);", x=wrap(view(whole)), n=part.size)
    assert (whole == wanted).all()
    assert icuda.array("x").shape == (part.shape or (1,))


def test_unaligned_fields_and_plain_buffers_are_arrays():
    records = np.zeros(6, [("tag", "u1"), ("value", "f8")])
    records["value"], records["tag"] = range(6), 7
    shorts, letters = array.array("h", range(6)), bytearray(b"abcdef")
    ints = (ctypes.c_int * 6)(*range(6))
    cell = "".join(f"flip<<<1, 1>>>({name});" for name in "abcd")
    icuda.run(cell, a=records["value"], b=shorts, c=letters, d=ints)
    assert list(records["value"]) == list(shorts) == list(ints) == [5, 1, 2, 3, 4, 0]
    assert (letters, set(records["tag"])) == (b"fbcdea", {7})


def test_what_python_cannot_change_is_const():
    frozen = floats(6)
    frozen.flags.writeable = False
    repeated = np.lib.stride_tricks.as_strided(floats(1), (6,), (0,))
    for value in (frozen, OnlyInterface(frozen), b"abcdef", repeated):
        fails("CompileError", "const", icuda.run, "flip<<<1, 1>>>(x);", x=value)
    fails("CompileError", "n", icuda.run, "n = 2;", n=1)
    y = floats(6)
    icuda.run("saxpy<<<1, 6>>>(6, 1, x, y);", x=frozen, y=y)
    assert list(y) == [0, 2, 4, 6, 8, 10]


@pytest.mark.parametrize(
    ("value", "spelled"),
    [
        (True, "bool"),
        (-7, "int"),
        (2**31, "long"),
        (2**64 - 1, "unsigned long"),
        (0.1, "double"),
        (float("-inf"), "double"),
        (1.5 - 2j, "cuDoubleComplex"),
        (np.float32(0.1), "float"),
        (np.float16(0.1), "half"),
        (np.uint8(200), "unsigned char"),
    ],
)
def test_a_number_keeps_its_value(value, spelled):
    icuda.run(f"static_assert(std::is_same_v<decltype(v), const {spelled}>);", v=value)
    plain = value.item() if isinstance(value, np.generic) else value
    assert (icuda.array("v"), type(icuda.array("v"))) == (plain, type(plain))


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ([1, 2], "it is a list"),
        ("text", "it is a str"),
        (None, "NoneType"),
        (2**64, "64 bits"),
        (np.array(["a"]), "no type for its <U1"),
        (np.array([None]), "no type for its object"),
        (np.zeros(2, ">f4"), "no type for its >f4"),
        (np.zeros(2, "M8[s]"), "datetime64"),
        (np.zeros(2, np.longdouble), "no type"),
        (np.zeros((1,) * 5), "5 dimensions"),
    ],
)
def test_what_cannot_be_taken_is_refused_by_name(value, reason):
    assert "odd" in str(fails("UsageError", reason, icuda.run, "", odd=value))


def test_a_name_must_be_one_in_cpp():
    for name in ("int", "a; b", "new"):
        fails("UsageError", f"{name} cannot be a name", icuda.run, "", **{name: 1})


def test_bounds_are_the_views_and_a_failed_launch_changes_nothing():
    whole = floats(100)
    cell = "number<<<1, 64>>>(part, 11);"
    fails("InvalidAccess", "part[10], 1 element past the end", icuda.run, cell, part=whole[20:30])
    assert (whole == floats(100)).all()


def test_launches_before_an_error_count_unless_one_was_partly_applied():
    x = floats(4)
    cell = "number<<<1, 4>>>(x, 4); number<<<1, 8>>>(x, 5);"
    fails("InvalidAccess", "not applied", icuda.run, cell, x=x)
    assert list(x) == [0, 1001, 2002, 3003]
    wild = "__global__ void wild(float *p) { *p = 9; __threadfence(); p[1 << 20] = 1; }"
    cell = f"%check off\n{wild}\nwild<<<1, 1>>>(x);"
    fails("InvalidAccess", "partly applied", icuda.run, cell, x=x)
    fails(
        "HostCrash", "", icuda.run, "number<<<1, 4>>>(x, 4); *(volatile int *)8 = 0;", x=floats(4)
    )
    assert list(x) == [0, 1001, 2002, 3003]


def test_every_way_of_writing_comes_back():
    cells = [
        "cudaMemset(x, 0, 16);",
        "float zeros[4] = {}; cudaMemcpy(x, zeros, 16, cudaMemcpyHostToDevice);",
        "cudaMemset(x, 0, 16);\n%free x",
        "cudaMemset(x, 0, 16);\n%array float x[9] = 1",
        "__device__ float *kept; __global__ void clear() { kept[threadIdx.x] = 0; }\n"
        "cudaMemcpyToSymbol(kept, &x, sizeof x); clear<<<1, 4>>>();",
        "%check off\nsaxpy<<<1, 4>>>(4, -1, x, x);",
    ]
    for cell in cells:
        icuda.run(cell, x=(x := floats(4)))
        assert not x.any(), cell


def test_views_of_one_array():
    m = floats(12).reshape(4, 3)
    icuda.run("saxpy<<<1, 4>>>(4, 10, a, b); number<<<1, 4>>>(a, 4);", a=m[:, 0], b=m[:, 1])
    assert m.T.tolist() == [[0, 3001, 6002, 9003], [1, 34, 67, 100], [2, 5, 8, 11]]
    x, y = floats(4), floats(4)
    icuda.run("saxpy<<<1, 4>>>(4, 1, a, b); saxpy<<<1, 4>>>(4, 1, b, a);", a=x, b=x)
    icuda.run("saxpy<<<1, 4>>>(3, 1, b, y);", a=x, b=x[1:], y=y)
    assert (list(x), list(y)) == ([0, 4, 8, 12], [4, 9, 14, 3])
    fails("UsageError", "a and b share", icuda.run, "number<<<1, 4>>>(a, 4);", a=x, b=x[1:])
    assert list(x) == [0, 4, 8, 12]


def test_views_that_are_taken_to_lie_apart_do():
    random, whole = np.random.default_rng(18), floats(6 * 7 * 8).reshape(6, 7, 8)

    def any_view():
        steps = random.choice([1, 2, 3, -1, -2], 3)
        return whole[tuple(slice(*random.integers(0, 8, 2), step) for step in steps)].T

    pairs = [(any_view(), any_view()) for _ in range(20000)]
    shared = [pair for pair in pairs if np.shares_memory(*pair)]
    assert len(shared) > 5
    assert all(may_overlap(*(find_source("", each).view for each in pair)) for pair in shared)


# Arrays coming out


def test_each_kind_of_name_comes_out():
    icuda.run("""
%array --order F int m[2][3] = 10 * i + j
%array float2 pairs[2] = i
float *plain, *pitched; size_t pitch;
cudaMalloc(&plain, 12); cudaMemset(plain, 0, 12);
cudaMallocPitch(&pitched, &pitch, 8, 3); cudaMemset(pitched, 0, pitch * 3);
int *inside = m + 4;
__device__ int table[3] = {4, 5, 6};
__device__ float total = 2.5;
short host[2][2] = {{1, 2}, {3, 4}};
constexpr int N = 3;
#define HALF 0.5
int2 corner = {7, 8};
struct Point { int x; float y; } point;
""")
    wanted = {
        "m": [[0, 1, 2], [10, 11, 12]],
        "pairs": [[0, 0], [1, 1]],
        "plain": [0] * 3,
        "pitched": [[0, 0]] * 3,
        "inside": [2, 12],
        "table": [4, 5, 6],
        "host": [[1, 2], [3, 4]],
    }
    assert {name: np.asarray(icuda.array(name)).tolist() for name in wanted} == wanted
    assert [icuda.array(n) for n in ("total", "N", "HALF", "corner")] == [2.5, 3, 0.5, (7, 8)]
    fails("UsageError", "point holds Point", icuda.array, "point")
    for name in ("nothing", "saxpy", "m; exit(1)"):
        fails("UsageError", f"no array or number called {name}", icuda.array, name)


@pytest.mark.skipif(on_gpu(), reason="is about the CPU device")
@pytest.mark.parametrize("count", [8, 1 << 20])
@pytest.mark.parametrize(
    "share", [np.asarray, np.from_dlpack, lambda a: np.from_dlpack(OnlyDlpack(a))]
)
def test_numpy_has_the_memory_itself(share, count):
    icuda.run(f"float *z; cudaMalloc(&z, 4 * {count});")
    z, writer = share(icuda.array("z")), np.asarray(icuda.array("z"))
    writer[:] = 3
    gc.collect()
    icuda.run(f"number<<<1, 32>>>(z + {count} - 2, 2);")
    assert (list(z[-3:]), z[0]) == ([3, 3000, 3001], 3)


ENDINGS = [
    "%free z",
    "%forget z",
    "%array float z[N] = 5",
    "cudaFree(z);",
    "%reset",
    "cudaFree(z); abort();",
]


@pytest.mark.parametrize("count", [8, 1 << 20])
@pytest.mark.parametrize("ending", ENDINGS)
def test_an_array_outlives_whatever_the_notebook_does(ending, count):
    icuda.run(f"%array float other[8]\n%array float z[{count}] = i")
    z = icuda.array("z")
    try:
        icuda.run(ending.replace("N", str(count)))
    except icuda.Error as error:
        assert "abort" in ending, error
    icuda.run("".join(f"%array float next{i}[{count}] = -1\n" for i in range(3)) + KERNELS)
    assert (np.asarray(z) == floats(count)).all()
    icuda.kernel("saxpy")[4, 256](count, 1, z, z)
    icuda.run("saxpy<<<1, 2>>>(2, 1, back, back);", back=z)
    assert list(np.asarray(z)[:3]) == [0, 4, 4]
    assert (np.asarray(icuda.array("next0")) == -1).all()


def test_arrays_can_change_names(capsys):
    icuda.run("%array float a[4] = 1\n%array float b[4] = 0")
    a, b = icuda.array("a"), icuda.array("b")
    for _ in range(5):
        icuda.run("saxpy<<<1, 4>>>(4, 1, a, b);", a=a, b=b)
        a, b = b, a
    assert (np.asarray(a)[0], np.asarray(b)[0], bytes_in_use(capsys)) == (8, 5, 32)


def test_memory_goes_when_neither_side_holds_it(capsys):
    icuda.run("%array float z[100]")
    z = icuda.array("z")
    icuda.run("%array float z[10]")
    assert bytes_in_use(capsys) == 440
    del z
    for count in range(1, 6):
        icuda.run("", x=floats(count))
        icuda.kernel("number")[1, 1](floats(50), 50)
        fails("InvalidAccess", "", icuda.kernel("number")[1, 1], floats(50), 51)
    assert bytes_in_use(capsys) == 60
    icuda.run("%forget x z")
    assert bytes_in_use(capsys) == 0


def test_the_engine_may_be_killed():
    icuda.run("%array float z[4] = i")
    z = icuda.array("z")
    notebook.engine.process.kill()
    fails("HostCrash", "starts anew", icuda.run, "1")
    icuda.run(KERNELS + "number<<<1, 4>>>(z, 4);", z=z)
    assert list(np.asarray(z)) == [0, 1001, 2002, 3003]


# Launches


def test_arguments_are_converted_by_the_signature(capsys):
    class Pair(ctypes.Structure):
        _fields_ = [("a", ctypes.c_int), ("b", ctypes.c_double)]

    icuda.run("""
struct Pair { int a; double b; };
namespace lib { template <class T, int N>
__global__ void all(half h, bool yes, size_t big, T t, float2 v, Pair p, int *none,
                    const float4 *x) {
    extern __shared__ char room[];
    if (blockIdx.z == 1 && threadIdx.y == 2)
        printf("%g %d %llu %d %g %g %d %g %d\\n", (float)h, yes, (unsigned long long)big,
               t * N, v.y, p.b, !none, x[1].x, room[60000] = 1);
} }""")
    capsys.readouterr()
    launch = icuda.kernel("lib::all<short, 2>")[(1, 1, 2), (1, 3), 60001]
    launch(0.5, True, 2**63, np.int64(-3), (1, 2.5), Pair(1, 4.5), None, floats(8))
    assert capsys.readouterr().out == f"0.5 1 {2**63} -6 2.5 4.5 1 4 1\n"


@pytest.mark.parametrize(
    ("place", "value", "text"),
    [
        (0, 4.0, "parameter n is int, and cannot take 4.0"),
        (0, 2**31, "parameter n is int, and cannot take 2147483648"),
        (0, None, "parameter n is int, and cannot take None"),
        (1, floats(1), "parameter a is float, and cannot take an array"),
        (1, 1e300, "parameter a is float"),
        (1, 1j, "a complex number"),
        (2, 3, "parameter x is const float *, and cannot take 3"),
        (2, np.zeros(4), "parameter x is const float *, and cannot take an array of float64"),
        (2, np.zeros(4, "complex64"), "parameter x"),
        (2, [1.0], "parameter x"),
        (2, "text", "parameter x"),
        (3, np.frombuffer(bytes(16), "f4"), "parameter y is float *, and cannot take a read-only"),
    ],
)
def test_a_wrong_argument_is_refused_by_its_name(place, value, text):
    arguments = [4, 1.0, floats(4), floats(4)]
    arguments[place] = value
    fails("UsageError", text, icuda.kernel("saxpy")[1, 4], *arguments)


def test_a_wrong_launch_is_refused():
    number, x = icuda.kernel("number"), floats(4)
    fails("UsageError", "number(p, n) takes 2 arguments, not 1", number[1, 4], x)
    fails("UsageError", "needs its sizes", number, x, 4)
    for sizes in (4, (1.5, 4), (-1, 4), (1, (1, 1, 1, 1)), (1, 1, 1, 1), (2**32, 1)):
        fails("UsageError", "launch's", number.__getitem__, sizes)
    fails("LaunchError", "1024", number[1, 2048], x, 4)
    fails("InvalidAccess", "p[4], 1 element past the end", number[1, 8], x, 5)
    fails("UsageError", "no kernel called nothing", icuda.kernel("nothing")[1, 1])
    fails("UsageError", "flip<float>", icuda.kernel("flip")[1, 1], x)
    assert list(x) == [0, 1, 2, 3]


def test_a_launch_follows_edits_and_is_checked_each_time(capsys):
    icuda.run("%array float z[64]")
    z, number = icuda.array("z"), icuda.kernel("number")
    for count in range(64):
        number[1, 64](z, count % 2)
    fails("InvalidAccess", "z[64]", number[1, 65], z, 65)
    icuda.run("__global__ void twin(int) {}\n__global__ void twin(float) {}")
    fails("UsageError", "2 kernels are called twin", icuda.kernel("twin")[1, 1], 1)
    icuda.run("__global__ void number(float *p, float v) { p[0] += v; }")
    number[1, 64](z, 0.5)
    number[1, 64](z, 0.5)
    assert capsys.readouterr().err.count("DataRace: ") == 1
    icuda.run("%check full")
    fails("DataRace", "z[0]", number[1, 64], z, 0.5)


def test_new_values_compile_nothing(shared_cache, tmp_path):
    script = f"""
import icuda, numpy, pathlib
def each(n):
    icuda.run("number<<<1, 32>>>(x, n); float last = n;", x=numpy.zeros(n, "f4"), n=n)
    icuda.kernel("number")[n, 32](icuda.array("x"), n)
    assert icuda.array("last") == n
    return len(list(pathlib.Path("cache").rglob("*.library")))
icuda.run({KERNELS!r})
each(1)
assert 0 < each(2) == each(3) == each(400)
"""
    assert run_script(script, tmp_path, ICUDA_CACHE_DIR=tmp_path / "cache").wait() == 0


# The process


def run_script(text, folder, **env):
    own = WITH_PACKAGE | env
    command = [sys.executable, "-c", text]
    return subprocess.Popen(command, cwd=folder, env=os.environ | own, stdout=subprocess.PIPE)


def test_an_error_can_cross_processes():
    error = pickle.loads(pickle.dumps(fails("CompileError", "run[", icuda.run, "nonsense;")))
    assert (error.name, "nonsense" in str(error)) == ("CompileError", True)
    for text in ("\0", "\ud800"):
        fails("UsageError", "", icuda.run, text)


def test_cells_follow_pythons_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    icuda.run("%save x x.npy", x=floats(3))
    assert list(np.load(tmp_path / "x.npy")) == [0, 1, 2]


def test_only_kernels_are_exported_once_values_have_come_from_python(tmp_path):
    icuda.run(f"%export {tmp_path}/whole.cu")
    fails("Unsupported", "x came from Python", icuda.run, f"%export {tmp_path}/no.cu", x=floats(1))
    icuda.run(f"%export --kernels {tmp_path}/part.cuh")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["part.cuh", "whole.cu"]


def test_threads_take_turns():
    arrays = [floats(4) for _ in range(4)]

    def work(x):
        for _ in range(10):
            icuda.run("saxpy<<<1, 4>>>(4, 1, x, x);", x=x)

    threads = [threading.Thread(target=work, args=(x,)) for x in arrays]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert [x[1] for x in arrays] == [1024] * 4


def test_an_exception_from_a_signal_leaves_the_engine_ready():
    def give_up(*_):
        raise TimeoutError

    previous = signal.signal(signal.SIGUSR1, give_up)
    cell = (
        f"#include <signal.h>\nkill({os.getpid()}, SIGUSR1); for (volatile int i = 0;; i = 1) {{}}"
    )
    try:
        with pytest.raises(TimeoutError):
            icuda.run(cell)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    icuda.run("int answer = 42;")
    assert icuda.array("answer") == 42


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_engine_needs_no_numpy_and_ends_with_python(tmp_path, how):
    script = """
import icuda, os, sys, time
icuda.run("%array int x[4] = i", b=bytearray(4))
x = icuda.array("x")
assert not {"numpy", "IPython"} & sys.modules.keys()
if not os.fork():
    del x
    icuda.run("int own = 1;")
    os._exit(icuda.array("own"))
assert os.wait()[1] == 256
icuda.run('puts("spinning"); fflush(stdout); for (volatile int i = 0;; i = 1) {}')
"""
    with run_script(script, tmp_path) as python:
        assert b"spinning\n" in iter(python.stdout.readline, b"")
        family = psutil.Process(python.pid).children(recursive=True)
        python.send_signal(how)
    assert (python.returncode in (-how, 1), len(family) > 1) == (True, True)

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(has_ended, family)))

"""The CPU device's native code does what its interpreter does."""

import random
import stat

import pytest

# Each thread reads and writes by every pattern, for each size, in whole warps and in parts of them.
PATTERNS = r"""
template <class T> __device__ void move(const T *in, T *out, int t, int pattern, int period) {
    int from[] = {t, t / 16, t % 16 + 1, 3, t * 7 % 61, 99 - t};
    int index = from[0];
    for (int i = 1; i < 6; i++) index = pattern == i ? from[i] : index;
    if (t % period != 1) out[pattern == 4 ? 127 - t : t] += in[index];
}
__global__ void patterns(const char *in, char *out, int pattern, int period) {
    __shared__ int tile[128];
    int t = threadIdx.y * blockDim.x + threadIdx.x, sum = 0;
    out += 2048 * blockIdx.x;
    move((const signed char *)in, (signed char *)out, t, pattern, period);
    move((const short *)in, (short *)(out + 128), t, pattern, period);
    move((const long *)in, (long *)(out + 1024), t, pattern, period);
    tile[t] = ((const int *)in)[t + blockIdx.x];
    __syncthreads();
    if (t % period != 2) tile[t] *= 3;
    __syncthreads();
    #pragma unroll 1
    for (int i = 0; i < t % period + 2; i++) sum = sum * 5 + tile[(t + i) % 96];
    if (t >= 70 + pattern) return;
    sum += __shfl_xor_sync(__activemask(), sum, 0);
    ((int *)(out + 384))[t] += sum;
}
%array char in[1024] = i * 37 + i / 5
%array char out[5 * 2048] = 0
for (int pattern = 0; pattern < 6; pattern++)
    for (int period : {1, 3, 20, 64})
        for (dim3 block : {dim3(16, 6), dim3(100)})
            patterns<<<5, block>>>(in, out, pattern, period);
unsigned char host[5 * 2048];
cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
for (unsigned char byte : host) printf("%d ", byte);
"""

# The first blocks do no wrong, so the memory is known by the time that the last does.
STRAY = r"""%check off
__global__ void stray(char *p, int step, long last_bytes, int shared_shift) {
    __shared__ int tile[32];
    bool is_last = blockIdx.x == gridDim.x - 1;
    tile[threadIdx.x + (is_last ? shared_shift : 0)] = 1;
    __syncthreads();
    ((int *)(p + (is_last ? last_bytes : 0)))[(int)threadIdx.x * step] = tile[31 - threadIdx.x];
}
%array char p[256] = 0
"""
STRAYS = [
    "2, 6, 0",
    "-2, 244, 0",
    "1, 132, 0",
    "1, -4, 0",
    "0, 256, 0",
    "2, 8, 0",
    "1, 2, 0",
    "0, 1, 0",
    "1, 0, 1",
]

# It ends once the host has set the flag.
SPIN = r"""%check off
__global__ void spin(volatile int *flag, unsigned *agree) {
    unsigned turns = 0, sum = 0;
    while (!*flag)
        for (int i = 0; i < 5000; i++) sum += ++turns ^ threadIdx.x;
    for (; turns; turns--) sum -= turns ^ threadIdx.x;
    if (!sum) atomicAdd(agree, 1);
}
int *flag; unsigned *agree;
cudaMallocHost(&flag, 4); cudaMallocHost(&agree, 4);
*flag = *agree = 0;
"""
SPIN_UNTIL_SEEN = r"""
#include <unistd.h>
spin<<<1, 64>>>(flag, agree);
while (access("built", F_OK)) usleep(10000);
usleep(300000);
*flag = 1;
cudaDeviceSynchronize();
printf("%u", *agree);
"""


@pytest.fixture
def start_tier(start_kernel):
    return lambda tier, **env: start_kernel(
        env={"ICUDA_DEVICE": "cpu", "ICUDA_CPU_TIER": tier} | env
    )


def watched_compiler(folder, native="c++"):
    """Makes the file `built`, a copy of the native code, once it has been given some."""
    path = folder / "compiler"
    path.write_text(f"""#!/bin/sh
for code; do
    case $code in *native.c)
        {native} "$@"; status=$?; cp "$code" {folder}/built; exit $status;;
    esac
done
exec c++ "$@"
""")
    path.chmod(path.stat().st_mode | stat.S_IXUSR)
    return {"CXX": path, "ICUDA_CACHE_DIR": folder / "cache"}


def test_loads_stores_and_branches_give_the_interpreters_results(start_tier):
    expected = start_tier("interpreter").ok(PATTERNS).stdout
    assert len(set(expected.split())) > 200
    assert start_tier("native").ok(PATTERNS).stdout == expected


def random_statement(chance, depth, is_uniform):
    """What a thread does depends on its own `x`. It meets others only where all of them come."""
    test, k = f"(x >> {chance.randrange(9)}) % {chance.randrange(2, 5)}", chance.randrange(1, 99)
    simple = [
        f"x = x * {2 * k + 1} + in[(x >> 3) % 256];",
        f"x ^= in[t + {k % 8}] + __popc(x);",
        f"own[x % 4] += x; x += own[{k % 4}];",
        f"out[t] += x % {k};",
        f"atomicAdd(&sums[x % {1 + k % 16}], x);",
        "{ uint4 v = ((const uint4 *)in)[x % 64]; x += v.x - v.y * v.z + v.w; }",
    ]
    if is_uniform:
        simple += [
            f"x += __shfl_xor_sync(~0u, x, {k % 32}) ^ __ballot_sync(~0u, {test});",
            f"tile[t] = x; __syncthreads(); x += tile[(t + {k}) % 96]; __syncthreads();",
        ] * 2
    if depth == 0 or chance.random() < 0.2:
        return chance.choice(simple)

    def body(stays_uniform=False):
        return "".join(random_statement(chance, depth - 1, stays_uniform) for _ in range(2))

    counted = '_Pragma("unroll 1") for (int i = 0, n = {}; i < n; i++)'.format
    return chance.choice(
        [
            lambda: f"if ({test}) {{ {body()} }}",
            lambda: f"if ({test}) {{ {body()} }} else {{ {body()} }}",
            lambda: f"{counted(test)} {{ {body()} if (x & {k}) continue; x += out[t]; }}",
            lambda: f"{counted(4)} {{ {body()} if ({test} == 1) break; }}",
            lambda: f"{counted(2)} {{ {body(is_uniform)} }}",
        ]
    )()


@pytest.mark.parametrize("seed", range(3))
def test_random_branches_give_the_interpreters_results(start_tier, seed):
    chance = random.Random(seed)
    bodies = ["".join(random_statement(chance, 3, True) for _ in range(3)) for _ in range(3)]
    cell = "%check off\n%array unsigned in[256] = i * 2654435761u >> 7\n%array unsigned all[512]\n"
    for number, body in enumerate(bodies):
        cell += f"""__global__ void k{number}(const unsigned *in, unsigned *out, unsigned *sums) {{
            __shared__ unsigned tile[96];
            unsigned t = threadIdx.x, x = in[t + blockIdx.x], own[4] = {{1, 2, 3, 4}};
            out += 96 * blockIdx.x;
            {body}
            if (x % 3) out[t] += x;
        }}
        k{number}<<<5, 96>>>(in, all, all + 480);\n"""
    cell += """unsigned host[512]; cudaMemcpy(host, all, sizeof host, cudaMemcpyDeviceToHost);
        for (unsigned word : host) printf("%u ", word);"""
    expected = start_tier("interpreter").ok(cell).stdout
    assert len(set(expected.split())) > 300
    assert start_tier("native").ok(cell).stdout == expected


def test_everyday_arithmetic_needs_no_handler(start_tier, tmp_path):
    start_tier("native", **watched_compiler(tmp_path)).ok(r"""%check off
        #include <cuda_fp16.h>
        __global__ void mix(float *p, const unsigned char *q) {
            float x = p[threadIdx.x], y = x > 1 ? expf(x) : __logf(x) + __sinf(q[threadIdx.x]);
            p[threadIdx.x] = __half2float(__hmul(__float2half(y), __float2half(x))) + exp(1.0 * x);
        }
        %array float p[32]
        mix<<<1, 32>>>(p, (unsigned char *)p + 64);""")
    code = (tmp_path / "built").read_text()
    assert "series_exp2(a), 2 * value" in code
    assert "call->handle(" not in code


@pytest.mark.parametrize(
    "timed", ["%timeit one<<<1, 1>>>(p);", "%%tune N=1,2\none<<<N, 1>>>(p); usleep(250000);"]
)
def test_what_is_timed_is_native_code(start_tier, tmp_path, timed):
    kernel = start_tier("", **watched_compiler(tmp_path))
    kernel.ok("#include <unistd.h>\n__global__ void one(int *p) { *p = 1; }\n%array int p[1]")
    assert not (tmp_path / "built").exists()
    kernel.ok(timed)
    assert (tmp_path / "built").exists()


def test_a_bad_access_has_the_interpreters_error(start_tier):
    errors = {}
    for tier in ("interpreter", "native"):
        kernel = start_tier(tier)
        kernel.ok(STRAY + "stray<<<64, 32>>>(p, 1, 128, 0);")
        errors[tier] = [
            kernel.fails("InvalidAccess", f"stray<<<64, 32>>>(p, {arguments});").reply["evalue"]
            for arguments in STRAYS
        ]
    assert errors["native"] == errors["interpreter"]


@pytest.mark.parametrize("tier", ["interpreter", "native"])
def test_a_field_at_a_fixed_place_is_inserted_as_at_any_other(start_tier, tier):
    result = start_tier(tier).ok(r"""
        template <int First, int Length> __device__ int differs(long a, int zero) {
            long b = ~a * 5, fixed, any; int low_fixed, low_any;
            asm("bfi.b64 %0, %2, %3, %4, %5; bfi.b64 %1, %2, %3, %6, %7;"
                : "=l"(fixed), "=l"(any)
                : "l"(a), "l"(b), "n"(First), "n"(Length), "r"(First + zero), "r"(Length));
            asm("bfi.b32 %0, %2, %3, %4, %5; bfi.b32 %1, %2, %3, %6, %7;"
                : "=r"(low_fixed), "=r"(low_any)
                : "r"((int)a), "r"((int)b), "n"(First), "n"(Length),
                  "r"(First + zero), "r"(Length));
            return fixed != any || low_fixed != low_any;
        }
        __global__ void count(int zero) {
            long a = 0x9e3779b97f4a7c15 * (threadIdx.x + 1);
            int wrong = differs<0, 64>(a, zero) + differs<5, 0>(a, zero) + differs<3, 9>(a, zero) +
                        differs<28, 40>(a, zero) + differs<32, 32>(a, zero);
            printf("%d", wrong);
        }
        count<<<1, 8>>>(0);""")
    assert result.stdout.strip() == "0" * 8


def test_a_missing_barrier_still_shows(start_tier):
    result = start_tier("native").ok(r"""
        %check off
        __global__ void reverse(int *p) {
            __shared__ int s[64];
            s[threadIdx.x] = 1;
            p[blockIdx.x * 64 + threadIdx.x] = s[63 - threadIdx.x];
        }
        int *p; cudaMallocManaged(&p, 8 * 64 * 4);
        reverse<<<8, 64>>>(p); cudaDeviceSynchronize();
        int right = 0; for (int i = 0; i < 8 * 64; i++) right += p[i] == 1;
        printf("%d", right);""")
    assert result.stdout.startswith("256")


@pytest.mark.parametrize("body", ["*p += 1;", "{ *p += 1; __syncthreads(); }"])
def test_an_endless_kernel_can_be_interrupted(start_tier, body):
    kernel = start_tier("native")
    kernel.ok(f"""%check off
        __global__ void endless(int *p, int *n) {{ while (*n) {body} }}
        %array int p[2] = i
        endless<<<1, 64>>>(p, p);""")
    result = kernel.run("endless<<<1, 64>>>(p, p + 1);", interrupt_after=0.5)
    assert result.ename == "KeyboardInterrupt"
    assert kernel.ok('printf("alive");').stdout == "alive"


@pytest.mark.parametrize("native", ["c++", "false"])
def test_a_long_launch_goes_on_whether_its_build_arrives_or_fails(start_tier, tmp_path, native):
    kernel = start_tier("", **watched_compiler(tmp_path, native))
    kernel.ok(SPIN)
    result = kernel.ok(SPIN_UNTIL_SEEN.replace("built", str(tmp_path / "built")))
    assert result.stdout.startswith("64")
    assert not result.stderr


def test_a_short_launch_starts_no_compiler(start_tier, tmp_path):
    kernel = start_tier("", **watched_compiler(tmp_path))
    kernel.ok("%array int a[1000] = i")
    kernel.ok("#include <unistd.h>\nusleep(500000);")
    assert not (tmp_path / "built").exists()


def test_an_edit_is_not_called_slower_for_being_interpreted(start_tier):
    kernel = start_tier("")
    mix = """__global__ void mix(unsigned *p) {
        unsigned x = threadIdx.x;
        for (int i = 0; i < 300; i++) x = x * x + %d;
        p[blockIdx.x * 256 + threadIdx.x] = x;
    }
    """
    launches = "for (int i = 0; i < %d; i++) mix<<<256, 256>>>(p);"
    kernel.ok("%array unsigned p[65536]")
    kernel.ok(mix % 3 + launches % 300)
    kernel.ok("#include <unistd.h>\nsleep(2);")
    kernel.ok(launches % 7)
    assert "slower" not in kernel.ok(mix % 5 + launches % 7).text


# A core holds back updates whose results are not read. Each kernel here could tell if that showed.
HELD_BACK = r"""%check off
#define T (blockIdx.x * 64 + threadIdx.x)
__global__ void count(int *p) { atomicAdd(&p[T % 4099 * 2048 % 9973], 1); }
__global__ void read_back(int *p, int *wrong) {
    for (int i = 0; i < 3; i++) {
        int before = p[T];
        if (T > 6400) atomicAdd(&p[T], 2);
        if (p[T] != before + 2 * (T > 6400)) *wrong = 1;
    }
}
__global__ void in_order(int *p) { atomicMax(&p[T], 5); atomicAdd(&p[T], 1); atomicMin(&p[T], 9); }
__global__ void saturate(float *sum) { atomicAdd(sum, 1.0f); }
__global__ void last_block(int *sum, unsigned *done, int *seen) {
    atomicAdd(sum, 1);
    __syncthreads();
    if (threadIdx.x == 0 && atomicInc(done, ~0u) == gridDim.x - 1) *seen = *(volatile int *)sum;
}
__global__ void awaited(int *arrived) {
    if (threadIdx.x == 0) atomicAdd(arrived, 1);
    do __syncthreads(); while (__syncthreads_or(*(volatile int *)arrived < gridDim.x));
}
int *p, *q; float *sum; long total = 0;
cudaMallocManaged(&p, 4 * 64000); cudaMallocManaged(&q, 16); cudaMallocManaged(&sum, 4);
auto add_up = [&] {
    cudaDeviceSynchronize();
    for (int i = total = 0; i < 64000; p[i++] = 0) total += p[i];
    return total;
};
add_up(); memset(q, 0, 16); *sum = 16777000;
count<<<1000, 64>>>(p); printf("%ld ", add_up());
read_back<<<1000, 64>>>(p, q); printf("%ld ", add_up());
in_order<<<1000, 64>>>(p); printf("%ld ", add_up());
saturate<<<1000, 64>>>(sum);
last_block<<<1000, 64>>>(q + 1, (unsigned *)q + 2, q + 3);
awaited<<<8, 64>>>(p);
cudaDeviceSynchronize();
printf("%d %.0f %d %d", q[0], *sum, q[3], *p);
"""


@pytest.mark.parametrize("tier", ["interpreter", "native"])
def test_no_thread_can_tell_that_atomics_are_held_back(start_tier, tier):
    expected = [64000, 6 * (64000 - 6401), 6 * 64000, 0, 2**24, 64000, 8]
    assert start_tier(tier).ok(HELD_BACK).stdout.split() == list(map(str, expected))


def test_blocks_that_poll_in_step_let_others_start(start_tier):
    result = start_tier("native").ok(r"""%check off
        __global__ void relay(volatile int *turn) {
            while (*turn != gridDim.x - 1 - blockIdx.x && blockIdx.x != gridDim.x - 1)
                __syncthreads();
            __syncthreads();
            if (threadIdx.x == 0) *turn = gridDim.x - blockIdx.x;
        }
        int *turn; cudaMallocManaged(&turn, 4); *turn = 0;
        relay<<<8, 32>>>(turn); cudaDeviceSynchronize();
        printf("%d", *turn);""")
    assert result.stdout == "8"

"""The CPU device's native code does what its interpreter does."""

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
STRAYS = ["1, 132, 0", "1, -4, 0", "0, 256, 0", "2, 8, 0", "1, 2, 0", "0, 1, 0", "1, 0, 1"]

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
    """Makes the file `built` once it has been given native code."""
    path = folder / "compiler"
    path.write_text(f"""#!/bin/sh
case "$*" in *native.c*) {native} "$@"; status=$?; touch {folder}/built; exit $status;; esac
exec c++ "$@"
""")
    path.chmod(path.stat().st_mode | stat.S_IXUSR)
    return {"CXX": path, "ICUDA_CACHE_DIR": folder / "cache"}


def test_loads_stores_and_branches_give_the_interpreters_results(start_tier):
    expected = start_tier("interpreter").ok(PATTERNS).stdout
    assert len(set(expected.split())) > 200
    assert start_tier("native").ok(PATTERNS).stdout == expected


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

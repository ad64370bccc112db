// Kernels whose counts Nsight Compute has given too. Each is launched once, on a grid that is small
// enough to be counted whole.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <vector>

constexpr int SIDE = 128, COUNT = SIDE * SIDE;

__device__ int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Copies

__global__ void copy(const float *in, float *out) { out[thread_number()] = in[thread_number()]; }

__global__ void copy_shifted(const float *in, float *out) { out[thread_number()] = in[thread_number() + 3]; }

__global__ void copy_strided(const float *in, float *out) { out[thread_number()] = in[thread_number() * 2]; }

__global__ void copy_ragged(const float *in, float *out, int n) {
    if (thread_number() < n) out[thread_number()] = in[thread_number()];
}

template <class T> __global__ void copy_as(const T *in, T *out) { out[thread_number()] = in[thread_number()]; }

struct Particle { float x, y, z; };
__global__ void move_structs(Particle *p) { p[thread_number()].x += p[thread_number()].z; }

__global__ void gather(const int *from, const float *in, float *out) { out[thread_number()] = in[from[thread_number()]]; }

__global__ void scatter(const int *to, const float *in, float *out) { out[to[thread_number()]] = in[thread_number()]; }

__global__ void sparse_rows(const int *columns, const float *in, float *out) {
    int row = thread_number();
    float sum = 0;
    for (int k = 0; k < columns[row] % 7; k++) sum += in[columns[row * 7 + k]];
    out[row] = sum;
}

// Transposes

__global__ void transpose_naive(const float *in, float *out) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    out[x * SIDE + y] = in[y * SIDE + x];
}

template <class T, int PAD> __global__ void transpose_tiled(const T *in, T *out) {
    __shared__ T tile[32][32 + PAD];
    for (int y = threadIdx.y; y < 32; y += 8)
        tile[y][threadIdx.x] = in[(blockIdx.y * 32 + y) * SIDE + blockIdx.x * 32 + threadIdx.x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        out[(blockIdx.x * 32 + y) * SIDE + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][y];
}

__global__ void transpose_swizzled(const float *in, float *out) {
    __shared__ float tile[32][32];
    for (int y = threadIdx.y; y < 32; y += 8)
        tile[y][threadIdx.x ^ y] = in[(blockIdx.y * 32 + y) * SIDE + blockIdx.x * 32 + threadIdx.x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        out[(blockIdx.x * 32 + y) * SIDE + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][y ^ threadIdx.x];
}

// Products

template <bool BY_ROWS> __global__ void product_naive(const float *a, const float *b, float *c, int n) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    int row = BY_ROWS ? y : x, column = BY_ROWS ? x : y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

template <bool TURNED> __global__ void product_tiled(const float *a, const float *b, float *c, int n) {
    __shared__ float as[16][16], bs[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int base = 0; base < n; base += 16) {
        as[y][x] = a[row * n + base + x];
        (TURNED ? bs[x][y] : bs[y][x]) = b[(base + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += as[y][k] * (TURNED ? bs[x][k] : bs[k][x]);
        __syncthreads();
    }
    c[row * n + column] = sum;
}

__global__ void product_in_registers(const float *a, const float *b, float *c, int n) {
    __shared__ float as[64][8], bs[8][64];
    int t = threadIdx.x, row = t / 16 * 4, column = t % 16 * 4;
    float sums[4][4] = {};
    for (int base = 0; base < n; base += 8) {
        for (int i = t; i < 512; i += 256) {
            as[i / 8][i % 8] = a[(blockIdx.y * 64 + i / 8) * n + base + i % 8];
            bs[i / 64][i % 64] = b[(base + i / 64) * n + blockIdx.x * 64 + i % 64];
        }
        __syncthreads();
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sums[i][j] += as[row + i][k] * bs[k][column + j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(blockIdx.y * 64 + row + i) * n + blockIdx.x * 64 + column + j] = sums[i][j];
}

template <int PAD> __global__ void product_wmma(const half *a, float *c) {
    using namespace nvcuda::wmma;
    __shared__ __align__(32) half tile[16][64 + PAD];
    for (int i = threadIdx.x; i < 16 * 64; i += 32) tile[i / 64][i % 64] = a[i];
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    load_matrix_sync(left, tile[0], 64 + PAD);
    load_matrix_sync(right, a, SIDE);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c, sum, SIDE, mem_row_major);
}

// Reductions and scans

enum Step { BY_REMAINDER, BY_STRIDE, BY_HALVES };

template <Step STEP> __global__ void sum_tree(const float *in, float *out) {
    __shared__ float s[256];
    unsigned t = threadIdx.x;
    s[t] = in[thread_number()];
    for (unsigned k = 1; k < blockDim.x; k *= 2) {
        __syncthreads();
        if (STEP == BY_REMAINDER && t % (2 * k) == 0) s[t] += s[t + k];
        if (STEP == BY_STRIDE && 2 * k * t < blockDim.x) s[2 * k * t] += s[2 * k * t + k];
        if (STEP == BY_HALVES && t < 128 / k) s[t] += s[t + 128 / k];
    }
    if (t == 0) out[blockIdx.x] = s[0];
}

__global__ void sum_shuffles(const float *in, float *out, int n) {
    float sum = 0;
    for (int i = thread_number(); i < n; i += gridDim.x * blockDim.x) sum += in[i];
    for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}

__global__ void scan_up(const float *in, float *out) {
    extern __shared__ float sums[];
    unsigned t = threadIdx.x;
    sums[2 * t] = in[2 * thread_number()];
    sums[2 * t + 1] = in[2 * thread_number() + 1];
    for (unsigned d = blockDim.x, offset = 1; d; d /= 2, offset *= 2) {
        __syncthreads();
        if (t < d) sums[offset * (2 * t + 2) - 1] += sums[offset * (2 * t + 1) - 1];
    }
    __syncthreads();
    out[thread_number()] = sums[t];
}

__global__ void histogram_global(const int *keys, int *counts) { atomicAdd(&counts[keys[thread_number()] % 64], 1); }

__global__ void histogram_shared(const int *keys, int *counts) {
    __shared__ int own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&own[keys[thread_number()] % 256], keys[thread_number()]);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

// Stencils

__global__ void stencil(const float *in, float *out) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, i = y * SIDE + x;
    if (x > 0 && y > 0 && x < SIDE - 1 && y < SIDE - 1) out[i] = in[i - 1] + in[i + 1] + in[i - SIDE] + in[i + SIDE];
}

__global__ void stencil_tiled(const float *in, float *out) {
    __shared__ float tile[18][18];
    for (int i = threadIdx.y * 16 + threadIdx.x; i < 18 * 18; i += 256)
        tile[i / 18][i % 18] = in[(blockIdx.y * 16 + i / 18) * SIDE + blockIdx.x * 16 + i % 18];
    __syncthreads();
    int x = threadIdx.x + 1, y = threadIdx.y + 1;
    out[(blockIdx.y * 16 + y) * SIDE + blockIdx.x * 16 + x] = tile[y][x - 1] + tile[y][x + 1] + tile[y - 1][x] + tile[y + 1][x];
}

// Wide accesses to shared memory

// The lanes go in groups of 1, 2, 4 or 8 that share an index, by the block.
template <class T> __global__ void shared_gather(const int *from, const T *in, T *out) {
    __shared__ T table[256];
    table[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[thread_number()] = table[from[thread_number() >> blockIdx.x % 4] / 64];
}

template <int PAD> __global__ void load_matrices(const uint4 *in, uint4 *out) {
    __shared__ uint4 rows[32][8 + PAD];
    for (int i = threadIdx.x; i < 256; i += 32) rows[i / 8][i % 8] = in[i];
    __syncwarp();
    uint4 v;
    unsigned address = __cvta_generic_to_shared(&rows[threadIdx.x % 16][threadIdx.x / 16]);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "r"(address));
    out[thread_number()] = v;
}

__global__ void copy_async(const float4 *in, float4 *out) {
    __shared__ float4 stage[256];
    __pipeline_memcpy_async(&stage[threadIdx.x], &in[thread_number()], 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    out[thread_number()] = stage[255 - threadIdx.x];
}

int main() {
    enum { BYTES = 32 * COUNT };
    float *in, *out;
    int *keys;
    cudaMalloc(&in, BYTES), cudaMalloc(&out, BYTES), cudaMalloc(&keys, COUNT * sizeof(int));
    cudaMemset(in, 0, BYTES), cudaMemset(out, 0, BYTES);
    std::vector<int> host(COUNT);
    for (unsigned i = 0; i < COUNT; i++) host[i] = (i * i * 2 + i * 7919) % COUNT;
    cudaMemcpy(keys, host.data(), COUNT * sizeof(int), cudaMemcpyHostToDevice);
    dim3 rows(32, 8), square(16, 16), tiles(4, 4);

    copy<<<64, 256>>>(in, out);
    copy_shifted<<<64, 256>>>(in, out);
    copy_strided<<<64, 256>>>(in, out);
    copy_ragged<<<8, 200>>>(in, out, 1501);
    copy_as<<<64, 256>>>((char *)in, (char *)out);
    copy_as<<<64, 256>>>((double *)in, (double *)out);
    copy_as<<<64, 256>>>((float3 *)in, (float3 *)out);
    copy_as<<<64, 256>>>((float4 *)in, (float4 *)out);
    move_structs<<<64, 256>>>((Particle *)out);
    gather<<<64, 256>>>(keys, in, out);
    scatter<<<64, 256>>>(keys, in, out);
    sparse_rows<<<8, 256>>>(keys, in, out);
    transpose_naive<<<dim3(4, 16), rows>>>(in, out);
    transpose_tiled<float, 0><<<tiles, rows>>>(in, out);
    transpose_tiled<float, 1><<<tiles, rows>>>(in, out);
    transpose_tiled<double, 0><<<tiles, rows>>>((double *)in, (double *)out);
    transpose_tiled<short, 0><<<tiles, rows>>>((short *)in, (short *)out);
    transpose_swizzled<<<tiles, rows>>>(in, out);
    product_naive<true><<<tiles, square>>>(in, in, out, 64);
    product_naive<false><<<tiles, square>>>(in, in, out, 64);
    product_tiled<false><<<tiles, square>>>(in, in, out, 64);
    product_tiled<true><<<tiles, square>>>(in, in, out, 64);
    product_in_registers<<<dim3(2, 2), 256>>>(in, in, out, SIDE);
    product_wmma<0><<<1, 32>>>((half *)in, out);
    product_wmma<8><<<1, 32>>>((half *)in, out);
    sum_tree<BY_REMAINDER><<<64, 256>>>(in, out);
    sum_tree<BY_STRIDE><<<64, 256>>>(in, out);
    sum_tree<BY_HALVES><<<64, 256>>>(in, out);
    sum_shuffles<<<8, 256>>>(in, out, COUNT);
    scan_up<<<32, 256, 2048>>>(in, out);
    histogram_global<<<64, 256>>>(keys, (int *)out);
    histogram_shared<<<64, 256>>>(keys, (int *)out);
    stencil<<<dim3(4, 16), rows>>>(in, out);
    stencil_tiled<<<dim3(7, 7), square>>>(in, out);
    shared_gather<<<16, 256>>>(keys, in, out);
    shared_gather<<<16, 256>>>(keys, (float2 *)in, (float2 *)out);
    shared_gather<<<16, 256>>>(keys, (float4 *)in, (float4 *)out);
    load_matrices<0><<<4, 32>>>((uint4 *)in, (uint4 *)out);
    load_matrices<1><<<4, 32>>>((uint4 *)in, (uint4 *)out);
    copy_async<<<16, 256>>>((float4 *)in, (float4 *)out);
    return cudaDeviceSynchronize();
}

// Everyday kernels for tests/bench/everyday.py. Each reads x[N] and writes y, and an edit changes
// OFFSET. A line `//// TITLE | NAME | GRID | BLOCK` starts one.

//// saxpy | saxpy | 256 | 256
__global__ void saxpy(const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = 2 * x[i] + OFFSET;
}

//// library maths | options | 256 | 256
__global__ void options(const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float price = 20 + x[i], years = 1 + x[i] * x[i];
    float d = (logf(price / 21) + 0.065f * years) / (0.3f * sqrtf(years));
    y[i] = price * normcdff(d) - 21 * expf(-0.02f * years) * erff(d) + powf(years, cosf(d)) + OFFSET;
}

//// softmax, with shuffles | softmax | 256 | 32
__global__ void softmax(const float *x, float *y, int n) {
    const float *row = x + blockIdx.x * 256;
    float most = -1e30f, sum = 0;
    for (int i = threadIdx.x; i < 256; i += 32)
        most = fmaxf(most, row[i]);
    for (int step = 16; step; step /= 2)
        most = fmaxf(most, __shfl_xor_sync(~0u, most, step));
    for (int i = threadIdx.x; i < 256; i += 32)
        sum += expf(row[i] - most);
    for (int step = 16; step; step /= 2)
        sum += __shfl_xor_sync(~0u, sum, step);
    for (int i = threadIdx.x; i < 256; i += 32)
        y[blockIdx.x * 256 + i] = expf(row[i] - most) / sum + OFFSET;
}

//// a block's scan | scan | 256 | 256
__global__ void scan(const float *x, float *y, int n) {
    __shared__ float sums[256];
    int i = blockIdx.x * 256 + threadIdx.x;
    sums[threadIdx.x] = i < n ? x[i] : 0;
    for (int step = 1; step < 256; step *= 2) {
        __syncthreads();
        float earlier = threadIdx.x >= step ? sums[threadIdx.x - step] : 0;
        __syncthreads();
        sums[threadIdx.x] += earlier;
    }
    if (i < n)
        y[i] = sums[threadIdx.x] + OFFSET;
}

//// a histogram | histogram | 32 | 256
__global__ void histogram(const float *x, float *y, int n) {
    __shared__ int counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)
        atomicAdd(&counts[(int)(x[i] * 256)], 1);
    __syncthreads();
    y[blockIdx.x * 256 + threadIdx.x] = counts[threadIdx.x] + OFFSET;
}

//// a 5 x 5 blur | blur | 16, 16 | 16, 16
__global__ void blur(const float *x, float *y, int n) {
    int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
    float sum = 0;
    for (int down = -2; down <= 2; down++)
        for (int across = -2; across <= 2; across++)
            sum += x[min(max(row + down, 0), 255) * 256 + min(max(column + across, 0), 255)];
    y[row * 256 + column] = sum / 25 + OFFSET;
}

//// a register-tiled product, as a template | product<64, 8, 4> | 4, 4 | 256
template <int TILE, int DEPTH, int EACH> __global__ void product(const float *x, float *y, int n) {
    __shared__ float left[DEPTH][TILE], right[DEPTH][TILE];
    int column = threadIdx.x % (TILE / EACH) * EACH, row = threadIdx.x / (TILE / EACH) * EACH;
    float sums[EACH][EACH] = {};
    for (int k = 0; k < 256; k += DEPTH) {
        for (int at = threadIdx.x; at < TILE * DEPTH; at += blockDim.x) {
            left[at % DEPTH][at / DEPTH] = x[(blockIdx.y * TILE + at / DEPTH) * 256 + k + at % DEPTH];
            right[at / TILE][at % TILE] = x[(k + at / TILE) * 256 + blockIdx.x * TILE + at % TILE];
        }
        __syncthreads();
#pragma unroll
        for (int step = 0; step < DEPTH; step++)
            for (int i = 0; i < EACH; i++)
                for (int j = 0; j < EACH; j++)
                    sums[i][j] += left[step][row + i] * right[step][column + j];
        __syncthreads();
    }
    for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++)
            y[(blockIdx.y * TILE + row + i) * 256 + blockIdx.x * TILE + column + j] =
                sums[i][j] + OFFSET;
}

//// a layer norm, as a template | normalise<float, 256> | 256 | 256
template <class T> __device__ T warp_sum(T value) {
    for (int step = 16; step; step /= 2)
        value += __shfl_xor_sync(~0u, value, step);
    return value;
}

template <class T, int WIDTH> __global__ void normalise(const T *x, T *y, int n) {
    __shared__ T sums[32], squares[32];
    T value = x[blockIdx.x * WIDTH + threadIdx.x];
    T sum = warp_sum(value), square = warp_sum(value * value);
    int lane = threadIdx.x % 32;
    if (lane == 0) {
        sums[threadIdx.x / 32] = sum;
        squares[threadIdx.x / 32] = square;
    }
    __syncthreads();
    T mean = warp_sum(lane < WIDTH / 32 ? sums[lane] : 0) / WIDTH;
    T variance = warp_sum(lane < WIDTH / 32 ? squares[lane] : 0) / WIDTH - mean * mean;
    y[blockIdx.x * WIDTH + threadIdx.x] = (value - mean) * rsqrtf(variance + 1e-5f) + OFFSET;
}

//// tensor cores | squares | 256 | 32
#include <mma.h>
__global__ void squares(const float *x, float *y, int n) {
    using namespace nvcuda::wmma;
    __shared__ __align__(32) half tile[256];
    for (int i = threadIdx.x; i < 256; i += 32)
        tile[i] = __float2half(x[blockIdx.x * 256 + i]);
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, OFFSET);
    load_matrix_sync(left, tile, 16);
    load_matrix_sync(right, tile, 16);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(y + blockIdx.x * 256, sum, 16, mem_row_major);
}

//// attention | attend | 4 | 64
__global__ void attend(const float *x, float *y, int n) {
    __shared__ float keys[64][16], values[64][16];
    int row = blockIdx.x * 64 + threadIdx.x;
    float query[16], out[16] = {}, most = -1e30f, total = 0;
    for (int d = 0; d < 16; d++)
        query[d] = x[row * 16 + d];
    for (int first = 0; first < 256; first += 64) {
        for (int d = 0; d < 16; d++) {
            keys[threadIdx.x][d] = x[4096 + (first + threadIdx.x) * 16 + d];
            values[threadIdx.x][d] = x[8192 + (first + threadIdx.x) * 16 + d];
        }
        __syncthreads();
        for (int k = 0; k < 64; k++) {
            float score = 0;
            for (int d = 0; d < 16; d++)
                score += query[d] * keys[k][d];
            float next = fmaxf(most, score), kept = __expf(most - next), weight = __expf(score - next);
            for (int d = 0; d < 16; d++)
                out[d] = out[d] * kept + weight * values[k][d];
            total = total * kept + weight;
            most = next;
        }
        __syncthreads();
    }
    for (int d = 0; d < 16; d++)
        y[row * 16 + d] = out[d] / total + OFFSET;
}

//// cuRAND | darts | 16 | 256
#include <curand_kernel.h>
__global__ void darts(const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, hits = 0;
    curandState state;
    curand_init(7, i, 0, &state);
    for (int dart = 0; dart < 100; dart++) {
        float across = curand_uniform(&state), up = curand_uniform(&state);
        hits += across * across + up * up < 1;
    }
    y[i] = hits + OFFSET;
}

//// cooperative groups | group_sums | 256 | 256
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
__global__ void group_sums(const float *x, float *y, int n) {
    namespace cg = cooperative_groups;
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = cg::reduce(warp, x[i], cg::plus<float>()) + OFFSET;
}

//// bodies, with a project's header | pull | 4 | 256
#include "vectors.cuh"
__global__ void pull(const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Vector own = vector_at(x, i), force = {};
    for (int other = 0; other < 256; other++) {
        Vector apart = vector_at(x, other) - own;
        float closeness = rsqrtf(dot(apart, apart) + 1);
        force = force + apart * (closeness * closeness * closeness);
    }
    y[i] = force.x + force.y + force.z + OFFSET;
}

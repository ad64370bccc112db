// Kernels whose checks are measured, beside those of workloads.cu.
__global__ void stencil_3d(int n, const float *in, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1)
        return;
    size_t plane = (size_t)n * n;
    for (int z = 1; z < n - 1; z++) {
        size_t i = z * plane + y * n + x;
        out[i] = in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - plane] + in[i + plane];
    }
}

__global__ void transpose(int n, const float *in, float *out) {
    __shared__ float tile[32][33];
    for (int row = threadIdx.y; row < 32; row += blockDim.y)
        tile[row][threadIdx.x] = in[(blockIdx.y * 32 + row) * n + blockIdx.x * 32 + threadIdx.x];
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += blockDim.y)
        out[(blockIdx.x * 32 + row) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][row];
}

__global__ void softmax(int width, const float *in, float *out) {
    size_t row = (size_t)(blockIdx.x * blockDim.y + threadIdx.y) * width;
    float sum = 0;
    for (int i = threadIdx.x; i < width; i += 32)
        sum += __expf(in[row + i]);
    for (int step = 16; step > 0; step /= 2)
        sum += __shfl_xor_sync(~0u, sum, step);
    for (int i = threadIdx.x; i < width; i += 32)
        out[row + i] = __expf(in[row + i]) / sum;
}

__global__ void bitonic_step(float *keys, int span, int run) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, other = i ^ span;
    if (other > i && (keys[i] > keys[other]) == !(i & run)) {
        float held = keys[i];
        keys[i] = keys[other];
        keys[other] = held;
    }
}

__global__ void histogram(int n, const int *keys, int *counts) {
    __shared__ int own[1024];
    for (int bin = threadIdx.x; bin < 1024; bin += blockDim.x)
        own[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[keys[i] >> 18], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 1024; bin += blockDim.x)
        atomicAdd(&counts[bin], own[bin]);
}

__global__ void gather(const int *from, const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[from[i]];
}

__global__ void sparse_product(const int *starts, const int *columns, const float *x, float *y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; at++)
        sum += x[at] * x[columns[at]];
    y[row] = sum;
}

__global__ void compact(const int *keys, float *kept, int *count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (keys[i] % 64 == 0)
        kept[atomicAdd(count, 1)] = i;
}

__global__ void search(int n, const int *sorted, const int *keys, float *found) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, key = keys[i], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    found[i] = low;
}

__global__ void block_scan(const float *in, float *out) {
    __shared__ float part[512];
    int t = threadIdx.x, gap = 1;
    size_t first = (size_t)blockIdx.x * 512;
    part[t] = in[first + t];
    part[t + 256] = in[first + t + 256];
    for (int pairs = 256; pairs > 0; pairs /= 2, gap *= 2) {
        __syncthreads();
        if (t < pairs)
            part[gap * (2 * t + 2) - 1] += part[gap * (2 * t + 1) - 1];
    }
    for (int pairs = 1; pairs < 256; pairs = 2 * pairs + 1) {
        __syncthreads();
        gap = 256 / (pairs + 1);
        if (t < pairs)
            part[gap * (2 * t + 3) - 1] += part[gap * (2 * t + 2) - 1];
    }
    __syncthreads();
    out[first + t] = part[t];
    out[first + t + 256] = part[t + 256];
}

__global__ void attract(int n, const float2 *at, float2 *pull) {
    __shared__ float2 others[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float2 own = at[i], sum = {0, 0};
    for (int first = 0; first < n; first += 256) {
        others[threadIdx.x] = at[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 256; j++) {
            float dx = others[j].x - own.x, dy = others[j].y - own.y;
            float near = rsqrtf(dx * dx + dy * dy + 1);
            sum.x += dx * near * near * near;
            sum.y += dy * near * near * near;
        }
        __syncthreads();
    }
    pull[i] = sum;
}

__global__ void bin_values(const float *values, int *counts) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i % 64 == 0)
        atomicAdd(&counts[(int)(values[i] * 24) + i / 64 % 1000], 1);
}

// The kernels that the CPU device is measured on. PoCL runs this same text, workloads.c does the same
// work, and workloads.py does that of the first five.
const int TILE = 16, BLOCK = 256;

__global__ void saxpy(int n, const float *a, const float *b, float *c) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = 2.0f * a[i] + c[i];
}

__global__ void naive_product(int n, const float *a, const float *b, float *c) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n || column >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__global__ void tiled_product(int n, const float *a, const float *b, float *c) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y,
        column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

__global__ void reduction(int n, const float *a, const float *b, float *c) {
    __shared__ float sums[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = i < n ? a[i] : 0;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half)
            sums[t] += sums[t + half];
        __syncthreads();
    }
    if (t == 0)
        c[blockIdx.x] = sums[0];
}

__global__ void stencil(int n, const float *a, const float *b, float *c) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    int i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        c[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

// The kernels from here on were chosen after the native tier had been tuned on those above.

__global__ void transpose(int n, const float *a, const float *b, float *c) {
    __shared__ float tile[TILE][TILE + 1];
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = a[(blockIdx.y * TILE + y) * n + blockIdx.x * TILE + x];
    __syncthreads();
    c[(blockIdx.x * TILE + y) * n + blockIdx.y * TILE + x] = tile[x][y];
}

__global__ void convolution(int n, const float *a, const float *b, float *c) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int v = -2; v <= 2; v++)
        for (int u = -2; u <= 2; u++)
            if (y + v >= 0 && y + v < n && x + u >= 0 && x + u < n)
                sum += a[(y + v) * n + x + u] * b[(v + 2) * 5 + u + 2];
    c[y * n + x] = sum;
}

// In fixed point, so that no compiler's contraction changes a count.
__global__ void mandelbrot(int n, const float *a, const float *b, float *c) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    int re = x * 12288 / n - 8192, im = y * 12288 / n - 6144, p = 0, q = 0, count = 0;
    for (; count < 256 && p * p + q * q < 4 << 24; count++) {
        int next = ((p * p - q * q) >> 12) + re;
        q = ((p * q) >> 11) + im;
        p = next;
    }
    c[y * n + x] = count;
}

__global__ void scan(int n, const float *a, const float *b, float *c) {
    __shared__ float sums[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = a[i];
    for (int step = 1; step < BLOCK; step *= 2) {
        __syncthreads();
        float earlier = t >= step ? sums[t - step] : 0;
        __syncthreads();
        sums[t] += earlier;
    }
    c[i] = sums[t];
}

__global__ void histogram(int n, const float *a, const float *b, float *c) {
    __shared__ int counts[16];
    int t = threadIdx.x;
    if (t < 16)
        counts[t] = 0;
    __syncthreads();
    atomicAdd(&counts[(int)a[blockIdx.x * blockDim.x + t] & 15], 1);
    __syncthreads();
    if (t < 16)
        c[blockIdx.x * 16 + t] = counts[t];
}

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

// The kernels from here on were chosen after the native tier had been tuned on others.

__global__ void life(int n, const float *a, const float *b, float *c) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    int around = 0;
    for (int v = -1; v <= 1; v++)
        for (int u = -1; u <= 1; u++)
            if (u || v)
                around += a[(y + v + n) % n * n + (x + u + n) % n] > 1;
    c[y * n + x] = around == 3 || (around == 2 && a[y * n + x] > 1);
}

__global__ void edges(int n, const float *a, const float *b, float *c) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1)
        return;
    int i = y * n + x;
    float across = a[i - n + 1] + 2 * a[i + 1] + a[i + n + 1] - a[i - n - 1] - 2 * a[i - 1] - a[i + n - 1];
    float down = a[i + n - 1] + 2 * a[i + n] + a[i + n + 1] - a[i - n - 1] - 2 * a[i - n] - a[i - n + 1];
    c[i] = sqrtf(across * across + down * down);
}

__global__ void max_pool(int n, const float *a, const float *b, float *c) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    if (2 * x >= n || 2 * y >= n)
        return;
    float most = a[2 * y * n + 2 * x];
    for (int k = 1; k < 4; k++) {
        float next = a[(2 * y + k / 2) * n + 2 * x + k % 2];
        most = next > most ? next : most;
    }
    c[y * (n / 2) + x] = most;
}

__global__ void enlargement(int n, const float *a, const float *b, float *c) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    float u = x * 0.375f, v = y * 0.375f;
    int i = (int)v * n + (int)u;
    u -= (int)u, v -= (int)v;
    c[y * n + x] = (1 - v) * ((1 - u) * a[i] + u * a[i + 1]) + v * ((1 - u) * a[i + n] + u * a[i + n + 1]);
}

__global__ void shortest_paths(int n, const float *a, const float *b, float *c) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    float through = a[y * n + 7] + a[7 * n + x];
    if (through < c[y * n + x])
        c[y * n + x] = through;
}

__global__ void nearest_centre(int n, const float *a, const float *b, float *c) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, nearest = 0;
    if (i >= n / 4)
        return;
    float least = 1e9f;
    for (int k = 0; k < 16; k++) {
        float distance = 0;
        for (int d = 0; d < 4; d++)
            distance += (a[4 * i + d] - b[4 * k + d]) * (a[4 * i + d] - b[4 * k + d]);
        if (distance < least)
            least = distance, nearest = k;
    }
    c[i] = nearest;
}

__global__ void option_prices(int n, const float *a, const float *b, float *c) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float price = 20 + a[i], years = 5 + b[i], spread = 0.3f * sqrtf(years);
    float d = (logf(price / 20) + 0.065f * years) / spread;
    c[i] = price * erfcf(-d * 0.70710678f) / 2 -
           10 * expf(-0.02f * years) * erfcf((spread - d) * 0.70710678f);
}

__global__ void layer_norm(int n, const float *a, const float *b, float *c) {
    __shared__ float sums[BLOCK], squares[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = a[i];
    squares[t] = a[i] * a[i];
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half)
            sums[t] += sums[t + half], squares[t] += squares[t + half];
    }
    __syncthreads();
    float mean = sums[0] / BLOCK;
    c[i] = b[t] * (a[i] - mean) / sqrtf(squares[0] / BLOCK - mean * mean);
}

__global__ void bitonic_sort(int n, const float *a, const float *b, float *c) {
    __shared__ float keys[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    keys[t] = 9 * a[i] + b[i];
    for (int size = 2; size <= BLOCK; size *= 2)
        for (int step = size / 2; step > 0; step /= 2) {
            __syncthreads();
            int other = t ^ step;
            if (other > t && (keys[t] > keys[other]) == ((t & size) == 0)) {
                float key = keys[t];
                keys[t] = keys[other];
                keys[other] = key;
            }
        }
    __syncthreads();
    c[i] = keys[t];
}

__global__ void matching(int n, const float *a, const float *b, float *c) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, length = 0;
    while (length < 64 && i + length < n && (a[i + length] > 0) == (b[length] > 0))
        length++;
    c[i] = length;
}

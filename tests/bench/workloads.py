"""The kernels of workloads.cu for Numba, which must be told to simulate before this is imported."""

from numba import cuda, float32

TILE, BLOCK = 16, 256


@cuda.jit
def saxpy(n, a, b, c):
    i = cuda.grid(1)
    if i < n:
        c[i] = 2 * a[i] + c[i]


@cuda.jit
def naive_product(n, a, b, c):
    column, row = cuda.grid(2)
    if row >= n or column >= n:
        return
    total = 0
    for k in range(n):
        total += a[row * n + k] * b[k * n + column]
    c[row * n + column] = total


@cuda.jit
def tiled_product(n, a, b, c):
    left = cuda.shared.array((TILE, TILE), float32)
    right = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    total = 0
    for start in range(0, n, TILE):
        left[y, x] = a[row * n + start + x]
        right[y, x] = b[(start + y) * n + column]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    c[row * n + column] = total


@cuda.jit
def reduction(n, a, b, c):
    sums = cuda.shared.array(BLOCK, float32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    sums[t] = a[i] if i < n else 0
    cuda.syncthreads()
    half = cuda.blockDim.x // 2
    while half > 0:
        if t < half:
            sums[t] += sums[t + half]
        cuda.syncthreads()
        half //= 2
    if t == 0:
        c[cuda.blockIdx.x] = sums[0]


@cuda.jit
def stencil(n, a, b, c):
    x, y = cuda.grid(2)
    i = y * n + x
    if 0 < x < n - 1 and 0 < y < n - 1:
        c[i] = 0.25 * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n])

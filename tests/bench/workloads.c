// The work of the kernels in workloads.cu, as plain loops on one thread.
enum { TILE = 16, BLOCK = 256 };

void saxpy(int n, const float *a, const float *b, float *c) {
    (void)b;
    for (int i = 0; i < n; i++)
        c[i] = 2.0f * a[i] + c[i];
}

void naive_product(int n, const float *a, const float *b, float *c) {
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[row * n + k] * b[k * n + column];
            c[row * n + column] = sum;
        }
}

static void multiply_tiles(int n, const float *a, const float *b, float sums[TILE][TILE]) {
    for (int y = 0; y < TILE; y++)
        for (int x = 0; x < TILE; x++) {
            float sum = sums[y][x];
            for (int k = 0; k < TILE; k++)
                sum += a[y * n + k] * b[k * n + x];
            sums[y][x] = sum;
        }
}

void tiled_product(int n, const float *a, const float *b, float *c) {
    for (int row = 0; row < n; row += TILE)
        for (int column = 0; column < n; column += TILE) {
            float sums[TILE][TILE] = {{0}};
            for (int start = 0; start < n; start += TILE)
                multiply_tiles(n, &a[row * n + start], &b[start * n + column], sums);
            for (int i = 0; i < TILE * TILE; i++)
                c[(row + i / TILE) * n + column + i % TILE] = sums[i / TILE][i % TILE];
        }
}

void reduction(int n, const float *a, const float *b, float *c) {
    (void)b;
    for (int start = 0; start < n; start += BLOCK) {
        float sum = 0;
        for (int i = start; i < start + BLOCK; i++)
            sum += a[i];
        c[start / BLOCK] = sum;
    }
}

void stencil(int n, const float *a, const float *b, float *c) {
    (void)b;
    for (int y = 1; y < n - 1; y++)
        for (int i = y * n + 1; i < y * n + n - 1; i++)
            c[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

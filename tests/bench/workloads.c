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

void transpose(int n, const float *a, const float *b, float *c) {
    (void)b;
    for (int row = 0; row < n; row += TILE)
        for (int column = 0; column < n; column += TILE)
            for (int x = column; x < column + TILE; x++)
                for (int y = row; y < row + TILE; y++)
                    c[x * n + y] = a[y * n + x];
}

void convolution(int n, const float *a, const float *b, float *c) {
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            float sum = 0;
            for (int v = -2; v <= 2; v++)
                for (int u = -2; u <= 2; u++)
                    if (y + v >= 0 && y + v < n && x + u >= 0 && x + u < n)
                        sum += a[(y + v) * n + x + u] * b[(v + 2) * 5 + u + 2];
            c[y * n + x] = sum;
        }
}

void mandelbrot(int n, const float *a, const float *b, float *c) {
    (void)a, (void)b;
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            int re = x * 12288 / n - 8192, im = y * 12288 / n - 6144, p = 0, q = 0, count = 0;
            for (; count < 256 && p * p + q * q < 4 << 24; count++) {
                int next = ((p * p - q * q) >> 12) + re;
                q = ((p * q) >> 11) + im;
                p = next;
            }
            c[y * n + x] = (float)count;
        }
}

void scan(int n, const float *a, const float *b, float *c) {
    (void)b;
    for (int start = 0; start < n; start += BLOCK) {
        float sum = 0;
        for (int i = start; i < start + BLOCK; i++)
            c[i] = sum += a[i];
    }
}

void histogram(int n, const float *a, const float *b, float *c) {
    (void)b;
    for (int start = 0; start < n; start += BLOCK) {
        int counts[16] = {0};
        for (int i = start; i < start + BLOCK; i++)
            counts[(int)a[i] & 15]++;
        for (int bin = 0; bin < 16; bin++)
            c[start / BLOCK * 16 + bin] = (float)counts[bin];
    }
}

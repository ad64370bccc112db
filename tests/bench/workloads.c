// The work of the kernels in workloads.cu, as plain loops on one thread.
#include <math.h>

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

void life(int n, const float *a, const float *b, float *c) {
    (void)b;
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            int around = 0;
            for (int v = -1; v <= 1; v++)
                for (int u = -1; u <= 1; u++)
                    around += (u || v) && a[(y + v + n) % n * n + (x + u + n) % n] > 1;
            c[y * n + x] = (float)(around == 3 || (around == 2 && a[y * n + x] > 1));
        }
}

void edges(int n, const float *a, const float *b, float *c) {
    (void)b;
    for (int y = 1; y < n - 1; y++)
        for (int i = y * n + 1; i < y * n + n - 1; i++) {
            float across = a[i - n + 1] + 2 * a[i + 1] + a[i + n + 1] - a[i - n - 1] -
                           2 * a[i - 1] - a[i + n - 1];
            float down = a[i + n - 1] + 2 * a[i + n] + a[i + n + 1] - a[i - n - 1] - 2 * a[i - n] -
                         a[i - n + 1];
            c[i] = sqrtf(across * across + down * down);
        }
}

void max_pool(int n, const float *a, const float *b, float *c) {
    (void)b;
    for (int y = 0; y < n / 2; y++)
        for (int x = 0; x < n / 2; x++) {
            float most = a[2 * y * n + 2 * x];
            for (int k = 1; k < 4; k++) {
                float next = a[(2 * y + k / 2) * n + 2 * x + k % 2];
                most = next > most ? next : most;
            }
            c[y * (n / 2) + x] = most;
        }
}

void enlargement(int n, const float *a, const float *b, float *c) {
    (void)b;
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            float u = (float)x * 0.375f, v = (float)y * 0.375f;
            int i = (int)v * n + (int)u;
            u -= (float)(int)u, v -= (float)(int)v;
            c[y * n + x] = (1 - v) * ((1 - u) * a[i] + u * a[i + 1]) +
                           v * ((1 - u) * a[i + n] + u * a[i + n + 1]);
        }
}

void shortest_paths(int n, const float *a, const float *b, float *c) {
    (void)b;
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            float through = a[y * n + 7] + a[7 * n + x];
            c[y * n + x] = through < c[y * n + x] ? through : c[y * n + x];
        }
}

void nearest_centre(int n, const float *a, const float *b, float *c) {
    for (int i = 0; i < n / 4; i++) {
        int nearest = 0;
        float least = 1e9f;
        for (int k = 0; k < 16; k++) {
            float distance = 0;
            for (int d = 0; d < 4; d++)
                distance += (a[4 * i + d] - b[4 * k + d]) * (a[4 * i + d] - b[4 * k + d]);
            if (distance < least)
                least = distance, nearest = k;
        }
        c[i] = (float)nearest;
    }
}

void option_prices(int n, const float *a, const float *b, float *c) {
    for (int i = 0; i < n; i++) {
        float price = 20 + a[i], years = 5 + b[i], spread = 0.3f * sqrtf(years);
        float d = (logf(price / 20) + 0.065f * years) / spread;
        c[i] = price * erfcf(-d * 0.70710678f) / 2 -
               10 * expf(-0.02f * years) * erfcf((spread - d) * 0.70710678f);
    }
}

void layer_norm(int n, const float *a, const float *b, float *c) {
    for (int start = 0; start < n; start += BLOCK) {
        float sum = 0, squares = 0;
        for (int i = start; i < start + BLOCK; i++)
            sum += a[i], squares += a[i] * a[i];
        float mean = sum / BLOCK, deviation = sqrtf(squares / BLOCK - mean * mean);
        for (int t = 0; t < BLOCK; t++)
            c[start + t] = b[t] * (a[start + t] - mean) / deviation;
    }
}

static void order_pairs(float *keys, int size, int step) {
    for (int pair = 0; pair < BLOCK / 2; pair++) {
        int t = 2 * pair - (pair & (step - 1));
        float first = keys[t], second = keys[t + step];
        keys[t & size ? t + step : t] = first < second ? first : second;
        keys[t & size ? t : t + step] = first > second ? first : second;
    }
}

void bitonic_sort(int n, const float *a, const float *b, float *c) {
    for (int start = 0; start < n; start += BLOCK) {
        for (int i = start; i < start + BLOCK; i++)
            c[i] = 9 * a[i] + b[i];
        for (int size = 2; size <= BLOCK; size *= 2)
            for (int step = size / 2; step > 0; step /= 2)
                order_pairs(c + start, size, step);
    }
}

void matching(int n, const float *a, const float *b, float *c) {
    for (int i = 0; i < n; i++) {
        int length = 0;
        while (length < 64 && i + length < n && (a[i + length] > 0) == (b[length] > 0))
            length++;
        c[i] = (float)length;
    }
}

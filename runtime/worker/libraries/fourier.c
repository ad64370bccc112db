// A power of two is transformed by butterflies. Any other length is a convolution with a chirp
// (Bluestein's method), which is done by two transforms of a power of two.
#include "runtime/worker/libraries/fourier.h"

#include <glib.h>
#include <math.h>
#include <string.h>

struct Fourier {
    size_t length, size; // `size` is the power of two.
    double complex *roots, *line;
    double complex *chirp, *filter; // NULL where `length` is `size`.
    double complex memory[];
};

static double complex turn(double fraction) {
    return __builtin_complex(cos(2 * G_PI * fraction), sin(2 * G_PI * fraction));
}

// C's own product is slowed by its care for infinities.
static double complex times(double complex a, double complex b) {
    return __builtin_complex(creal(a) * creal(b) - cimag(a) * cimag(b),
                             creal(a) * cimag(b) + cimag(a) * creal(b));
}

static void reverse_bits(double complex *x, size_t size) {
    for (size_t i = 1, j = 0; i < size; i++) {
        size_t bit = size / 2;
        for (; j & bit; bit /= 2)
            j ^= bit;
        j |= bit;
        if (i < j) {
            double complex held = x[i];
            x[i] = x[j];
            x[j] = held;
        }
    }
}

static void butterflies(const Fourier *fourier, double complex *x) {
    size_t size = fourier->size;
    reverse_bits(x, size);
    for (size_t half = 1; half < size; half *= 2)
        for (double complex *block = x; block < x + size; block += 2 * half)
            for (size_t k = 0; k < half; k++) {
                double complex odd = times(fourier->roots[half + k], block[half + k]);
                block[half + k] = block[k] - odd;
                block[k] += odd;
            }
}

static void prepare_chirp(Fourier *fourier, int sign) {
    size_t length = fourier->length, size = fourier->size;
    fourier->filter = fourier->line + size;
    fourier->chirp = fourier->filter + size;
    for (size_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
        fourier->chirp[k] = turn(sign * (double)square / (double)(2 * length));
        fourier->filter[k] = fourier->filter[(size - k) % size] =
            conj(fourier->chirp[k]) / (double)size;
    }
    butterflies(fourier, fourier->filter);
}

Fourier *fourier_new(size_t length, int sign) {
    size_t size = 1;
    while (size < (length & (length - 1) ? 2 * length : length))
        size *= 2;
    size_t count = size == length ? 2 * size : 3 * size + length;
    Fourier *fourier = g_try_malloc0(sizeof *fourier + count * sizeof(double complex));
    if (!fourier)
        return NULL;
    *fourier = (Fourier){length, size, fourier->memory, fourier->memory + size, NULL, NULL};
    for (size_t k = size; k-- > 1;) // Those of a stage start at its half.
        fourier->roots[k] =
            2 * k < size ? fourier->roots[2 * k] : turn(sign * ((double)k / (double)size - 0.5));
    if (size != length)
        prepare_chirp(fourier, sign);
    return fourier;
}

void fourier_free(Fourier *fourier) {
    g_free(fourier);
}

void fourier_transform(Fourier *fourier, double complex *data, size_t stride) {
    double complex *line = fourier->line;
    const double complex *chirp = fourier->chirp;
    for (size_t k = 0; k < fourier->length; k++)
        line[k] = chirp ? times(data[k * stride], chirp[k]) : data[k * stride];
    memset(line + fourier->length, 0, (fourier->size - fourier->length) * sizeof *line);
    butterflies(fourier, line);
    if (chirp) { // The inverse transform is that of the conjugates, conjugated.
        for (size_t k = 0; k < fourier->size; k++)
            line[k] = conj(times(line[k], fourier->filter[k]));
        butterflies(fourier, line);
    }
    for (size_t k = 0; k < fourier->length; k++)
        data[k * stride] = chirp ? times(conj(line[k]), chirp[k]) : line[k];
}

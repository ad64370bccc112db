// fourier.h: the discrete Fourier transform of any length, in double precision and n log n time.
#pragma once
#include <complex.h>
#include <stddef.h>

typedef struct Fourier Fourier;

// `sign` is the exponent's: -1 or 1. NULL if there is no memory for it.
Fourier *fourier_new(size_t length, int sign);
void fourier_free(Fourier *fourier); // Accepts NULL.
// In place and unscaled, on elements that are `stride` apart.
void fourier_transform(Fourier *fourier, double complex *data, size_t stride);

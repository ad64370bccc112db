// fft.h: cuFFT's plans and transforms.
#pragma once

void *fft_find(const char *symbol);

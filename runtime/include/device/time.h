// NVRTC itself has clock and clock_t.
#pragma once
#define _LIBCUDACXX_CTIME // Keeps out the rival time_t of the libcu++ in early CUDA 12.
typedef long time_t;
#define CLOCKS_PER_SEC ((clock_t)1000000)

// NVRTC itself has clock and clock_t.
#pragma once
typedef long time_t;
#define CLOCKS_PER_SEC ((clock_t)1000000)

// Under NVRTC, two of the toolkit's headers define a uint64_t that is not our <stdint.h>'s. They
// are read here as nvcc would read them, and their guards keep them out afterwards.
#pragma once
#include <nv/target>
#include <stdint.h>

#undef __CUDACC_RTC__
#include <cuda_awbarrier_helpers.h>
#include <cuda_pipeline_helpers.h>
#define __CUDACC_RTC__ 1

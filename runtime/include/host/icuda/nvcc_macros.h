// nvcc_macros.h: how a cell's own conditionals know that they are read as CUDA, and as which. It
// comes after the system's headers, which would otherwise show the host compiler device code.
#pragma once

#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ (CUDART_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDART_VERSION % 1000 / 10)

// host.h: the prelude of every host unit: what nvcc gives host code before its first line, and
// what the generated text needs. Every cell pays for it, so it includes no heavy header.
#pragma once
#pragma GCC visibility push(default) // What these declare lives in other libraries.
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <initializer_list>
#include <new>
#include <typeinfo>

#include <cuda_runtime.h>
#pragma GCC visibility pop

// The worker serves the toolkit's version, and would misread another's structs.
#if ICUDA_TOOLKIT_MAJOR && ICUDA_TOOLKIT_MAJOR != CUDART_VERSION / 1000
#error                                                                                             \
    "CPATH or an -I flag leads to another CUDA version's headers: remove it, or set CUDA_HOME to that toolkit"
#endif

#include "cell.h"
#include "legacy.h"
#ifdef __NVCC__
#include "whole.h"
#elif !defined(ICUDA_HAS_NVCC_DECLARATIONS)
#include "nvcc_api.h"
#include "nvcc_math.h"
#endif

#include "arrays.h"
#include "files.h"
#include "python.h"
#include "results.h"
#include "show.h"
#include "status.h"
#include "timeit.h"

#ifndef __NVCC__
// Before the arguments of a kernel whose configuration the worker has pushed.
#define ICUDA_AS_PUSHED(kernel) kernel

// Qualifiers that only the device's compiler has a use for.
#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __cluster_dims__
#define __cluster_dims__(...)
#undef __maxnreg__
#define __maxnreg__(...)
#undef __inline_hint__
#define __inline_hint__
#undef __forceinline__
#define __forceinline__ inline
// Empty, because the C++ library writes __attribute__((__noinline__)).
#undef __noinline__
#define __noinline__
#endif

// A using-directive may name these although their headers reach only the device unit, or nvcc.
namespace cooperative_groups {}
namespace nvcuda::wmma {}
namespace std {}
namespace cub {}
namespace thrust::placeholders {}

// Opens and closes the toolkit's cuda::std, whose own macros for that were renamed.
#pragma once
#include <cuda/std/version>

#ifdef _LIBCUDACXX_BEGIN_NAMESPACE_STD
#define ICUDA_BEGIN_CUDA_STD _LIBCUDACXX_BEGIN_NAMESPACE_STD
#define ICUDA_END_CUDA_STD _LIBCUDACXX_END_NAMESPACE_STD
#else
#define ICUDA_BEGIN_CUDA_STD _CCCL_BEGIN_NAMESPACE_CUDA_STD
#define ICUDA_END_CUDA_STD _CCCL_END_NAMESPACE_CUDA_STD
#endif

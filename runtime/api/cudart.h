// cudart.h: the real libcudart, which serves the calls that this folder does not.
#pragma once
#include <cuda_runtime_api.h>
#include <glib.h>
#include <stdbool.h>

#include "runtime/api/cudart_loader.h"
#include "runtime/base/running.h"

// Makes an error that libcudart has had on this thread one of ours, for cudaGetLastError to
// collect.
void cudart_adopt_error(void);

// Inside SERVE: libcudart's `function` on these arguments, or `otherwise` on a device that it
// cannot drive and that has no such function of its own.
#define HAND_ON(otherwise, function, ...)                                                          \
    (cudart_find_own(G_STRINGIFY(function))                                                        \
         ? ((__typeof__(function) *)cudart_find_own(G_STRINGIFY(function)))(__VA_ARGS__)           \
     : !call_device()->runs_nvidia_libraries ? (otherwise)                                         \
     : cudart_begin(G_STRINGIFY(function))                                                         \
         ? cudart_end(((__typeof__(function) *)cudart_find(G_STRINGIFY(function)))(__VA_ARGS__))   \
         : cudaErrorNotSupported)

// SERVE for a call that only a GPU has. On another device it ends the cell as Unsupported.
#define SERVE_ON_GPU(status)                                                                       \
    SERVE(call_device()->runs_nvidia_libraries ? (status)                                          \
                                               : cudart_refuse(__func__, SITE_OF_CALLER()))
// HAND_ON with no other answer.
#define CUDART(function, ...) HAND_ON(cudaErrorNotSupported, function, __VA_ARGS__)

// A call in the form that CUDA 13 gave it, which CUDA 12 has under a second name.
#if CUDART_VERSION >= 13000
#define NEW_FORM(function) function
#else
#define NEW_FORM(function) function##_v2
#endif

CudartFunction *cudart_find_own(const char *name); // The open device's, or NULL.
cudaError_t cudart_refuse(const char *symbol, Site site);
bool cudart_begin(const char *name);
cudaError_t cudart_end(cudaError_t status);

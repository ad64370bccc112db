// roofline.h: where kernels stand against a GPU's peaks, and which of those binds.
#pragma once
#include "kernel/display/canvas.h"
#include "runtime/shared/profile.h"

// A sentence; NULL if the kernel has no time, or the device no peaks.
char *roofline_word(const Peaks *peaks, const KernelProfile *kernel);
// NULL if none of `kernels` has those and FLOPs too.
Canvas *roofline_picture(const Peaks *peaks, const KernelProfile *const *kernels, size_t count);

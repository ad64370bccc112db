// The device prelude: what device code can use under nvcc with no #include. NVRTC has no C or C++
// library, so the headers in the folder above stand in for the parts that a device can run.
#pragma once
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <icuda/legacy_warp.h>
#include <icuda/min_max.h>

#include <icuda/device_arrays.h>

// GNU's other spellings, which nvcc knows and NVRTC does not.
#define __asm asm
#define __asm__ asm
#define __const const
#define __const__ const
#define __extension__
#define __signed signed
#define __signed__ signed
#define __volatile volatile

// played.h: a libcuda.so.1 for tests, which plays machines that we do not have.
//
// It works only inside a worker, whose own CPU device runs the kernels. Variables say what it
// plays:
//
//   PLAY_DRIVER=12040          the newest CUDA that the driver knows; else that of the headers
//   PLAY_ARCH=70               the GPU; else sm_80
//   PLAY_ADDRESS_BITS=40       its address space; a request for more ends the process
//   PLAY_LARGEST_RANGE=BYTES   a larger reservation is refused; 0 is a driver that cannot map
//   memory PLAY_IGNORES_HINTS=1       a reservation goes wherever Linux puts it
//   PLAY_LARGEST_SHARED=BYTES  a larger block cannot be made for export
//   PLAY_EXCLUSIVE=FILE        exclusive-process mode, among the processes that name this file
//   PLAY_PAGEABLE=1            kernels reach the page of host memory that an argument points at
//   PLAY_WATCHDOG_MS=2000      a kernel that runs for longer is stopped
#pragma once
#include <cuda.h>

#include "runtime/cpu/interpreter/regions.h"
#include "runtime/device/device.h"

#pragma GCC visibility push(hidden)

extern const Device *played_cpu;

uint64_t played_setting(const char *name, uint64_t otherwise);
// A function of the worker, from its symbol table, since it exports none of those that we need.
void (*played_find(const char *name))(void);
#define IN_WORKER(function) ((__typeof__(function) *)played_find(#function))
#define ON_CPU(call) ((CUresult)played_cpu->call)

// A cubin cannot be interpreted, so this listens for the PTX beside each one that the worker loads.
void played_listen_for_ptx(void);

#pragma GCC visibility pop

// instrument.h: the pass that writes a kernel's twin, as a module of its own. It needs no device.
#pragma once
#include "runtime/shared/twin/slice.h"

// The twin's text, in which the kernel has its own name. A thread may use `registers`. Its sites
// are added to `sites`.
char *instrument_kernel(const Slice *slice, int registers, Sites *sites);
// The size of the TwinArgument that follows the kernel's own parameters.
size_t instrument_argument_bytes(const KernelFacts *facts);

// The registers that a twin may use and still fit every block that the kernel, with its `own`,
// fits. For a cooperative launch, as many blocks must fit at once too.
int instrument_registers(const PtxFunction *entry, int own, bool cooperative);

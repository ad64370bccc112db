// after_thrust.h: leads from nvcc's translation of Thrust, with the macros of nvcc's host pass, to
// the prelude of an ordinary host unit.
#pragma once

#undef __CUDACC__
#undef __NVCC__
#undef __annotate__
#define __annotate__(attribute)
#undef __location__
#define __location__(space)

#define ICUDA_HAS_NVCC_DECLARATIONS
#include "host.h"

template <class... Parameters>
void icuda::LibraryStub::operator()(Parameters &...parameters) const {
    Stub{marker, caller}(parameters...);
}

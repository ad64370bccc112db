// before_thrust.h: what kernel/compile/thrust_header.c puts into nvcc's translation of Thrust. That
// text has the system's headers in it, so this includes none.
#pragma once

// As ICUDA_STUB.
#define ICUDA_LIBRARY_STUB(...)                                                                    \
    static char icuda_stub;                                                                        \
    (::icuda::LibraryStub{&icuda_stub, __builtin_return_address(0)})(__VA_ARGS__)

namespace icuda {

struct LibraryStub {
    const char *marker;
    const void *caller;

    template <class... Parameters> void operator()(Parameters &...parameters) const;
};

[[noreturn]] void device_only() __attribute__((__error__("host code reaches device code")));

} // namespace icuda

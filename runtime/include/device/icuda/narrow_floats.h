// narrow_floats.h: reads the floating-point formats of 8 and 16 bits, for the runtime's own
// kernels. The toolkit's headers for them are slow to compile.
#pragma once

namespace icuda {

struct Half {
    unsigned short bits;
};
struct Bfloat {
    unsigned short bits;
};
struct E4m3 {
    unsigned char bits;
};
struct E5m2 {
    unsigned char bits;
};
struct E8m0 {
    unsigned char bits;
};

__device__ inline float value_of(Half stored) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored.bits));
    return value;
}
__device__ inline float value_of(Bfloat stored) {
    return __uint_as_float((unsigned)stored.bits << 16);
}
__device__ inline float value_of(E4m3 stored) {
    unsigned size = stored.bits & 0x7f, sign = stored.bits & 0x80;
    return 256 * value_of(Half{(unsigned short)(size == 0x7f ? 0x7fff : sign << 8 | size << 7)});
}
__device__ inline float value_of(E5m2 stored) {
    return value_of(Half{(unsigned short)(stored.bits << 8)});
}
__device__ inline float value_of(E8m0 stored) {
    unsigned bits = stored.bits;
    return __uint_as_float(bits << 23 | (bits == 0 || bits == 0xff) << 22);
}

} // namespace icuda

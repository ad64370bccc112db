#include "runtime/arrays/files/convert.h"

#include <math.h>
#include <string.h>

#include "runtime/shared/float_bits.h"

void convert_byte_order(IcudaScalar scalar, char *numbers, size_t count) {
    size_t size = scalar_size(scalar);
    for (char *number = numbers; number < numbers + count * size; number += size)
        for (char *low = number, *high = number + size - 1; low < high; low++, high--) {
            char kept = *low;
            *low = *high;
            *high = kept;
        }
}

// Pixels, a model's weights and NumPy's doubles mostly become floats, and this is many times as
// fast as the way through long double. It gives how many it did, and leaves the rest to that.
static size_t convert_to_floats(IcudaScalar scalar, const void *from, size_t count, float *to) {
    size_t done = 0;
    switch (scalar) {
    case ICUDA_U8:
        for (const uint8_t *bytes = from; done < count; done++)
            to[done] = bytes[done];
        break;
    case ICUDA_F16:
        for (const uint16_t *halves = from; done < count; done++)
            to[done] = f16_to_float(halves[done]);
        break;
    case ICUDA_BF16:
        for (const uint16_t *halves = from; done < count; done++)
            to[done] = bf16_to_float(halves[done]);
        break;
    case ICUDA_F64:
        for (const double *doubles = from; done < count; done++)
            if (isinf(to[done] = (float)doubles[done]) && !isinf(doubles[done]))
                break;
        break;
    default:
        break;
    }
    return done;
}

size_t convert_numbers(IcudaScalar from_scalar, const char *from, size_t count,
                       IcudaScalar to_scalar, char *to, size_t to_stride) {
    size_t size = scalar_size(from_scalar), done = 0;
    if (to_scalar == ICUDA_F32 && to_stride == sizeof(float))
        done = convert_to_floats(from_scalar, from, count, (float *)to);
    for (; done < count; done++)
        if (from_scalar == to_scalar)
            memcpy(to + done * to_stride, from + done * size, size);
        else if (!scalar_store(to_scalar, scalar_read(from_scalar, from + done * size),
                               to + done * to_stride))
            break;
    return done;
}

// status.h: `Discard{"f"}, f(x);` fails the cell if f returns a library's failing status.
#pragma once
#include <type_traits>

#include "abi.h"
#include "element.h"

namespace icuda {

struct Discard {
    const char *call;

    // Any other operand gets the built-in comma.
    template <class T, class = std::enable_if_t<std::is_enum_v<T>>> void operator,(T value) const {
        if (value != T{})
            icuda_discard(call, type_name<T>, static_cast<int>(value));
    }
};

} // namespace icuda

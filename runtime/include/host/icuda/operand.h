// operand.h: describes to the worker whatever names an array: a pointer, a C array, a container
// whose elements lie in a row, or one value.
#pragma once
#include <type_traits>

#include "arrays_abi.h"
#include "element.h"

// The statement that a magic became. Its text is for %export.
#define ICUDA_MAGIC(text, ...)                                                                     \
    { __VA_ARGS__; }

namespace icuda {

inline constexpr struct Omitted {
} omitted;

namespace operands {

template <template <class> class Use, class T, class = void> inline constexpr bool allows = false;
template <template <class> class Use, class T>
inline constexpr bool allows<Use, T, std::void_t<Use<T>>> = true;

template <class T> const T &some(); // For unevaluated operands only.

template <class T> T *raw(T *pointer) {
    return pointer;
}
// Thrust's device_ptr and the standard smart pointers.
template <class P> auto raw(const P &pointer) -> decltype(operands::raw(pointer.get())) {
    return pointer.get();
}
template <class T> using AsPointer = decltype(operands::raw(some<T>()));
template <class T>
using AsRow = decltype(static_cast<size_t>(some<T>().size()), operands::raw(some<T>().data()));

// The C array that a type amounts to, for which std::array is another name.
template <class T, class = void> struct Shaped { using Type = T; };
template <class T, size_t N> struct Shaped<T[N]> {
    using Type = typename Shaped<std::remove_cv_t<T>>::Type[N];
};
template <template <class, size_t> class Array, class T, size_t N>
struct Shaped<Array<T, N>,
              std::enable_if_t<allows<AsRow, Array<T, N>> && std::is_aggregate_v<Array<T, N>> &&
                               sizeof(Array<T, N>) == N * sizeof(T)>> : Shaped<T[N]> {};

// A bad host address, or a lost variable, then faults in the cell's code and not in the worker's.
inline void touch(const volatile void *address) {
    if (!icuda_is_on_device(address))
        (void)*static_cast<const volatile char *>(address);
}

// A pointer variable may itself lie in device memory.
template <class T> T *fetched(T *const volatile &pointer) {
    T *copy = nullptr;
    operands::touch(&pointer);
    icuda_fetch(&copy, &pointer, sizeof copy);
    return copy;
}

inline IcudaExtent bound(Omitted) {
    return {0, 1};
}
template <class N> IcudaExtent bound(const N &number) {
    static_assert(std::is_integral_v<N> || std::is_enum_v<N>, "an index must be an integer");
    return {static_cast<long double>(number), 0};
}

template <class T>
inline constexpr bool is_index =
    std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, IcudaIndex>;

inline IcudaIndex as_index(const IcudaIndex &slice) {
    return slice;
}
template <class N> IcudaIndex as_index(const N &number) {
    return {0, operands::bound(number), {}, {}};
}

template <class T, class... Index>
IcudaOperand row(const char *label, T *first, bool is_sized, size_t length, const Index &...index) {
    using Row = typename Shaped<std::remove_cv_t<T>>::Type;
    static_assert(std::rank_v<Row> < ICUDA_MAX_RANK, "an array has at most four dimensions");
    static_assert(sizeof...(index) <= ICUDA_MAX_RANK, "an array takes at most four indices");
    return {
        label,
        first,
        element_of<std::remove_all_extents_t<Row>>(),
        static_cast<int>(std::rank_v<Row>) + 1,
        is_sized,
        {length, std::extent_v<Row, 0>, std::extent_v<Row, 1>, std::extent_v<Row, 2>},
        sizeof...(index),
        {operands::as_index(index)...},
    };
}

template <class T> using AsIndexable = decltype(some<T>()[0]);
template <class T> using ItemOf = std::remove_cv_t<std::remove_reference_t<AsIndexable<T>>>;

// Whether `T[Index]` is C++'s business: it is a key, or picks one of several separate arrays.
template <class T, class Index> constexpr bool leads_elsewhere() {
    if constexpr (std::is_same_v<Index, IcudaIndex>) {
        return false;
    } else if constexpr (!is_index<Index> || !(allows<AsPointer, T> || allows<AsRow, T>)) {
        return true;
    } else if constexpr (allows<AsIndexable, T>) {
        using Item = std::remove_all_extents_t<typename Shaped<ItemOf<T>>::Type>;
        return allows<AsPointer, Item> || allows<AsRow, Item>;
    } else {
        return false;
    }
}

template <class T, class... Index>
IcudaOperand whole(const char *label, const T &value, const Index &...index) {
    if constexpr (std::is_array_v<T>) {
        operands::touch(value);
        size_t length =
            std::extent_v<T> ? std::extent_v<T> : icuda_variable_size(value) / sizeof value[0];
        return operands::row(label, &value[0], length > 0, length, index...);
    } else if constexpr (std::is_pointer_v<T>) {
        return operands::row(label, operands::fetched(value), false, 0, index...);
    } else if constexpr (allows<AsRow, T>) {
        return operands::row(label, operands::raw(value.data()), true, value.size(), index...);
    } else if constexpr (allows<AsPointer, T>) {
        return operands::row(label, operands::raw(value), false, 0, index...);
    } else {
        static_assert(std::is_trivially_destructible_v<T>,
                      "this is no array: its elements do not lie in a row in memory");
        operands::touch(__builtin_addressof(value));
        IcudaOperand one = operands::row(label, __builtin_addressof(value), true, 1, index...);
        one.rank = 0;
        return one;
    }
}

} // namespace operands

// `start:stop:step` among an operand's indices; any of the three may be `omitted`.
template <class Start, class Stop, class Step>
IcudaIndex slice(const Start &start, const Stop &stop, const Step &step) {
    return {1, operands::bound(start), operands::bound(stop), operands::bound(step)};
}

// The result borrows `value`'s memory.
template <class T> IcudaOperand operand(const char *label, const T &value) {
    return operands::whole(label, value);
}
template <class T, class Index, class... Rest>
IcudaOperand operand(const char *label, T &&value, const Index &index, const Rest &...rest) {
    if constexpr (operands::leads_elsewhere<std::remove_reference_t<T>, Index>())
        return icuda::operand(label, value[index], rest...);
    else
        return operands::whole(label, value, index, rest...);
}

} // namespace icuda

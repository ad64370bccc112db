// arrays.h: what a `%array` line becomes on the host.
#pragma once
#include <initializer_list>
#include <type_traits>

#include "arrays_abi.h"
#include "element.h"

namespace icuda {

using Extents = std::initializer_list<IcudaExtent>;

inline constexpr IcudaExtent extent_left_out = {0, 1};

template <class N> IcudaExtent extent(const N &size) {
    static_assert(std::is_enum_v<N> || std::is_constructible_v<long double, const N &>,
                  "the size of an array must be a number");
    return {static_cast<long double>(size), 0};
}

template <class T> IcudaArray describe_array(const char *name, char order, Extents extents) {
    static_assert(std::is_object_v<T> && !std::is_array_v<T> && !std::is_polymorphic_v<T> &&
                      std::is_trivially_destructible_v<T>,
                  "%array holds numbers, vector and complex types, and plain structs: a type with "
                  "a destructor or a virtual function cannot live in device memory");
    return {name, element_of<T>(), order, extents.size(), extents.begin()};
}

template <class T> T *array_zeros(const char *name, char order, Extents extents) {
    IcudaArray array = describe_array<T>(name, order, extents);
    return static_cast<T *>(icuda_array_zeros(&array));
}

template <class T, class Launch>
T *array_filled(const char *name, char order, Extents extents, Launch launch) {
    static_assert(!std::is_same_v<std::remove_cv_t<T>, long double>,
                  "device code has no long double: use double");
    IcudaArray array = describe_array<T>(name, order, extents);
    IcudaFiller *fill = [](void *context, void *data, const IcudaFillShape *shape) {
        (*static_cast<Launch *>(context))(
            Fill<T>{*shape, static_cast<std::remove_const_t<T> *>(data)});
    };
    return static_cast<T *>(icuda_array_filled(&array, fill, &launch));
}

// Rounds, where braces alone would refuse to narrow, but fails the cell if a number does not fit.
template <class T, bool IsComplex = false, class V> T fitted(const V &value) {
    T entry = convert<T, IsComplex>(value);
    if constexpr (NumbersOf<T>::scalar != ICUDA_OPAQUE && !std::is_same_v<T, V>) {
        if constexpr (std::is_arithmetic_v<V> || std::is_enum_v<V>)
            icuda_array_fit_entry(element_of<T>(), static_cast<long double>(value), &entry);
        else if constexpr (NumbersOf<V>::scalar != ICUDA_OPAQUE && NumbersOf<V>::lanes == 1 &&
                           std::is_constructible_v<float, V>)
            icuda_array_fit_entry(element_of<T>(), static_cast<float>(value), &entry);
    }
    return entry;
}

// One entry of a list of numbers or vectors.
template <class T, bool IsComplex> struct ListItem {
    T value{};

    ListItem() = default;
    template <class V> ListItem(const V &whole) : value(fitted<T, IsComplex>(whole)) {}
    template <class X, class Y, class... Rest>
    ListItem(const X &x, const Y &y, const Rest &...rest)
        : value{fitted<decltype(T::x)>(x), fitted<decltype(T::x)>(y),
                fitted<decltype(T::x)>(rest)...} {}
};

template <class T, bool IsComplex>
using Listed = std::conditional_t<std::is_arithmetic_v<T> || NumbersOf<T>::scalar != ICUDA_OPAQUE,
                                  ListItem<T, IsComplex>, T>;

template <class T, bool IsComplex = false>
T *array_listed(const char *name, char order, Extents extents,
                std::initializer_list<Listed<std::remove_cv_t<T>, IsComplex>> values) {
    static_assert(sizeof *values.begin() == sizeof(T));
    IcudaArray array = describe_array<T>(name, order, extents);
    return static_cast<T *>(icuda_array_listed(&array, values.begin(), values.size()));
}

template <class T> void array_replace(T *&variable, T *fresh) {
    T *old = variable;
    variable = fresh;
    icuda_array_retire(old, fresh);
}

} // namespace icuda

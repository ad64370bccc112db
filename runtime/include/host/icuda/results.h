// results.h: shows the value of a cell's last line. The templates only sort types: the worker reads
// and formats the values, which keeps cells quick to compile and device memory unread by the host.
#pragma once
#include <type_traits>

#include "operand.h"

namespace icuda {

template <class Base, class Index, class... Rest>
void result_indexed(const char *label, Base &&base, const Index &index, const Rest &...rest);

namespace results {

// A longer sequence shows its two ends.
inline constexpr size_t whole_length = 20, head_length = 10, tail_length = 3;
inline constexpr int deepest = 4; // Some containers hold themselves.

using namespace operands;

template <class T>
using AsString = decltype(static_cast<typename T::traits_type *>(nullptr), some<T>().size(),
                          static_cast<const char *>(some<T>().data()));
template <class T>
using AsContainer = decltype(static_cast<typename T::value_type *>(nullptr),
                             static_cast<size_t>(some<T>().size()), *some<T>().begin());
template <class T> using AsPair = decltype(some<typename T::first_type>(), some<T>().second);
template <class T> using AsComplex = decltype(some<T>().real() + some<T>().imag());
// What stands for an element elsewhere, as Thrust's device_reference does.
template <class T>
using AsProxy = std::enable_if_t<std::is_same_v<decltype(&some<T>()), typename T::pointer> &&
                                 std::is_convertible_v<const T &, typename T::value_type>>;

template <class T> constexpr bool is_plain_struct() {
    if constexpr (std::is_class_v<T> && size_if_known<T> != 0)
        return NumbersOf<T>::scalar == ICUDA_OPAQUE && std::is_trivially_copyable_v<T> &&
               !std::is_empty_v<T> && !allows<AsContainer, T> && !allows<AsPair, T>;
    else
        return false;
}

template <class T> constexpr IcudaForm form_of() {
    if constexpr (std::is_same_v<T, char>)
        return ICUDA_FORM_CHAR;
    else if constexpr (std::is_same_v<T, long double>)
        return ICUDA_FORM_LONG_DOUBLE;
    else if constexpr (std::is_same_v<T, __int128_t>)
        return ICUDA_FORM_I128;
    else if constexpr (std::is_same_v<T, __uint128_t>)
        return ICUDA_FORM_U128;
    else if constexpr (std::is_same_v<T, cudaError_t>)
        return ICUDA_FORM_CUDA_ERROR;
    else if constexpr (std::is_enum_v<T>)
        return ICUDA_FORM_ENUM;
    else if constexpr (std::is_same_v<T, char *> || std::is_same_v<T, const char *>)
        return ICUDA_FORM_C_STRING;
    else if constexpr (std::is_pointer_v<T>)
        return ICUDA_FORM_POINTER;
    else if constexpr (is_plain_struct<T>())
        return ICUDA_FORM_STRUCT;
    else
        return ICUDA_FORM_PLAIN;
}

template <class T> void add(const T &value, int depth);

// `Item` is what to read `*at` as, for an iterator that gives a proxy.
template <class Item, class Iterator> void add_sequence(Iterator at, size_t count, int depth) {
    icuda_result_add("{");
    for (size_t i = 0; i < count; ++i, ++at) {
        if (count > whole_length && i == head_length) {
            icuda_result_add(", ...");
            for (; i < count - tail_length; ++i)
                ++at;
        }
        icuda_result_add(i ? ", " : "");
        results::add<Item>(*at, depth + 1);
    }
    icuda_result_add("}");
    if (count > whole_length)
        icuda_result_add_count(count);
}

template <class T> void add_array(const T &array, int depth) {
    using Item = std::remove_extent_t<T>;
    results::touch(array);
    size_t count = std::extent_v<T> ? std::extent_v<T> : icuda_variable_size(array) / sizeof(Item);
    if constexpr (std::is_same_v<Item, char>) {
        if (!icuda_is_on_device(array)) {
            size_t length = 0;
            while (length < count && array[length])
                length++;
            return icuda_result_add_string(array, length);
        }
    }
    results::add_sequence<Item>(&array[0], count, depth);
}

template <class A, class B> void add_pair(const A &first, const B &second, int depth) {
    icuda_result_add("(");
    results::add(first, depth);
    icuda_result_add(", ");
    results::add(second, depth);
    icuda_result_add(")");
}

// False for a class that shows by its type.
template <class T> bool add_class(const T &value, int depth) {
    if constexpr (allows<AsString, T>)
        icuda_result_add_string(value.data(), value.size());
    else if constexpr (allows<AsContainer, T>)
        results::add_sequence<typename T::value_type>(value.begin(), value.size(), depth);
    else if constexpr (allows<AsProxy, T>)
        results::add<typename T::value_type>(value, depth);
    else if constexpr (allows<AsPair, T>)
        results::add_pair(value.first, value.second, depth);
    else if constexpr (allows<AsComplex, T>)
        results::add_pair(value.real(), value.imag(), depth);
    else
        return false;
    return true;
}

template <class T> void add(const T &value, int depth) {
    if constexpr (std::is_array_v<T>) {
        results::add_array(value, depth);
    } else if constexpr (std::is_null_pointer_v<T>) {
        icuda_result_add("nullptr");
    } else if constexpr (std::is_function_v<T>) {
        icuda_result_add_value(ICUDA_FORM_PLAIN, element_of<T>(), nullptr);
    } else {
        const volatile void *address = __builtin_addressof(value);
        results::touch(address);
        if constexpr (std::is_class_v<T> && !std::is_volatile_v<T>)
            if (depth < deepest && !icuda_is_on_device(address) && results::add_class(value, depth))
                return;
        icuda_result_add_value(form_of<std::remove_cv_t<T>>(), element_of<T>(), address);
    }
}

template <class T> void show(const char *label, const T &value);

// Shows an element of a device array, under the indices that are left after the first `used`.
template <class T> void show_element(const char *label, const T &element, int) {
    results::show(label, element);
}
template <class T, class Index, class... Rest>
void show_element(const char *label, const T &element, int used, const Index &index,
                  const Rest &...rest) {
    if (used > 0)
        results::show_element(label, element, used - 1, rest...);
    else if constexpr (std::is_pointer_v<T>)
        icuda::result_indexed(label, element, index, rest...);
}

// Previews part of the `length` (0 if unknown) values at `first`, if they are a device array.
template <class T, class... Index>
bool preview(const char *label, T *first, size_t length, const Index &...index) {
    if constexpr (std::is_function_v<T> || std::rank_v<T> >= ICUDA_MAX_RANK) {
        return false;
    } else {
        using Item = std::remove_cv_t<std::remove_all_extents_t<T>>;
        const IcudaIndex indices[] = {results::as_index(index)..., {}};
        IcudaPointee pointee = {
            label,
            first,
            element_of<Item>(),
            static_cast<int>(std::rank_v<T>) + 1,
            {length, std::extent_v<T, 0>, std::extent_v<T, 1>, std::extent_v<T, 2>},
            sizeof...(index),
            indices,
            std::is_pointer_v<Item>,
        };
        IcudaPart part;
        IcudaOutcome outcome = icuda_preview(&pointee, &part);
        if constexpr (sizeof...(index) > 0 && !std::is_void_v<Item>)
            if (outcome == ICUDA_ONE_ELEMENT)
                results::show_element(label, *static_cast<const Item *>(part.address),
                                      part.indices_used, index...);
        return outcome == ICUDA_SHOWN || (outcome == ICUDA_ONE_ELEMENT && !std::is_void_v<Item>);
    }
}

template <class T, class... Index>
bool preview_if_on_device(const char *label, const T &value, const Index &...index) {
    if constexpr (!(is_index<Index> && ...))
        return false;
    else if constexpr (std::is_array_v<T>)
        return results::preview(label, &value[0], std::extent_v<T>, index...);
    else if constexpr (std::is_pointer_v<T>)
        return results::preview(label, results::fetched(value), 0, index...);
    else
        return false;
}

// Previews a host array or a container, unless it is text, or few enough numbers to list.
template <class T> bool preview_if_long(const char *label, const T &value) {
    if constexpr ((std::is_array_v<T> || allows<AsRow, T>)&&allows<AsIndexable, T> &&
                  !allows<AsString, T>) {
        using Item = std::remove_all_extents_t<typename Shaped<ItemOf<T>>::Type>;
        constexpr bool is_number =
            NumbersOf<Item>::scalar != ICUDA_OPAQUE && !std::is_same_v<Item, char>;
        if constexpr ((is_number || is_plain_struct<Item>()) &&
                      std::rank_v<typename Shaped<ItemOf<T>>::Type> < ICUDA_MAX_RANK) {
            IcudaOperand array = icuda::operand(label, value);
            if (is_number && array.extents[0] * sizeof(ItemOf<T>) / sizeof(Item) <= whole_length &&
                !icuda_is_on_device(array.address))
                return false;
            icuda_show_result(array);
            return true;
        }
    }
    return false;
}

template <class T> void show(const char *label, const T &value) {
    if (results::preview_if_on_device(label, value) || results::preview_if_long(label, value))
        return;
    icuda_result_begin();
    results::add(value, 0);
    icuda_result_show();
}

} // namespace results

// `(Result("a * b"), a * b)` shows the value. A void operand gets the built-in comma.
struct Result {
    const char *label;

    explicit Result(const char *text) : label(text) {}
    template <class T> void operator,(const T &value) const {
        results::show(label, value);
    }
};

// Shows base[index][rest]... A device array takes an index for each of its dimensions, although its
// type in code is a flat pointer.
template <class Base, class Index, class... Rest>
void result_indexed(const char *label, Base &&base, const Index &index, const Rest &...rest) {
    if (results::preview_if_on_device(label, base, index, rest...))
        return;
    using Plain = std::remove_reference_t<Base>;
    constexpr bool is_array =
        results::allows<results::AsIndexable, Plain> &&
        (results::allows<results::AsPointer, Plain> || results::allows<results::AsRow, Plain>);
    if constexpr (std::is_same_v<Index, IcudaIndex> && is_array) {
        icuda_show_result(icuda::operand(label, base, index, rest...));
    } else if constexpr (std::is_same_v<Index, IcudaIndex> ||
                         (std::is_pointer_v<Plain> &&
                          !std::is_object_v<std::remove_pointer_t<Plain>>)) {
        icuda_refuse_indices(label);
    } else if constexpr (sizeof...(rest) == 0) {
        if constexpr (std::is_pointer_v<Plain>)
            (Result(label), results::fetched(base)[index]);
        else
            (Result(label), base[index]);
    } else if constexpr (!std::is_pointer_v<Plain>) {
        icuda::result_indexed(label, base[index], rest...);
    } else if constexpr (results::allows<results::AsIndexable, std::remove_pointer_t<Plain>> ||
                         !(std::is_convertible_v<Rest, long> && ...)) {
        icuda::result_indexed(label, results::fetched(base)[index], rest...);
    } else {
        icuda_refuse_indices(label);
    }
}

} // namespace icuda

// objects.h: copies of the variables that timing must put back. Only a type that is surely a
// value is copied: any other's copy may share what it owns, or fail to compile.
#pragma once
#include <iosfwd> // For std::allocator.
#include <type_traits>
#include <utility>

#include "abi.h"

namespace icuda {
namespace objects {

// `Depth` ends the search in a type that holds its own kind.
template <class T, int Depth> constexpr bool is_value();

// The standard containers and strings.
template <class T, int Depth, class = void> struct Container : std::false_type {};
template <template <class...> class Kind, class... Arguments, int Depth>
struct Container<
    Kind<Arguments...>, Depth,
    std::enable_if_t<std::is_same_v<typename Kind<Arguments...>::allocator_type,
                                    std::allocator<typename Kind<Arguments...>::value_type>>>>
    : std::bool_constant<is_value<typename Kind<Arguments...>::value_type, Depth + 1>()> {};
template <class First, class Second, int Depth>
struct Container<std::pair<First, Second>, Depth>
    : std::bool_constant<is_value<First, Depth>() && is_value<Second, Depth>()> {};

// An aggregate's members are told by what can initialise them. One with a pointer may well have a
// destructor that frees it.
struct AnyMember {
    template <class T> operator T() const;
};
template <class Whole, int Depth> struct ValueMember {
    template <class T> static constexpr bool fits() {
        if constexpr (std::is_same_v<T, Whole> || std::is_pointer_v<T>)
            return false;
        else
            return is_value<T, Depth + 1>();
    }
    template <class T, std::enable_if_t<fits<T>(), int> = 0> operator T() const;
    template <class T, std::enable_if_t<!fits<T>(), long> = 0> operator T() const = delete;
};

template <class Member, size_t> using Nth = Member;
template <class T, class Member, size_t... I>
constexpr auto takes(std::index_sequence<I...>) -> decltype(void(T{Nth<Member, I>{}...}), true) {
    return true;
}
template <class T, class Member> constexpr bool takes(...) {
    return false;
}

template <class T, size_t... I>
constexpr auto has_more(std::index_sequence<I...>)
    -> decltype(void(T{Nth<AnyMember, I>{}..., {}}), true) {
    return true;
}
template <class T> constexpr bool has_more(...) {
    return false;
}

template <class T, int Depth, size_t Count = 0> constexpr bool has_only_values() {
    constexpr size_t most_members = 64;
    if constexpr (Count == most_members)
        return false;
    else if constexpr (takes<T, AnyMember>(std::make_index_sequence<Count + 1>()))
        return has_only_values<T, Depth, Count + 1>();
    else
        return Count > 0 && !has_more<T>(std::make_index_sequence<Count>()) &&
               takes<T, ValueMember<T, Depth>>(std::make_index_sequence<Count>());
}

template <class Given, int Depth> constexpr bool is_value() {
    using T = std::remove_cv_t<std::remove_all_extents_t<Given>>;
    constexpr int most_depth = 6;
    if constexpr (std::is_trivially_copyable_v<T>)
        return true;
    else if constexpr (Depth > most_depth)
        return false;
    else if constexpr (Container<T, Depth>::value)
        return true;
    else if constexpr (std::is_aggregate_v<T>)
        return has_only_values<T, Depth>();
    else
        return false;
}

// False if that cannot be told.
template <class T> bool are_same(const T &a, const T &b);
template <class First, class Second>
bool are_same(const std::pair<First, Second> &a, const std::pair<First, Second> &b) {
    return are_same(a.first, b.first) && are_same(a.second, b.second);
}
template <class T> bool are_same(const T &a, const T &b) {
    if constexpr (std::is_trivially_copyable_v<T>) {
        return __builtin_memcmp(&a, &b, sizeof(T)) == 0;
    } else if constexpr (Container<T, 0>::value) {
        auto left = a.begin(), right = b.begin();
        while (left != a.end() && right != b.end() && are_same(*left, *right))
            ++left, ++right;
        return left == a.end() && right == b.end();
    } else {
        return false;
    }
}

template <class T> struct Box { T value; }; // So that an array is copied too.

template <class T> constexpr bool needs_copy() {
    if constexpr (std::is_reference_v<T> || (std::is_array_v<T> && std::extent_v<T> == 0))
        return false;
    else if constexpr (std::is_trivially_destructible_v<T> || !std::is_copy_assignable_v<Box<T>>)
        return false;
    else
        return is_value<T, 0>();
}

template <class T> void *save(const void *storage) {
    return new Box<T>(*static_cast<const Box<T> *>(storage));
}
// An assignment would move the nodes of a map that nothing has changed.
template <class T> void restore(void *storage, const void *saved) {
    if (!are_same(*static_cast<const T *>(storage), static_cast<const Box<T> *>(saved)->value))
        *static_cast<Box<T> *>(storage) = *static_cast<const Box<T> *>(saved);
}
template <class T> void discard(void *saved) {
    delete static_cast<Box<T> *>(saved);
}

} // namespace objects

template <class T> constexpr IcudaObject object(const char *symbol) {
    if constexpr (objects::needs_copy<T>())
        return {symbol, objects::save<T>, objects::restore<T>, objects::discard<T>};
    else
        return {symbol, nullptr, nullptr, nullptr};
}

} // namespace icuda

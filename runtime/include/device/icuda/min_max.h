// The parts of <algorithm> and <utility> that nvcc's own headers bring into every file.
#pragma once
namespace std {
template <class T> constexpr const T &min(const T &a, const T &b) {
    return b < a ? b : a;
}
template <class T> constexpr const T &max(const T &a, const T &b) {
    return a < b ? b : a;
}
template <class T, class Less> constexpr const T &min(const T &a, const T &b, Less less) {
    return less(b, a) ? b : a;
}
template <class T, class Less> constexpr const T &max(const T &a, const T &b, Less less) {
    return less(a, b) ? b : a;
}
template <class T> constexpr void swap(T &a, T &b) {
    T held = static_cast<T &&>(a);
    a = static_cast<T &&>(b);
    b = static_cast<T &&>(held);
}
} // namespace std

#include <initializer_list>
#include <type_traits>

// What the notebook's %array lines did.
namespace notebook {
using Extents = std::initializer_list<long>;
constexpr long extent_left_out = -1;
template <class N> long extent(N size) {
    return (long)size;
}

template <class T> struct Fill {
    typename std::remove_const<T>::type *data;
    long count, extents[4], strides[4];

    __device__ long take_index(unsigned long &rest, int axis) const {
        unsigned long before = rest;
        rest /= extents[axis];
        return before - rest * extents[axis];
    }
    __device__ long first() const {
        return (long)blockIdx.x * blockDim.x + threadIdx.x;
    }
    __device__ long stride() const {
        return (long)gridDim.x * blockDim.x;
    }
    unsigned blocks() const {
        return count < 1 << 24 ? count / 256 + 1 : 1 << 16;
    }
};

// A number fills every lane of a vector, and the real part of a complex number.
template <class T, bool IsComplex = false, class V>
__host__ __device__ typename std::remove_const<T>::type convert(const V &value) {
    if constexpr (std::is_constructible<T, V>::value || std::is_enum<T>::value) {
        return static_cast<T>(value);
    } else {
        typename std::remove_const<T>::type vector{};
        for (unsigned lane = 0; lane < (IsComplex ? 1 : sizeof vector / sizeof vector.x); lane++)
            (&vector.x)[lane] = value;
        return vector;
    }
}

template <class T> Fill<T> allocate(const char *name, char order, Extents extents, long listed) {
    Fill<T> fill = {nullptr, 1, {}, {}};
    for (int step = 0, rank = extents.size(); step < rank; step++) {
        int axis = order == 'F' ? step : rank - 1 - step;
        fill.extents[axis] = extents.begin()[axis] < 0 ? listed : extents.begin()[axis];
        fill.strides[axis] = fill.count;
        fill.count *= fill.extents[axis];
    }
    cudaError_t status = cudaMalloc((void **)&fill.data, fill.count * sizeof(T));
    if (status != cudaSuccess) {
        fprintf(stderr, "cannot allocate %s: %s\n", name, cudaGetErrorString(status));
        exit(1);
    }
    cudaMemset(fill.data, 0, fill.count * sizeof(T));
    cudaDeviceSynchronize();
    return fill;
}

template <class T> T *array_zeros(const char *name, char order, Extents extents) {
    return allocate<T>(name, order, extents, 0).data;
}

template <class T, class Launch>
T *array_filled(const char *name, char order, Extents extents, Launch launch) {
    Fill<T> fill = allocate<T>(name, order, extents, 0);
    launch(fill);
    cudaDeviceSynchronize();
    return fill.data;
}

// An entry of a list, which converts where braces alone would refuse to narrow.
template <class T, bool IsComplex> struct Entry {
    T value;
    template <class V> Entry(const V &whole) : value(convert<T, IsComplex>(whole)) {}
    template <class X, class... V>
    Entry(const X &x, const V &...rest)
        : value{convert<decltype(T::x)>(x), convert<decltype(T::x)>(rest)...} {}
};

// Numbers and CUDA's vector types convert; a struct is initialised as C++ does it.
template <class T, class... Any>
constexpr bool is_one_of = (std::is_same<const T, const Any>::value || ...);
template <class T, bool IsComplex>
using Listed = typename std::conditional<
    std::is_constructible<T, double>::value ||
        is_one_of<T, float2, float3, float4, double2, double3, int2, int3, int4, uint2, uint3,
                  uint4, short2, short4, char4, uchar3, uchar4>,
    Entry<T, IsComplex>, T>::type;

// The list is in row-major order, whatever the array's is.
template <class T, bool IsComplex = false>
T *array_listed(const char *name, char order, Extents extents,
                std::initializer_list<Listed<T, IsComplex>> entries) {
    Fill<T> fill = allocate<T>(name, order, extents, entries.size());
    char *ordered = (char *)calloc(fill.count, sizeof(T));
    for (long at = 0; at < fill.count; at++) {
        long position = 0;
        for (int axis = 0; axis < (int)extents.size(); axis++)
            position = position * fill.extents[axis] + at / fill.strides[axis] % fill.extents[axis];
        memcpy(ordered + at * sizeof(T), entries.begin() + position, sizeof(T));
    }
    cudaMemcpy(fill.data, ordered, fill.count * sizeof(T), cudaMemcpyHostToDevice);
    free(ordered);
    return fill.data;
}

template <class T> void array_replace(T *&variable, T *fresh) {
    variable = fresh;
}
} // namespace notebook

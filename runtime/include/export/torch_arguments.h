// From the arguments of a PyTorch operator to those of a kernel.
#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <algorithm>

namespace notebook {
namespace { // Each export has its own, whatever others are loaded beside it.

using Dtypes = std::vector<at::ScalarType>;

template <class T, class... Any> constexpr bool is_one_of = (std::is_same_v<T, Any> || ...);

// A vector such as float4, or a complex number, is a row of lanes of one type.
template <class T> auto lane_of(int) -> std::remove_cv_t<decltype(T::x)> *;
template <class T> auto lane_of(long) -> decltype(std::declval<T>().imag()) *;
template <class T> void *lane_of(...);

// PyTorch can do little with its wider unsigned types, so the signed ones serve too.
template <class T> Dtypes integer_dtypes() {
    if (sizeof(T) == 1 && std::is_same_v<T, char>)
        return {at::kChar, at::kByte};
    if (sizeof(T) == 1)
        return {std::is_signed_v<T> ? at::kChar : at::kByte};
    Dtypes both = sizeof(T) == 2   ? Dtypes{at::kUInt16, at::kShort}
                  : sizeof(T) == 4 ? Dtypes{at::kUInt32, at::kInt}
                                   : Dtypes{at::kUInt64, at::kLong};
    return std::is_signed_v<T> ? Dtypes{both[1]} : both;
}

// Those of a tensor that holds values of T. Empty if any will do, as for void or a struct.
template <class T> Dtypes dtypes_of() {
    if constexpr (std::is_same_v<T, bool>) {
        return {at::kBool};
    } else if constexpr (std::is_enum_v<T>) {
        return dtypes_of<std::underlying_type_t<T>>();
    } else if constexpr (std::is_integral_v<T>) {
        return sizeof(T) <= 8 ? integer_dtypes<T>() : Dtypes{};
    } else if constexpr (is_one_of<T, float, double>) {
        return {sizeof(T) == 4 ? at::kFloat : at::kDouble};
    } else if constexpr (std::is_same_v<T, __half>) {
        return {at::kHalf};
    } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
        return {at::kBFloat16};
    } else if constexpr (is_one_of<T, __nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3>) {
        return {at::kFloat8_e4m3fn};
    } else if constexpr (is_one_of<T, __nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2>) {
        return {at::kFloat8_e5m2};
    } else if constexpr (std::is_class_v<T>) {
        using Lane = std::remove_pointer_t<decltype(lane_of<T>(0))>;
        Dtypes dtypes = dtypes_of<Lane>();
        if constexpr (is_one_of<Lane, float, double>)
            if (sizeof(T) == 2 * sizeof(Lane))
                dtypes.push_back(c10::toComplexType(dtypes[0]));
        return dtypes;
    } else {
        return {};
    }
}

std::string dtype_names(const Dtypes &dtypes) {
    std::string names;
    for (at::ScalarType dtype : dtypes)
        names += c10::str(names.empty() ? "" : " or ", "torch.", c10::getDtypeNames(dtype).first);
    return names;
}

// The address of a tensor's elements, if a kernel can take them for values of T. `name` is the
// argument's, as messages give it.
template <class T> void *address_of(const at::Tensor &tensor, const std::string &name) {
    using Element = std::remove_cv_t<std::remove_all_extents_t<T>>;
    static const Dtypes dtypes = dtypes_of<Element>();
    TORCH_CHECK_TYPE(
        dtypes.empty() || std::count(dtypes.begin(), dtypes.end(), tensor.scalar_type()), name,
        " must be ", dtype_names(dtypes), ", not ", dtype_names({tensor.scalar_type()}));
    TORCH_CHECK_VALUE(tensor.is_contiguous(), name, " must be contiguous");
    void *address = std::is_const_v<T> ? const_cast<void *>(tensor.const_data_ptr())
                                       : tensor.mutable_data_ptr();
    if constexpr (!std::is_void_v<Element>)
        TORCH_CHECK_VALUE(reinterpret_cast<uintptr_t>(address) % alignof(Element) == 0, name,
                          " must start at a multiple of ", alignof(Element), " bytes");
    TORCH_CHECK_VALUE(tensor.is_cuda(), name, " must be on a CUDA device, not ", tensor.device());
    return address;
}

template <class T> T integer_of(int64_t value, const std::string &name) {
    using Limits = std::numeric_limits<T>;
    bool fits = value < 0 ? value >= int64_t(Limits::min()) : uint64_t(value) <= Limits::max();
    TORCH_CHECK_VALUE(fits, name, " must be from ", +Limits::min(), " to ", +Limits::max(),
                      ", not ", value);
    return T(value);
}

template <class T> T value_of(const c10::IValue &argument, const std::string &name) {
    if constexpr (std::is_pointer_v<T>)
        return static_cast<T>(address_of<std::remove_pointer_t<T>>(argument.toTensor(), name));
    else if constexpr (std::is_same_v<T, bool>)
        return argument.toBool();
    else if constexpr (std::is_enum_v<T>)
        return T(integer_of<std::underlying_type_t<T>>(argument.toInt(), name));
    else if constexpr (std::is_integral_v<T>)
        return integer_of<T>(argument.toInt(), name);
    else
        return T(argument.toDouble());
}

// One of a kernel's.
struct Parameter {
    std::string name;
    const char *type; // In the operator's schema.
    bool is_written;
    uint64_t (*bits_of)(const c10::IValue &argument, const std::string &name);
};

template <class T> Parameter parameter_of(const char *name) {
    constexpr bool is_integer = std::is_integral_v<T> || std::is_enum_v<T>;
    constexpr bool is_real =
        is_one_of<T, float, double, __half, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2>;
    static_assert((std::is_pointer_v<T> || is_integer || is_real) && sizeof(T) <= sizeof(uint64_t),
                  "an operator takes only pointers, numbers and enums");
    const char *type = std::is_pointer_v<T>      ? "Tensor"
                       : std::is_same_v<T, bool> ? "bool"
                       : is_integer              ? "SymInt"
                                                 : "float";
    bool is_written = std::is_pointer_v<T> && !std::is_const_v<std::remove_pointer_t<T>>;
    return {name, type, is_written, [](const c10::IValue &argument, const std::string &name) {
                T value = value_of<T>(argument, name);
                uint64_t bits = 0;
                memcpy(&bits, &value, sizeof value);
                return bits;
            }};
}

// A grid or a block.
dim3 extents_of(const c10::IValue &argument, const std::string &name) {
    auto given = argument.isList() ? argument.toIntVector() : std::vector{argument.toInt()};
    TORCH_CHECK_VALUE(given.size() >= 1 && given.size() <= 3, name,
                      " must have one to three numbers, not ", given.size());
    given.resize(3, 1);
    return dim3(integer_of<unsigned>(given[0], name), integer_of<unsigned>(given[1], name),
                integer_of<unsigned>(given[2], name));
}

} // namespace
} // namespace notebook

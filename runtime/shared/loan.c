#include "runtime/shared/loan.h"

static const LoanType types[] = {
    {"bool", "bool", ICUDA_BOOL, 1},
    {"int8", "signed char", ICUDA_I8, 1},
    {"uint8", "unsigned char", ICUDA_U8, 1},
    {"int16", "short", ICUDA_I16, 1},
    {"uint16", "unsigned short", ICUDA_U16, 1},
    {"int32", "int", ICUDA_I32, 1},
    {"uint32", "unsigned int", ICUDA_U32, 1},
    {"int64", "long", ICUDA_I64, 1},
    {"uint64", "unsigned long", ICUDA_U64, 1},
    {"float16", "__half", ICUDA_F16, 1},
    {"bfloat16", "__nv_bfloat16", ICUDA_BF16, 1},
    {"float32", "float", ICUDA_F32, 1},
    {"float64", "double", ICUDA_F64, 1},
    {"float8_e4m3fn", "__nv_fp8_e4m3", ICUDA_E4M3, 1},
    {"float8_e5m2", "__nv_fp8_e5m2", ICUDA_E5M2, 1},
    {"float8_e8m0fnu", "__nv_fp8_e8m0", ICUDA_E8M0, 1},
    {"complex64", "cuFloatComplex", ICUDA_F32, 2},
    {"complex128", "cuDoubleComplex", ICUDA_F64, 2},
};

const LoanType *loan_type_named(const char *name) {
    for (const LoanType *type = types; type < types + G_N_ELEMENTS(types); type++)
        if (g_strcmp0(name, type->name) == 0)
            return type;
    return NULL;
}

const LoanType *loan_type_of(IcudaScalar scalar, int lanes) {
    for (const LoanType *type = types; type < types + G_N_ELEMENTS(types); type++)
        if (type->scalar == scalar && type->lanes == lanes)
            return type;
    return NULL;
}

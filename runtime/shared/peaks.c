#include "runtime/shared/peaks.h"

#include <stdio.h>

#include "runtime/shared/warp_request.h"

const char *math_kind_name(MathKind kind) {
    static const char *const names[MATH_KINDS] = {
        "FP16", "FP32", "FP64", "tensor 8-bit", "tensor FP16", "tensor TF32", "tensor FP64"};
    return names[MIN((unsigned)kind, MATH_KINDS - 1)];
}

// Four warps share a wgmma.
static double matrix_flops(const PtxInstruction *instruction, MathKind *kind) {
    const char *spelling = instruction->spelling;
    *kind = ptx_has(instruction, "tf32")                                        ? MATH_TENSOR_TF32
            : ptx_has(instruction, "f64")                                       ? MATH_TENSOR_FP64
            : g_regex_match_simple("\\.([su][48]|e\\dm\\d)\\b", spelling, 0, 0) ? MATH_TENSOR_8
                                                                                : MATH_TENSOR_16;
    double lanes = REQUEST_LANES * (g_str_has_prefix(spelling, "wgmma") ? 4 : 1);
    for (const char *const *modifier = instruction->modifiers; *modifier; modifier++) {
        unsigned m, n, k;
        if (sscanf(*modifier, "m%4un%4uk%4u", &m, &n, &k) == 3)
            return 2.0 * m * n * k / lanes;
    }
    return 0;
}

double math_flops_of(const PtxInstruction *instruction, MathKind *kind) {
    static const char *const products[] = {"mma.", "wmma.mma.", "wgmma.mma_async."};
    static const char *const single[] = {"add", "sub", "mul", "div", "rcp",  "sqrt", "rsqrt",
                                         "ex2", "lg2", "sin", "cos", "tanh", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(products); i++)
        if (g_str_has_prefix(instruction->spelling, products[i]))
            return matrix_flops(instruction, kind);
    PtxType type = instruction->types[0];
    *kind = type == PTX_F64 ? MATH_FP64 : type == PTX_F32 ? MATH_FP32 : MATH_FP16;
    int each = g_str_equal(instruction->opcode, "fma") || g_str_equal(instruction->opcode, "mad")
                   ? 2
                   : g_strv_contains(single, instruction->opcode);
    return ptx_type_is_float(type) ? each * (type == PTX_F16X2 || type == PTX_BF16X2 ? 2 : 1) : 0;
}

// From the CUDA programming guide's table of instruction throughput, and NVIDIA's figures for dense
// matrices. A row holds until the next.
static const struct {
    int arch, flops[MATH_KINDS];
} rates[] = {
    {0, {0, 256, 8, 0, 0, 0, 0}},
    {60, {256, 128, 64, 0, 0, 0, 0}},
    {61, {4, 256, 8, 0, 0, 0, 0}},
    {70, {256, 128, 64, 0, 1024, 0, 0}},
    {75, {256, 128, 4, 2048, 1024, 0, 0}},
    {80, {512, 128, 64, 4096, 2048, 1024, 128}},
    {86, {256, 256, 4, 2048, 1024, 512, 4}},
    {90, {512, 256, 128, 8192, 4096, 2048, 256}},
    {100, {256, 256, 128, 16384, 8192, 4096, 128}},
    {120, {256, 256, 4, 2048, 1024, 512, 4}},
};

int peaks_flops_per_cycle(int arch, MathKind kind) {
    size_t row = 0;
    while (row + 1 < G_N_ELEMENTS(rates) && rates[row + 1].arch <= arch)
        row++;
    return rates[row].flops[kind];
}

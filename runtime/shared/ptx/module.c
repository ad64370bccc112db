#include "runtime/shared/ptx/module.h"

#include <string.h>

#include "runtime/shared/float_bits.h"
#include "runtime/shared/ptx/parser.h"

static const struct {
    const char *name;
    size_t bytes;
} types[PTX_TYPE_COUNT] = {
    [PTX_NO_TYPE] = {"", 0},    [PTX_PRED] = {"pred", 0},   [PTX_B8] = {"b8", 1},
    [PTX_B16] = {"b16", 2},     [PTX_B32] = {"b32", 4},     [PTX_B64] = {"b64", 8},
    [PTX_B128] = {"b128", 16},  [PTX_U8] = {"u8", 1},       [PTX_U16] = {"u16", 2},
    [PTX_U32] = {"u32", 4},     [PTX_U64] = {"u64", 8},     [PTX_S8] = {"s8", 1},
    [PTX_S16] = {"s16", 2},     [PTX_S32] = {"s32", 4},     [PTX_S64] = {"s64", 8},
    [PTX_U16X2] = {"u16x2", 4}, [PTX_S16X2] = {"s16x2", 4}, [PTX_F16] = {"f16", 2},
    [PTX_F16X2] = {"f16x2", 4}, [PTX_BF16] = {"bf16", 2},   [PTX_BF16X2] = {"bf16x2", 4},
    [PTX_TF32] = {"tf32", 4},   [PTX_F32] = {"f32", 4},     [PTX_F64] = {"f64", 8},
};

static const char *const spaces[] = {[PTX_GLOBAL] = "global",
                                     [PTX_SHARED] = "shared",
                                     [PTX_LOCAL] = "local",
                                     [PTX_CONST] = "const",
                                     [PTX_PARAM] = "param"};

PtxStorage *ptx_storage_new(const char *text) {
    PtxStorage storage = {.blocks = g_ptr_array_new_with_free_func(g_free),
                          .strings = g_string_chunk_new(1 << 14),
                          .functions = g_ptr_array_new(),
                          .variables = g_ptr_array_new(),
                          .functions_by_name = g_hash_table_new(g_str_hash, g_str_equal),
                          .variables_by_name = g_hash_table_new(g_str_hash, g_str_equal)};
    char *copy = g_strdup(text);
    g_ptr_array_add(storage.blocks, copy);
    storage.module.text = copy;
    return g_memdup2(&storage, sizeof storage);
}

void ptx_module_free(PtxModule *module) {
    PtxStorage *storage = (PtxStorage *)module;
    if (!storage)
        return;
    g_hash_table_unref(storage->functions_by_name);
    g_hash_table_unref(storage->variables_by_name);
    g_ptr_array_unref(storage->functions);
    g_ptr_array_unref(storage->variables);
    g_ptr_array_unref(storage->blocks);
    g_string_chunk_free(storage->strings);
    g_free(storage);
}

const PtxFunction *ptx_find_function(const PtxModule *module, const char *name) {
    return g_hash_table_lookup(((const PtxStorage *)module)->functions_by_name, name);
}

const PtxVariable *ptx_find_variable(const PtxModule *module, const char *name) {
    return g_hash_table_lookup(((const PtxStorage *)module)->variables_by_name, name);
}

bool ptx_has(const PtxInstruction *instruction, const char *modifier) {
    return g_strv_contains(instruction->modifiers, modifier);
}

int ptx_choice(const PtxInstruction *instruction, const char *const *words) {
    for (int i = 0; words[i]; i++)
        if (ptx_has(instruction, words[i]))
            return i;
    return -1;
}

size_t ptx_vector_length(const PtxInstruction *instruction) {
    static const char *const lengths[] = {"v2", "v4", "v8", NULL};
    return (size_t)1 << (ptx_choice(instruction, lengths) + 1);
}

uint64_t ptx_literal_bits(PtxOperand literal, PtxType type) {
    if ((type != PTX_F32 && type != PTX_F64) ||
        literal.kind == (type == PTX_F32 ? PTX_FLOAT32 : PTX_FLOAT64))
        return literal.bits;
    double number = literal.kind == PTX_INTEGER   ? (double)(int64_t)literal.bits
                    : literal.kind == PTX_FLOAT32 ? f32_value((uint32_t)literal.bits)
                                                  : f64_value(literal.bits);
    return type == PTX_F32 ? f32_bits((float)number) : f64_bits(number);
}

PtxType ptx_type_named(PtxToken word) {
    for (PtxType type = PTX_PRED; type < PTX_TYPE_COUNT; type++)
        if (ptx_token_is(word, types[type].name))
            return type;
    return PTX_NO_TYPE;
}

PtxSpace ptx_space_named(PtxToken word) {
    const char *qualifier = memchr(word.start, ':', word.length);
    if (qualifier)
        word.length = (size_t)(qualifier - word.start);
    for (PtxSpace space = PTX_GLOBAL; space < G_N_ELEMENTS(spaces); space++)
        if (ptx_token_is(word, spaces[space]))
            return space;
    return PTX_GENERIC;
}

size_t ptx_type_bytes(PtxType type) {
    return types[type].bytes;
}

const char *ptx_type_name(PtxType type) {
    return types[type].name;
}

bool ptx_type_is_signed(PtxType type) {
    return types[type].name[0] == 's';
}

bool ptx_type_is_float(PtxType type) {
    return type >= PTX_F16;
}

#include "runtime/cpu/interpreter/fragment.h"

#include <stdio.h>

static const MatrixType matrix_types[] = {
    {"b1", 1, .kind = NUMBER_UNSIGNED},
    {"u4", 4, .kind = NUMBER_UNSIGNED},
    {"s4", 4, .kind = NUMBER_SIGNED},
    {"u8", 8, .kind = NUMBER_UNSIGNED},
    {"s8", 8, .kind = NUMBER_SIGNED},
    {"s32", 32, .kind = NUMBER_SIGNED},
    {"e4m3", 8, NUMBER_E4M3, PTX_F16, 0x1p-14},
    {"e5m2", 8, NUMBER_E5M2, PTX_F16, 0x1p-14},
    {"f16", 16, NUMBER_FLOAT, PTX_F16, 0x1p-14},
    {"bf16", 16, NUMBER_FLOAT, PTX_BF16, FLT_MIN},
    {"tf32", 32, NUMBER_FLOAT, PTX_TF32, FLT_MIN},
    {"f32", 32, NUMBER_FLOAT, PTX_F32, FLT_MIN},
    {"f64", 64, NUMBER_FLOAT, PTX_F64, DBL_MIN},
};

const MatrixType *matrix_type_named(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(matrix_types); i++)
        if (g_str_equal(name, matrix_types[i].name))
            return &matrix_types[i];
    return NULL;
}

size_t matrix_types_of(const PtxInstruction *instruction, const MatrixType *types[4]) {
    size_t count = 0;
    for (const char *const *modifier = instruction->modifiers; *modifier && count < 4; modifier++)
        count += (types[count] = matrix_type_named(*modifier)) != NULL;
    return count;
}

MatrixShape matrix_shape_of(const PtxInstruction *instruction) {
    MatrixShape shape;
    for (const char *const *modifier = instruction->modifiers; *modifier; modifier++)
        if (sscanf(*modifier, "m%2un%2uk%3u", &shape.m, &shape.n, &shape.k) == 3)
            return shape;
    return (MatrixShape){0};
}

bool matrix_is_quartered(const PtxInstruction *instruction) {
    return ptx_has(instruction, "m8n8k4") && ptx_has(instruction, "f16");
}

static MatrixPlace place_at(unsigned line, unsigned along, bool is_turned) {
    return is_turned ? (MatrixPlace){along, line} : (MatrixPlace){line, along};
}

// In a tile, lane / 4 picks the line, and lane % 4 a `run` of neighbours along it. The tiles go
// down a band of `band` lines, then along it, and then to the next band.
static void lay_in_tiles(Fragment *fragment, unsigned run, unsigned band, bool is_turned) {
    MatrixPlace tiles = place_at(fragment->lines / TILE, fragment->length / (4 * run), is_turned);
    unsigned down = MIN(band / TILE, tiles.line), across = tiles.along;
    for (unsigned lane = 0; lane < LANES; lane++)
        fragment->by_lane[lane] = place_at(lane / 4, lane % 4 * run, is_turned);
    for (unsigned i = 0; i < fragment->count; i++) {
        unsigned tile = i % fragment->distinct / run;
        fragment->by_element[i] = place_at(TILE * (tile % down + tile / down / across * down),
                                           tile / down % across * 4 * run + i % run, is_turned);
    }
}

// A quarter is four lanes of each half of the warp.
static void lay_in_quarters(Fragment *fragment, bool has_whole_lines) {
    bool is_wide = fragment->type->bits == 32;
    for (unsigned lane = 0; lane < LANES; lane++) {
        unsigned first = lane / 4 % 4 * TILE + lane / 16 * 4;
        fragment->by_lane[lane] = is_wide           ? (MatrixPlace){first + (lane & 1), lane & 2}
                                  : has_whole_lines ? (MatrixPlace){first + lane % 4, 0}
                                                    : (MatrixPlace){first, lane % 4};
    }
    for (unsigned i = 0; i < fragment->count; i++)
        fragment->by_element[i] = is_wide           ? (MatrixPlace){i & 2, i & 5}
                                  : has_whole_lines ? (MatrixPlace){0, i}
                                                    : (MatrixPlace){i, 0};
}

// mma names A's layout and then B's.
static bool has_whole_lines(const PtxInstruction *instruction, MatrixRole role) {
    const char *spelling = instruction->spelling;
    return role == MATRIX_SUM || strstr(spelling, ".row.col.") ||
           strstr(spelling, role == MATRIX_A ? ".row.row." : ".col.col.");
}

static bool lay_out(const PtxInstruction *instruction, MatrixRole role, Fragment *fragment) {
    MatrixShape shape = matrix_shape_of(instruction);
    unsigned bits = fragment->type->bits, run = role == MATRIX_SUM ? 2 : MAX(32 / bits, 1);
    bool is_quartered = matrix_is_quartered(instruction);
    bool is_sparse = role == MATRIX_A && g_str_has_prefix(instruction->spelling, "mma.sp");
    bool has_copies = role != MATRIX_SUM && fragment->type->type == PTX_F16 &&
                      g_str_equal(instruction->opcode, "wmma");
    fragment->lines = is_quartered ? 4 * TILE : role == MATRIX_B ? shape.n : shape.m;
    fragment->length = role == MATRIX_SUM ? shape.n : shape.k >> is_sparse;
    fragment->distinct = fragment->lines * fragment->length / LANES;
    fragment->count = has_copies ? 2 * FRAGMENT_REGISTERS : fragment->distinct;
    if (!fragment->distinct || fragment->distinct > fragment->count ||
        fragment->count > MIN(FRAGMENT_ELEMENTS, FRAGMENT_REGISTERS * MAX(32 / bits, 1)) ||
        (fragment->lines != 8 && fragment->lines != 16 && fragment->lines != 32) ||
        (is_quartered ? bits != 16 && role != MATRIX_SUM : fragment->length % (4 * run)))
        return false;
    // The hardware makes m8n32 as m32n8, with the two inputs exchanged.
    bool is_exchanged = shape.n > shape.m;
    if (is_quartered)
        lay_in_quarters(fragment, has_whole_lines(instruction, role));
    else
        lay_in_tiles(fragment, run, role == (is_exchanged ? MATRIX_A : MATRIX_B) ? TILE : 2 * TILE,
                     is_exchanged && role == MATRIX_SUM);
    return true;
}

bool fragment_decode(Decoder *decoder, const PtxInstruction *instruction, size_t operand,
                     MatrixRole role, const MatrixType *type, Fragment *fragment) {
    *fragment = (Fragment){.type = type};
    if (!lay_out(instruction, role, fragment))
        return false;
    const PtxOperand *list = decoder_operand(decoder, operand);
    PtxType word = type->type == PTX_F32 || type->type == PTX_F64 ? type->type : PTX_B32;
    for (size_t i = 0; i * MAX(type->bits, 32) < (size_t)fragment->count * type->bits; i++)
        fragment->registers[i] = (operand ? decoder_source : decoder_target)(
            decoder, decoder_element(decoder, list, i), word);
    return true;
}

bool matrix_has_whole_warp(Warp *warp, const Op *op) {
    if (warp->active == ALL_LANES)
        return true;
    Mask everyone[LANES];
    memset(everyone, 0xff, sizeof everyone);
    if (warp_meet(warp, op, everyone, NULL))
        warp_fail(warp, op, (unsigned)__builtin_ctz(warp->active), cudaErrorIllegalInstruction,
                  ERROR_BARRIER, "reaches a %s operation with %d of the %d threads of its warp",
                  op->source->opcode, __builtin_popcount(warp->active), LANES);
    return false;
}

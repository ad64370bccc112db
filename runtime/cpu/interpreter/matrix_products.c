// mma, dense and sparse, and wmma.mma. The fragments are gathered into plain matrices of doubles,
// which hold any of their numbers exactly. The rounding is an H100's, to the bit.
#include <math.h>

#include "runtime/cpu/interpreter/float_form.h"
#include "runtime/cpu/interpreter/fragment.h"

enum {
    MOST_ELEMENTS = LANES * FRAGMENT_ELEMENTS,
    KEPT_BITS = 25, // Of each term of a sum, below the exponent of the greatest.
};

#define TF32_MASK 0xffffe000U
#define LEAST_SCALE 0x1p-133    // No sum is lined up with a smaller exponent.
#define BEYOND_PRODUCTS 0x1p300 // It stands for the exponent of an infinity or a NaN.

typedef struct Product Product;

// A line of A, and TILE lines of B that lie side by side.
typedef struct {
    const double *a, *b;
    const uint16_t *partners; // For each element of `a`, where those that it meets are in `b`.
    size_t count;
} Terms;

// Adds the products to `sums`, of which there are TILE.
typedef void Accumulate(const Product *product, Terms terms, double *sums);

struct Product {
    Fragment d, a, b, c;
    Accumulate *accumulate;
    unsigned steps; // The hardware takes a line in so many parts, and rounds after each.
    Rounding rounding;
    Slot metadata; // Where a sparse A's elements belong; else 0.
    unsigned selector;
    bool is_quartered, saturates;
};

LANE_HELPER double value_of(const MatrixType *type, const char *bytes, unsigned element) {
    if (type->bits == 64)
        return *(const double *)(const void *)bytes;
    uint32_t bits = type->bits == 32   ? *(const uint32_t *)(const void *)bytes
                    : type->bits == 16 ? *(const uint16_t *)(const void *)bytes
                                       : (uint32_t)(uint8_t)*bytes >> element * type->bits % 8;
    bits &= (uint32_t)low_bits(type->bits);
    int64_t sign = (int64_t)(type->kind == NUMBER_SIGNED) << (type->bits - 1);
    if (type->kind > NUMBER_FLOAT)
        return type->kind == NUMBER_E4M3 ? e4m3_to_float((uint8_t)bits)
                                         : e5m2_to_float((uint8_t)bits);
    if (type->kind != NUMBER_FLOAT)
        return (double)((bits ^ sign) - sign);
    return type->type == PTX_F16    ? f16_to_float((uint16_t)bits)
           : type->type == PTX_BF16 ? bf16_to_float((uint16_t)bits)
                                    : f32_value(type->type == PTX_TF32 ? bits & TF32_MASK : bits);
}

// Where an element of a sparse A belongs along its line. The line is kept in pieces of two bytes
// (or one, for narrow types), and two bits of the metadata say which of four places each piece has.
static unsigned spread(const Warp *warp, const Product *product, MatrixPlace place) {
    unsigned bits = product->a.type->bits, piece_bits = bits >= 16 ? 16 : 8;
    unsigned piece = place.along * bits / piece_bits, half = place.line / TILE;
    unsigned givers = product->a.length * bits / piece_bits / TILE;
    unsigned giver = bits >= 16 ? piece / 8 : piece / 16 * 2 + half;
    unsigned field = bits >= 16 ? half * 8 + piece % 8 : piece % 16;
    unsigned lane = place.line % TILE * 4 + (product->selector * givers + giver) % 4;
    unsigned choice = read_lane(warp, product->metadata, PTX_B32, lane) >> 2 * field & 3;
    return ((piece / 2 * 4 + choice) * piece_bits + place.along * bits % piece_bits) / bits;
}

static void gather(const Warp *warp, const Fragment *fragment, size_t line_pitch, size_t pitch,
                   double *matrix) {
    for (unsigned i = 0; i < fragment->distinct; i++)
        for (unsigned lane = 0; lane < LANES; lane++) {
            MatrixPlace place = fragment_place(fragment, lane, i);
            matrix[place.line * line_pitch + place.along * pitch] =
                value_of(fragment->type, fragment_bytes(warp, fragment, lane, i), i);
        }
}

static uint64_t bits_of(const Product *product, double value) {
    const MatrixType *type = product->d.type;
    if (type->type == PTX_F32)
        return f32_canonical((float)value);
    if (type->kind == NUMBER_FLOAT)
        return float_round(type->type, value, product->rounding);
    return (uint64_t)(int64_t)(product->saturates ? CLAMP(value, INT32_MIN, INT32_MAX) : value);
}

static void scatter(Warp *warp, const Product *product, const double *sums) {
    const Fragment *d = &product->d;
    for (unsigned i = 0; i < d->count; i++)
        for (unsigned lane = 0; lane < LANES; lane++) {
            MatrixPlace place = fragment_place(d, lane, i);
            uint64_t bits = bits_of(product, sums[place.line * d->length + place.along]);
            void *own = fragment_bytes(warp, d, lane, i);
            if (d->type->bits == 32)
                *(uint32_t *)own = (uint32_t)bits;
            else
                memcpy(own, &bits, d->type->bits / 8);
        }
}

static void run_product(Warp *warp, const Op *op) {
    const Product *product = op->data;
    if (!matrix_has_whole_warp(warp, op))
        return;
    double a[MOST_ELEMENTS], b[MOST_ELEMENTS], sums[LANES * FRAGMENT_REGISTERS * 2];
    size_t length = product->a.length, width = product->d.length, pitch = product->b.lines;
    gather(warp, &product->a, length, 1, a);
    gather(warp, &product->b, 1, pitch, b);
    gather(warp, &product->c, width, 1, sums);
    uint16_t partners[UINT8_MAX + 1];
    for (size_t row = 0; row < product->d.lines; row++) {
        for (size_t k = 0; k < length && (!row || product->metadata); k++)
            partners[k] =
                pitch * (product->metadata ? spread(warp, product, (MatrixPlace){row, k}) : k);
        for (size_t column = 0; column < width; column += TILE) {
            const double *lines = b + (product->is_quartered ? row / TILE * TILE : column);
            product->accumulate(product, (Terms){a + row * length, lines, partners, length},
                                sums + row * width + column);
        }
    }
    scatter(warp, product, sums);
}

// Arithmetic

// Runs `statement` for each term, with its `column` and its factors `a` and `b`.
#define EACH_TERM(terms, statement)                                                                \
    for (size_t k = 0; k < (terms).count; k++) {                                                   \
        const double a = (terms).a[k], *partners = (terms).b + (terms).partners[k];                \
        _Pragma("GCC unroll 1") for (size_t column = 0; column < TILE; column++) {                 \
            const double b = partners[column];                                                     \
            statement;                                                                             \
        }                                                                                          \
    }

VECTORISED static void add_exactly(const Product *product G_GNUC_UNUSED, Terms terms,
                                   double *restrict sums) {
    EACH_TERM(terms, sums[column] += a * b)
}

static void add_differences(const Product *product G_GNUC_UNUSED, Terms terms, double *sums) {
    EACH_TERM(terms, sums[column] += a != b)
}

static void add_fused(const Product *product, Terms terms, double *sums) {
    fesetround(rounding_mode(product->rounding));
    EACH_TERM(terms, sums[column] = fma(a, b, sums[column]))
    fesetround(FE_TONEAREST);
}

// Hopper has no tensor core for Volta's shape, and adds floats.
static void add_floats(const Product *product, Terms terms, double *sums) {
    float totals[TILE];
    for (size_t column = 0; column < TILE; column++)
        totals[column] = product->d.type->type == PTX_F16 ? -0.0F : 0;
    EACH_TERM(terms, totals[column] += (float)(a * b))
    for (size_t column = 0; column < TILE; column++)
        sums[column] = totals[column] + (float)sums[column];
}

LANE_HELPER double larger(double a, double b) {
    return a > b ? a : b;
}

// The power of two that a number's exponent stands for. A zero has none.
LANE_HELPER double scale_of(double value, double least_normal) {
    double scale = f64_value(f64_bits(value) & f64_bits(INFINITY));
    return f64_value(choose64(value != 0, f64_bits(larger(scale, least_normal)), 0));
}

// trunc, in a form that is vectorised, for a number that fits an int or is not finite.
LANE_HELPER double cut(double value) {
    bool fits = fabs(value) < 0x1p31;
    double whole = (int32_t)f64_value(choose64(fits, f64_bits(value), 0));
    return f64_value(choose64(fits, f64_bits(whole), f64_bits(value)));
}

// A float is rounded towards zero, though an overflow is still infinite. No zero is negative.
LANE_HELPER double round_sum(PtxType type, double sum) {
    const uint64_t below_float = low_bits(DBL_MANT_DIG - FLT_MANT_DIG);
    if (type == PTX_F32 && !(fabs(sum) < FLT_MIN))
        return (float)f64_value(f64_bits(sum) & ~below_float);
    sum = float_value(type, float_round(type, sum, type == PTX_F32 ? ROUND_ZERO : ROUND_NEAREST));
    return sum ? sum : 0;
}

// A tensor core lines all the terms up with the greatest exponent, cuts off their low bits, and
// adds what is left exactly. A product's exponent is the sum of its factors'.
VECTORISED static void add_step(const Product *product, Terms terms, double *restrict sums) {
    double least = product->a.type->least_normal, tops[TILE], factors[TILE], totals[TILE];
    for (size_t column = 0; column < TILE; column++)
        tops[column] = larger(scale_of(sums[column], product->c.type->least_normal), LEAST_SCALE);
    EACH_TERM(terms, tops[column] = larger(scale_of(a, least) * scale_of(b, least), tops[column]))
    for (size_t column = 0; column < TILE; column++) {
        factors[column] = (1 << KEPT_BITS) / MIN(tops[column], BEYOND_PRODUCTS);
        totals[column] = cut(sums[column] * factors[column]);
    }
    EACH_TERM(terms, totals[column] += cut(a * b * factors[column]))
    for (size_t column = 0; column < TILE; column++)
        sums[column] = round_sum(product->d.type->type, totals[column] / factors[column]);
}

static void add_aligned(const Product *product, Terms terms, double *sums) {
    size_t count = terms.count / product->steps;
    for (size_t k = 0; k < terms.count; k += count)
        add_step(product, (Terms){terms.a + k, terms.b, terms.partners + k, count}, sums);
}

// Hopper's mma widens fp8 to halves. It takes every second pair in a step, and adds C last.
static void add_widened(const Product *product, Terms terms, double *sums) {
    double totals[TILE] = {0}, a[2][LANES / 2];
    uint16_t partners[2][LANES / 2];
    for (size_t k = 0; k < terms.count; k++) {
        size_t step = k / 2 % 2, place = k / 4 * 2 + k % 2;
        a[step][place] = terms.a[k];
        partners[step][place] = terms.partners[k];
    }
    for (size_t step = 0; step < 2; step++)
        add_step(product, (Terms){a[step], terms.b, partners[step], terms.count / 2}, totals);
    for (size_t column = 0; column < TILE; column++)
        sums[column] += totals[column];
}

// Decoding

// wmma names only D's type and C's when its inputs are halves.
static bool find_types(const PtxInstruction *instruction, const MatrixType *types[4]) {
    size_t count = matrix_types_of(instruction, types);
    if (count == 2) {
        types[3] = types[1];
        types[1] = types[2] = matrix_type_named("f16");
    }
    return count == 2 || count == 4;
}

static bool choose_arithmetic(const PtxInstruction *instruction, Product *product) {
    const MatrixType *input = product->a.type, *result = product->d.type;
    bool is_integer = input->kind < NUMBER_FLOAT;
    product->saturates = ptx_has(instruction, "satfinite");
    product->rounding = float_form(instruction, PTX_F64).rounding;
    product->steps = input->type == PTX_TF32 && g_str_equal(instruction->opcode, "wmma") ? 2 : 1;
    product->accumulate = ptx_has(instruction, "xor") ? add_differences
                          : is_integer                ? add_exactly
                          : input->type == PTX_F64    ? add_fused
                          : product->is_quartered     ? add_floats
                          : input->bits == 8          ? add_widened
                                                      : add_aligned;
    if (product->accumulate == add_widened && product->a.length > LANES)
        return false;
    return input->bits == product->b.type->bits && result->bits >= 16 &&
           is_integer == (product->b.type->kind < NUMBER_FLOAT) &&
           is_integer == (product->c.type->kind < NUMBER_FLOAT) &&
           is_integer == (result->kind < NUMBER_FLOAT) && (is_integer || !product->saturates);
}

static bool decode_product(Decoder *decoder, const PtxInstruction *instruction) {
    bool is_sparse = g_str_has_prefix(instruction->spelling, "mma.sp");
    const MatrixType *types[4];
    Product product = {.is_quartered = matrix_is_quartered(instruction)};
    if (instruction->operand_count != (is_sparse ? 6 : 4) || !find_types(instruction, types) ||
        strstr(instruction->spelling, "kind::") ||
        !fragment_decode(decoder, instruction, 1, MATRIX_A, types[1], &product.a) ||
        !fragment_decode(decoder, instruction, 2, MATRIX_B, types[2], &product.b) ||
        !fragment_decode(decoder, instruction, 3, MATRIX_SUM, types[3], &product.c) ||
        !fragment_decode(decoder, instruction, 0, MATRIX_SUM, types[0], &product.d) ||
        !choose_arithmetic(instruction, &product) || product.b.length > UINT8_MAX + 1 ||
        product.rounding == ROUND_NEAREST_AWAY ||
        (is_sparse && (product.a.lines != 2 * TILE || types[1]->bits > 32)))
        return false;
    if (is_sparse) {
        product.metadata = decoder_source_at(decoder, 4, PTX_B32);
        product.selector = (unsigned)decoder_operand(decoder, 5)->bits;
    }
    return decoder_emit(decoder,
                        (Op){run_product, .data = decoder_keep(decoder, &product, sizeof product)});
}

const InstructionRow matrix_product_instructions[] = {
    {"mma", decode_product},
    {"wmma", decode_product},
    {0},
};

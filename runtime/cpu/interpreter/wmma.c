// The warp's matrix instructions, for half inputs: wmma.load, wmma.store and wmma.mma,
// and ldmatrix and stmatrix.
//
// A fragment is laid out as an Ampere GPU's is. Its matrix is cut into tiles of 8 x 8, and each
// pair of a lane's elements lies in one tile: lane / 4 picks the line, and lane % 4 the pair along
// it.
#include "runtime/cpu/interpreter/access.h"
#include "runtime/cpu/interpreter/decoder.h"
#include "runtime/cpu/interpreter/float_format.h"

enum { TILE = 8, DEPTH = 16, MAX_SIDE = 32, MAX_REGISTERS = 8 };

typedef enum { MATRIX_A, MATRIX_B, ACCUMULATOR } Role;

typedef struct {
    unsigned row, column;
} Place;

typedef struct {
    unsigned rows, columns;
    bool pairs_run_down; // A pair lies in one column, not in one row.
    Place tiles[4];      // Of the first four pairs,
    Place step;          // and from them to the next four, which are copies if it is nothing.
} Layout;

static const char *const shapes[] = {"m16n16k16", "m32n8k16", "m8n32k16", NULL};
static const Layout layouts[][3] = {
    {[MATRIX_A] = {16, 16, false, {{0, 0}, {1, 0}, {0, 1}, {1, 1}}, {0, 0}},
     [MATRIX_B] = {16, 16, true, {{0, 0}, {1, 0}, {0, 1}, {1, 1}}, {0, 0}},
     [ACCUMULATOR] = {16, 16, false, {{0, 0}, {1, 0}, {0, 1}, {1, 1}}, {0, 0}}},
    {[MATRIX_A] = {32, 16, false, {{0, 0}, {1, 0}, {0, 1}, {1, 1}}, {2, 0}},
     [MATRIX_B] = {16, 8, true, {{0, 0}, {1, 0}, {0, 0}, {1, 0}}, {0, 0}},
     [ACCUMULATOR] = {32, 8, false, {{0, 0}, {1, 0}, {2, 0}, {3, 0}}, {0, 0}}},
    {[MATRIX_A] = {8, 16, false, {{0, 0}, {0, 1}, {0, 0}, {0, 1}}, {0, 0}},
     [MATRIX_B] = {16, 32, true, {{0, 0}, {0, 1}, {1, 0}, {1, 1}}, {0, 2}},
     [ACCUMULATOR] = {8, 32, true, {{0, 0}, {0, 1}, {0, 2}, {0, 3}}, {0, 0}}},
};

typedef struct {
    const Layout *layout;
    unsigned element_bytes, element_count; // In one lane.
    Slot registers[MAX_REGISTERS];
} Fragment;

typedef struct {
    Fragment fragment;
    PtxSpace space;
    AccessKind kind;
    bool is_row_major;
} Transfer;

typedef struct {
    Fragment d, a, b, c;
} Product;

static Place place_of(const Layout *layout, unsigned lane, unsigned element) {
    unsigned pair = element / 2, line = lane / 4, along = lane % 4 * 2 + element % 2;
    Place tile = layout->tiles[pair % 4];
    return (Place){
        TILE * (tile.row + pair / 4 * layout->step.row) + (layout->pairs_run_down ? along : line),
        TILE * (tile.column + pair / 4 * layout->step.column) +
            (layout->pairs_run_down ? line : along),
    };
}

static char *element_of(const Warp *warp, const Fragment *fragment, unsigned lane,
                        unsigned element) {
    size_t offset = (size_t)element * fragment->element_bytes;
    uint32_t *values = lanes(warp, fragment->registers[offset / sizeof *values]);
    return (char *)&values[lane] + offset % sizeof *values;
}

// False if the rest of the warp is still to come, or never will.
static bool is_whole(Warp *warp, const Op *op) {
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

static bool transfer_lane(Warp *warp, const Op *op, unsigned lane) {
    const Transfer *transfer = op->data;
    const Fragment *fragment = &transfer->fragment;
    uint64_t base = ((const uint64_t *)lanes(warp, op->slots[0]))[lane] + (uint64_t)op->offset;
    uint64_t stride = ((const uint32_t *)lanes(warp, op->slots[1]))[lane];
    size_t bytes = fragment->element_bytes;
    // The hardware moves a pair that is adjacent in memory at once, so that must be aligned.
    size_t pair_alignment =
        transfer->is_row_major == fragment->layout->pairs_run_down ? bytes : 2 * bytes;

    for (unsigned i = 0; i < fragment->element_count; i++) {
        Place place = place_of(fragment->layout, lane, i);
        uint64_t index = transfer->is_row_major ? place.row * stride + place.column
                                                : place.column * stride + place.row;
        Access access = {transfer->space, transfer->kind, bytes, i % 2 ? bytes : pair_alignment};
        char *memory = access_resolve(warp, op, lane, access, base + index * bytes);
        if (!memory)
            return false;
        if (transfer->kind == ACCESS_READ)
            memcpy(element_of(warp, fragment, lane, i), memory, bytes);
        else
            memcpy(memory, element_of(warp, fragment, lane, i), bytes);
    }
    return true;
}

static void run_transfer(Warp *warp, const Op *op) {
    bool goes_on = is_whole(warp, op);
    for (unsigned lane = 0; goes_on && lane < LANES; lane++)
        goes_on = transfer_lane(warp, op, lane);
}

typedef double Matrix[MAX_SIDE][MAX_SIDE];

static void gather(const Warp *warp, const Fragment *fragment, Matrix matrix) {
    // Backwards, so that the first of an element's copies is the one that counts.
    for (unsigned i = fragment->element_count; i-- > 0;)
        for (unsigned lane = 0; lane < LANES; lane++) {
            Place place = place_of(fragment->layout, lane, i);
            const void *element = element_of(warp, fragment, lane, i);
            matrix[place.row][place.column] = fragment->element_bytes == sizeof(float)
                                                  ? *(const float *)element
                                                  : f16_to_float(*(const uint16_t *)element);
        }
}

static void scatter(Warp *warp, const Fragment *fragment, Matrix matrix) {
    for (unsigned i = 0; i < fragment->element_count; i++)
        for (unsigned lane = 0; lane < LANES; lane++) {
            Place place = place_of(fragment->layout, lane, i);
            double value = matrix[place.row][place.column];
            void *element = element_of(warp, fragment, lane, i);
            if (fragment->element_bytes == sizeof(float))
                *(uint32_t *)element = (uint32_t)float_round(PTX_F32, value, ROUND_NEAREST);
            else
                *(uint16_t *)element = f16_from_double(value);
        }
}

static void run_product(Warp *warp, const Op *op) {
    const Product *product = op->data;
    if (!is_whole(warp, op))
        return;
    Matrix a = {0}, b = {0}, sum = {0};
    gather(warp, &product->a, a);
    gather(warp, &product->b, b);
    gather(warp, &product->c, sum);
    const Layout *layout = product->c.layout;
    for (unsigned row = 0; row < layout->rows; row++)
        for (unsigned k = 0; k < DEPTH; k++)
            for (unsigned column = 0; column < layout->columns; column++)
                sum[row][column] += a[row][k] * b[k][column];
    scatter(warp, &product->d, sum);
}

typedef Slot FindSlot(Decoder *decoder, const PtxOperand *operand, PtxType type);

static Fragment decode_fragment(Decoder *decoder, size_t operand, int shape, Role role,
                                PtxType type, FindSlot *find_slot) {
    Fragment fragment = {.layout = &layouts[shape][role],
                         .element_bytes = (unsigned)ptx_type_bytes(type),
                         .element_count = role == ACCUMULATOR ? 8 : 16};
    const PtxOperand *list = decoder_operand(decoder, operand);
    for (size_t i = 0; i < fragment.element_count * ptx_type_bytes(type) / sizeof(uint32_t); i++)
        fragment.registers[i] =
            find_slot(decoder, decoder_item(decoder, list, i), type == PTX_F32 ? type : PTX_B32);
    return fragment;
}

static bool is_accumulator_type(PtxType type) {
    return type == PTX_F16 || type == PTX_F32;
}

static bool decode_transfer(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const roles[] = {[MATRIX_A] = "a", [MATRIX_B] = "b", "c", "d", NULL};
    int shape = ptx_choice(instruction, shapes), named = ptx_choice(instruction, roles);
    Role role = (Role)MIN(named, ACCUMULATOR);
    PtxType type = instruction->types[0];
    if (shape < 0 || named < 0 ||
        !(role == ACCUMULATOR ? is_accumulator_type(type) : type == PTX_F16))
        return false;

    bool stores = ptx_has(instruction, "store"), is_row_major = ptx_has(instruction, "row");
    const Layout *layout = &layouts[shape][role];
    Address address = decoder_address(decoder, stores ? 0 : 1, instruction->space);
    Slot stride =
        instruction->operand_count > 2
            ? decoder_source_at(decoder, 2, PTX_U32)
            : decoder_constant(decoder, is_row_major ? layout->columns : layout->rows, PTX_U32);
    Transfer transfer = {
        .fragment = stores ? decode_fragment(decoder, 1, shape, role, type, decoder_source)
                           : decode_fragment(decoder, 0, shape, role, type, decoder_target),
        .space = address.space,
        .kind = stores ? ACCESS_WRITE : ACCESS_READ,
        .is_row_major = is_row_major,
    };
    return decoder_emit(decoder, (Op){.run = run_transfer,
                                      .slots = {address.base, stride},
                                      .offset = address.offset,
                                      .data = decoder_keep(decoder, &transfer, sizeof transfer)});
}

static bool decode_product(Decoder *decoder, const PtxInstruction *instruction) {
    int shape = ptx_choice(instruction, shapes);
    const PtxType *types = instruction->types; // Inputs that are not half have theirs named too.
    if (shape < 0 || !is_accumulator_type(types[0]) || !is_accumulator_type(types[1]) ||
        types[2] != PTX_NO_TYPE || ptx_has(instruction, "satfinite"))
        return false;
    Product product;
    product.a = decode_fragment(decoder, 1, shape, MATRIX_A, PTX_F16, decoder_source);
    product.b = decode_fragment(decoder, 2, shape, MATRIX_B, PTX_F16, decoder_source);
    product.c = decode_fragment(decoder, 3, shape, ACCUMULATOR, types[1], decoder_source);
    product.d = decode_fragment(decoder, 0, shape, ACCUMULATOR, types[0], decoder_target);
    return decoder_emit(
        decoder, (Op){.run = run_product, .data = decoder_keep(decoder, &product, sizeof product)});
}

// ldmatrix and stmatrix: each register is a tile, whose rows' addresses come from eight lanes.

typedef struct {
    Fragment fragment;
    Access row;
    bool is_turned;
} Rows;

static void run_rows(Warp *warp, const Op *op) {
    const Rows *rows = op->data;
    const Fragment *fragment = &rows->fragment;
    uint64_t addresses[LANES]; // A target may be the register that holds them.
    memcpy(addresses, lanes(warp, op->slots[0]), sizeof addresses);
    for (unsigned giver = 0; giver < fragment->element_count / 2 * TILE; giver++) {
        char *memory = giver || is_whole(warp, op)
                           ? access_resolve(warp, op, giver, rows->row,
                                            addresses[giver] + (uint64_t)op->offset)
                           : NULL;
        if (!memory)
            return;
        for (unsigned column = 0; column < TILE; column++, memory += sizeof(uint16_t)) {
            unsigned line = rows->is_turned ? column : giver % TILE,
                     along = rows->is_turned ? giver % TILE : column;
            char *own =
                element_of(warp, fragment, line * 4 + along / 2, giver / TILE * 2 + along % 2);
            bool reads = rows->row.kind == ACCESS_READ;
            memcpy(reads ? own : memory, reads ? memory : own, sizeof(uint16_t));
        }
    }
}

static bool decode_rows(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const counts[] = {"x1", "x2", "x4", NULL};
    int shift = ptx_choice(instruction, counts);
    bool loads = g_str_equal(instruction->opcode, "ldmatrix");
    if (shift < 0 || !ptx_has(instruction, "m8n8") || instruction->types[0] != PTX_B16)
        return false;
    Address address = decoder_address(decoder, loads, instruction->space);
    size_t row_bytes = TILE * sizeof(uint16_t);
    Rows rows = {{.element_bytes = sizeof(uint16_t), .element_count = 2U << shift},
                 {address.space, loads ? ACCESS_READ : ACCESS_WRITE, row_bytes, row_bytes},
                 ptx_has(instruction, "trans")};
    const PtxOperand *list = decoder_operand(decoder, !loads);
    for (size_t i = 0; i < 1U << shift; i++)
        rows.fragment.registers[i] = (loads ? decoder_target : decoder_source)(
            decoder, list->kind == PTX_LIST ? decoder_item(decoder, list, i) : list, PTX_B32);
    return decoder_emit(decoder, (Op){run_rows,
                                      {address.base},
                                      .offset = address.offset,
                                      .data = decoder_keep(decoder, &rows, sizeof rows)});
}

const InstructionRow wmma_instructions[] = {
    {"ldmatrix", decode_rows},
    {"stmatrix", decode_rows},
    {"wmma", decode_transfer},
    {"wmma", decode_product},
    {0},
};

// The instructions that move a warp's matrices: wmma.load, wmma.store, ldmatrix, stmatrix and
// movmatrix.
#include "runtime/cpu/interpreter/access.h"
#include "runtime/cpu/interpreter/fragment.h"

typedef struct {
    Fragment fragment;
    PtxSpace space;
    AccessKind kind;
    bool is_by_lines; // Memory has the fragment's lines in one piece each.
} Transfer;

static bool transfer_lane(Warp *warp, const Op *op, unsigned lane) {
    const Transfer *transfer = op->data;
    const Fragment *fragment = &transfer->fragment;
    uint64_t base = read_lane(warp, op->slots[0], PTX_U64, lane) + (uint64_t)op->offset;
    uint64_t stride = read_lane(warp, op->slots[1], PTX_U32, lane);
    // The hardware moves neighbours in memory at once, so they must be aligned together.
    unsigned bits = fragment->type->bits, run = op->mode;
    size_t bytes = run * bits / 8;
    for (unsigned i = 0; i < fragment->count; i += run) {
        MatrixPlace place = fragment_place(fragment, lane, i);
        uint64_t index = transfer->is_by_lines ? place.line * stride + place.along
                                               : place.along * stride + place.line;
        Access access = {transfer->space, transfer->kind, bytes, bytes};
        char *memory = access_resolve(warp, op, lane, access, base + index * bits / 8);
        if (!memory)
            return false;
        for (size_t done = 0, piece = MIN(bytes, MAX(bits / 8, 4)); done < bytes; done += piece) {
            char *own = fragment_bytes(warp, fragment, lane, i + (unsigned)done * 8 / bits);
            bool reads = transfer->kind == ACCESS_READ;
            memcpy(reads ? own : memory + done, reads ? memory + done : own, piece);
        }
    }
    return true;
}

static void run_transfer(Warp *warp, const Op *op) {
    bool goes_on = matrix_has_whole_warp(warp, op);
    for (unsigned lane = 0; goes_on && lane < LANES; lane++)
        goes_on = transfer_lane(warp, op, lane);
}

// How many of a lane's elements lie one after another in memory.
static unsigned count_neighbours(const Transfer *transfer) {
    const MatrixPlace *places = transfer->fragment.by_element;
    unsigned count = 1;
    while (count < transfer->fragment.distinct &&
           places[count].along == (transfer->is_by_lines ? count : 0) &&
           places[count].line == (transfer->is_by_lines ? 0 : count))
        count++;
    return count;
}

static bool decode_transfer(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const roles[] = {[MATRIX_A] = "a", [MATRIX_B] = "b", "c", "d", NULL};
    int named = ptx_choice(instruction, roles);
    const MatrixType *types[4];
    if (named < 0 || matrix_types_of(instruction, types) != 1 || matrix_is_quartered(instruction))
        return false;
    MatrixRole role = (MatrixRole)MIN(named, MATRIX_SUM);
    bool stores = ptx_has(instruction, "store");
    Address address = decoder_address(decoder, !stores, instruction->space);
    Transfer transfer = {.space = address.space,
                         .kind = stores ? ACCESS_WRITE : ACCESS_READ,
                         .is_by_lines = ptx_has(instruction, role == MATRIX_B ? "col" : "row")};
    Fragment *fragment = &transfer.fragment;
    if (!fragment_decode(decoder, instruction, stores, role, types[0], fragment))
        return false;
    unsigned run = count_neighbours(&transfer);
    unsigned packed_stride = transfer.is_by_lines ? fragment->length : fragment->lines;
    Slot stride = instruction->operand_count > 2
                      ? decoder_source_at(decoder, 2, PTX_U32)
                      : decoder_constant(decoder, packed_stride, PTX_U32);
    return run * types[0]->bits % 8 == 0 &&
           decoder_emit(decoder, (Op){run_transfer,
                                      {address.base, stride},
                                      .mode = run,
                                      .offset = address.offset,
                                      .data = decoder_keep(decoder, &transfer, sizeof transfer)});
}

// The rest move tiles of 8 x 8 halves, a register for each.

// In a register, a tile lies row by row, two halves to a lane.
static uint16_t *half_at(void *tile, unsigned row, unsigned column, bool is_turned) {
    return (uint16_t *)tile + (is_turned ? column * TILE + row : row * TILE + column);
}

typedef struct {
    Access row;
    unsigned tiles;
    bool is_turned;
} Rows;

// The addresses of a tile's rows come from eight lanes.
static void run_rows(Warp *warp, const Op *op) {
    const Rows *rows = op->data;
    if (!matrix_has_whole_warp(warp, op))
        return;
    uint64_t addresses[LANES]; // A target may be the register that holds them.
    memcpy(addresses, lanes(warp, op->slots[0]), sizeof addresses);
    for (unsigned giver = 0; giver < rows->tiles * TILE; giver++) {
        char *memory =
            access_resolve(warp, op, giver, rows->row, addresses[giver] + (uint64_t)op->offset);
        if (!memory)
            return;
        void *tile = lanes(warp, op->slots[1 + giver / TILE]);
        for (unsigned column = 0; column < TILE; column++, memory += sizeof(uint16_t)) {
            void *own = half_at(tile, giver % TILE, column, rows->is_turned);
            bool reads = rows->row.kind == ACCESS_READ;
            memcpy(reads ? own : memory, reads ? memory : own, sizeof(uint16_t));
        }
    }
}

static bool has_tiles_of_halves(const PtxInstruction *instruction) {
    return ptx_has(instruction, "m8n8") && instruction->types[0] == PTX_B16;
}

static bool decode_rows(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const counts[] = {"x1", "x2", "x4", NULL};
    int shift = ptx_choice(instruction, counts);
    bool loads = g_str_equal(instruction->opcode, "ldmatrix");
    if (shift < 0 || !has_tiles_of_halves(instruction))
        return false;
    Address address = decoder_address(decoder, loads, instruction->space);
    size_t row_bytes = TILE * sizeof(uint16_t);
    Rows rows = {{address.space, loads ? ACCESS_READ : ACCESS_WRITE, row_bytes, row_bytes},
                 1U << shift,
                 ptx_has(instruction, "trans")};
    Op op = {run_rows,
             {address.base},
             .offset = address.offset,
             .data = decoder_keep(decoder, &rows, sizeof rows)};
    const PtxOperand *list = decoder_operand(decoder, !loads);
    for (size_t i = 0; i < rows.tiles; i++)
        op.slots[1 + i] = (loads ? decoder_target : decoder_source)(
            decoder, decoder_element(decoder, list, i), PTX_B32);
    return decoder_emit(decoder, op);
}

static void run_turn(Warp *warp, const Op *op) {
    if (!matrix_has_whole_warp(warp, op))
        return;
    _Alignas(uint32_t) uint16_t turned[TILE * TILE];
    for (unsigned i = 0; i < TILE * TILE; i++)
        turned[i] = *half_at(lanes(warp, op->slots[1]), i / TILE, i % TILE, true);
    write32(warp, op->slots[0], turned);
}

static bool decode_turn(Decoder *decoder, const PtxInstruction *instruction) {
    return has_tiles_of_halves(instruction) &&
           decoder_emit_form(decoder, (Op){.run = run_turn}, "UU", PTX_B32);
}

const InstructionRow matrix_move_instructions[] = {
    {"ldmatrix", decode_rows},
    {"stmatrix", decode_rows},
    {"movmatrix", decode_turn},
    {"wmma", decode_transfer},
    {0},
};

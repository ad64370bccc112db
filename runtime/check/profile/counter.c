#include "runtime/check/profile/counter.h"

#include "runtime/check/spots.h"
#include "runtime/cpu/interpreter/decoding.h"
#include "runtime/cpu/interpreter/window.h"
#include "runtime/shared/twin/instructions.h"

enum { SLOT_BASE, SLOT_EXTENT };
enum { REQUEST_FUEL = 12, WIDEST_BYTES = 16, MATRIX_TILE = 8, FURTHEST_NEIGHBOUR = 4096 };

// One instruction's executions in this run.
typedef struct {
    const PtxInstruction *instruction;
    const char *place; // Interned; NULL if it is on none of the user's lines.
    uint64_t warps, lanes;
    uint32_t partial_warps; // A bit for each of a block's that has run it with lanes left out.
    bool has_gaps;          // Those at work have not always been neighbours.
} Executions;

// One of an instruction's accesses.
typedef struct Point {
    Counter *counter;
    const CheckSite *site;
    const char *place;
    Service service;
    // Those of its basic block that the assembler may merge with it, itself among them, by their
    // offsets; or NULL. The first in the code counts for all.
    GPtrArray *neighbours;
    bool is_counted_elsewhere;
    // The array that it last led into, in this run.
    AccessTally *tally;
    uint64_t begin, size;
} Point;

struct Counter {
    const KernelFacts *facts;
    Tally *tally;
    Program *program;
    GPtrArray *executions;
    GHashTable *points; // By their sites.
};

// Arrays

static int parameter_of(const Point *point) {
    int source = source_set_only(point->site->sources);
    return source < 0 ? -1
                      : g_array_index(point->counter->facts->sources, Source, source).parameter;
}

// Sets the point's array to the one at `address`, which in shared memory is an offset.
static NamedArray find_array(Point *point, const Warp *warp, MemorySpace space, uint64_t address) {
    const CheckedAccess *access = &point->site->access;
    const Program *program = point->counter->program;
    const Piece *piece =
        space == MEMORY_GLOBAL ? mirror_find(watched_of(warp)->run->mirror, address) : NULL;
    const PtxVariable *variable = space == MEMORY_SHARED
                                      ? stage_find_shared(point->counter->facts, program, address)
                                  : piece ? piece->area->variable
                                          : NULL;
    Spot spot = {.array = {.label = "other memory", .qualifier = "", .rank = 1}};
    if (space == MEMORY_LOCAL)
        g_strlcpy(spot.array.label, "local memory", sizeof spot.array.label);
    else if (variable)
        spot = spots_in_variable(variable, warp->block->launch->grid->shared_bytes, 0, access->type,
                                 access->bytes);
    else if (piece && piece->area->allocation)
        spot = spots_in_allocation(piece->area->allocation, 0, access->type, access->bytes);
    point->begin = piece      ? piece->area->begin
                   : variable ? program->frames.offsets[variable->index]
                              : 0;
    point->size = piece ? piece->area->end - point->begin : spot.array.bytes;
    if (space == MEMORY_LOCAL)
        point->size = UINT64_MAX;
    return spot.array;
}

// A request belongs to the array of its first lane.
static void count_request(Point *point, const Warp *warp, PtxSpace given, WarpRequest *request) {
    static const Deed deeds[] = {
        [CHECK_READ] = DEED_READS, [CHECK_WRITE] = DEED_WRITES, [CHECK_ATOMIC] = DEED_UPDATES};
    uint64_t *first = &request->addresses[__builtin_ctz(request->lanes)];
    PtxSpace found = given == PTX_GENERIC ? window_space_of(*first) : given;
    if (!point->place || found == PTX_PARAM)
        return;
    MemorySpace space = found == PTX_SHARED  ? MEMORY_SHARED
                        : found == PTX_LOCAL ? MEMORY_LOCAL
                                             : MEMORY_GLOBAL;
    if (space == MEMORY_SHARED && (given == PTX_GENERIC || warp->block->cluster->size > 1))
        EACH_LANE (lane, request->lanes) {
            request->addresses[lane] -= given == PTX_GENERIC ? SHARED_WINDOW : 0;
            window_shared_owner(warp->block, &request->addresses[lane]);
        }
    if (!point->tally || point->tally->total.space != space || *first - point->begin >= point->size)
        point->tally = tally_access(
            point->counter->tally,
            &(ProfileAccess){point->place, find_array(point, warp, space, *first),
                             parameter_of(point), space, deeds[point->site->access.kind],
                             .is_matrix = point->site->access.rows});
    tally_request(point->tally, request, point->begin);
}

// Handlers

static void count_execution(Warp *warp, const Op *op) {
    Executions *executions = (Executions *)op->data;
    executions->warps++;
    executions->lanes += (uint64_t)__builtin_popcount(warp->active);
    if (warp->active == ALL_LANES)
        return;
    executions->partial_warps |= 1U << warp->first_thread / LANES % LANES;
    executions->has_gaps |= (warp->active + (warp->active & -warp->active)) & warp->active;
}

static void count_at(Point *point, const Warp *warp, const Op *op, Mask active, int64_t offset,
                     size_t width) {
    const CheckedAccess *access = &point->site->access;
    const uint64_t *bases = lanes(warp, op->slots[SLOT_BASE]);
    WarpRequest request = {
        .lanes = active, (uint32_t)width, point->service, (uint32_t)access->bytes};
    EVERY_LANE (lane)
        request.addresses[lane] = bases[lane] + (uint64_t)offset;
    count_request(point, warp, access->space, &request);
}

static int64_t offset_of(const Point *point) {
    return point->site->access.address->offset;
}

// How many of the neighbours from `at` on make one access. `doubt` has the bits in which the lanes'
// addresses differ.
static guint count_merged(const GPtrArray *neighbours, guint at, uint64_t address, uint64_t doubt) {
    const Point *first = neighbours->pdata[at];
    int64_t bytes = (int64_t)first->site->access.bytes;
    for (int64_t width = WIDEST_BYTES; width > bytes; width /= 2) {
        guint count = (guint)(width / bytes), found = 1;
        while (found < count && at + found < neighbours->len &&
               offset_of(neighbours->pdata[at + found]) == offset_of(first) + found * bytes)
            found++;
        if (found == count && (address | doubt) % (uint64_t)width == 0)
            return count;
    }
    return 1;
}

// ptxas makes one wide access to shared memory of narrow ones that it can show to be aligned. These
// are taken for such if they are aligned now.
static void count_neighbours(Warp *warp, const Op *op) {
    const Point *own = op->data;
    const uint64_t *bases = lanes(warp, op->slots[SLOT_BASE]);
    uint64_t base = bases[__builtin_ctz(warp->active)], doubt = 0;
    EACH_LANE (lane, warp->active)
        doubt |= bases[lane] ^ base;
    for (guint at = 0, count; at < own->neighbours->len; at += count) {
        Point *point = own->neighbours->pdata[at];
        int64_t offset = op->offset - offset_of(own) + offset_of(point);
        count = count_merged(own->neighbours, at, base + (uint64_t)offset, doubt);
        count_at(point, warp, op, warp->active, offset, count * point->site->access.bytes);
    }
    run_charge(warp, (int64_t)own->neighbours->len * REQUEST_FUEL);
}

// A fragment moves in tiles of 8 x 8, of which each lane has two elements in a row.
static void count_matrix(Warp *warp, const Op *op) {
    Point *point = (Point *)op->data;
    const CheckedAccess *access = &point->site->access;
    unsigned first = (unsigned)__builtin_ctz(warp->active);
    size_t item = ptx_type_bytes(access->type);
    uint64_t start = read_lane(warp, op->slots[SLOT_BASE], PTX_U64, first) + (uint64_t)op->offset;
    uint64_t pitch = access->stride ? read_lane(warp, op->slots[SLOT_EXTENT], PTX_U32, first) * item
                                    : access->bytes;
    size_t width = MAX(2 * item, BANK_BYTES), tile_bytes = width * LANES / MATRIX_TILE;
    for (size_t row = 0; row < access->rows; row += MATRIX_TILE) {
        for (size_t column = 0; column < access->bytes; column += tile_bytes) {
            WarpRequest request = {.lanes = ALL_LANES, (uint32_t)width, SERVED_STORE, WIDEST_BYTES};
            EVERY_LANE (lane)
                request.addresses[lane] =
                    start + (row + (size_t)lane / 4) * pitch + column + (size_t)lane % 4 * width;
            count_request(point, warp, access->space, &request);
        }
    }
    run_charge(warp, (int64_t)REQUEST_FUEL * 4);
}

static void count_access(Warp *warp, const Op *op) {
    Point *point = (Point *)op->data;
    const CheckedAccess *access = &point->site->access;
    Mask active = warp->active & (access->lanes ? (Mask)low_bits(access->lanes) : ALL_LANES);
    if (op->slots[SLOT_EXTENT]) // It is a cp.async that may read nothing.
        EACH_LANE (lane, active)
            if (!read_lane(warp, op->slots[SLOT_EXTENT], PTX_U32, lane))
                active &= ~(1U << lane);
    if (active)
        count_at(point, warp, op, active, op->offset, access->alignment);
    run_charge(warp, REQUEST_FUEL);
}

// Taps

static const char *place_of(const Counter *counter, const PtxInstruction *instruction) {
    g_autofree char *place =
        own_line_describe(counter->facts->program.places, instruction->location);
    return g_intern_string(place);
}

// From sm_80 on, lanes that add 1 to one word of shared memory are counted at once.
static Service service_of(const Counter *counter, const CheckedAccess *access) {
    const PtxInstruction *instruction = access->instruction;
    const PtxOperand *value = access->address + 1;
    if (access->kind != CHECK_ATOMIC)
        return access->kind == CHECK_READ && !access->is_collective ? SERVED_LOAD : SERVED_STORE;
    bool counts = counter->facts->program.module->arch >= 80 && ptx_has(instruction, "add") &&
                  value->kind == PTX_INTEGER && value->bits == 1;
    return counts ? SERVED_STORE : SERVED_APART;
}

static void free_point(void *data) {
    Point *point = data;
    g_clear_pointer(&point->neighbours, g_ptr_array_unref);
    g_free(point);
}

static Point *point_at(Counter *counter, const CheckSite *site) {
    Point *point = g_hash_table_lookup(counter->points, site);
    if (!point) {
        Point fresh = {counter, site, place_of(counter, site->access.instruction),
                       .service = service_of(counter, &site->access)};
        g_hash_table_insert(counter->points, (void *)site, point = g_memdup2(&fresh, sizeof fresh));
    }
    return point;
}

static bool may_merge(const CheckedAccess *access) {
    const PtxInstruction *instruction = access->instruction;
    return access->space == PTX_SHARED && access->bytes >= BANK_BYTES &&
           access->bytes < WIDEST_BYTES && !instruction->guard &&
           (instruction_is(instruction, "ld") || instruction_is(instruction, "st")) &&
           !ptx_has(instruction, "volatile");
}

static bool are_neighbours(const CheckedAccess *a, const CheckedAccess *b) {
    const PtxOperand *base = a->address->items, *other = b->address->items;
    return may_merge(b) && a->kind == b->kind && a->bytes == b->bytes &&
           base->kind == other->kind && base->index == other->index &&
           base->variable == other->variable && base->offset == other->offset;
}

// Whether `access` cannot be moved past the instruction that has `step`.
static bool parts_neighbours(const CheckedAccess *access, const PtxInstruction *instruction,
                             const Step *step) {
    const PtxOperand *base = access->address->items, *target = instruction_target(instruction);
    if (instruction_synchronises(instruction) || instruction_is(instruction, "call") ||
        (target && base->kind == PTX_REGISTER && operands_mention(target, 1, base->index)))
        return true;
    const CheckedAccess *other = step->count > 0 ? &step->sites->access : NULL;
    return other && (other->space == PTX_SHARED || other->space == PTX_GENERIC) &&
           other->kind != access->kind &&
           (!other->variable || !access->variable || other->variable == access->variable);
}

static int compare_offsets(const void *a, const void *b) {
    int64_t left = offset_of(*(Point *const *)a), right = offset_of(*(Point *const *)b);
    return (left > right) - (left < right);
}

static GPtrArray *find_neighbours(Point *first, const FunctionFacts *code, size_t index) {
    const CheckedAccess *access = &first->site->access;
    GPtrArray *neighbours = g_ptr_array_new();
    g_ptr_array_add(neighbours, first);
    size_t end = MIN(code->flow.blocks[code->flow.block_of[index]].end, index + FURTHEST_NEIGHBOUR);
    for (size_t at = index; at < end; at++) {
        const Step *step = &code->steps[at];
        if (at > index && step->count == 1 && are_neighbours(access, &step->sites->access)) {
            Point *point = point_at(first->counter, step->sites);
            point->is_counted_elsewhere = true;
            g_ptr_array_add(neighbours, point);
        }
        if (parts_neighbours(access, &code->function->instructions[at], step))
            break;
    }
    g_ptr_array_sort(neighbours, compare_offsets);
    return neighbours;
}

static void tap_access(Decoder *decoder, Point *point, const FunctionFacts *code, size_t index) {
    const CheckedAccess *access = &point->site->access;
    const PtxInstruction *instruction = access->instruction;
    if (point->is_counted_elsewhere || !access->address || access->is_mbarrier ||
        access->space == PTX_CONST || ptx_has(instruction, "bulk"))
        return;
    Address address =
        decoder_address(decoder, (size_t)(access->address - instruction->operands), access->space);
    Op op = {access->rows ? count_matrix : count_access,
             {[SLOT_BASE] = address.base},
             .offset = address.offset,
             .data = point};
    const PtxOperand *extent = access->stride ? access->stride : access->byte_count;
    if (extent &&
        (extent->kind != PTX_REGISTER || decoder_register_type(decoder, extent) != PTX_PRED))
        op.slots[SLOT_EXTENT] = decoder_source(decoder, extent, PTX_U32);
    if (may_merge(access)) {
        point->neighbours = find_neighbours(point, code, index);
        op.run = count_neighbours;
    }
    if (access->space != PTX_LOCAL && access->type == PTX_F64)
        point->counter->tally->kernel.has_double_data |= point->site->kind != SITE_TRUSTED;
    decoder_emit(decoder, op);
}

static void tap(void *state, Decoder *decoder, const PtxInstruction *instruction) {
    Counter *counter = state;
    const FunctionFacts *code = counter->facts->functions;
    for (guint left = counter->facts->program.functions->len;
         left > 1 && code->function != decoder->routine->function; left--)
        code++;
    size_t index = (size_t)((uintptr_t)instruction - (uintptr_t)code->function->instructions) /
                   sizeof *instruction;
    if (index >= code->function->instruction_count)
        return;
    Executions fresh = {instruction, .place = place_of(counter, instruction)};
    Executions *executions = g_memdup2(&fresh, sizeof fresh);
    g_ptr_array_add(counter->executions, executions);
    decoder_emit(decoder, (Op){count_execution, .data = executions});
    for (int i = 0; i < code->steps[index].count; i++)
        tap_access(decoder, point_at(counter, &code->steps[index].sites[i]), code, index);
}

Counter *counter_new(Watchable *kernel, Tally *tally) {
    Counter *counter = g_new(Counter, 1);
    *counter =
        (Counter){kernel->addresses->facts, tally, NULL, g_ptr_array_new_with_free_func(g_free),
                  g_hash_table_new_full(NULL, NULL, NULL, free_point)};
    counter->program = watchable_decode(kernel, (Taps){.own = tap, counter});
    return counter;
}

void counter_free(Counter *counter) {
    program_free(counter->program);
    g_ptr_array_unref(counter->executions);
    g_hash_table_unref(counter->points);
    g_free(counter);
}

const Program *counter_program(const Counter *counter) {
    return counter->program;
}

// A branch's guard leaves out the lanes that do not take it, which are at work even so.
static void take_executions(Tally *tally, const Executions *fresh, double scale) {
    const PtxInstruction *instruction = fresh->instruction;
    ProfileLine *line = tally_line(tally, fresh->place);
    double warps = scale * (double)fresh->warps, lanes = scale * (double)fresh->lanes;
    MathKind kind;
    double flops = math_flops_of(instruction, &kind);
    tally->kernel.flops[kind] += flops * lanes;
    line->instructions += warps;
    line->doubles += flops && kind == MATH_FP64 ? warps : 0;
    line->widens |= instruction_is(instruction, "cvt") && instruction->types[0] == PTX_F64 &&
                    instruction->types[1] == PTX_F32;
    if (!flow_is_jump(instruction)) {
        line->slots += LANES * warps;
        line->lanes += lanes;
        line->is_scattered |= fresh->has_gaps || __builtin_popcount(fresh->partial_warps) > 1;
    }
}

void counter_take_fresh(Counter *counter, double scale) {
    for (guint i = 0; i < counter->executions->len; i++) {
        Executions *fresh = counter->executions->pdata[i];
        if (fresh->warps && scale > 0)
            take_executions(counter->tally, fresh, scale);
        fresh->warps = fresh->lanes = 0;
    }
    GHashTableIter points;
    g_hash_table_iter_init(&points, counter->points);
    for (void *point; g_hash_table_iter_next(&points, NULL, &point);)
        ((Point *)point)->tally = NULL;
    tally_take_fresh(counter->tally, scale);
}

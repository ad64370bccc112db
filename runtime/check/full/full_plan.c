#include "runtime/check/full/full_plan.h"

#include <string.h>

#include "runtime/include/device/icuda/shadow_abi.h"
#include "runtime/shared/twin/instructions.h"

enum { WIDEST_GRANULE_SHIFT = 2, COPY_REACH = 256 };

static bool has_any(const PtxInstruction *instruction, const char *const *words) {
    return ptx_choice(instruction, words) >= 0;
}

static bool may_be_in(PtxSpace space, PtxSpace wanted) {
    return space == wanted || space == PTX_GENERIC;
}

// Its effects come later, or in another block, or in a shape that the check does not know.
static bool is_opaque(const CheckedAccess *access) {
    const PtxInstruction *instruction = access->instruction;
    return access->is_mbarrier || access->is_in_cluster || access->lanes ||
           instruction_is(instruction, "ldmatrix") || instruction_is(instruction, "stmatrix") ||
           ptx_has(instruction, "bulk") ||
           (ptx_has(instruction, "async") && !instruction_is(instruction, "cp"));
}

static bool is_followed(const CheckedAccess *access) {
    return !is_opaque(access) && !access->rows && access->bytes <= 32;
}

static bool is_scalar_or_vector(const PtxInstruction *instruction) {
    return instruction_is(instruction, "ld") || instruction_is(instruction, "ldu") ||
           instruction_is(instruction, "st") || instruction_is(instruction, "atom") ||
           instruction_is(instruction, "red");
}

static void survey_access(FullPlan *plan, const CheckedAccess *access) {
    bool is_shared = may_be_in(access->space, PTX_SHARED);
    if (!is_followed(access) && access->kind != CHECK_READ) {
        plan->hides_shared_writes |= is_shared;
        plan->hides_global_writes |= may_be_in(access->space, PTX_GLOBAL);
    }
    if (!is_scalar_or_vector(access->instruction))
        plan->unmodelled = access->instruction->spelling;
    size_t bytes = access->type ? ptx_type_bytes(access->type) : access->bytes;
    if (is_shared && is_followed(access) && bytes)
        plan->granule_shift = MIN(plan->granule_shift, (unsigned)__builtin_ctzl(bytes));
}

static void survey_opaque(FullPlan *plan, const PtxInstruction *instruction, bool signals) {
    bool writes = !instruction_is(instruction, "ldmatrix");
    plan->unmodelled = instruction->spelling;
    plan->hides_ordering |= signals;
    plan->hides_shared_writes |= writes;
    plan->hides_global_writes |= writes && !instruction_is(instruction, "mbarrier");
}

static void survey(FullPlan *plan, const PtxInstruction *instruction) {
    CheckedAccess accesses[CHECKED_ACCESSES_MAX];
    int count = checked_accesses_of(instruction, accesses);
    for (int i = 0; i < count; i++) {
        if (is_opaque(&accesses[i]))
            survey_opaque(plan, instruction, accesses[i].is_mbarrier);
        else
            survey_access(plan, &accesses[i]);
    }
    if (count < 0 || instruction_is(instruction, "sust") || instruction_is(instruction, "sured"))
        survey_opaque(plan, instruction, false);
    if (instruction_is(instruction, "barrier") && ptx_has(instruction, "cluster")) {
        plan->hides_ordering = true;
        plan->unmodelled = instruction->spelling;
    }
    plan->has_fences |=
        instruction_is(instruction, "fence") || instruction_is(instruction, "membar");
    plan->has_barriers |= instruction_is_barrier(instruction) && !ptx_has(instruction, "warp");
}

void full_plan_make(FullPlan *plan, const TwinProgram *program, const char *library) {
    *plan = (FullPlan){.program = program,
                       .library = library,
                       .sites = g_ptr_array_new(),
                       .numbers = g_hash_table_new(NULL, NULL),
                       .granule_shift = WIDEST_GRANULE_SHIFT};
    g_ptr_array_add(plan->sites, NULL);
    for (guint f = 0; f < program->functions->len; f++) {
        const PtxFunction *function = program->functions->pdata[f];
        for (size_t i = 0; i < function->instruction_count; i++) {
            void *instruction = (void *)&function->instructions[i];
            g_hash_table_insert(plan->numbers, instruction, GUINT_TO_POINTER(plan->sites->len));
            g_ptr_array_add(plan->sites, instruction);
            survey(plan, instruction);
        }
    }
}

unsigned full_plan_site(const FullPlan *plan, const PtxInstruction *instruction) {
    unsigned site = GPOINTER_TO_UINT(g_hash_table_lookup(plan->numbers, instruction));
    return MIN(site, (1U << ICUDA_SHADOW_SITE_BITS) - 1);
}

// The kernel's own instructions are numbered first.
static bool is_in_entry(const FullPlan *plan, const PtxInstruction *instruction) {
    return full_plan_site(plan, instruction) <= plan->program->entry->instruction_count;
}

unsigned full_plan_line(const FullPlan *plan, const PtxInstruction *instruction) {
    const PtxLocation *location = instruction->location;
    if (!location || !is_in_entry(plan, instruction))
        return 0;
    while (location->inlined_at)
        location = location->inlined_at;
    return (unsigned)location->line;
}

unsigned full_plan_loop_end(const FullPlan *plan, const PtxInstruction *instruction) {
    const PtxFunction *entry = plan->program->entry;
    unsigned end = full_plan_site(plan, instruction);
    for (unsigned index = end; index < entry->instruction_count; index++) {
        const PtxInstruction *later = &entry->instructions[index];
        if (instruction_is(later, "bra") && later->operand_count &&
            (unsigned)later->operands[0].index < end)
            end = index + 1;
    }
    return end;
}

// CUB loads whole tiles, and then ignores the items that were never filled.
static bool is_in_library(const PtxLocation *location) {
    for (; location; location = location->inlined_at)
        if (location->file && strstr(location->file, "/cub/"))
            return true;
    return false;
}

static unsigned value_needs(const FullPlan *plan, const PtxInstruction *instruction) {
    bool trusts_shared = plan->hides_shared_writes || is_in_library(instruction->location);
    return (trusts_shared ? 0 : ICUDA_NEEDS_SHARED_VALUE) |
           (plan->hides_global_writes ? 0 : ICUDA_NEEDS_GLOBAL_VALUE);
}

// An atomic that reads nothing written leaves it so, and every thread then reports it alike.
static unsigned role_of(const FullPlan *plan, const CheckedAccess *access) {
    const PtxInstruction *instruction = access->instruction;
    unsigned needs = value_needs(plan, instruction);
    bool is_atomic =
        has_any(instruction, (const char *const[]){"relaxed", "acquire", "release", NULL});
    if (!is_scalar_or_vector(instruction))
        return ICUDA_UNRACED | (access->kind == CHECK_READ ? 0 : ICUDA_GIVES_VALUE);
    if (access->kind == CHECK_READ)
        return (is_atomic ? ICUDA_PEEK : ICUDA_READ) | needs;
    if (access->kind == CHECK_WRITE)
        return (is_atomic ? ICUDA_ATOMIC : ICUDA_WRITE) | ICUDA_GIVES_VALUE;
    if (ptx_has(instruction, "exch"))
        return ICUDA_ATOMIC | ICUDA_GIVES_VALUE;
    return (ptx_has(instruction, "cas") ? ICUDA_PEEK : ICUDA_ATOMIC) | needs;
}

// With a fence, a flag or a lock can be made of atomics or of volatile variables.
static bool may_order(const FullPlan *plan, const CheckedAccess *access) {
    const PtxInstruction *instruction = access->instruction;
    return has_any(instruction, (const char *const[]){"acquire", "release", "acq_rel", NULL}) ||
           (plan->has_fences &&
            (access->kind == CHECK_ATOMIC ||
             has_any(instruction, (const char *const[]){"volatile", "relaxed", NULL})));
}

bool full_plan_follows(const CheckedAccess *access) {
    return is_followed(access) && access->space != PTX_LOCAL && access->space != PTX_CONST;
}

static bool is_assigned_twice(const PtxFunction *function, const PtxOperand *operand) {
    for (size_t i = 0; i < operand->item_count; i++)
        if (is_assigned_twice(function, &operand->items[i]))
            return true;
    unsigned count = 0;
    for (size_t i = 0; operand->kind == PTX_REGISTER && i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        count += instruction->operand_count && instruction->operands->kind == PTX_REGISTER &&
                 instruction->operands->index == operand->index;
    }
    return count > 1;
}

static bool may_be_merged(const FullPlan *plan, const PtxInstruction *store) {
    return plan->has_barriers && instruction_is(store, "st") && is_in_entry(plan, store) &&
           is_assigned_twice(plan->program->entry, &store->operands[1]);
}

unsigned full_plan_traits(const FullPlan *plan, const CheckedAccess *access) {
    unsigned space = access->space == PTX_SHARED   ? ICUDA_IN_SHARED
                     : access->space == PTX_GLOBAL ? ICUDA_IN_GLOBAL
                                                   : 0;
    unsigned role = role_of(plan, access);
    if (plan->hides_ordering)
        role = (role & ~(unsigned)ICUDA_KIND_MASK) | ICUDA_UNRACED;
    if (may_be_merged(plan, access->instruction))
        role |= ICUDA_MAY_BE_MERGED;
    return space | role | (may_order(plan, access) ? ICUDA_ORDERS : 0);
}

static bool shares_register(const PtxOperand *loaded, const PtxOperand *operand) {
    for (size_t i = 0; i < loaded->item_count; i++)
        if (shares_register(&loaded->items[i], operand))
            return true;
    return loaded->kind == PTX_REGISTER && operands_mention(operand, 1, loaded->index);
}

// The instruction `distance` from this one, or NULL.
static const PtxInstruction *neighbour(const FullPlan *plan, const PtxInstruction *instruction,
                                       int distance) {
    int64_t site = (int64_t)full_plan_site(plan, instruction) + distance;
    const PtxInstruction *other =
        site > 0 && site < plan->sites->len ? plan->sites->pdata[site] : 0;
    return other && (uintptr_t)other - (uintptr_t)instruction ==
                        (uintptr_t)distance * sizeof *instruction
               ? other
               : NULL;
}

static bool is_only_stored(const FullPlan *plan, const PtxInstruction *load) {
    for (int distance = 1; distance < 4 * COPY_REACH; distance++) {
        const PtxInstruction *later = neighbour(plan, load, distance);
        for (size_t i = 1; later && i < later->operand_count; i++)
            if (shares_register(&load->operands[0], &later->operands[i]))
                return instruction_is(later, "st") || instruction_is(later, "mov") ||
                       instruction_is(later, "prmt");
    }
    return true;
}

static bool loads_from_same_object(const PtxInstruction *load, const PtxInstruction *other) {
    if (!other || !instruction_is(other, "ld") || other->space != load->space ||
        other->operand_count < 2 || other->operands[1].kind != PTX_ADDRESS)
        return false;
    const PtxOperand *a = load->operands[1].items, *b = other->operands[1].items;
    const PtxLocation *here = load->location, *there = other->location;
    return a->kind == b->kind && a->index == b->index && a->variable == b->variable &&
           (!here || !there || here->line == there->line);
}

// A struct is copied in pieces, of which some may be all padding. Such a piece is only stored
// again, and the same line loads its neighbours through the same pointer.
LoadedValue full_plan_loaded_value(const FullPlan *plan, const CheckedAccess *access) {
    const PtxInstruction *load = access->instruction;
    int64_t begin = 0, end = (int64_t)access->bytes; // From the load's own address.
    bool is_copied = instruction_is(load, "ld") && is_only_stored(plan, load);
    for (int distance = -COPY_REACH; is_copied && distance <= COPY_REACH; distance++) {
        const PtxInstruction *other = neighbour(plan, load, distance);
        int64_t apart;
        if (!loads_from_same_object(load, other) ||
            __builtin_sub_overflow(other->operands[1].offset, access->address->offset, &apart) ||
            apart < -COPY_REACH / 4 || apart > COPY_REACH / 4)
            continue;
        size_t bytes = ptx_type_bytes(other->types[0]) * ptx_vector_length(other);
        begin = MIN(begin, apart);
        end = MAX(end, apart + (int64_t)bytes);
    }
    return (LoadedValue){(unsigned)-begin, (unsigned)(end - begin)};
}

#include "runtime/shared/twin/folds.h"

#include <inttypes.h>

#include "runtime/shared/twin/instructions.h"
#include "runtime/shared/twin/own_line.h"

typedef struct {
    const json_t *places;
    size_t *set_at;     // By register: one more than the latest instruction that set it.
    GHashTable *firsts; // From what they have in common to the first of some sites.
    GHashTable *folds;
} Folder;

static bool may_fold(const CheckSite *site) {
    const PtxOperand *address = site->access.address;
    return address->items->kind == PTX_REGISTER && !site->access.is_in_cluster &&
           !site->access.map && address->offset >= INT32_MIN && address->offset <= INT32_MAX;
}

static void describe_value(const Folder *folder, const PtxOperand *operand, GString *out) {
    if (operand && operand->kind == PTX_REGISTER)
        g_string_append_printf(out, "%d %d@%zu", operand->negated, operand->index,
                               folder->set_at[operand->index]);
    else if (operand)
        g_string_append_printf(out, "%" PRIu64, operand->bits);
    g_string_append_c(out, ',');
}

static char *describe(const Folder *folder, const CheckSite *site) {
    const CheckedAccess *access = &site->access;
    const PtxLocation *line = own_line_find(folder->places, access->instruction->location);
    GString *out = g_string_new(NULL);
    describe_value(folder, access->address->items, out);
    describe_value(folder, access->instruction->guard, out);
    describe_value(folder, access->byte_count, out);
    describe_value(folder, access->stride, out);
    g_string_append_printf(out, "%d %zu %zu, %d %d %d %zu %zu %zu %u, %zu, %d %s", site->kind,
                           site->origin.start, site->origin.bytes, access->kind, access->space,
                           access->type, access->bytes, access->alignment, access->rows,
                           access->lanes, (size_t)access->address->offset % access->alignment,
                           line ? line->line : 0, line ? line->file : "");
    return g_string_free(out, false);
}

static void fold(Folder *folder, const CheckSite *site) {
    g_autofree char *common = describe(folder, site);
    const CheckSite *first = g_hash_table_lookup(folder->firsts, common);
    if (!first)
        g_hash_table_insert(folder->firsts, g_steal_pointer(&common), (void *)(first = site));
    g_hash_table_insert(folder->folds, (void *)site, g_array_new(false, false, sizeof(int64_t)));
    GArray *offsets = g_hash_table_lookup(folder->folds, first);
    int64_t offset = site->access.address->offset - first->access.address->offset;
    for (guint i = 0; i < offsets->len; i++)
        if (g_array_index(offsets, int64_t, i) == offset)
            return;
    g_array_append_val(offsets, offset);
}

static void note_set(Folder *folder, const PtxOperand *target, size_t index) {
    if (target->kind == PTX_REGISTER)
        folder->set_at[target->index] = index + 1;
    for (size_t i = 0; i < target->item_count; i++)
        note_set(folder, &target->items[i], index);
}

GHashTable *folds_find(const FunctionFacts *code, const Fate *fates, const json_t *places) {
    g_autofree size_t *set_at = g_new0(size_t, code->function->register_count);
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Folder folder = {places, set_at, firsts,
                     g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    for (size_t i = 0; i < code->function->instruction_count; i++) {
        const PtxInstruction *instruction = &code->function->instructions[i];
        // A thread that comes to the first must be sure to come to the others.
        if (code->flow.blocks[code->flow.block_of[i]].first == i ||
            instruction_callee(instruction) || instruction_fails(instruction))
            g_hash_table_remove_all(firsts);
        for (int j = 0; fates[i] != FATE_KEPT && j < code->steps[i].count; j++)
            if (may_fold(&code->steps[i].sites[j]))
                fold(&folder, &code->steps[i].sites[j]);
        if (instruction_target(instruction))
            note_set(&folder, instruction_target(instruction), i);
    }
    return folder.folds;
}

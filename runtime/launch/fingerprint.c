#include "runtime/launch/fingerprint.h"

#include <string.h>

#include "runtime/memory/slots.h"
#include "runtime/shared/text.h"

enum { KEPT_DIGITS = 16 };

typedef struct {
    GChecksum *sum;
    GPtrArray *functions; // The kernel and all that it calls, in order of first mention.
} Walk;

static void add_number(Walk *walk, uint64_t number) {
    g_checksum_update(walk->sum, (const guchar *)&number, sizeof number);
}

static void add_text(Walk *walk, const char *text) {
    g_checksum_update(walk->sum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void add_function(Walk *walk, const PtxFunction *function) {
    guint position = walk->functions->len;
    if (!g_ptr_array_find(walk->functions, function, &position))
        g_ptr_array_add(walk->functions, (void *)function);
    add_number(walk, position);
}

// The names of labels and variables are numbered through the whole module, and a device variable's
// address changes when it is declared again, so none of these is added.
static void add_operand(Walk *walk, const PtxOperand *operand) {
    add_number(walk, 2 * (uint64_t)operand->kind + operand->negated);
    add_number(walk, slots_contain(operand->bits) ? 0 : operand->bits);
    add_number(walk, (uint64_t)operand->offset);
    if (operand->kind == PTX_REGISTER || operand->kind == PTX_LABEL)
        add_number(walk, (uint64_t)operand->index);
    else if (operand->kind == PTX_SPECIAL)
        add_text(walk, operand->name);
    else if (operand->kind == PTX_VARIABLE)
        add_number(walk, operand->variable->bytes);
    else if (operand->kind == PTX_FUNCTION)
        add_function(walk, operand->function);
    for (size_t i = 0; i < operand->item_count; i++)
        add_operand(walk, &operand->items[i]);
}

static void add_body(Walk *walk, const PtxFunction *function) {
    if (!function->has_body)
        add_text(walk, function->name);
    add_number(walk, function->max_threads[0]);
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        add_text(walk, instruction->spelling);
        if (instruction->guard)
            add_operand(walk, instruction->guard);
        for (size_t j = 0; j < instruction->operand_count; j++)
            add_operand(walk, &instruction->operands[j]);
    }
}

static char *digest_of(const PtxFunction *entry) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    Walk walk = {sum, functions};
    add_function(&walk, entry);
    for (guint i = 0; i < functions->len; i++)
        add_body(&walk, functions->pdata[i]);
    return g_strndup(g_checksum_get_string(sum), KEPT_DIGITS);
}

// From the name of each kernel to its fingerprint.
static GHashTable *read_module(const PtxModule *module) {
    GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < module->function_count; i++) {
        const PtxFunction *function = module->functions[i];
        if (!function->is_entry)
            continue;
        char *name = text_kernel_name(function->name);
        bool is_shared = g_hash_table_contains(by_name, name);
        g_hash_table_insert(by_name, name, is_shared ? NULL : digest_of(function));
    }
    return by_name;
}

const char *fingerprint_of(const LoadedKernel *kernel) {
    static GHashTable *modules; // By their addresses, since they are never freed.
    if (!kernel->ptx)
        return NULL;
    if (!modules)
        modules = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(modules, kernel->ptx))
        g_hash_table_insert(modules, (void *)kernel->ptx, read_module(kernel->ptx));
    return g_hash_table_lookup(g_hash_table_lookup(modules, kernel->ptx), kernel->limits.name);
}

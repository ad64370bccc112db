#include "runtime/shared/ptx/names.h"

#include <string.h>

enum { MAX_DIGITS = 10 }; // Of a register's number.

typedef struct Binding {
    const char *name;
    GHashTable *table; // The one that it is in.
    struct Binding *hidden;
    int depth;
    PtxOperand meaning;
    PtxType type; // These three are for registers; a lone one is a family of one.
    uint32_t count;
    GHashTable *indices; // From the number of each one in use to its index, plus one.
} Binding;

struct PtxNames {
    GHashTable *whole, *prefixes; // To the innermost Binding.
    GPtrArray *bindings;          // In the order of their declarations.
    int depth;
    GArray *registers;
    GString *stem;
};

static void binding_free(void *data) {
    Binding *binding = data;
    g_clear_pointer(&binding->indices, g_hash_table_unref);
    g_free(binding);
}

PtxNames *ptx_names_new(void) {
    PtxNames names = {.whole = g_hash_table_new(g_str_hash, g_str_equal),
                      .prefixes = g_hash_table_new(g_str_hash, g_str_equal),
                      .bindings = g_ptr_array_new_with_free_func(binding_free),
                      .registers = g_array_new(false, false, sizeof(PtxRegister)),
                      .stem = g_string_new("")};
    return g_memdup2(&names, sizeof names);
}

void ptx_names_free(PtxNames *names) {
    g_hash_table_unref(names->whole);
    g_hash_table_unref(names->prefixes);
    g_ptr_array_unref(names->bindings);
    g_array_unref(names->registers);
    g_string_free(names->stem, true);
    g_free(names);
}

void ptx_names_open_scope(PtxNames *names) {
    names->depth++;
}

void ptx_names_close_scope(PtxNames *names) {
    names->depth--;
    while (names->bindings->len) {
        Binding *last = names->bindings->pdata[names->bindings->len - 1];
        if (last->depth <= names->depth)
            return;
        g_hash_table_insert(last->table, (char *)last->name, last->hidden);
        g_ptr_array_remove_index(names->bindings, names->bindings->len - 1);
    }
}

static void bind(PtxNames *names, Binding binding) {
    Binding *earlier = g_hash_table_lookup(binding.table, binding.name);
    binding.hidden = earlier && earlier->depth == names->depth ? earlier->hidden : earlier;
    binding.depth = names->depth;
    Binding *kept = g_memdup2(&binding, sizeof binding);
    g_ptr_array_add(names->bindings, kept);
    g_hash_table_insert(binding.table, (char *)binding.name, kept);
}

void ptx_names_declare(PtxNames *names, const char *name, PtxOperand meaning) {
    bind(names, (Binding){name, names->whole, .meaning = meaning});
}

void ptx_names_declare_register(PtxNames *names, const char *name, PtxType type) {
    bind(names, (Binding){name, names->whole, .meaning.kind = PTX_SPECIAL, .type = type});
}

void ptx_names_declare_registers(PtxNames *names, const char *prefix, uint32_t count,
                                 PtxType type) {
    bind(names, (Binding){prefix, names->prefixes, .meaning.kind = PTX_SPECIAL, .type = type,
                          .count = count});
}

// The innermost binding of names->stem, which this shortens. A prefix may itself end in digits.
static Binding *find_binding(PtxNames *names, uint32_t *number) {
    GString *stem = names->stem;
    Binding *best = g_hash_table_lookup(names->whole, stem->str);
    uint64_t value = 0, scale = 1;
    for (int i = 0; i < MAX_DIGITS && stem->len && g_ascii_isdigit(stem->str[stem->len - 1]); i++) {
        value += scale * (uint64_t)(stem->str[stem->len - 1] - '0');
        scale *= 10;
        g_string_truncate(stem, stem->len - 1);
        Binding *family = g_hash_table_lookup(names->prefixes, stem->str);
        while (family && value >= family->count)
            family = family->hidden;
        if (family && (!best || family->depth > best->depth)) {
            best = family;
            *number = (uint32_t)value;
        }
    }
    return best;
}

static int register_index(PtxNames *names, Binding *binding, uint32_t number, const char *name) {
    if (!binding->indices)
        binding->indices = g_hash_table_new(NULL, NULL);
    int ordinal = GPOINTER_TO_INT(g_hash_table_lookup(binding->indices, GUINT_TO_POINTER(number)));
    if (!ordinal) {
        PtxRegister found = {name, binding->type};
        ordinal = (int)g_array_append_val(names->registers, found)->len;
        g_hash_table_insert(binding->indices, GUINT_TO_POINTER(number), GINT_TO_POINTER(ordinal));
    }
    return ordinal - 1;
}

PtxOperand ptx_names_find(PtxNames *names, const char *name) {
    g_string_append_len(g_string_truncate(names->stem, 0), name, (gssize)strcspn(name, "."));
    uint32_t number = 0;
    Binding *binding = find_binding(names, &number);
    PtxOperand found = binding ? binding->meaning : (PtxOperand){.kind = PTX_SPECIAL};
    if (binding && binding->type != PTX_NO_TYPE)
        found = (PtxOperand){PTX_REGISTER, .index = register_index(names, binding, number, name)};
    found.name = name;
    return found;
}

GArray *ptx_names_take_registers(PtxNames *names) {
    GArray *registers = names->registers;
    names->registers = g_array_new(false, false, sizeof(PtxRegister));
    return registers;
}

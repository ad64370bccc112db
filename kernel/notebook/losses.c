#include "kernel/notebook/losses.h"

#include "kernel/notebook/values.h"
#include "kernel/source/unit/view.h"
#include "runtime/shared/allocation.h"
#include "runtime/shared/text.h"

enum { NAMES_SHOWN = 20 };

typedef enum { PINNED, MANAGED, UNSHARED, MEMORY_KINDS } MemoryKind;

static const char *const memory_names[MEMORY_KINDS] = {
    [PINNED] = "pinned memory",
    [MANAGED] = "managed memory",
    [UNSHARED] = "device memory that this device cannot hand to another process",
};

// Returns whether device arrays are among them.
static bool add_lost_memory(const GArray *allocations, Error *err) {
    uint64_t bytes[MEMORY_KINDS] = {0};
    for (guint i = 0; i < allocations->len; i++) {
        const Allocation *lost = &g_array_index(allocations, Allocation, i);
        bytes[lost->kind == ALLOCATION_PINNED    ? PINNED
              : lost->kind == ALLOCATION_MANAGED ? MANAGED
                                                 : UNSHARED] += lost->size;
    }
    for (MemoryKind kind = 0; kind < MEMORY_KINDS; kind++) {
        g_autofree char *size = text_bytes(bytes[kind]);
        if (bytes[kind])
            error_add_line(err, "  Lost: %s of %s.", size, memory_names[kind]);
    }
    return bytes[UNSHARED] > 0;
}

static bool storage_is_among(const GArray *allocations, const Item *device_variable) {
    g_autofree char *name = item_full_name(device_variable);
    for (guint i = 0; i < allocations->len; i++) {
        const Allocation *lost = &g_array_index(allocations, Allocation, i);
        if (lost->kind == ALLOCATION_VARIABLE && g_str_equal(lost->name, name))
            return true;
    }
    return false;
}

static bool is_lost(const Notebook *notebook, const GArray *allocations, const Item *variable) {
    const Declaration *declaration = &variable->declaration;
    if (!variable->value)
        return declaration_has(declaration, "__managed__") ||
               storage_is_among(allocations, variable);
    // These handles are plain integers.
    if (declaration_has(declaration, "cufftHandle cudaTextureObject_t cudaSurfaceObject_t"))
        return true;
    return !variable->value->only_numbers && !values_is_numbers(notebook->scope, variable) &&
           worker_link_holds_host_address(notebook->link, variable->value->address,
                                          variable->value->size);
}

static void lose(const Request *request, Item *variable, const Error *cause) {
    variable->lost = g_strdup_printf("what it held went with the %s in %s; declare it again",
                                     error_name(cause->kind), request->label);
    if (variable->value)
        worker_link_release_variable(request->notebook->link, variable->value->address,
                                     variable->value->size);
}

// Only a `static` before a plain declaration: constants and shared memory hold no state.
static bool has_static_state(const Item *item) {
    if (item->kind != ITEM_FUNCTION)
        return item->kind == ITEM_VERBATIM && view_has_static_state(item) &&
               !declaration_has(&item->declaration, "const");
    Span all = item_span(item);
    bool in_body = false;
    for (const Token *token = all.begin; token < all.end; token++) {
        in_body |= token_is(token, "{");
        if (in_body && token_in(token, "static thread_local") &&
            !token_in(token + 1, "const constexpr __shared__") &&
            !token_is(token - 1, "__shared__"))
            return true;
    }
    return false;
}

static void add_names(Error *err, const char *heading, const GPtrArray *items) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < MIN(items->len, NAMES_SHOWN); i++) {
        g_autofree char *name = item_full_name(items->pdata[i]);
        g_string_append_printf(names, "%s%s", i ? ", " : "", name);
    }
    if (items->len > NAMES_SHOWN)
        g_string_append_printf(names, " and %u more", items->len - NAMES_SHOWN);
    if (items->len > 0)
        error_add_line(err, "  %s %s.", heading, names->str);
}

void losses_report(const void *context, const GArray *allocations, Error *err) {
    const Request *request = context;
    const Notebook *notebook = request->notebook;
    g_autoptr(GPtrArray) items = scope_items(notebook->scope);
    g_autoptr(GPtrArray) lost = g_ptr_array_new(), restarted = g_ptr_array_new();
    FOR_EACH (Item, item, items) {
        if (has_static_state(item))
            g_ptr_array_add(restarted, item);
        if (!values_has(item) || !is_lost(notebook, allocations, item))
            continue;
        lose(request, item, err);
        if (!g_str_has_prefix(item_name(item), "icuda_"))
            g_ptr_array_add(lost, item);
    }
    err->has_losses = lost->len || allocations->len;
    bool arrays_are_lost = add_lost_memory(allocations, err);
    add_names(err,
              allocations->len ? "Lost, with that memory or as they held host addresses or handles:"
                               : "Lost, because they held host addresses or handles:",
              lost);
    add_names(err, "Static variables start afresh in", restarted);
    error_add_line(err, "  Your definitions%s and %svariables are kept.",
                   arrays_are_lost ? "" : ", device arrays", lost->len ? "other " : "");
}

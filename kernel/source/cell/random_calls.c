#include "kernel/source/cell/random_calls.h"

static const struct {
    const char *name, *method;
} calls[] = {{"randu", "uniform"}, {"randn", "normal"}};

// A function that only the host can call is no candidate in a device expression.
static bool is_users(const Scope *scope, const Mentions *around, const char *name) {
    const GPtrArray *items = scope_find(scope, name);
    FOR_EACH (const Item, item, items)
        if (item->kind != ITEM_UNDEF && (item->kind != ITEM_FUNCTION || item->sides & SIDE_DEVICE))
            return true;
    return around && mentions_of(around, name) & MENTION_BOUND;
}

const char *random_calls_declare(const Builder *builder, const Uses *uses, const Mentions *around,
                                 const char *type, int rank) {
    g_autoptr(GString) lambdas = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (mentions_of(uses->mentions, calls[i].name) & MENTION_FREE &&
            !is_users(builder->scope, around, calls[i].name))
            g_string_append_printf(lambdas, " auto %s = [&] { return icuda_random.%s(); };",
                                   calls[i].name, calls[i].method);
    if (lambdas->len == 0)
        return NULL;
    Strings *strings = builder->cell->strings;
    const char *position = "icuda_fill.index(icuda_at, 0)";
    for (int axis = 1; axis < rank; axis++)
        position = strings_printf(strings,
                                  "(%s) * icuda_fill.extents[%d] + icuda_fill.index(icuda_at, %d)",
                                  position, axis, axis);
    return strings_printf(strings, " icuda::Random<%s> icuda_random = {icuda_key, %s, 0};%s", type,
                          position, lambdas->str);
}

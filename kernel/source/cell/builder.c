#include "kernel/source/cell/builder.h"

#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/redefinition.h"

Item *builder_add(Builder *builder, ItemKind kind, Tokens *tokens) {
    Item *item = cell_add_item(builder->cell, kind, tokens);
    item->enclosure = builder->enclosure;
    return item;
}

Item *builder_add_terminated(Builder *builder, ItemKind kind, Span span) {
    Tokens *tokens = tokens_new();
    tokens_add_span(tokens, span);
    if (!token_is(span.end - 1, ";") && !(kind == ITEM_FUNCTION && token_is(span.end - 1, "}")))
        tokens_add_code(tokens, builder->cell->strings, span.end - 1, ";");
    return builder_add(builder, kind, tokens);
}

void builder_add_name(Builder *builder, GPtrArray *names, const char *name) {
    if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, (void *)strings_copy(builder->cell->strings, name, -1));
}

void builder_define(Builder *builder, Item *item) {
    if (item->names->len > 0)
        redefinition_apply(builder->scope, item, NULL);
}

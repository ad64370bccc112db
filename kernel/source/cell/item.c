#include "kernel/source/cell/item.h"

#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"

static void free_item(void *data) {
    Item *item = data;
    g_array_unref(item->tokens);
    g_ptr_array_unref(item->names);
    g_ptr_array_unref(item->owners);
    macro_free(item->macro);
    g_free(item->value);
    json_decref(item->sizes);
    g_free(item->layout);
    g_free(item->lost);
    g_free(item);
}

Cell *cell_new(unsigned serial) {
    Cell *cell = g_rc_box_new(Cell);
    *cell = (Cell){.serial = serial,
                   .strings = strings_new(),
                   .items = g_ptr_array_new_with_free_func(free_item),
                   .macro_history = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                                          (GDestroyNotify)g_ptr_array_unref),
                   .headers = json_object()};
    return cell;
}

static void repeat_macro_history(void *name, void *events, void *data) {
    Cell *cell = data;
    GPtrArray *own = g_ptr_array_new();
    FOR_EACH (const Item, event, (GPtrArray *)events)
        g_ptr_array_add(own, cell->items->pdata[(uint32_t)event->position]);
    g_hash_table_insert(cell->macro_history, name, own);
}

Cell *cell_repeat(Cell *original, const char *original_label, unsigned serial, const char *label) {
    Cell *cell = cell_new(serial);
    cell->original = cell_ref(original);
    cell->id = original->id;
    cell->original_label = strings_copy(cell->strings, original_label, -1);
    cell->label = strings_copy(cell->strings, label, -1);
    g_ptr_array_set_free_func(cell->items, g_free);
    FOR_EACH (const Item, model, original->items) {
        Item *item = g_memdup2(model, sizeof *model);
        item->cell = cell;
        item->position = item->order = (uint64_t)serial << 32 | cell->items->len;
        item->lost = NULL;
        g_ptr_array_add(cell->items, item);
    }
    g_hash_table_foreach(original->macro_history, repeat_macro_history, cell);
    return cell;
}

Cell *cell_ref(Cell *cell) {
    return g_rc_box_acquire(cell);
}

static void clear_cell(void *data) {
    Cell *cell = data;
    g_hash_table_unref(cell->macro_history);
    g_ptr_array_unref(cell->items);
    json_decref(cell->headers);
    json_decref(cell->loads);
    json_decref(cell->premises);
    g_clear_pointer(&cell->source, g_array_unref);
    g_clear_pointer(&cell->written, g_array_unref);
    json_decref(cell->objects);
    g_clear_pointer(&cell->first_reading, cell_unref);
    g_string_chunk_free(cell->strings);
    g_clear_pointer(&cell->original, cell_unref);
}

void cell_unref(Cell *cell) {
    g_rc_box_release_full(cell, clear_cell);
}

uint64_t cell_next_position(const Cell *cell) {
    return (uint64_t)cell->serial << 32 | cell->items->len;
}

Item *cell_add_item(Cell *cell, ItemKind kind, Tokens *tokens) {
    uint64_t position = cell_next_position(cell);
    Item *item = g_new(Item, 1);
    *item = (Item){.kind = kind,
                   .cell = cell,
                   .position = position,
                   .order = position,
                   .tokens = tokens,
                   .enclosure = {"", "", ""},
                   .names = g_ptr_array_new(),
                   .owners = g_ptr_array_new()};
    for (guint i = 0; i < tokens->len; i++)
        item->sides |= g_array_index(tokens, Token, i).sides;
    g_ptr_array_add(cell->items, item);
    return item;
}

Span item_span(const Item *item) {
    return tokens_span(item->tokens);
}

const char *item_name(const Item *item) {
    return item->names->len ? item->names->pdata[0] : "";
}

char *item_full_name(const Item *item) {
    return g_strconcat(item->enclosure.path, item_name(item), NULL);
}

const char *item_label(const Item *item) {
    const char *label = item_span(item).begin->label;
    const Cell *cell = item->cell;
    return cell->original && g_str_equal(label, cell->original_label) ? cell->label : label;
}

char *item_place(const Item *item) {
    return g_strdup_printf("%s:%d", item_label(item), item_span(item).begin->line);
}

const char *item_type(const Item *item) {
    return item->value ? item->value->type : "";
}

bool item_declares(const Item *item, const char *name) {
    return g_ptr_array_find_with_equal_func(item->names, name, g_str_equal, NULL);
}

bool item_holds_lambda(const Item *item) {
    return strchr(item_type(item), '{'); // As in "{lambda(int)#1}".
}

bool item_is_template(const Item *item) {
    return item->declaration.templates.end > item->declaration.templates.begin;
}

bool item_is_namespace(const Item *item) {
    return item->kind == ITEM_TYPE && !item->declaration.has_type;
}

bool item_is_fixed(const Item *item) {
    return item->kind == ITEM_MACRO || item->kind == ITEM_CONSTANT || item->kind == ITEM_TYPE ||
           declaration_has(&item->declaration, "constexpr") ||
           (item->kind == ITEM_VERBATIM && declaration_has(&item->declaration, "const"));
}

bool item_has_storage(const Item *item) {
    return item->kind == ITEM_VARIABLE || item->kind == ITEM_DEVICE_VARIABLE;
}

bool item_is_step(const Item *item) {
    return item->kind == ITEM_VARIABLE || item->kind == ITEM_STATEMENT || item->kind == ITEM_RESULT;
}

bool item_lasts(const Item *item) {
    return item->names->len > 0 && !(item->is_kernel && text_kernel_is_ours(item_name(item)));
}

static int compare_orders(const void *a, const void *b) {
    return compare_numbers((*(Item *const *)a)->order, (*(Item *const *)b)->order);
}

void items_sort(GPtrArray *items) {
    g_ptr_array_sort(items, compare_orders);
}

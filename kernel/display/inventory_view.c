#include "kernel/display/inventory_view.h"

#include "kernel/display/array_text.h"
#include "kernel/display/bundle.h"
#include "kernel/display/table.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

enum { SHOWN_UNNAMED_ARRAYS = 100 };

static bool has_name(const json_t *array) {
    return *json_get_string(array, "name");
}

static void add_array(Table *table, const json_t *array) {
    const char *declared_as = json_get_string(array, "declared_as");
    const char *memory = json_get_string(array, "memory");
    g_autofree char *shape = array_text_shape(json_object_get(array, "shape"));
    g_autofree char *size = text_bytes((uint64_t)json_get_int(array, "bytes"));
    if (has_name(array))
        table_cell(table, "%s", json_get_string(array, "name"));
    else
        table_cell(table, "(unnamed%s%s)", *declared_as ? ", was " : "", declared_as);
    table_cell(table, "%s", json_get_string(array, "type"));
    table_cell(table, "%s%s", shape, json_get_bool(array, "column_major") ? " column-major" : "");
    table_cell(table, "%lld", (long long)json_get_int(array, "bytes"));
    table_cell(table, "%s", size);
    if (g_str_equal(memory, "device"))
        table_cell(table, "%d", (int)json_get_int(array, "device"));
    else
        table_cell(table, "%s", memory);
    table_cell(table, "%s", json_get_string(array, "where"));
}

// Returns how many rows it added.
static size_t add_arrays(Table *table, const json_t *arrays, bool named, uint64_t *bytes) {
    size_t added = 0, index;
    const json_t *array;
    json_array_foreach (arrays, index, array) {
        if (has_name(array) != named)
            continue;
        add_array(table, array);
        *bytes += (uint64_t)json_get_int(array, "bytes");
        added++;
    }
    return added;
}

json_t *inventory_view_arrays(const json_t *answer) {
    const json_t *arrays = json_object_get(answer, "arrays");
    Table *table = table_new((const char *[]){"name", "type", "shape", ">bytes", ">size", "device",
                                              "allocated at", NULL});
    uint64_t bytes = 0;
    size_t named = add_arrays(table, arrays, true, &bytes);
    size_t unnamed = add_arrays(table, arrays, false, &bytes);
    g_autofree char *total = text_bytes(bytes);

    table_limit(table, (unsigned)named + SHOWN_UNNAMED_ARRAYS);
    if (named + unnamed == 0)
        table_note(table, "No device arrays.");
    else if (named + unnamed > 1)
        table_note(table, "%s in all.", total);
    if (unnamed)
        table_note(table, "%%free --unnamed releases the %zu that no top-level pointer holds.",
                   unnamed);
    return table_finish(table);
}

json_t *inventory_view_devices(const json_t *answer) {
    Table *table = table_new((const char *[]){">device", "name", "architecture", ">multiprocessors",
                                              ">memory", "", NULL});
    size_t ordinal;
    const json_t *device;
    json_array_foreach (json_object_get(answer, "devices"), ordinal, device) {
        g_autofree char *memory = text_bytes((uint64_t)json_get_int(device, "memory_bytes"));
        table_cell(table, "%zu", ordinal);
        table_cell(table, "%s", json_get_string(device, "name"));
        table_cell(table, "sm_%d", (int)json_get_int(device, "arch"));
        table_cell(table, "%d", (int)json_get_int(device, "processors"));
        table_cell(table, "%s", memory);
        table_cell(table, "%s",
                   (size_t)json_get_int(answer, "current") == ordinal ? "current" : "");
    }
    return table_finish(table);
}

static void append_kernel(GString *text, const char *name, const json_t *kernel) {
    uint64_t registers = (uint64_t)json_get_int(kernel, "registers");
    uint64_t stack_bytes = (uint64_t)json_get_int(kernel, "stack_bytes");
    uint64_t spill_bytes = (uint64_t)json_get_int(kernel, "spill_bytes");
    g_string_append_printf(text, "%s: %d register%s, %lld bytes of shared memory", name,
                           (int)registers, text_plural(registers),
                           (long long)json_get_int(kernel, "shared_bytes"));
    if (stack_bytes)
        g_string_append_printf(text, ", %lld bytes of stack", (long long)stack_bytes);
    if (spill_bytes)
        g_string_append_printf(text, ", %lld bytes of spills\n", (long long)spill_bytes);
    else
        g_string_append(text, ", no spills\n");
}

json_t *inventory_view_kernels(const json_t *kernels) {
    g_autoptr(GString) text = g_string_new(NULL);
    size_t index;
    const json_t *kernel;
    json_array_foreach (kernels, index, kernel) {
        g_autofree char *name = text_kernel_name(json_get_string(kernel, "symbol"));
        if (!text_kernel_is_ours(name))
            append_kernel(text, name, kernel);
    }
    return text->len ? bundle_new(g_strndup(text->str, text->len - 1), NULL) : NULL;
}

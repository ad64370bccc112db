#include "kernel/display/inventory_view.h"

#include "kernel/display/array_text.h"
#include "kernel/display/bundle.h"
#include "kernel/display/table.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

static void add_array(Table *table, const ListedArray *array) {
    g_autofree char *shape = array_text_shape(array->shape, array->rank),
                    *size = text_bytes(array->bytes);
    if (*array->name)
        table_cell(table, "%s", array->name);
    else
        table_cell(table, "(unnamed%s%s)", *array->declared_as ? ", was " : "", array->declared_as);
    table_cell(table, "%s", array->type);
    table_cell(table, "%s%s", shape, array->column_major ? " column-major" : "");
    table_cell(table, "%llu", (unsigned long long)array->bytes);
    table_cell(table, "%s", size);
    if (array->kind == ALLOCATION_PINNED || array->kind == ALLOCATION_MANAGED)
        table_cell(table, "%s", array->kind == ALLOCATION_PINNED ? "pinned" : "managed");
    else
        table_cell(table, "%d", array->device);
    table_cell(table, "%s", array->where);
}

json_t *inventory_view_arrays(const ArrayList *arrays) {
    Table *table = table_new((const char *[]){"name", "type", "shape", ">bytes", ">size", "device",
                                              "allocated at", NULL});
    LIST_EACH (ListedArray, array, arrays->shown)
        add_array(table, array);
    table_leave_out(table, arrays->count - arrays->shown.count);
    g_autofree char *total = text_bytes(arrays->bytes);
    if (arrays->count == 0)
        table_note(table, "No device arrays.");
    else if (arrays->count > 1)
        table_note(table, "%s in all.", total);
    if (arrays->unnamed)
        table_note(table, "%%free --unnamed releases the %llu that no top-level pointer holds.",
                   (unsigned long long)arrays->unnamed);
    return table_finish(table);
}

json_t *inventory_view_devices(const DeviceList *devices) {
    Table *table = table_new((const char *[]){">device", "name", "architecture", ">multiprocessors",
                                              ">memory", "", NULL});
    LIST_EACH (ListedDevice, device, devices->all) {
        int ordinal = (int)(device - devices->all.at);
        g_autofree char *memory = text_bytes(device->memory_bytes);
        table_cell(table, "%d", ordinal);
        table_cell(table, "%s", device->name);
        table_cell(table, "sm_%d", device->arch);
        table_cell(table, "%d", device->processors);
        table_cell(table, "%s", memory);
        table_cell(table, "%s", devices->current == ordinal ? "current" : "");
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

#include "kernel/source/unit/device_unit.h"

#include <string.h>

#include "kernel/source/unit/emission.h"
#include "kernel/source/unit/hidden_variables.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

static bool is_device_code(const Item *item) {
    if (item->kind == ITEM_CHECK || item->kind == ITEM_INCLUDE)
        return item->sides == SIDE_DEVICE;
    return !item_is_step(item) && item->kind != ITEM_MACRO &&
           span_has(item_span(item), "__global__ __device__ __constant__ __managed__");
}

Reach *device_unit_reach(const Reach *host) {
    g_autoptr(Reach) reach = reach_new(host->cell, host->scope, SIDE_DEVICE);
    FOR_EACH (Item, item, host->cell->items)
        if (is_device_code(item))
            reach_add(reach, item);
    FOR_EACH (const Part, part, host->parts) {
        Item *item = part->item;
        if (item->is_kernel || (item->kind == ITEM_DEVICE_VARIABLE && !item->lost))
            reach_add(reach, item);
    }
    return reach->parts->len > 0 ? g_steal_pointer(&reach) : NULL;
}

bool device_unit_has_templates(const Reach *reach) {
    FOR_EACH (const Part, part, reach->parts)
        if (part->item->is_kernel && item_is_template(part->item))
            return true;
    return false;
}

static char *variable_expression(const Part *part) {
    return g_strdup_printf("&%sicuda_v%d::%s", part->item->enclosure.path, part->number,
                           item_name(part->item));
}

static bool is_overloaded(const Reach *reach, const char *instance) {
    g_autofree char *qualified = g_strndup(instance, strcspn(instance, "<"));
    const char *colon = strrchr(qualified, ':');
    const GPtrArray *namesakes = scope_find(reach->scope, colon ? colon + 1 : qualified);
    int definitions = 0;
    FOR_EACH (const Item, item, namesakes)
        definitions += item->is_kernel && !item->is_prototype;
    return definitions > 1;
}

// How device code names the instance that a stub stands for; NULL if it is no instance.
static char *instance_expression(const Reach *reach, const char *stub) {
    g_autofree char *name = text_kernel_spelling(stub);
    if (!strchr(name, '<'))
        return NULL;
    g_autofree char *whole = text_demangle(stub);
    const char *found = strstr(whole, name), *parameters = found ? found + strlen(name) : NULL;
    // A parameter's type that depends on the template's arguments may not read back.
    if (!parameters || !is_overloaded(reach, name) || strstr(parameters, "::type"))
        return g_steal_pointer(&name);
    return g_strdup_printf("static_cast<void (*)%s>(%s)", parameters, name);
}

static void write_definitions(Reach *reach, Unit *unit) {
    reach_order(reach);
    g_autoptr(Printer) printer = emission_start(reach, unit);
    printer_line(printer, "#ifndef __NVCC__\n#define __NVCC__ 1\n#endif");
    FOR_EACH (const Part, part, reach->parts) {
        emission_define(printer, reach, part);
        if (part->item->kind == ITEM_DEVICE_VARIABLE) {
            g_autofree char *expression = variable_expression(part);
            json_array_append_new(unit->names, json_text(expression));
        }
    }
    printer_end_macros(printer);
}

void device_unit_write_instances(Reach *reach, const GPtrArray *spellings, Unit *unit) {
    FOR_EACH (const char, spelling, spellings)
        reach_add_types(reach, strchr(spelling, '<'));
    write_definitions(reach, unit);
    FOR_EACH (const char, spelling, spellings)
        json_array_append_new(unit->names, json_text(spelling));
}

void device_unit_write(Reach *reach, const GPtrArray *stubs, Unit *unit) {
    FOR_EACH (const char, stub, stubs) {
        g_autofree char *name = text_kernel_spelling(stub);
        reach_add_types(reach, name + strcspn(name, "<"));
    }
    write_definitions(reach, unit);
    FOR_EACH (const char, stub, stubs) {
        g_autofree char *expression = instance_expression(reach, stub);
        if (expression)
            json_array_append_new(unit->names, json_text(expression));
    }
}

static Space space_of(const Declaration *variable) {
    if (declaration_has(variable, "__constant__"))
        return SPACE_CONSTANT;
    return declaration_has(variable, "__managed__") ? SPACE_MANAGED : SPACE_GLOBAL;
}

void device_unit_add_variable(const Reach *reach, const Part *part, const char *symbol,
                              GArray *variables) {
    const Item *item = part->item;
    g_autofree char *name = item_full_name(item);
    ModuleVariable variable = {
        g_intern_string(name), g_intern_string(symbol ? symbol : ""), space_of(&item->declaration),
        (item->cell == reach->cell && !item->keeps_value) || reach->cell->is_program, 0};
    g_array_append_val(variables, variable);
}

GArray *device_unit_variables(const Reach *reach, const json_t *result) {
    GArray *variables = g_array_new(false, false, sizeof(ModuleVariable));
    FOR_EACH (const Part, part, reach->parts) {
        if (part->item->kind != ITEM_DEVICE_VARIABLE)
            continue;
        g_autofree char *expression = variable_expression(part);
        const char *symbol = json_get_string(json_object_get(result, "lowered"), expression);
        device_unit_add_variable(reach, part, symbol, variables);
    }
    hidden_variables_add(reach, result, variables);
    return variables;
}

// The two compilers may mangle a parameter's type apart; the kernel's name still tells. NULL if
// there is none, or several.
static const char *find_kernel(const json_t *kernels, const char *stub) {
    size_t i;
    const json_t *kernel;
    json_array_foreach (kernels, i, kernel)
        if (g_str_equal(json_get_string(kernel, "symbol"), stub))
            return stub;
    g_autofree char *wanted = text_kernel_spelling(stub);
    const char *found = NULL;
    json_array_foreach (kernels, i, kernel) {
        g_autofree char *name = text_kernel_spelling(json_get_string(kernel, "symbol"));
        if (g_str_equal(name, wanted) && found)
            return NULL;
        found = g_str_equal(name, wanted) ? json_get_string(kernel, "symbol") : found;
    }
    return found;
}

bool device_unit_has_kernels(const Reach *device, const GPtrArray *stubs) {
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (const Part, part, device->parts)
        g_hash_table_add(names, item_full_name(part->item));
    FOR_EACH (const char, stub, stubs) {
        g_autofree char *name = text_kernel_spelling(stub);
        name[strcspn(name, "<")] = '\0';
        if (!g_hash_table_contains(names, name))
            return false;
    }
    return stubs != NULL;
}

bool device_unit_has_instances(const Reach *reach, const GPtrArray *stubs, const json_t *result) {
    FOR_EACH (const char, stub, stubs) {
        g_autofree char *expression = instance_expression(reach, stub);
        if (expression && !find_kernel(json_object_get(result, "kernels"), stub))
            return false;
    }
    return true;
}

json_t *device_unit_stubs(const Reach *reach, const GPtrArray *stubs, const json_t *result) {
    json_t *symbols = json_object();
    FOR_EACH (const char, stub, stubs) {
        g_autofree char *expression = instance_expression(reach, stub);
        const json_t *lowered =
            expression ? json_object_get(json_object_get(result, "lowered"), expression) : NULL;
        const char *symbol = lowered ? json_string_value(lowered)
                                     : find_kernel(json_object_get(result, "kernels"), stub);
        if (symbol && symbol != stub)
            json_object_set_new(symbols, stub, json_string(symbol));
    }
    return symbols;
}

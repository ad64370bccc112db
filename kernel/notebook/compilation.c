#include "kernel/notebook/compilation.h"

#include <string.h>

#include "kernel/notebook/job.h"
#include "kernel/notebook/nvcc_route.h"
#include "kernel/notebook/quick_route.h"
#include "kernel/notebook/remarks.h"
#include "kernel/notebook/route.h"
#include "kernel/notebook/values.h"
#include "kernel/source/cell/constants.h"
#include "kernel/source/cell/spelled_arrays.h"
#include "kernel/source/unit/device_unit.h"
#include "kernel/source/unit/host_unit.h"
#include "kernel/source/unit/whole_unit.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

static bool is_whole(const Compilation *compilation) {
    return compilation->host->side == SIDE_BOTH;
}

// A compiler's error opens with its place, as in "In[3]:5: ".
static bool start_at_one_place(const Error *a, const Error *b) {
    g_autofree char *first = error_headline(a), *second = error_headline(b);
    const char *end = strstr(first, ": ");
    return end && strncmp(first, second, (size_t)(end - first) + strlen(": ")) == 0;
}

static bool build_by_either_route(const Request *request, Compilation *compilation, Error *err) {
    const char *reason = route_need_of_nvcc(compilation->host, compilation->device);
    if (reason)
        return nvcc_route_build(request, compilation, reason, err);
    if (quick_route_build(request, compilation, err)) {
        nvcc_route_foresee(request, compilation->host);
        return true;
    }
    if (err->kind != ERROR_COMPILE || !request->notebook->toolkit->nvcc ||
        reach_find_lost(compilation->host))
        return false;
    Blame blame = route_blame(request, compilation->host, compilation->device, err);
    if (blame == BLAME_CELL || (blame == BLAME_UNKNOWN && request->is_draft))
        return false;
    Error quick = {0};
    error_move(&quick, err);
    bool ok = nvcc_route_build_whole(request, compilation,
                                     "the quick compilers could not build this cell", err);
    // Where the compilers agree, the error reads as it would in any other cell.
    if (blame == BLAME_UNKNOWN && err->kind == ERROR_COMPILE && start_at_one_place(&quick, err))
        error_move(err, &quick);
    error_clear(&quick);
    return ok;
}

static bool is_made_afresh(const Item *item) {
    return item->kind == ITEM_CONSTANT && !item->cell->is_program &&
           !declaration_has(&item->declaration, "constexpr __device__ __constant__ __managed__");
}

// Unlike a variable that is lost, such a definition would not fail where it is used.
static bool check_definitions(const Compilation *compilation, Error *err) {
    const Reach *reach = compilation->host;
    g_autoptr(GPtrArray) parts = reach_all_parts(reach, compilation->device);
    FOR_EACH (const Part, part, parts) {
        const Item *item = part->item;
        if (item->lost && !item_has_storage(item))
            return values_fail_as_lost(item, err);
        if (item->cell != reach->cell && !reach->cell->is_program && is_made_afresh(item) &&
            !constants_is_repeatable(reach->scope, item))
            return error_set(
                err, ERROR_LOST_VALUE,
                "%s%s has lost its value: after an edit of what it is made from, it is "
                "no longer a constant; declare it again",
                item->enclosure.path, item_name(item));
    }
    return true;
}

bool compilation_build(const Request *request, const Cell *cell, const Scope *staged,
                       Compilation *compilation, Error *err) {
    compilation->host = host_unit_reach(cell, staged);
    compilation->device = device_unit_reach(compilation->host);
    if (!check_definitions(compilation, err))
        return false;
    if (build_by_either_route(request, compilation, err)) {
        remarks_show_warnings(request, compilation);
        return true;
    }
    // Code written for a variable's old type need not compile with its new one.
    const Item *lost = err->kind == ERROR_COMPILE ? reach_find_lost(compilation->host) : NULL;
    return lost ? values_fail_as_lost(lost, err) : false;
}

json_t *compilation_describe(const Request *request, const Compilation *compilation, Error *err) {
    g_autoptr(GString) text = g_string_new(compilation->source.text->str);
    Unit unit = compilation->source;
    unit.text = g_string_append(text, "\nstruct " UNIT_DESCRIBED ";\n");
    Build *build = is_whole(compilation)
                       ? compiler_start_whole(request->notebook->compiler, &unit,
                                              (int)json_get_int(compilation->library, "arch"),
                                              json_get_bool(compilation->library, "is_relocatable"))
                       : quick_route_start_host(request, compilation, unit, err);
    return build ? request_finish_build(request, build, err) : NULL;
}

json_t *compilation_describe_type(const Request *request, const char *spelling, Error *err) {
    Notebook *notebook = request->notebook;
    g_autoptr(Cell) empty = cell_new(++notebook->serial);
    g_autoptr(Reach) reach = reach_new(empty, notebook->scope, SIDE_HOST);
    reach_add_types(reach, spelling);
    reach_order(reach);
    g_auto(Unit) unit = {0};
    host_unit_write(reach, &unit);
    g_string_append_printf(unit.text,
                           "\nstruct " UNIT_DESCRIBED " { std::remove_cv_t<%s> value; };\n"
                           "ICUDA_EXPORT " UNIT_DESCRIBED " *icuda_use;\n",
                           spelling);
    return request_finish_build(request, compiler_start_host(notebook->compiler, &unit), err);
}

const char *compilation_route(const Compilation *compilation) {
    return is_whole(compilation) || (compilation->module && !compilation->device) ? "nvcc"
                                                                                  : "nvrtc";
}

static ModuleSpec describe_module(const Compilation *compilation, Store *store) {
    const json_t *built = compilation->module;
    ModuleSpec module = {
        json_get_string(built, "ptx"),     json_get_string(built, "cubin"),
        (int)json_get_int(built, "arch"),  json_get_bool(built, "is_relocatable"),
        json_object_get(built, "kernels"), .places = json_object_get(built, "places")};
    store_keep_list(store, &module.variables,
                    compilation->device ? device_unit_variables(compilation->device, built)
                                        : whole_unit_variables(compilation->host, built));
    return module;
}

RunSpec compilation_spec(const Compilation *compilation, Store *store) {
    const Reach *host = compilation->host;
    store_keep_json(store, json_incref(compilation->library));
    store_keep_json(store, json_incref(compilation->module));
    RunSpec run = {host->cell->is_program ? RUN_PROGRAM : RUN_CELL,
                   json_get_string(compilation->library, "library"),
                   json_object_get(compilation->library, "places"),
                   .statics = store_keep_json(store, host_unit_statics(host))};
    store_keep_list(store, &run.bindings, host_unit_bindings(host, store));
    // nvcc's constructors register the kernels, which the worker must know from the start.
    run.constructs_late = json_object_size(run.statics) && !is_whole(compilation);
    if (compilation->module)
        run.module = describe_module(compilation, store);
    if (compilation->device)
        run.stubs = store_keep_json(
            store, device_unit_stubs(compilation->device, compilation->stubs, compilation->module));
    if (run.kind == RUN_PROGRAM) {
        run.pointer_names = store_keep_json(store, json_object());
        FOR_EACH (const Part, part, host->parts)
            spelled_arrays_list_allocations(item_span(part->item), run.pointer_names);
    }
    return run;
}

static bool defines_kernel(const Cell *cell, const char *symbol) {
    g_autofree char *name = text_kernel_name(symbol);
    name[strcspn(name, "<")] = '\0';
    FOR_EACH (const Item, item, cell->items) {
        g_autofree char *own = item->is_kernel ? item_full_name(item) : NULL;
        if (own && g_str_equal(own, name))
            return true;
    }
    return false;
}

json_t *compilation_own_kernels(const Compilation *compilation) {
    json_t *own = json_array(), *kernel;
    size_t i;
    json_array_foreach (json_object_get(compilation->module, "kernels"), i, kernel)
        if (defines_kernel(compilation->host->cell, json_get_string(kernel, "symbol")))
            json_array_append(own, kernel);
    return own;
}

#include "kernel/notebook/recipe.h"

#include "kernel/notebook/route.h"
#include "kernel/source/unit/device_unit.h"
#include "kernel/source/unit/host_unit.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

GPtrArray *recipe_definitions(const Scope *scope, const char *name) {
    const char *colon = strrchr(name, ':');
    const GPtrArray *namesakes = scope_find(scope, colon ? colon + 1 : name);
    GPtrArray *definitions = g_ptr_array_new();
    FOR_EACH (Item, item, namesakes) {
        g_autofree char *full_name = item_full_name(item);
        if (item->is_kernel && !item->is_prototype && g_str_equal(full_name, name))
            g_ptr_array_add(definitions, item);
    }
    return definitions;
}

static Reach *reach_kernel(const Cell *cell, const Scope *scope, const char *name, Side side) {
    Reach *reach = reach_new(cell, scope, side);
    g_autoptr(GPtrArray) definitions = recipe_definitions(scope, name);
    FOR_EACH (Item, item, definitions)
        reach_add(reach, item);
    return reach;
}

static json_t *pack_unit(const Unit *unit, bool is_relocatable) {
    return json_pack("{s:o, s:o, s:O, s:O, s:b}", "headers",
                     json_string_nocheck(unit->headers->str), "text",
                     json_string_nocheck(unit->text->str), "places", unit->places, "names",
                     unit->names, "is_relocatable", is_relocatable);
}

static json_t *whole_unit(const Reach *device, const char *name, const char *instance) {
    g_autoptr(Reach) reach = reach_kernel(device->cell, device->scope, name, SIDE_BOTH);
    g_autofree char *spelling = instance ? text_kernel_spelling(instance) : NULL;
    if (spelling)
        reach_add_types(reach, spelling + strcspn(spelling, "<"));
    reach_order(reach);
    g_auto(Unit) unit = {0};
    host_unit_write(reach, &unit);
    if (spelling)
        g_string_append_printf(unit.text, "\nvoid *icuda_instance = (void *)%s;\n", spelling);
    return pack_unit(&unit, route_needs_device_runtime(device));
}

// Lines that have only moved are no edit.
static json_t *digest_of(const Unit *unit) {
    g_autofree char *all = g_strconcat(unit->headers->str, unit->text->str, NULL);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    char *next = NULL;
    for (char *line = strtok_r(all, "\n", &next); line; line = strtok_r(NULL, "\n", &next))
        if (!g_str_has_prefix(line, "#line "))
            g_checksum_update(sum, (const guchar *)line, -1);
    return json_string(g_checksum_get_string(sum));
}

json_t *recipe_for_kernel(const Cell *cell, const Scope *scope, const char *name,
                          const char *instance, bool may_need_nvcc) {
    g_autoptr(Reach) host = reach_new(cell, scope, SIDE_HOST);
    g_autoptr(Reach) device = reach_kernel(cell, scope, name, SIDE_DEVICE);
    g_autoptr(GPtrArray) stubs = g_ptr_array_new();
    if (instance)
        g_ptr_array_add(stubs, (char *)instance);
    g_auto(Unit) unit = {0};
    device_unit_write(device, stubs, &unit);
    json_t *recipe = json_pack("{s:o}", "digest", digest_of(&unit));
    bool needs_nvcc = route_need_of_nvcc(host, device);
    if (!needs_nvcc)
        json_object_set_new(recipe, "nvrtc", pack_unit(&unit, false));
    if (!cell->is_program && (needs_nvcc || may_need_nvcc))
        json_object_set_new(recipe, "nvcc", whole_unit(device, name, instance));
    return recipe;
}

json_t *recipe_for_compilation(const Compilation *compilation) {
    g_auto(Unit) unit = {0};
    if (compilation->device) {
        g_autoptr(Reach) reach = device_unit_reach(compilation->host); // A reach is written once.
        device_unit_write(reach, compilation->stubs, &unit);
    } else {
        host_unit_write(compilation->host, &unit);
    }
    return json_pack("{s:o}", compilation_route(compilation),
                     pack_unit(&unit, json_get_bool(compilation->module, "is_relocatable")));
}

static json_t *build_unit(const Request *request, const json_t *packed, bool by_nvcc, Error *err) {
    int arch = 0;
    if (!request_arch(request, &arch, err))
        return NULL;
    g_autoptr(GString) headers = g_string_new(json_get_string(packed, "headers"));
    g_autoptr(GString) text = g_string_new(json_get_string(packed, "text"));
    Unit unit = {headers, text, json_object_get(packed, "places"),
                 .names = json_object_get(packed, "names")};
    Build *build = by_nvcc ? compiler_start_whole(request->notebook->compiler, &unit, arch,
                                                  json_get_bool(packed, "is_relocatable"))
                           : compiler_start_device(request->notebook->compiler, &unit, arch);
    if (by_nvcc && build_is_under_way(build))
        frontend_notice(&request->frontend, "Compiling with nvcc, which takes several seconds.");
    json_t *result = request_finish_build(request, build, err);
    if (result)
        json_object_set(result, "places", unit.places);
    return result;
}

json_t *recipe_build(const Request *request, const json_t *recipe, Error *err) {
    const json_t *quick = json_object_get(recipe, "nvrtc"),
                 *whole = json_object_get(recipe, "nvcc");
    if (quick) {
        json_t *result = build_unit(request, quick, false, err);
        if (result || !whole || err->kind != ERROR_COMPILE)
            return result;
        error_clear(err);
    }
    return build_unit(request, whole, true, err);
}

#include "kernel/notebook/compilation.h"

#include <string.h>

#include "kernel/notebook/preassembly.h"
#include "kernel/notebook/remarks.h"
#include "kernel/notebook/route.h"
#include "kernel/notebook/thrust_kernels.h"
#include "kernel/source/cell/constants.h"
#include "kernel/source/cell/spelled_arrays.h"
#include "kernel/source/unit/device_unit.h"
#include "kernel/source/unit/headers.h"
#include "kernel/source/unit/host_unit.h"
#include "kernel/source/unit/instances.h"
#include "kernel/source/unit/whole_unit.h"
#include "runtime/shared/image.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

// A unit on its way through a compiler.
typedef struct {
    Unit unit;
    Build *build;
    int arch;
} Job;

static void job_clear(Job *job) {
    build_cancel(job->build);
    unit_clear(&job->unit);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static bool finish_job(const Request *request, Job *job, Compilation *compilation, json_t **result,
                       Error *err) {
    bool is_cached = !build_is_under_way(job->build);
    gint64 began_us = g_get_monotonic_time();
    *result = request_finish_build(request, g_steal_pointer(&job->build), err);
    if (!is_cached)
        compilation->waited_us += g_get_monotonic_time() - began_us;
    return *result && json_object_set(*result, "places", job->unit.places) == 0;
}

static bool finish_library(const Request *request, Job *job, Compilation *compilation, Error *err) {
    if (!job->build)
        return true;
    if (!finish_job(request, job, compilation, &compilation->library, err))
        return false;
    compilation->source = job->unit;
    job->unit = (Unit){0};
    return true;
}

// NULL on an error.
static Build *start_host(const Request *request, const Compilation *compilation, Unit unit,
                         Error *err) {
    Compiler *compiler = request->notebook->compiler;
    int arch = 0;
    if (!(unit.thrust = compilation->thrust))
        return compiler_start_host(compiler, &unit);
    return request_arch(request, &arch, err) ? compiler_start_thrust_host(compiler, &unit, arch)
                                             : NULL;
}

static bool finish_host(const Request *request, Job *job, Compilation *compilation, Error *err) {
    if (!finish_library(request, job, compilation, err))
        return false;
    if (compilation->library && (compilation->device || compilation->thrust) && !compilation->stubs)
        compilation->stubs = image_list_stubs(json_get_string(compilation->library, "library"));
    return true;
}

static const Item *find_lost(const Reach *reach) {
    FOR_EACH (const Part, part, reach->parts)
        if (part->item->lost)
            return part->item;
    return NULL;
}

static bool fail_as_lost(const Item *variable, Error *err) {
    return error_set(err, ERROR_LOST_VALUE, "%s%s has lost its value: %s", variable->enclosure.path,
                     item_name(variable), variable->lost);
}

static bool start_device(const Request *request, Job *job, Error *err) {
    if (!request_arch(request, &job->arch, err))
        return false;
    job->build = compiler_start_device(request->notebook->compiler, &job->unit, job->arch);
    return true;
}

// A draft's twins are asked for in each pass, so that they go on.
static bool finish_device(const Request *request, Job *job, Compilation *compilation, Error *err) {
    Notebook *notebook = request->notebook;
    bool foresees = (build_is_under_way(job->build) || request->is_draft) && notebook->has_gpu &&
                    request_check_level(request) == CHECK_DEFAULT;
    if (foresees && !request->is_draft && preassembly_has_cores_to_look_ahead()) {
        gint64 began_us = g_get_monotonic_time();
        preassembly_look_ahead(notebook->compiler, &job->unit, job->arch, job->build,
                               request->frontend.interrupt_fd);
        compilation->waited_us += g_get_monotonic_time() - began_us;
    }
    if (!finish_job(request, job, compilation, &compilation->module, err)) {
        remarks_explain_device_error(compilation->device->scope, err);
        return false;
    }
    if (foresees)
        preassembly_start_twins(notebook->compiler, compilation->module, job->unit.places);
    return true;
}

static bool build_device(const Request *request, Compilation *compilation, Error *err) {
    g_auto(Job) job = {0};
    device_unit_write(compilation->device, compilation->stubs, &job.unit);
    return start_device(request, &job, err) && finish_device(request, &job, compilation, err);
}

static void forget_device_side(Compilation *compilation) {
    reach_free(compilation->device);
    compilation->device = device_unit_reach(compilation->host);
    json_decref(g_steal_pointer(&compilation->module));
}

// Templates. The device must hear of their instances, which only the host's library knows for sure.
// It starts on those that the text shows, or else on those of the last cell with such kernels.

static bool build_read_instances(const Request *request, const GPtrArray *spellings, Job *host,
                                 Compilation *compilation, Error *err) {
    g_auto(Job) job = {0};
    device_unit_write_instances(compilation->device, spellings, &job.unit);
    if (!start_device(request, &job, err))
        return false;
    bool is_built = finish_device(request, &job, compilation, err);
    if (!is_built && err->kind != ERROR_COMPILE)
        return false;
    error_clear(err);
    if (!finish_host(request, host, compilation, err))
        return false;
    if (is_built &&
        device_unit_has_instances(compilation->device, compilation->stubs, compilation->module))
        return true;
    forget_device_side(compilation);
    return build_device(request, compilation, err);
}

static bool are_same_stubs(const GPtrArray *a, const GPtrArray *b) {
    bool are_same = a && b && a->len == b->len;
    for (guint i = 0; are_same && i < a->len; i++)
        are_same = g_str_equal(a->pdata[i], b->pdata[i]);
    return are_same;
}

static bool has_their_kernels(const Reach *device, const GPtrArray *stubs) {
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

static bool build_last_instances(const Request *request, Job *host, Compilation *compilation,
                                 Error *err) {
    const GPtrArray *last = request->notebook->last_stubs;
    g_auto(Job) guess = {0};
    if (host->build && build_is_under_way(host->build) &&
        has_their_kernels(compilation->device, last)) {
        device_unit_write(compilation->device, last, &guess.unit);
        guess.unit.is_guess = true;
        if (!start_device(request, &guess, err))
            return false;
    }
    if (!finish_host(request, host, compilation, err))
        return false;
    if (guess.build && are_same_stubs(last, compilation->stubs))
        return finish_device(request, &guess, compilation, err);
    build_cancel(g_steal_pointer(&guess.build));
    forget_device_side(compilation);
    return build_device(request, compilation, err);
}

static bool build_templates(const Request *request, Job *host, Compilation *compilation,
                            Error *err) {
    g_autoptr(GPtrArray) spellings = instances_read(compilation->host);
    if (spellings)
        return build_read_instances(request, spellings, host, compilation, err);
    bool ok = build_last_instances(request, host, compilation, err);
    if (compilation->stubs && compilation->stubs->len > 0 && !request->is_draft) {
        g_clear_pointer(&request->notebook->last_stubs, g_ptr_array_unref);
        request->notebook->last_stubs = g_ptr_array_ref(compilation->stubs);
    }
    return ok;
}

// The two sides are built at once.
static bool build_sides(const Request *request, Compilation *compilation, Error *err) {
    const Reach *device = compilation->device;
    if (device && find_lost(device))
        return fail_as_lost(find_lost(device), err);
    g_auto(Job) host = {0};
    if (host_unit_is_needed(compilation->host->cell)) {
        host_unit_write(compilation->host, &host.unit);
        if (!(host.build = start_host(request, compilation, host.unit, err)))
            return false;
    }
    if (device && device_unit_has_templates(device))
        return build_templates(request, &host, compilation, err);
    return (!device || build_device(request, compilation, err)) &&
           finish_host(request, &host, compilation, err);
}

static bool is_whole(const Compilation *compilation) {
    return compilation->host->side == SIDE_BOTH;
}

static void announce_nvcc(const Request *request, const Build *build, const char *reason) {
    if (build_is_under_way(build))
        frontend_notice(&request->frontend,
                        "Compiling with nvcc, which takes several seconds, because %s.", reason);
}

// Replaces what there is of the split in `compilation`. `reason` is for the user, who has to wait.
static bool build_whole(const Request *request, Compilation *compilation, const char *reason,
                        Error *err) {
    bool is_relocatable = route_needs_device_runtime(compilation->device);
    Reach *reach = whole_unit_reach(compilation->host->cell, compilation->host->scope);
    compilation_clear(compilation);
    *compilation = (Compilation){.host = reach, .waited_us = compilation->waited_us};
    FOR_EACH (const Part, part, reach->parts)
        if (part->item->kind == ITEM_DEVICE_VARIABLE && part->item->lost)
            return fail_as_lost(part->item, err);
    int arch = 0;
    if (!request_arch(request, &arch, err))
        return false;
    g_auto(Job) job = {0};
    host_unit_write(reach, &job.unit);
    job.build = compiler_start_whole(request->notebook->compiler, &job.unit, arch, is_relocatable);
    announce_nvcc(request, job.build, reason);
    if (!finish_library(request, &job, compilation, err))
        return false;
    compilation->module = json_incref(compilation->library);
    return true;
}

// Thrust. The quick route is tried over a precompiled header, and the stubs in the host's library
// then tell which of Thrust's kernels the cell needs. A CompileError leaves the whole cell to nvcc.

typedef struct {
    const char *reason;
    const char *key; // Of thrust_kernels.h.
    int arch;
    Job nvcc; // With the whole unit.
} ThrustTry;

static bool leave_to_nvcc(Error *err) {
    return error_set(err, ERROR_COMPILE, "the cell needs nvcc");
}

// Thrust's kernels come from an earlier cell, or else from nvcc's device side alone.
static bool try_plain_cell(const Request *request, Compilation *compilation, ThrustTry *attempt,
                           Error *err) {
    Notebook *notebook = request->notebook;
    if (!build_sides(request, compilation, err))
        return false;
    const GPtrArray *stubs = compilation->stubs;
    if (!stubs || stubs->len == 0)
        return true;
    if (!thrust_kernels_have_lasting_names(stubs))
        return leave_to_nvcc(err);
    if ((compilation->module = thrust_kernels_find(notebook, attempt->key, stubs)))
        return true;
    Job *job = &attempt->nvcc;
    job->build = compiler_start_whole_device(notebook->compiler, &job->unit, attempt->arch);
    announce_nvcc(request, job->build, attempt->reason);
    if (!finish_job(request, job, compilation, &compilation->module, err))
        return false;
    if (!request->is_draft)
        thrust_kernels_keep(notebook, attempt->key, compilation->module);
    return thrust_kernels_are_in(compilation->module, stubs) || leave_to_nvcc(err);
}

// It may have only kernels of its own. nvcc starts meanwhile, so that a failed try costs no time,
// except for a draft, which is to use few cores.
static bool try_cell_with_code(const Request *request, Compilation *compilation, ThrustTry *attempt,
                               Error *err) {
    Job *job = &attempt->nvcc;
    if (!request->is_draft)
        job->build =
            compiler_start_whole(request->notebook->compiler, &job->unit, attempt->arch, false);
    if (build_sides(request, compilation, err)) {
        const GPtrArray *stubs = compilation->stubs;
        if (!stubs || stubs->len == 0 ||
            (compilation->device && has_their_kernels(compilation->device, stubs)))
            return true;
        leave_to_nvcc(err);
    }
    if (job->build && err->kind == ERROR_COMPILE)
        build_leave(g_steal_pointer(&job->build)); // For build_whole to take over.
    return false;
}

static bool try_over_thrust(const Request *request, Compilation *compilation, ThrustTry attempt,
                            Error *err) {
    g_autoptr(Reach) whole = whole_unit_reach(compilation->host->cell, compilation->host->scope);
    host_unit_write(whole, &attempt.nvcc.unit);
    bool ok = false;
    if (compiler_has_whole(request->notebook->compiler, &attempt.nvcc.unit, attempt.arch))
        leave_to_nvcc(err);
    else if (thrust_kernels_are_plain(whole) && !compilation->device)
        ok = try_plain_cell(request, compilation, &attempt, err);
    else
        ok = try_cell_with_code(request, compilation, &attempt, err);
    job_clear(&attempt.nvcc);
    return ok;
}

static bool build_with_thrust(const Request *request, Compilation *compilation,
                              const char *includes, const char *reason, Error *err) {
    Notebook *notebook = request->notebook;
    int arch = 0;
    if (!request_arch(request, &arch, err))
        return false;
    g_autofree char *key = compiler_thrust_key(notebook->compiler, includes, arch);
    if (!request->is_draft)
        compiler_precompile_thrust(notebook->compiler, includes, arch);
    if (route_needs_only_thrust(compilation->host, compilation->device) &&
        compiler_has_thrust(notebook->compiler, includes, arch)) {
        compilation->thrust = g_strdup(includes);
        bool ok =
            try_over_thrust(request, compilation, (ThrustTry){reason, key, .arch = arch}, err);
        if (ok || err->kind != ERROR_COMPILE)
            return ok;
        error_clear(err);
    }
    if (!build_whole(request, compilation, reason, err))
        return false;
    if (!request->is_draft && thrust_kernels_are_plain(compilation->host) &&
        !json_get_bool(compilation->module, "is_relocatable"))
        thrust_kernels_keep(notebook, key, compilation->module);
    return true;
}

// The lines to precompile, or NULL. A program nearly always has kernels to build.
static char *find_thrust(const Request *request, const Reach *host) {
    const Toolkit *toolkit = request->notebook->toolkit;
    return toolkit->nvcc && toolkit->host_compiler && !host->cell->is_program
               ? headers_of_thrust(host)
               : NULL;
}

static bool build_as_needed(const Request *request, Compilation *compilation, const char *reason,
                            Error *err) {
    g_autofree char *includes = find_thrust(request, compilation->host);
    return includes ? build_with_thrust(request, compilation, includes, reason, err)
                    : build_whole(request, compilation, reason, err);
}

// The header takes seconds, so it is begun as soon as it is likely to be wanted.
static void foresee_thrust(const Request *request, const Reach *host) {
    if (request->is_draft || !route_expects_thrust(host->cell))
        return;
    g_autofree char *includes = find_thrust(request, host);
    int arch = 0;
    Error ignored = {0}; // A cell that needs the device meets it again.
    if (includes && request_arch(request, &arch, &ignored))
        compiler_precompile_thrust(request->notebook->compiler, includes, arch);
    error_clear(&ignored);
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
        return build_as_needed(request, compilation, reason, err);
    if (build_sides(request, compilation, err)) {
        foresee_thrust(request, compilation->host);
        return true;
    }
    if (err->kind != ERROR_COMPILE || !request->notebook->toolkit->nvcc ||
        find_lost(compilation->host))
        return false;
    Blame blame = route_blame(request, compilation->host, compilation->device, err);
    if (blame == BLAME_CELL || (blame == BLAME_UNKNOWN && request->is_draft))
        return false;
    Error quick = {0};
    error_move(&quick, err);
    bool ok =
        build_whole(request, compilation, "the quick compilers could not build this cell", err);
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
            return fail_as_lost(item, err);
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
    const Item *lost = err->kind == ERROR_COMPILE ? find_lost(compilation->host) : NULL;
    return lost ? fail_as_lost(lost, err) : false;
}

void compilation_clear(Compilation *compilation) {
    g_clear_pointer(&compilation->host, reach_free);
    g_clear_pointer(&compilation->device, reach_free);
    g_clear_pointer(&compilation->stubs, g_ptr_array_unref);
    g_clear_pointer(&compilation->thrust, g_free);
    json_decref(compilation->library);
    json_decref(compilation->module);
    unit_clear(&compilation->source);
    compilation->source = (Unit){0};
}

json_t *compilation_describe(const Request *request, const Compilation *compilation, Error *err) {
    g_autoptr(GString) text = g_string_new(compilation->source.text->str);
    Unit unit = compilation->source;
    unit.text = g_string_append(text, "\nstruct " UNIT_DESCRIBED ";\n");
    Build *build = is_whole(compilation)
                       ? compiler_start_whole(request->notebook->compiler, &unit,
                                              (int)json_get_int(compilation->library, "arch"),
                                              json_get_bool(compilation->library, "is_relocatable"))
                       : start_host(request, compilation, unit, err);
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

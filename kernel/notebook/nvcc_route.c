#include "kernel/notebook/nvcc_route.h"

#include "kernel/notebook/job.h"
#include "kernel/notebook/quick_route.h"
#include "kernel/notebook/route.h"
#include "kernel/notebook/thrust_kernels.h"
#include "kernel/notebook/values.h"
#include "kernel/source/unit/device_unit.h"
#include "kernel/source/unit/headers.h"
#include "kernel/source/unit/host_unit.h"
#include "kernel/source/unit/whole_unit.h"
#include "runtime/shared/json.h"

static void announce_nvcc(const Request *request, const Build *build, const char *reason) {
    if (build_is_under_way(build))
        frontend_notice(&request->frontend,
                        "Compiling with nvcc, which takes several seconds, because %s.", reason);
}

bool nvcc_route_build_whole(const Request *request, Compilation *compilation, const char *reason,
                            Error *err) {
    bool is_relocatable = route_needs_device_runtime(compilation->device);
    Reach *reach = whole_unit_reach(compilation->host->cell, compilation->host->scope);
    compilation_clear(compilation);
    *compilation = (Compilation){.host = reach, .waited_us = compilation->waited_us};
    FOR_EACH (const Part, part, reach->parts)
        if (part->item->kind == ITEM_DEVICE_VARIABLE && part->item->lost)
            return values_fail_as_lost(part->item, err);
    int arch = 0;
    if (!request_arch(request, &arch, err))
        return false;
    g_auto(Job) job = {0};
    host_unit_write(reach, &job.unit);
    job.build = compiler_start_whole(request->notebook->compiler, &job.unit, arch, is_relocatable);
    announce_nvcc(request, job.build, reason);
    if (!job_finish_library(request, &job, compilation, err))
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
    if (!quick_route_build(request, compilation, err))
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
    if (!job_finish(request, job, compilation, &compilation->module, err))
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
    if (quick_route_build(request, compilation, err)) {
        const GPtrArray *stubs = compilation->stubs;
        if (!stubs || stubs->len == 0 ||
            (compilation->device && device_unit_has_kernels(compilation->device, stubs)))
            return true;
        leave_to_nvcc(err);
    }
    if (job->build && err->kind == ERROR_COMPILE)
        build_leave(g_steal_pointer(&job->build)); // For nvcc_route_build_whole to take over.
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

// The lines of the header to try, or NULL. While that of `includes` is being made, an earlier one
// serves a cell that needs none of the later lines. The very first is worth a wait, since a build
// by nvcc has run beside it and it is nearly done.
static char *choose_header(const Request *request, const Cell *cell, const char *includes,
                           int arch) {
    Notebook *notebook = request->notebook;
    g_autofree char *lines = g_strdup(includes);
    while (!compiler_has_thrust(notebook->compiler, lines, arch)) {
        char *last = g_strrstr(lines, "#");
        if (route_expects_thrust(cell) || !g_str_has_prefix(last, "#include"))
            return NULL;
        *last = '\0';
        if (last > lines)
            continue;
        g_autofree char *key = compiler_thrust_key(notebook->compiler, includes, arch);
        bool is_made = !request->is_draft && json_object_get(notebook->thrust_modules, key) &&
                       compiler_await_thrust(notebook->compiler, includes, arch,
                                             request->frontend.interrupt_fd);
        return is_made ? g_strdup(includes) : NULL;
    }
    return g_steal_pointer(&lines);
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
        (compilation->thrust = choose_header(request, compilation->host->cell, includes, arch))) {
        bool ok =
            try_over_thrust(request, compilation, (ThrustTry){reason, key, .arch = arch}, err);
        if (ok || err->kind != ERROR_COMPILE)
            return ok;
        error_clear(err);
    }
    if (!nvcc_route_build_whole(request, compilation, reason, err))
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

bool nvcc_route_build(const Request *request, Compilation *compilation, const char *reason,
                      Error *err) {
    g_autofree char *includes = find_thrust(request, compilation->host);
    return includes ? build_with_thrust(request, compilation, includes, reason, err)
                    : nvcc_route_build_whole(request, compilation, reason, err);
}

void nvcc_route_foresee(const Request *request, const Reach *host) {
    if (request->is_draft || !route_expects_thrust(host->cell))
        return;
    g_autofree char *includes = find_thrust(request, host);
    int arch = 0;
    Error ignored = {0}; // A cell that needs the device meets it again.
    if (includes && request_arch(request, &arch, &ignored))
        compiler_precompile_thrust(request->notebook->compiler, includes, arch);
    error_clear(&ignored);
}

#include "kernel/notebook/quick_route.h"

#include "kernel/notebook/job.h"
#include "kernel/notebook/preassembly.h"
#include "kernel/notebook/remarks.h"
#include "kernel/notebook/values.h"
#include "kernel/source/unit/device_unit.h"
#include "kernel/source/unit/host_unit.h"
#include "kernel/source/unit/instances.h"
#include "runtime/shared/image.h"
#include "runtime/shared/json.h"

Build *quick_route_start_host(const Request *request, const Compilation *compilation, Unit unit,
                              Error *err) {
    Compiler *compiler = request->notebook->compiler;
    int arch = 0;
    if (!(unit.thrust = compilation->thrust))
        return compiler_start_host(compiler, &unit);
    return request_arch(request, &arch, err) ? compiler_start_thrust_host(compiler, &unit, arch)
                                             : NULL;
}

static bool finish_host(const Request *request, Job *job, Compilation *compilation, Error *err) {
    if (!job_finish_library(request, job, compilation, err))
        return false;
    if (compilation->library && (compilation->device || compilation->thrust) && !compilation->stubs)
        compilation->stubs = image_list_stubs(json_get_string(compilation->library, "library"));
    return true;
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
    if (!job_finish(request, job, compilation, &compilation->module, err)) {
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

static bool build_last_instances(const Request *request, Job *host, Compilation *compilation,
                                 Error *err) {
    const GPtrArray *last = request->notebook->last_stubs;
    g_auto(Job) guess = {0};
    if (host->build && build_is_under_way(host->build) &&
        device_unit_has_kernels(compilation->device, last)) {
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
bool quick_route_build(const Request *request, Compilation *compilation, Error *err) {
    const Reach *device = compilation->device;
    if (device && reach_find_lost(device))
        return values_fail_as_lost(reach_find_lost(device), err);
    g_auto(Job) host = {0};
    if (host_unit_is_needed(compilation->host->cell)) {
        host_unit_write(compilation->host, &host.unit);
        if (!(host.build = quick_route_start_host(request, compilation, host.unit, err)))
            return false;
    }
    if (device && device_unit_has_templates(device))
        return build_templates(request, &host, compilation, err);
    return (!device || build_device(request, compilation, err)) &&
           finish_host(request, &host, compilation, err);
}

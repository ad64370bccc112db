#include "kernel/notebook/job.h"

#include "kernel/source/unit/printer.h"

void job_clear(Job *job) {
    build_cancel(job->build);
    unit_clear(&job->unit);
}

bool job_finish(const Request *request, Job *job, Compilation *compilation, json_t **result,
                Error *err) {
    bool is_cached = !build_is_under_way(job->build);
    gint64 began_us = g_get_monotonic_time();
    *result = request_finish_build(request, g_steal_pointer(&job->build), err);
    if (!is_cached)
        compilation->waited_us += g_get_monotonic_time() - began_us;
    return *result && json_object_set(*result, "places", job->unit.places) == 0;
}

bool job_finish_library(const Request *request, Job *job, Compilation *compilation, Error *err) {
    if (!job->build)
        return true;
    if (!job_finish(request, job, compilation, &compilation->library, err))
        return false;
    compilation->source = job->unit;
    job->unit = (Unit){0};
    return true;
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

#include "kernel/notebook/prebuild.h"

#include "kernel/notebook/route.h"
#include "kernel/source/unit/device_unit.h"
#include "kernel/source/unit/host_unit.h"
#include "kernel/source/unit/instances.h"
#include "kernel/source/unit/whole_unit.h"
#include "runtime/shared/image.h"
#include "runtime/shared/json.h"

enum { MAX_AT_ONCE = 32 }; // Each compiler takes some hundreds of megabytes.

typedef struct {
    Build *build;   // NULL once it has finished.
    json_t *result; // NULL if it failed.
} Job;

// A device unit that must hear of its templates' instances from the host's library.
typedef struct {
    Reach *host, *device;
    Job *library;
} Waiting;

typedef struct {
    const Request *request;
    int arch;
    GHashTable *jobs; // By their units' digests.
    GQueue running;
} Batch;

static void free_job(void *data) {
    Job *job = data;
    build_cancel(job->build);
    json_decref(job->result);
    g_free(job);
}

static void free_waiting(void *data) {
    Waiting *waiting = data;
    reach_free(waiting->device);
    reach_free(waiting->host);
    g_free(waiting);
}

static bool finish_oldest(Batch *batch, Error *err) {
    Job *job = g_queue_pop_head(&batch->running);
    job->result = request_finish_build(batch->request, g_steal_pointer(&job->build), err);
    if (err->kind == ERROR_INTERRUPT)
        return false;
    error_clear(err);
    return true;
}

static char *digest_of(const Unit *unit, Side side) {
    g_autofree char *names = json_dumps(unit->names, JSON_COMPACT);
    g_autofree char *all =
        g_strdup_printf("%d %s\n%s\n%s", side, names ? names : "",
                        unit->headers ? unit->headers->str : "", unit->text->str);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
}

static Build *start_build(const Batch *batch, const Unit *unit, Side side, bool is_relocatable) {
    Compiler *compiler = batch->request->notebook->compiler;
    if (side == SIDE_BOTH)
        return compiler_start_whole(compiler, unit, batch->arch, is_relocatable);
    return side == SIDE_HOST ? compiler_start_host(compiler, unit)
                             : compiler_start_device(compiler, unit, batch->arch);
}

// Waits for a free core. The job is borrowed; NULL on an interrupt.
static Job *submit(Batch *batch, const Unit *unit, Side side, bool is_relocatable, Error *err) {
    g_autofree char *digest = digest_of(unit, side);
    Job *job = g_hash_table_lookup(batch->jobs, digest);
    if (job)
        return job;
    if (batch->running.length >= MIN(g_get_num_processors(), MAX_AT_ONCE) &&
        !finish_oldest(batch, err))
        return NULL;
    job = g_new(Job, 1);
    *job = (Job){start_build(batch, unit, side, is_relocatable), NULL};
    g_hash_table_insert(batch->jobs, g_steal_pointer(&digest), job);
    g_queue_push_tail(&batch->running, job);
    return job;
}

static Job *submit_host(Batch *batch, const Reach *reach, bool is_relocatable, Error *err) {
    g_auto(Unit) unit = {0};
    host_unit_write(reach, &unit);
    return submit(batch, &unit, reach->side, is_relocatable, err);
}

static bool submit_device(Batch *batch, Reach *reach, GPtrArray *stubs, Error *err) {
    g_auto(Unit) unit = {0};
    device_unit_write(reach, stubs, &unit);
    return submit(batch, &unit, SIDE_DEVICE, false, err);
}

static bool submit_cell(Batch *batch, const Staging *cell, GPtrArray *later, Error *err) {
    g_autoptr(Reach) host = host_unit_reach(cell->cell, cell->scope);
    g_autoptr(Reach) device = device_unit_reach(host);
    if (route_need_of_nvcc(host, device)) {
        g_autoptr(Reach) whole = whole_unit_reach(cell->cell, cell->scope);
        return submit_host(batch, whole, route_needs_device_runtime(device), err);
    }
    Job *library = submit_host(batch, host, false, err);
    if (!library || !device)
        return library;
    if (!device_unit_has_templates(device))
        return submit_device(batch, device, NULL, err);
    g_autoptr(GPtrArray) spellings = instances_read(host);
    if (spellings) {
        g_auto(Unit) unit = {0};
        device_unit_write_instances(device, spellings, &unit);
        return submit(batch, &unit, SIDE_DEVICE, false, err);
    }
    Waiting waiting = {g_steal_pointer(&host), g_steal_pointer(&device), library};
    g_ptr_array_add(later, g_memdup2(&waiting, sizeof waiting));
    return true;
}

static bool submit_waiting(Batch *batch, const Waiting *waiting, Error *err) {
    while (waiting->library->build)
        if (!finish_oldest(batch, err))
            return false;
    if (!waiting->library->result)
        return true;
    g_autoptr(GPtrArray) stubs =
        image_list_stubs(json_get_string(waiting->library->result, "library"));
    return submit_device(batch, waiting->device, stubs, err);
}

bool prebuild(const Request *request, const GPtrArray *cells, PrebuildProgress *progress,
              void *context, Error *err) {
    g_autoptr(GHashTable) jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_job);
    g_autoptr(GPtrArray) later = g_ptr_array_new_with_free_func(free_waiting);
    Batch batch = {.request = request, .jobs = jobs};
    bool ok = request_arch(request, &batch.arch, err);
    for (guint i = 0; ok && i < cells->len; i++) {
        progress(context, i - later->len);
        ok = submit_cell(&batch, cells->pdata[i], later, err);
    }
    for (guint i = 0; ok && i < later->len; i++) {
        progress(context, cells->len - later->len + i);
        ok = submit_waiting(&batch, later->pdata[i], err);
    }
    while (ok && batch.running.length > 0)
        ok = finish_oldest(&batch, err);
    g_queue_clear(&batch.running);
    return ok;
}

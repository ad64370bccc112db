#include "runtime/worker/requests.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "runtime/api/api.h"
#include "runtime/arrays/files/replay.h"
#include "runtime/launch/module.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/json.h"
#include "runtime/worker/cell.h"
#include "runtime/worker/conversation.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/inventory.h"
#include "runtime/worker/lifetime.h"
#include "runtime/worker/measure/inputs.h"
#include "runtime/worker/measure/sweep.h"
#include "runtime/worker/statics.h"

// One destructor's failure keeps no other name alive.
static json_t *forget(const json_t *request, Error *err) {
    Error later = {0};
    size_t i;
    const json_t *name;
    json_array_foreach (json_object_get(request, "names"), i, name) {
        lifetime_forget(json_string_value(name), err->kind ? &later : err);
        module_forget_variable(json_string_value(name));
    }
    const json_t *owner;
    json_array_foreach (json_object_get(request, "statics"), i, owner)
        statics_retire(json_get_string(owner, "name"), (unsigned)json_get_int(owner, "serial"));
    error_clear(&later);
    return err->kind ? NULL : json_object();
}

static json_t *change_surroundings(const json_t *request, Error *err) {
    const char *folder = json_get_string(request, "folder");
    if (*folder && chdir(folder) != 0) {
        error_set(err, ERROR_USAGE, "%s: %s", folder, g_strerror(errno));
        return NULL;
    }
    g_setenv(json_get_string(request, "name"), json_get_string(request, "value"), true);
    return json_object();
}

static const struct {
    const char *type;
    RequestServer *serve;
} servers[] = {
    {"run", cell_run},
    {"forget", forget},
    {"surroundings", change_surroundings},
    {"devices", inventory_devices},
    {"select_device", inventory_select_device},
    {"arrays", inventory_arrays},
    {"free", inventory_free},
    {"replay_load", replay_load},
    {"tune_begin", sweep_begin},
    {"tune_recover", sweep_recover},
};

static json_t *dispatch(const json_t *request, Error *err) {
    api_restore_choices();
    const char *type = json_get_string(request, "type");
    for (size_t i = 0; i < G_N_ELEMENTS(servers); i++)
        if (g_str_equal(type, servers[i].type))
            return memory_restore(err) && inputs_recover(err) ? servers[i].serve(request, err)
                                                              : NULL;
    error_set(err, ERROR_UNSUPPORTED, "the worker has no request \"%s\"", type);
    return NULL;
}

json_t *requests_answer(const json_t *request, Error *err) {
    static atomic_int depth;
    if (depth++ == 0)
        guard_set_interrupted(false);
    Guard *waiting = guard_suspend(); // A nested request must be answered, so it never jumps out.
    json_t *answer = dispatch(request, err);
    guard_resume(waiting);
    depth--;

    if (api_device_is_lost()) {
        if (answer)
            error_set(err, ERROR_CUDA, "a fault in a kernel has left the device unusable");
        conversation_abandon(err);
    }
    return answer;
}

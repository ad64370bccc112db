// The worker: the process that runs cells, and answers the requests of runtime/shared/messages.h.
// The kernel starts it, and replaces it when it dies.
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/api/api.h"
#include "runtime/arrays/files/array_file.h"
#include "runtime/base/variables.h"
#include "runtime/check/unawaited.h"
#include "runtime/device/device.h"
#include "runtime/device/gpu/cupti.h"
#include "runtime/launch/module.h"
#include "runtime/launch/stubs.h"
#include "runtime/memory/arena.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/channel.h"
#include "runtime/shared/messages.h"
#include "runtime/worker/cell.h"
#include "runtime/worker/choice.h"
#include "runtime/worker/conversation.h"
#include "runtime/worker/forwarding.h"
#include "runtime/worker/givens.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/host_libraries.h"
#include "runtime/worker/inventory.h"
#include "runtime/worker/lifetime.h"
#include "runtime/worker/loans.h"
#include "runtime/worker/measure/checkpoint.h"
#include "runtime/worker/measure/trial.h"
#include "runtime/worker/signals.h"
#include "runtime/worker/standard_streams.h"
#include "runtime/worker/statics.h"

static bool run(const Ask *ask, Answer *answer, Error *err) {
    return cell_run(&ask->run, &answer->run, err);
}

// One destructor's failure keeps no other name alive.
static bool forget(const Ask *ask, Answer *answer G_GNUC_UNUSED, Error *err) {
    Error later = {0};
    LIST_EACH (const char *, name, ask->forget.names) {
        lifetime_forget(*name, err->kind ? &later : err);
        module_forget_variable(*name);
    }
    LIST_EACH (Definition, owner, ask->forget.statics)
        statics_retire(owner->name, owner->serial);
    error_clear(&later);
    return !err->kind;
}

static bool change_surroundings(const Ask *ask, Answer *answer G_GNUC_UNUSED, Error *err) {
    const char *folder = ask->surroundings.folder;
    if (*folder && chdir(folder) != 0)
        return error_set(err, ERROR_USAGE, "%s: %s", folder, g_strerror(errno));
    g_setenv(ask->surroundings.name, ask->surroundings.value, true);
    return true;
}

static bool replay_load(const Ask *ask, Answer *answer G_GNUC_UNUSED, Error *err) {
    return array_file_replay(&ask->file.load, ask->file.to, err);
}

static bool (*const servers[ASK_KINDS])(const Ask *ask, Answer *answer, Error *err) = {
    [ASK_RUN] = run,
    [ASK_FORGET] = forget,
    [ASK_SURROUNDINGS] = change_surroundings,
    [ASK_DEVICES] = inventory_devices,
    [ASK_SELECT_DEVICE] = inventory_select_device,
    [ASK_ARRAYS] = inventory_arrays,
    [ASK_FREE] = inventory_free,
    [ASK_REPLAY_LOAD] = replay_load,
    [ASK_TUNE_BEGIN] = sweep_begin,
    [ASK_TUNE_RECOVER] = sweep_recover,
    [ASK_LEND_NEW] = loans_lend_new,
    [ASK_COLLECT] = loans_collect,
    [ASK_GIVE] = givens_keep,
    [ASK_CALL] = givens_call,
    [ASK_WRITTEN] = loans_list_written,
    [ASK_TAKE_BACK] = loans_take_back,
};

static json_t *dispatch(const json_t *request, Error *err) {
    unawaited_note_wait();
    api_restore_choices();
    g_auto(Answer) answer = {0};
    Ask ask;
    bool ok = ask_unpack(request, &ask, &answer.store, err) && memory_restore(err) &&
              checkpoint_recover(err) && servers[ask.kind](&ask, &answer, err);
    return ok ? answer_pack(ask.kind, &answer) : NULL;
}

static json_t *answer_request(const json_t *request, Error *err) {
    static atomic_int depth;
    if (depth++ == 0)
        this_cell.is_interrupted = false;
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

static void note_gpu(const Device *device) {
    DeviceIdentity identity;
    if (!device->interprets_ptx && !device->identify(0, &identity))
        memory_choices()->gpu_arch = identity.arch;
}

static bool take_over(const Ask *ask, int storage_fd, Error *err) {
    LIST_EACH (Variable, variable, ask->start.variables)
        variables_put(*variable);
    if (!arena_map(storage_fd, err))
        return false;
    device_warm(
        note_gpu); // The slowest part of a start, so it begins once the fixed addresses are taken.
    cupti_use(ask->start.cupti);
    return host_libraries_start(ask->start.host_compiler, ask->start.cudart, err);
}

int main(void) {
    device_set_opener(device_choice_open);
    int storage_fd = -1;
    json_t *start = NULL;
    Store store = {0};
    Ask ask;
    Error err = {0};
    if (fcntl(WIRE_CHANNEL_FD, F_SETFD, FD_CLOEXEC) != 0 || !memory_adopt(WIRE_CHANNEL_FD) ||
        !(start = channel_receive(WIRE_CHANNEL_FD, &storage_fd)) ||
        !ask_unpack(start, &ask, &store, &err)) {
        fputs("icuda-worker is started by `icuda kernel`, not by hand\n", stderr);
        return 2;
    }

    conversation_start(answer_request);
    guard_install();
    forwarding_install(cell_load);
    stubs_set_follower(forwarding_follow);
    standard_streams_install(ask.start.is_foreground);
    if (!take_over(&ask, storage_fd, &err))
        conversation_abandon(&err);
    json_decref(start);
    store_clear(&store);
    signals_install();
    conversation_serve();
    _exit(0); // What cells left for exit to do could only delay or crash it.
}

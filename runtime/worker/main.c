// The worker: the process that runs cells. The kernel starts it, and replaces it when it dies.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/base/variables.h"
#include "runtime/device/device.h"
#include "runtime/launch/stubs.h"
#include "runtime/memory/arena.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/channel.h"
#include "runtime/shared/json.h"
#include "runtime/shared/messages.h"
#include "runtime/worker/cell.h"
#include "runtime/worker/choice.h"
#include "runtime/worker/conversation.h"
#include "runtime/worker/forwarding.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/host_libraries.h"
#include "runtime/worker/requests.h"
#include "runtime/worker/signals.h"
#include "runtime/worker/standard_streams.h"

static bool take_over(const json_t *start, int storage_fd, Error *err) {
    size_t i;
    json_t *record;
    json_array_foreach (json_object_get(start, "variables"), i, record)
        variables_put(json_incref(record));
    if (!arena_map(storage_fd, err))
        return false;
    device_warm(); // The slowest part of a start, so it begins once the fixed addresses are taken.
    return host_libraries_start(json_get_string(start, "host_compiler"),
                                json_get_string(start, "cudart"), err);
}

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    device_set_opener(device_choice_open);
    int storage_fd = -1;
    json_t *start = NULL;
    if (fcntl(WIRE_CHANNEL_FD, F_SETFD, FD_CLOEXEC) != 0 || !memory_adopt(WIRE_CHANNEL_FD) ||
        !(start = channel_receive(WIRE_CHANNEL_FD, &storage_fd))) {
        fputs("icuda-worker is started by `icuda kernel`, not by hand\n", stderr);
        return 2;
    }

    conversation_start(requests_answer);
    guard_install();
    forwarding_install(cell_load);
    stubs_set_follower(forwarding_follow);
    standard_streams_install(json_get_bool(start, "is_foreground"));
    Error err = {0};
    if (!take_over(start, storage_fd, &err))
        conversation_abandon(&err);
    json_decref(start);
    signals_install();
    conversation_serve();
    _exit(0); // What cells left for exit to do could only delay or crash it.
}

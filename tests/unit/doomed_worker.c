#include "tests/unit/doomed_worker.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/uplink.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/channel.h"
#include "runtime/shared/json.h"

static int child_socket;

void doomed_worker_check(bool holds, const char *text, const char *file, int line) {
    if (holds)
        return;
    fprintf(stderr, "%s:%d: in the worker, this is false: %s\n", file, line, text);
    _exit(1);
}

void *doomed_worker_share(size_t bytes) {
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void notify(json_t *note, int fd) {
    WORKER_CHECK(channel_send(child_socket, note, fd));
    json_decref(note);
}

static json_t *call(json_t *request, Error *err) {
    (void)err;
    notify(request, -1);
    return channel_receive(child_socket, NULL);
}

static void serve(MemoryKeeper *keeper, int socket) {
    json_auto_t *answer = json_object();
    int fd;
    g_auto(Store) store = {0};
    Error err = {0};
    Ask ask;
    for (json_t *message; (message = channel_receive(socket, &fd)); json_decref(message))
        if (ask_unpack(message, &ask, &store, &err) &&
            (memory_keeper_serve(keeper, &ask, fd) ? ask.kind == ASK_AWAIT_BLOCKS
                                                   : ask.kind == ASK_SHOW_TEXT))
            channel_send(socket, answer, -1);
}

// A real worker inherits none of the keeper's descriptors, which would keep blocks alive.
static void run_child(MemoryKeeper *keeper, int socket, void (*body)(void)) {
    memory_keeper_free(keeper);
    child_socket = socket;
    uplink_install((Uplink){call, notify});
    WORKER_CHECK(memory_adopt(socket));
    body();
    raise(SIGKILL);
}

bool doomed_worker_run(MemoryKeeper *keeper, void (*body)(void)) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0)
        return false;
    pid_t child = fork();
    close(sockets[child == 0 ? 0 : 1]);
    if (child == 0)
        run_child(keeper, sockets[1], body);
    if (memory_keeper_hand_over(keeper, sockets[0]))
        serve(keeper, sockets[0]);
    close(sockets[0]);
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status) &&
           WTERMSIG(status) == SIGKILL;
}

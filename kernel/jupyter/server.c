#include "kernel/jupyter/server.h"

#include "kernel/jupyter/client.h"
#include "kernel/jupyter/control.h"
#include "kernel/jupyter/requests.h"

static Message *next_request(Kernel *kernel) {
    kernel->aborting = !g_queue_is_empty(&kernel->behind_failure);
    if (kernel->aborting)
        return g_queue_pop_head(&kernel->behind_failure);
    return messenger_receive(kernel->messenger, SOCKET_SHELL);
}

static void serve_shell(Kernel *kernel) {
    while (!interrupt_is_final(kernel->interrupt)) {
        Message *request = next_request(kernel);
        if (!request) {
            messenger_wait(kernel->messenger, SOCKET_SHELL, interrupt_fd(kernel->interrupt), -1);
            continue;
        }
        interrupt_begin_request(kernel->interrupt);
        requests_serve(kernel, SOCKET_SHELL, request);
        interrupt_end_request(kernel->interrupt);
        message_free(request);
    }
    g_queue_clear_full(&kernel->behind_failure, (GDestroyNotify)message_free);
}

bool server_run(const char *connection_file, Error *err) {
    control_reserve_signals();
    Kernel kernel = {.messenger = messenger_open(connection_file, err)};
    if (!kernel.messenger)
        return false;
    messenger_publish(kernel.messenger, NULL, "status",
                      json_pack("{s:s}", "execution_state", "starting"));
    kernel.interrupt = interrupt_new();
    Control *control = control_start(&kernel);
    kernel.client = client_new(kernel.messenger, kernel.interrupt);
    kernel.history = history_new();
    kernel.session = session_new(SESSION_NOTEBOOK);

    serve_shell(&kernel);

    control_stop(control);
    session_free(kernel.session);
    history_free(kernel.history);
    client_free(kernel.client);
    interrupt_free(kernel.interrupt);
    messenger_close(kernel.messenger);
    return true;
}

#include "kernel/jupyter/drafts.h"

#include "runtime/shared/json.h"

static void offer(Kernel *kernel, const json_t *holder, const char *cell_id) {
    g_autofree char *label = g_strdup_printf("In[%d]", kernel->execution_count + 1);
    session_offer_draft(kernel->session, json_get_string(holder, "code"), label, cell_id);
    json_decref(kernel->last_draft);
    kernel->last_draft = json_incref((json_t *)holder);
}

// An editor asks for completions of the text that it has just sent, and still wants the errors.
void drafts_hear_request(Kernel *kernel, const Message *request) {
    if (!json_equal(json_object_get(kernel->last_draft, "code"),
                    json_object_get(request->content, "code")))
        json_decref(g_steal_pointer(&kernel->draft_answer));
    offer(kernel, request->content, request->cell_id);
}

void drafts_hear_comm(Kernel *kernel, const Message *message) {
    const json_t *data = json_object_get(message->content, "data");
    const char *comm = json_get_string(message->content, "comm_id");
    if (!json_object_get(kernel->comms, comm))
        return;
    offer(kernel, data, json_string_value(json_object_get(data, "cell_id")));
    json_decref(kernel->draft_answer);
    kernel->draft_answer = json_pack("{s:s, s:{s:O?}}", "comm_id", comm, "data", "version",
                                     json_object_get(data, "version"));
}

int drafts_advance(Kernel *kernel) {
    json_auto_t *errors = NULL;
    int wait_ms = session_advance_draft(kernel->session, &errors);
    if (errors && kernel->draft_answer) {
        json_object_set(json_object_get(kernel->draft_answer, "data"), "errors", errors);
        messenger_publish(kernel->messenger, NULL, "comm_msg",
                          g_steal_pointer(&kernel->draft_answer));
    }
    return wait_ms;
}

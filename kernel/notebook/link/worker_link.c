#include "kernel/notebook/link/worker_link.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel/notebook/link/host_addresses.h"
#include "kernel/notebook/link/memory_keeper.h"
#include "kernel/notebook/link/worker_process.h"
#include "runtime/shared/addresses.h"
#include "runtime/shared/channel.h"
#include "runtime/shared/json.h"
#include "runtime/shared/messages.h"

struct WorkerLink {
    const Toolkit *toolkit;
    bool is_foreground;
    WorkerProcess worker;
    MemoryKeeper *keeper;
    int storage_fd;
    json_t *numbers; // By name, the addresses of the variables that hold only numbers.
    int depth;       // Calls in progress.
    bool died_idle;  // The worker had ended before the outermost of them.
    // Of the workers that have died: how many, and why and with what addresses the last one did.
    unsigned deaths;
    Error last_death;
    HostAddresses *dead_addresses;
};

static bool create_storage(WorkerLink *link, Error *err) {
    int fd = memfd_create("icuda-variables", MFD_CLOEXEC);
    if (fd >= 0 && ftruncate(fd, (off_t)ARENA_BYTES) == 0) {
        link->storage_fd = fd;
        return true;
    }
    error_set(err, ERROR_OUT_OF_MEMORY, "cannot make room for variables: %s", g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return false;
}

// A worker that dies while it is being briefed is found dead by the next call.
static bool start_worker(WorkerLink *link, const WorkerCaller *caller, Error *err) {
    if ((link->storage_fd < 0 && !create_storage(link, err)) ||
        (!link->keeper && !(link->keeper = memory_keeper_new(err))) ||
        !worker_process_start(&link->worker, link->toolkit, link->is_foreground, err))
        return false;
    json_t *variables = link->deaths ? caller->hooks.variables(caller->context) : json_array();
    json_t *start =
        json_pack("{s:b, s:o, s:o, s:o}", "is_foreground", link->is_foreground, "variables",
                  variables, "host_compiler", json_text(link->toolkit->host_compiler), "cudart",
                  json_text(link->toolkit->cudart));
    int channel = link->worker.process.channel;
    if (!memory_keeper_hand_over(link->keeper, channel) ||
        !channel_send(channel, start, link->storage_fd))
        worker_process_kill(&link->worker);
    json_decref(start);
    return true;
}

// If it fails, the next call tries again and reports why.
static void start_worker_ahead(WorkerLink *link, const WorkerCaller *caller) {
    Error ignored = {0};
    start_worker(link, caller, &ignored);
    error_clear(&ignored);
}

WorkerLink *worker_link_new(const Toolkit *toolkit, bool is_foreground) {
    WorkerLink *link = g_new(WorkerLink, 1);
    *link = (WorkerLink){.toolkit = toolkit, .is_foreground = is_foreground, .storage_fd = -1};
    link->numbers = json_object();
    start_worker_ahead(link, NULL);
    return link;
}

static bool is_for_program(const WorkerLink *link, const WorkerCaller *caller) {
    return link->is_foreground || !caller->hooks.died;
}

bool worker_link_is_alive(const WorkerLink *link) {
    return link->worker.process.pid && !process_has_ended(&link->worker.process);
}

void worker_link_kill(WorkerLink *link) {
    if (link->worker.process.pid)
        process_kill(&link->worker.process);
}

uint64_t worker_link_block_bytes(const WorkerLink *link) {
    return link->keeper ? memory_keeper_block_bytes(link->keeper) : 0;
}

void worker_link_free(WorkerLink *link) {
    if (!link)
        return;
    worker_process_finish(&link->worker, NULL, NULL);
    memory_keeper_free(link->keeper);
    if (link->storage_fd >= 0)
        close(link->storage_fd);
    json_decref(link->numbers);
    error_clear(&link->last_death);
    host_addresses_free(link->dead_addresses);
    g_free(link);
}

// The next message, after a note in it has been acted on; NULL at the channel's end.
static json_t *receive(WorkerLink *link) {
    int fd = -1;
    json_t *message = channel_receive(link->worker.process.channel, &fd);
    const json_t *note = json_object_get(message, "note");
    if (!(note && memory_keeper_serve(link->keeper, note, fd)) && fd >= 0)
        close(fd);
    return message;
}

static void remember_addresses(WorkerLink *link) {
    uint64_t used_bytes;
    if (pread(link->storage_fd, &used_bytes, sizeof used_bytes, (off_t)ARENA_USED_AT) <= 0)
        used_bytes = ARENA_BYTES;
    host_addresses_free(link->dead_addresses);
    link->dead_addresses = host_addresses_of(link->worker.process.pid, used_bytes);
}

static void read_last_messages(WorkerLink *link, Error *cause) {
    for (json_t *message; (message = receive(link)); json_decref(message)) {
        const json_t *request = json_object_get(message, "request");
        const json_t *fatal = json_object_get(message, "fatal");
        if (request)
            memory_keeper_serve(link->keeper, request, -1);
        if (fatal && !cause->kind)
            error_from_json(cause, fatal);
    }
}

static void report_losses(WorkerLink *link, const WorkerCaller *caller, Error *err) {
    g_autoptr(GArray) losses = memory_keeper_losses(link->keeper);
    for (guint i = 0; i < losses->len; i++) {
        const Allocation *lost = &g_array_index(losses, Allocation, i);
        host_addresses_add(link->dead_addresses, lost->address, lost->address + lost->size);
    }
    caller->hooks.died(caller->context, losses, err);
}

// In these two, `err` is clear, or says why the worker must go; it is then the whole report.
static void end_worker(WorkerLink *link, const WorkerCaller *caller, Error *err) {
    worker_process_kill(&link->worker);
    read_last_messages(link, err);
    worker_process_drain(&link->worker, caller->frontend);
    worker_process_finish(
        &link->worker, is_for_program(link, caller) ? "the program" : "the process that runs cells",
        err->kind ? NULL : err);
}

static void replace_worker(WorkerLink *link, const WorkerCaller *caller, Error *err) {
    remember_addresses(link);
    end_worker(link, caller, err);
    link->deaths++;
    if (link->died_idle)
        error_add_line(err, "  That happened between cells, so run this one again.");
    report_losses(link, caller, err);
    error_set(&link->last_death, err->kind, "%s", err->message);
    start_worker_ahead(link, caller);
}

static bool send_message(WorkerLink *link, const char *kind, json_t *body) {
    json_t *message = json_pack("{s:o}", kind, body);
    bool sent = channel_send(link->worker.process.channel, message, -1);
    json_decref(message);
    return sent;
}

static void note_declaration(WorkerLink *link, const json_t *request) {
    const json_t *record = json_object_get(request, "variable");
    if (json_get_bool(record, "only_numbers"))
        json_object_set(link->numbers, json_get_string(record, "name"),
                        json_object_get(record, "address"));
}

static json_t *ask_user(const Frontend *frontend, Error *err) {
    json_t *line = frontend->read_line ? frontend->read_line(frontend->self) : NULL;
    if (line || !frontend_interrupted(frontend))
        return json_pack("{s:o*}", "line", line);
    error_set(err, ERROR_INTERRUPT, "the cell was interrupted");
    return NULL;
}

static json_t *answer_request(WorkerLink *link, const WorkerCaller *caller, const json_t *request,
                              Error *err) {
    if (g_str_equal(json_get_string(request, "type"), "input"))
        return ask_user(caller->frontend, err);
    if (g_str_equal(json_get_string(request, "type"), "failed_asserts"))
        return assert_filter_summary(&link->worker.asserts);
    if (memory_keeper_serve(link->keeper, request, -1))
        return json_object();
    return caller->hooks.serve(caller->context, request, err);
}

// False if the worker cannot be answered.
static bool serve(WorkerLink *link, const WorkerCaller *caller, const json_t *request) {
    unsigned deaths = link->deaths;
    note_declaration(link, request);
    Error err = {0};
    json_t *answer = answer_request(link, caller, request, &err);
    bool sent = false;
    if (link->deaths != deaths)
        json_decref(answer);
    else
        sent =
            send_message(link, answer ? "answer" : "error", answer ? answer : error_to_json(&err));
    error_clear(&err);
    return sent;
}

// The message that answers the request. NULL if the worker is past answering, with `err` set if it
// is known why.
static json_t *await_reply(WorkerLink *link, const WorkerCaller *caller, Error *err) {
    for (;;) {
        WorkerEvent event = worker_process_wait(&link->worker, caller->frontend);
        if (event == WORKER_IGNORES_INTERRUPT && is_for_program(link, caller)) {
            error_set(err, ERROR_INTERRUPT, "the program was interrupted");
        } else if (event == WORKER_IGNORES_INTERRUPT) {
            error_set(err, ERROR_INTERRUPT,
                      "the cell did not stop when interrupted, so its process was replaced");
            error_add_line(err, "  Any work that was still on the device was stopped halfway.");
        }
        json_t *message = event == WORKER_HAS_MESSAGE ? receive(link) : NULL;
        if (!message || json_object_get(message, "answer") || json_object_get(message, "error"))
            return message;
        const json_t *request = json_object_get(message, "request");
        const json_t *fatal = json_object_get(message, "fatal");
        bool goes_on =
            fatal ? error_from_json(err, fatal) : !request || serve(link, caller, request);
        json_decref(message);
        if (!goes_on)
            return NULL;
    }
}

static json_t *exchange(WorkerLink *link, const WorkerCaller *caller, json_t *request, Error *err) {
    if (link->depth == 0) {
        link->worker.give_up_at_us = 0;
        link->died_idle = process_has_ended(&link->worker.process);
    }
    link->depth++;
    json_t *reply = send_message(link, "request", request) ? await_reply(link, caller, err) : NULL;
    link->depth--;
    return reply;
}

json_t *worker_link_call(WorkerLink *link, const WorkerCaller *caller, json_t *request,
                         Error *err) {
    if (!link->worker.process.pid && !start_worker(link, caller, err)) {
        json_decref(request);
        return NULL;
    }
    unsigned deaths = link->deaths;
    Error failure = {0};
    json_t *reply = exchange(link, caller, request, &failure);
    json_t *answer = json_incref(json_object_get(reply, "answer"));
    if (link->deaths != deaths) // A nested call has met the death, and dealt with it.
        error_set(&failure, link->last_death.kind, "%s", link->last_death.message);
    else if (!reply && is_for_program(link, caller))
        end_worker(link, caller, &failure);
    else if (!reply)
        replace_worker(link, caller, &failure);
    else if (!answer)
        error_from_json(&failure, json_object_get(reply, "error"));
    json_decref(reply);
    if (!answer)
        error_move(err, &failure);
    return answer;
}

bool worker_link_holds_host_address(const WorkerLink *link, uint64_t address, uint64_t size) {
    const char *name;
    json_t *numbers_at;
    json_object_foreach (link->numbers, name, numbers_at)
        if ((uint64_t)json_integer_value(numbers_at) == address)
            return false;
    return link->dead_addresses && host_addresses_occur_in(link->dead_addresses, link->storage_fd,
                                                           address - ARENA_BASE, size);
}

void worker_link_release_variable(WorkerLink *link, uint64_t address, uint64_t size) {
    fallocate(link->storage_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              (off_t)(address - ARENA_BASE), (off_t)size);
}

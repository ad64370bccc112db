#include "kernel/notebook/link/worker_link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/types.h>
#include <unistd.h>

#include "kernel/notebook/link/memory_keeper.h"
#include "kernel/notebook/link/worker_process.h"
#include "runtime/shared/addresses.h"
#include "runtime/shared/channel.h"
#include "runtime/shared/messages.h"

// A dead worker's addresses. Tells which words in a variable were addresses in a worker that has
// gone.

typedef struct HostAddresses HostAddresses;

#define USER_SPACE_END (UINT64_C(1) << 48)

enum { CHUNK_WORDS = 8192 };

typedef struct {
    uint64_t begin, end;
} Range;

struct HostAddresses {
    GArray *ranges; // In order.
};

static void add_range(GArray *ranges, uint64_t begin, uint64_t end) {
    Range range = {begin, end};
    g_array_append_val(ranges, range);
}

static void add_outside(GArray *ranges, uint64_t begin, uint64_t end, SlotRange slots) {
    if (begin < slots.base)
        add_range(ranges, begin, MIN(end, slots.base));
    if (end > slots.base + slots.bytes)
        add_range(ranges, MAX(begin, slots.base + slots.bytes), end);
}

// What `pid` has mapped now, device memory apart. If it has ended already, that is taken to be
// wherever Linux could have put anything.
static HostAddresses *host_addresses_of(pid_t pid, uint64_t storage_used_bytes, SlotRange slots) {
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(Range));
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", (int)pid);
    g_autofree char *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char *dash;
        uint64_t begin = strtoull(*line, &dash, 16);
        if (begin == ARENA_BASE)
            add_range(ranges, begin, begin + storage_used_bytes);
        else if (*dash == '-' && begin < USER_SPACE_END)
            add_outside(ranges, begin, strtoull(dash + 1, NULL, 16), slots);
    }
    if (ranges->len == 0) {
        add_range(ranges, ARENA_BASE, ARENA_BASE + storage_used_bytes);
        add_outside(ranges, ARENA_BASE + ARENA_BYTES, USER_SPACE_END, slots);
    }
    return g_memdup2(&(HostAddresses){ranges}, sizeof(HostAddresses));
}

// Adds an allocation that went with the worker, wherever it was.
static void host_addresses_add(HostAddresses *addresses, uint64_t begin, uint64_t end) {
    GArray *ranges = addresses->ranges;
    guint at = ranges->len;
    while (at > 0 && g_array_index(ranges, Range, at - 1).begin > end)
        at--;
    for (; at > 0 && g_array_index(ranges, Range, at - 1).end >= begin; at--) {
        begin = MIN(begin, g_array_index(ranges, Range, at - 1).begin);
        end = MAX(end, g_array_index(ranges, Range, at - 1).end);
        g_array_remove_index(ranges, at - 1);
    }
    Range merged = {begin, end};
    g_array_insert_val(ranges, at, merged);
}

// Accepts NULL.
static void host_addresses_free(HostAddresses *addresses) {
    if (addresses)
        g_array_unref(addresses->ranges);
    g_free(addresses);
}

// A pointer may be just past the end of what it points into.
static int compare_with_range(const void *word, const void *element) {
    const Range *range = element;
    uint64_t value = *(const uint64_t *)word;
    return value < range->begin ? -1 : value > range->end;
}

// Whether any aligned word among `size` bytes at `offset` of `fd` is one of them, or is unreadable.
static bool host_addresses_occur_in(const HostAddresses *addresses, int fd, uint64_t offset,
                                    uint64_t size) {
    const GArray *ranges = addresses->ranges;
    uint64_t words[CHUNK_WORDS];
    for (uint64_t left = size / sizeof *words; left > 0;) {
        size_t count = MIN(left, CHUNK_WORDS), bytes = count * sizeof *words;
        if (pread(fd, words, bytes, (off_t)offset) != (ssize_t)bytes)
            return true;
        for (size_t i = 0; i < count; i++)
            if (words[i] &&
                bsearch(&words[i], ranges->data, ranges->len, sizeof(Range), compare_with_range))
                return true;
        left -= count;
        offset += bytes;
    }
    return false;
}

// The link

struct WorkerLink {
    const Toolkit *toolkit;
    bool is_foreground;
    WorkerProcess worker;
    MemoryKeeper *keeper;
    int storage_fd;
    int depth;      // Calls in progress.
    bool died_idle; // The worker had ended before the outermost of them.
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
    g_autoptr(GArray) variables = link->deaths && caller ? caller->hooks.variables(caller->context)
                                                         : g_array_new(false, false, 1);
    json_auto_t *start = ask_pack(&(Ask){
        ASK_START, .start = {LIST_OF(variables), link->toolkit->host_compiler,
                             link->toolkit->cudart, link->is_foreground, link->toolkit->cupti}});
    int channel = link->worker.process.channel;
    if (!memory_keeper_hand_over(link->keeper, channel) ||
        !channel_send(channel, start, link->storage_fd))
        worker_process_kill(&link->worker);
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

int worker_link_gpu_arch(const WorkerLink *link) {
    return link->keeper ? memory_keeper_gpu_arch(link->keeper) : 0;
}

int worker_link_find_block(const WorkerLink *link, uint64_t id, uint64_t *bytes) {
    return memory_keeper_find_block(link->keeper, id, bytes);
}

void worker_link_free(WorkerLink *link) {
    if (!link)
        return;
    worker_process_finish(&link->worker, NULL, NULL);
    memory_keeper_free(link->keeper);
    if (link->storage_fd >= 0)
        close(link->storage_fd);
    error_clear(&link->last_death);
    host_addresses_free(link->dead_addresses);
    g_free(link);
}

// Takes `fd`. `packed` may be NULL, or about something else.
static void tell_keeper(WorkerLink *link, const json_t *packed, int fd) {
    g_auto(Store) store = {0};
    Error unread = {0};
    Ask ask;
    if (packed && ask_unpack(packed, &ask, &store, &unread))
        memory_keeper_serve(link->keeper, &ask, fd);
    else if (fd >= 0)
        close(fd);
    error_clear(&unread);
}

// The next message, after a note in it has been acted on; NULL at the channel's end.
static json_t *receive(WorkerLink *link) {
    int fd = -1;
    json_t *message = channel_receive(link->worker.process.channel, &fd);
    tell_keeper(link, json_object_get(message, "note"), fd);
    return message;
}

static void remember_addresses(WorkerLink *link) {
    uint64_t used_bytes;
    if (pread(link->storage_fd, &used_bytes, sizeof used_bytes, (off_t)ARENA_USED_AT) <= 0)
        used_bytes = ARENA_BYTES;
    host_addresses_free(link->dead_addresses);
    link->dead_addresses =
        host_addresses_of(link->worker.process.pid, used_bytes, memory_keeper_range(link->keeper));
}

static void read_last_messages(WorkerLink *link, Error *cause) {
    for (json_t *message; (message = receive(link)); json_decref(message)) {
        const json_t *fatal = json_object_get(message, "fatal");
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

static bool ask_user(const Frontend *frontend, Answer *answer, Error *err) {
    if (frontend->read_line)
        answer->input = store_keep_json(&answer->store, frontend->read_line(frontend->self));
    return answer->input || !frontend_interrupted(frontend) ||
           error_set(err, ERROR_INTERRUPT, "the cell was interrupted");
}

static json_t *answer_request(WorkerLink *link, const WorkerCaller *caller, const json_t *request,
                              Error *err) {
    g_auto(Answer) answer = {0};
    Ask ask;
    bool ok = ask_unpack(request, &ask, &answer.store, err);
    if (ok && ask.kind == ASK_INPUT)
        ok = ask_user(caller->frontend, &answer, err);
    else if (ok && ask.kind == ASK_FAILED_ASSERTS)
        answer.failed_asserts = link->worker.asserts.first;
    else if (ok && !memory_keeper_serve(link->keeper, &ask, -1))
        ok = caller->hooks.serve(caller->context, &ask, &answer, err);
    return ok ? answer_pack(ask.kind, &answer) : NULL;
}

// False if the worker cannot be answered.
static bool serve(WorkerLink *link, const WorkerCaller *caller, const json_t *request) {
    unsigned deaths = link->deaths;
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

bool worker_link_call(WorkerLink *link, const WorkerCaller *caller, const Ask *ask, Answer *answer,
                      Error *err) {
    if (!link->worker.process.pid && !start_worker(link, caller, err))
        return false;
    unsigned deaths = link->deaths;
    Error failure = {0};
    json_auto_t *reply = exchange(link, caller, ask_pack(ask), &failure);
    const json_t *packed = json_object_get(reply, "answer");
    if (link->deaths != deaths) // A nested call has met the death, and dealt with it.
        error_set(&failure, link->last_death.kind, "%s", link->last_death.message);
    else if (!reply && is_for_program(link, caller))
        end_worker(link, caller, &failure);
    else if (!reply)
        replace_worker(link, caller, &failure);
    else if (!packed)
        error_from_json(&failure, json_object_get(reply, "error"));
    return packed ? answer_unpack(ask->kind, packed, answer, err) : error_move(err, &failure);
}

bool worker_link_holds_host_address(const WorkerLink *link, uint64_t address, uint64_t size) {
    return link->dead_addresses && host_addresses_occur_in(link->dead_addresses, link->storage_fd,
                                                           address - ARENA_BASE, size);
}

void worker_link_release_variable(WorkerLink *link, uint64_t address, uint64_t size) {
    fallocate(link->storage_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              (off_t)(address - ARENA_BASE), (off_t)size);
}

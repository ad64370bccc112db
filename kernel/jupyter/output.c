#include "kernel/jupyter/output.h"

#include <poll.h>

// Sanitising

static bool is_unfinished_character(const char *bytes, size_t size) {
    return size <= G_SIZEOF_MEMBER(Sanitiser, held) && *bytes &&
           g_utf8_get_char_validated(bytes, (gssize)size) == (gunichar)-2;
}

// Returns how many bytes at the end it left for later.
static size_t convert(const char *bytes, size_t size, bool more_to_come, GString *text) {
    for (const char *end = bytes + size; bytes < end;) {
        const char *stop;
        g_utf8_validate_len(bytes, (size_t)(end - bytes), &stop);
        g_string_append_len(text, bytes, stop - bytes);
        size_t left = (size_t)(end - stop);
        if (left == 0 || (more_to_come && is_unfinished_character(stop, left)))
            return left;
        g_string_append_unichar(text, *stop ? 0xFFFD : 0);
        bytes = stop + 1;
    }
    return 0;
}

void sanitiser_feed(Sanitiser *sanitiser, const char *bytes, size_t size, GString *text) {
    g_autoptr(GString) input = g_string_new_len(sanitiser->held, (gssize)sanitiser->held_size);
    g_string_append_len(input, bytes, (gssize)size);
    sanitiser->held_size = convert(input->str, input->len, true, text);
    memcpy(sanitiser->held, input->str + input->len - sanitiser->held_size, sanitiser->held_size);
}

void sanitiser_finish(Sanitiser *sanitiser, GString *text) {
    convert(sanitiser->held, sanitiser->held_size, false, text);
    sanitiser->held_size = 0;
}

// Sending

// jupyter_server discards output once any three seconds of a cell hold 3 MB or 3,000 messages.
// Messages are paid for from a credit, in bytes as sent, and three seconds' worth of it is less
// than either limit.
enum {
    BURST_CREDIT = 1000 * 1000,
    CREDIT_PER_MS = 550,
    MESSAGE_COST = 1000,
    LARGEST_TEXT_COST = 64 * 1000,
};

enum {
    BATCH_MS = 30,
    STREAM_COUNT = STREAM_STDERR + 1,
    MOST_RUNS = 256, // Past this backlog, stdout and stderr no longer keep their mutual order.
};

// Consecutive text of one stream.
typedef struct {
    StreamName stream;
    GString *text;
    size_t sent;
} Run;

struct Output {
    StreamSink sink;
    void *context;
    int interrupt_fd;
    GThread *sender;

    GMutex lock; // Guards the rest.
    GCond changed;
    bool closing;
    GQueue runs;
    gint64 due_ms; // When the sender next looks at the runs.
    gint64 credit, credited_ms;
    Sanitiser sanitisers[STREAM_COUNT];
    size_t written[STREAM_COUNT];
    bool cut_short;
};

static gint64 now_ms(void) {
    return g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
}

static void run_free(void *data) {
    Run *run = data;
    g_string_free(run->text, true);
    g_free(run);
}

static Run *run_to_extend(Output *streams, StreamName stream) {
    for (GList *link = streams->runs.tail; link; link = link->prev) {
        Run *run = link->data;
        if (run->stream == stream)
            return run;
        if (streams->runs.length < MOST_RUNS)
            break;
    }
    Run *run = g_new(Run, 1);
    *run = (Run){stream, g_string_new(NULL), 0};
    g_queue_push_tail(&streams->runs, run);
    return run;
}

static void enqueue(Output *streams, StreamName stream, const char *text, size_t size) {
    if (size == 0)
        return;
    if (g_queue_is_empty(&streams->runs)) {
        streams->due_ms = now_ms() + BATCH_MS;
        g_cond_signal(&streams->changed);
    }
    g_string_append_len(run_to_extend(streams, stream)->text, text, (gssize)size);
}

static int size_in_json(unsigned char byte) {
    if (byte == '\n' || byte == '\t' || byte == '"' || byte == '\\')
        return 2;
    return byte < ' ' ? 6 : 1;
}

static bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

static void send_message(Output *streams) {
    Run *run = g_queue_peek_head(&streams->runs);
    const char *text = run->text->str + run->sent;
    size_t size = 0, left = run->text->len - run->sent;
    int cost = 0;
    while (size < left && (cost < LARGEST_TEXT_COST || continues_character(text[size])))
        cost += size_in_json((unsigned char)text[size++]);
    streams->sink(streams->context, run->stream, text, size);
    streams->credit -= MESSAGE_COST + cost;
    run->sent += size;
    if (size == left)
        run_free(g_queue_pop_head(&streams->runs));
}

// Sends as much as the credit allows. Returns 0 if some is left, or else how long until there is.
static int send_affordable(Output *streams) {
    gint64 now = now_ms();
    streams->credit += (now - streams->credited_ms) * CREDIT_PER_MS;
    streams->credit = MIN(streams->credit, BURST_CREDIT);
    streams->credited_ms = now;
    while (streams->credit > 0 && !g_queue_is_empty(&streams->runs))
        send_message(streams);
    return streams->credit > 0 ? 0 : (int)(-streams->credit / CREDIT_PER_MS) + 1;
}

static void *send_when_due(void *data) {
    Output *streams = data;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&streams->lock);
    while (!streams->closing) {
        if (g_queue_is_empty(&streams->runs))
            g_cond_wait(&streams->changed, &streams->lock);
        else if (now_ms() < streams->due_ms)
            g_cond_wait_until(&streams->changed, &streams->lock,
                              streams->due_ms * G_TIME_SPAN_MILLISECOND);
        else
            streams->due_ms = now_ms() + send_affordable(streams);
    }
    return NULL;
}

Output *output_new(StreamSink sink, void *context, int interrupt_fd) {
    Output *streams = g_new(Output, 1);
    *streams = (Output){
        .sink = sink, .context = context, .interrupt_fd = interrupt_fd, .credit = BURST_CREDIT};
    g_mutex_init(&streams->lock);
    g_cond_init(&streams->changed);
    streams->sender = g_thread_new("streams", send_when_due, streams);
    return streams;
}

void output_free(Output *streams) {
    g_mutex_lock(&streams->lock);
    streams->closing = true;
    g_cond_signal(&streams->changed);
    g_mutex_unlock(&streams->lock);
    g_thread_join(streams->sender);
    g_queue_clear_full(&streams->runs, run_free);
    g_cond_clear(&streams->changed);
    g_mutex_clear(&streams->lock);
    g_free(streams);
}

static void announce_limit(Output *streams, StreamName stream) {
    g_autofree char *notice = g_strdup_printf(
        "\nThis cell has passed the limit of %d MiB on %s; the rest is not shown.\n",
        STREAM_LIMIT_MIB, stream == STREAM_STDOUT ? "stdout" : "stderr");
    enqueue(streams, STREAM_STDERR, notice, strlen(notice));
}

void output_write(Output *streams, StreamName stream, const char *bytes, size_t size) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&streams->lock);
    const size_t limit = (size_t)STREAM_LIMIT_MIB << 20;
    if (streams->written[stream] > limit)
        return;
    size_t room = limit - streams->written[stream];
    streams->written[stream] += size;

    g_autoptr(GString) text = g_string_new(NULL);
    sanitiser_feed(&streams->sanitisers[stream], bytes, MIN(size, room), text);
    enqueue(streams, stream, text->str, text->len);
    if (size > room) {
        streams->sanitisers[stream] = (Sanitiser){0}; // Its character will never be finished.
        announce_limit(streams, stream);
    }
}

static void drop_backlog(Output *streams) {
    static const char notice[] = "\nInterrupted: output that was still waiting is not shown.\n";
    if (g_queue_is_empty(&streams->runs))
        return;
    g_queue_clear_full(&streams->runs, run_free);
    streams->sink(streams->context, STREAM_STDERR, notice, strlen(notice));
    streams->cut_short = true;
}

// Keeps the lock while it waits, since the sender would have nothing to add.
static void drain(Output *streams) {
    struct pollfd interrupt = {.fd = streams->interrupt_fd, .events = POLLIN};
    for (int wait_ms; (wait_ms = send_affordable(streams)) > 0;) {
        if (poll(&interrupt, 1, wait_ms) > 0) {
            drop_backlog(streams);
            return;
        }
    }
}

void output_flush(Output *streams) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&streams->lock);
    drain(streams);
    streams->credit -= MESSAGE_COST;
}

bool output_end_cell(Output *streams) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&streams->lock);
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        sanitiser_finish(&streams->sanitisers[i], text);
        enqueue(streams, (StreamName)i, text->str, text->len);
        streams->written[i] = 0;
    }
    drain(streams);
    streams->credit = BURST_CREDIT; // The server starts counting again at each idle.
    bool whole = !streams->cut_short;
    streams->cut_short = false;
    return whole;
}

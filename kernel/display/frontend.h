// frontend.h: the user, as the code that serves one request sees them: a Jupyter client, or the
// terminal of `icuda run`.
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef enum { STREAM_STDOUT, STREAM_STDERR } StreamName;

// A value: a copy without `write` and `show` drops all output, and one with an `interrupt_fd` of -1
// sees no interrupt.
typedef struct {
    void *self;
    // Any bytes, cut anywhere. They reach the user in order with what is shown.
    void (*write)(void *self, StreamName stream, const char *bytes, size_t size);
    // Borrows `bundle` (bundle.h). A `frame` replaces what this request last showed under that
    // name.
    void (*show)(void *self, const json_t *bundle, bool is_result, const char *frame);
    // Prompts the user, after the output so far, and waits for a line: a string without its
    // newline. NULL at the end of input and on an interrupt. The member is NULL if nobody can
    // answer.
    json_t *(*read_line)(void *self);
    int interrupt_fd;     // Readable from an interrupt until the request ends. Only poll it.
    bool reserves_stdout; // It is for the user's code, so icuda's own words go to stderr.
} Frontend;

#define FRONTEND_NONE ((Frontend){.interrupt_fd = -1})

void frontend_stream(const Frontend *frontend, StreamName stream, const char *bytes, size_t size);
// For icuda's own words.
void frontend_printf(const Frontend *frontend, StreamName stream, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
// Both take `bundle`, and show its pictures after it. `frame` may be NULL.
void frontend_display(const Frontend *frontend, json_t *bundle);
void frontend_show(const Frontend *frontend, json_t *bundle, bool is_result, const char *frame);
// Says something harmless, in neither of the cell's streams: a notebook shows stderr in red.
void frontend_notice(const Frontend *frontend, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool frontend_interrupted(const Frontend *frontend);

// frontend.h: the client, as the code that serves one execute request sees it.
#pragma once
#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Frontend Frontend;
typedef enum { STREAM_STDOUT, STREAM_STDERR } StreamName;

// Any bytes, cut anywhere. They are batched, and reach the client in order with the displays.
void frontend_stream(Frontend *frontend, StreamName stream, const char *bytes, size_t size);
void frontend_printf(Frontend *frontend, StreamName stream, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Both take `bundle`: {"data": {MIME type: value}, "metadata": {...}}, metadata optional.
void frontend_display(Frontend *frontend, json_t *bundle);
void frontend_result(Frontend *frontend, json_t *bundle);
// Takes `bundle` too. It replaces, in place, what this request last displayed under `name`.
void frontend_display_frame(Frontend *frontend, const char *name, json_t *bundle);

// Prompts the user, after the output so far, and waits for a line: a string without its newline.
// NULL at the end of input, where the client takes no prompts, and on an interrupt.
json_t *frontend_read_line(Frontend *frontend);

// Readable from the moment that the request is interrupted until it ends. Only poll it.
int frontend_interrupt_fd(const Frontend *frontend);
bool frontend_interrupted(const Frontend *frontend);

// While it is muted, streams and displays are dropped.
void frontend_mute(Frontend *frontend, bool is_muted);
// While it is held, an interrupt goes unseen: for short work that must not be left half done.
void frontend_hold_interrupt(Frontend *frontend, bool holds);

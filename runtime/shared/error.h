// error.h: a failure on its way to the user, under one of the names that the manual lists.
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef enum {
    ERROR_NONE,
    ERROR_COMPILE,
    ERROR_USAGE,
    ERROR_LAUNCH,
    ERROR_CUDA,
    ERROR_INVALID_ACCESS,
    ERROR_DATA_RACE,
    ERROR_UNINITIALIZED_READ,
    ERROR_BARRIER,
    ERROR_DEVICE_ASSERT,
    ERROR_OUT_OF_MEMORY,
    ERROR_HOST_CRASH,
    ERROR_EXIT_STATUS,
    ERROR_MISMATCH,
    ERROR_LOST_VALUE,
    ERROR_UNSUPPORTED,
    ERROR_INTERRUPT,
} ErrorKind;

// The first line of `message` is the headline. A later line that holds only a position, such as
// "  In[3]:5", gets that line's source text before the user sees it.
typedef struct {
    ErrorKind kind;
    char *message;
    int status; // What a command would have ended with: its exit status, or minus a signal; or 0.
    bool has_losses; // The worker was replaced, and values went with it.
    bool is_placed;  // Its cell has added the position, if there is one to add.
} Error;

// Replaces what `err` held. Returns false, so that a failing function can return its result.
bool error_set(Error *err, ErrorKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Replaces the message alone. Takes `message`.
void error_reword(Error *err, char *message);
// Adds a line to the message.
void error_add_line(Error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Hands `from` over to `to` and leaves it clear. Returns false.
bool error_move(Error *to, Error *from);
void error_clear(Error *err);

// The first line of the message.
char *error_headline(const Error *err);
// Whether there is no other, and so no position yet.
bool error_is_bare(const Error *err);

// Jupyter's `ename`, such as "CompileError".
const char *error_name(ErrorKind kind);

json_t *error_to_json(const Error *err);
// Returns false.
bool error_from_json(Error *err, const json_t *json);

// wire.h: Jupyter's message format and its signatures. It knows no sockets. Safe from any thread.
//
//     message = route* "<IDS|MSG>" signature header parent metadata content buffer*
#pragma once
#include <glib.h>

#include "runtime/shared/error.h"

// A multipart message as it travels: an array that owns a GBytes for each part.

typedef GPtrArray Frames;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frames, g_ptr_array_unref)

static inline Frames *frames_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

// Copies the bytes.
static inline void frames_add(Frames *frames, const void *bytes, size_t size) {
    g_ptr_array_add(frames, g_bytes_new(bytes, size));
}

// Borrowed, never NULL, and not terminated.
static inline const char *frames_get(const Frames *frames, unsigned index, size_t *size) {
    const char *bytes = g_bytes_get_data(frames->pdata[index], size);
    return bytes ? bytes : "";
}

#define WIRE_PROTOCOL_VERSION "5.5"

typedef struct Wire Wire;

typedef struct {
    Frames *route; // Where a reply goes.
    json_t *header;
    const char *type; // Borrowed from the header.
    json_t *content;  // Always an object: an empty one if there is a fault.
    char *cell_id;    // What its metadata calls the notebook's cell, or NULL.
    char *fault;      // Why the content could not be read, or NULL.
} Message;

// `scheme` is such as "hmac-sha256". An empty key turns signing off.
Wire *wire_new(const char *scheme, const char *key, Error *err);
void wire_free(Wire *wire); // Accepts NULL.

// NULL for what deserves no answer: a wrong signature, a replay, or no readable header.
Message *wire_decode(Wire *wire, const Frames *frames);
void message_free(Message *message);

// Takes `content`. `parent` is the header of the request that caused the message, or NULL.
Frames *wire_encode(Wire *wire, const Frames *route, const char *type, const json_t *parent,
                    json_t *content);

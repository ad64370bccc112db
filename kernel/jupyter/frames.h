// frames.h: a multipart message as it travels: an array that owns a GBytes for each part.
#pragma once
#include <glib.h>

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

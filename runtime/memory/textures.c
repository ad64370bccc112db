#include "runtime/memory/textures.h"

#include <glib.h>
#include <stdatomic.h>

enum { REMEMBERED = 8 };
// No small number or pointer is taken for a handle.
#define FIRST_HANDLE UINT64_C(0x7e8000000000000)

static struct {
    GMutex lock;
    GHashTable *live; // From a handle to its Texture.
    _Atomic uint64_t count, removals;
} table;

size_t texels_slice_bytes(const Texels *texels) {
    return texels->pitch * MAX(texels->extent.height, 1);
}

static size_t halve(size_t side) {
    return side > 1 ? side / 2 : side;
}

Texels texels_level(const Texels *texels, unsigned level) {
    Texels own = *texels;
    for (own.levels = 1; level > 0; level--) {
        struct cudaExtent above = own.extent;
        own.address += texels_slice_bytes(&own) * MAX(above.depth, 1);
        own.extent =
            (struct cudaExtent){halve(above.width), halve(above.height),
                                texels_have_layers(&own) ? above.depth : halve(above.depth)};
        own.pitch = own.extent.width * texel_bytes(own.format);
    }
    return own;
}

static uint64_t insert(const Texture *texture) {
    uint64_t handle = FIRST_HANDLE + table.count++;
    g_hash_table_insert(table.live, (void *)handle, g_memdup2(texture, sizeof *texture));
    return handle;
}

uint64_t textures_add(const Texture *texture) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    if (!table.live)
        table.live = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    uint64_t handle = insert(texture);
    for (unsigned i = 0; texture->kind == HANDLE_MIPMAP && i < texture->texels.levels; i++)
        insert(&(Texture){HANDLE_ARRAY, texels_level(&texture->texels, i), .owner = handle});
    return handle;
}

// A level goes with its mipmap. A texture stays, to be destroyed.
static gboolean goes_with(void *handle, void *value, void *removed) {
    Texture *texture = value;
    texture->is_orphan |= texture->owner == (uint64_t)removed;
    return handle == removed || (texture->is_orphan && texture->kind == HANDLE_ARRAY);
}

void textures_remove(uint64_t handle) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    g_hash_table_foreach_remove(table.live, goes_with, (void *)handle);
    table.removals++;
}

const Texture *textures_find(uint64_t handle, HandleKind kind) {
    static _Thread_local struct Seen {
        uint64_t handle, removals;
        Texture texture;
    } remembered[REMEMBERED];
    struct Seen *seen = &remembered[handle % REMEMBERED];
    if (seen->handle != handle || seen->removals != table.removals || !seen->texture.kind) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
        const Texture *live = table.live ? g_hash_table_lookup(table.live, (void *)handle) : NULL;
        *seen = (struct Seen){handle, table.removals, live ? *live : (Texture){0}};
    }
    return seen->texture.kind == kind ? &seen->texture : NULL;
}

const char *textures_absence(uint64_t handle) {
    if (handle - FIRST_HANDLE >= table.count)
        return "was never created";
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    return g_hash_table_contains(table.live, (void *)handle) ? "is of another kind"
                                                             : "has been destroyed";
}

#include "runtime/memory/pool.h"

#include <unistd.h>

#include "runtime/base/uplink.h"
#include "runtime/memory/holes.h"
#include "runtime/memory/reservation.h"
#include "runtime/memory/slots.h"
#include "runtime/shared/numbers.h"

enum { SPARE_BLOCK_LIMIT = 16 };

typedef struct {
    uint64_t id, bytes;
    int device;
    int inherited_fd; // Until the block is imported; then -1.
    DeviceBlock handle;
    GArray *holes;
    unsigned users;
    // Python may still be using a part that has been freed, so it takes nothing new.
    bool is_closed;
    bool is_unshared;
} Block;

struct Pool {
    Ledger *ledger;
    bool has_keeper, range_is_settled, released_any;
    GTree *blocks; // Id to Block; in order, so that placement is repeatable.
    GQueue spares; // Empty blocks, the longest empty first.
    uint64_t spare_bytes;
};

// The part of a block that an allocation takes up.
typedef struct {
    uint64_t block_bytes;
    uint64_t bytes;
    uint64_t lead_bytes; // Before the allocation's address.
} Footprint;

static Footprint footprint_of(uint64_t size) {
    uint64_t padded = round_up(size, POOL_ALIGNMENT_BYTES) + UINT64_C(2) * POOL_RED_ZONE_BYTES;
    if (padded <= DEVICE_PAGE_BYTES)
        return (Footprint){DEVICE_PAGE_BYTES, padded, POOL_RED_ZONE_BYTES};
    uint64_t pages = round_up(size, DEVICE_PAGE_BYTES);
    return (Footprint){pages, pages, 0};
}

Pool *pool_new(Ledger *ledger, bool has_keeper) {
    Pool *pool = g_new(Pool, 1);
    *pool = (Pool){.ledger = ledger, .has_keeper = has_keeper, .blocks = g_tree_new(compare_keys)};
    return pool;
}

static Block *add_block(Pool *pool, uint64_t id, int device, uint64_t bytes) {
    Block *block = g_new(Block, 1);
    *block = (Block){
        .id = id, .bytes = bytes, .device = device, .inherited_fd = -1, .holes = holes_new(bytes)};
    g_tree_insert(pool->blocks, (void *)id, block);
    return block;
}

void pool_inherit(Pool *pool, BlockNote note, int fd) {
    Block *block = add_block(pool, note.id, note.device, note.bytes);
    block->inherited_fd = fd;
    block->is_closed = true;
}

static void tell_keeper(const Pool *pool, AskKind kind, const Block *block, int fd) {
    if (pool->has_keeper)
        uplink_notify(&(Ask){kind, .block = {block->id, block->bytes, block->device}}, fd);
}

static cudaError_t create_block(Pool *pool, const Device *device, int ordinal, uint64_t bytes,
                                Block **block) {
    DeviceBlock handle = 0;
    int fd = -1;
    cudaError_t status = device->block_create(ordinal, bytes, &handle, &fd);
    if (status)
        return status;
    *block = add_block(pool, ++pool->ledger->last_block, ordinal, bytes);
    (*block)->handle = handle;
    (*block)->is_unshared = fd < 0;
    if (fd >= 0) {
        tell_keeper(pool, ASK_KEEP_BLOCK, *block, fd);
        close(fd);
    }
    return cudaSuccess;
}

static void release_block(Pool *pool, const Device *device, Block *block) {
    if (block->inherited_fd >= 0)
        close(block->inherited_fd);
    else
        device->block_release(block->handle);
    tell_keeper(pool, ASK_RELEASE_BLOCK, block, -1);
    pool->released_any = true;
    g_tree_remove(pool->blocks, (void *)block->id);
    g_array_unref(block->holes);
    g_free(block);
}

static void release_oldest_spare(Pool *pool, const Device *device) {
    Block *block = g_queue_pop_head(&pool->spares);
    pool->spare_bytes -= block->bytes;
    release_block(pool, device, block);
}

static void put_aside(Pool *pool, const Device *device, Block *block) {
    if (block->is_closed || block->bytes > POOL_SPARE_BYTES) {
        release_block(pool, device, block);
        return;
    }
    g_queue_push_tail(&pool->spares, block);
    pool->spare_bytes += block->bytes;
    while (pool->spares.length > SPARE_BLOCK_LIMIT || pool->spare_bytes > POOL_SPARE_BYTES)
        release_oldest_spare(pool, device);
}

// Newest first: old blocks are the likeliest to be full.
static Block *find_room(const Pool *pool, int ordinal, Footprint footprint, uint64_t *offset) {
    for (GTreeNode *node = g_tree_node_last(pool->blocks); node;
         node = g_tree_node_previous(node)) {
        Block *block = g_tree_node_value(node);
        if (!block->is_closed && block->device == ordinal &&
            block->bytes == footprint.block_bytes &&
            holes_find(block->holes, footprint.bytes, offset))
            return block;
    }
    return NULL;
}

static cudaError_t renew_range(Pool *pool, const Device *device) {
    cudaError_t status = pool->range_is_settled ? cudaSuccess : reservation_renew(device);
    pool->range_is_settled = status == cudaSuccess;
    return status;
}

// By now each earlier allocation has been restored or dropped. A device that cannot be entered
// would refuse every range, which says nothing of its addresses.
static cudaError_t settle_range(Pool *pool, const Device *device) {
    if (pool->range_is_settled)
        return cudaSuccess;
    cudaError_t status = device->select(device->current());
    if (status || (pool->ledger->range.bytes && !renew_range(pool, device)))
        return status;
    reservation_choose(device);
    pool->ledger->range = slot_range;
    pool->range_is_settled = true;
    return cudaSuccess;
}

static cudaError_t map_into(Block *block, const Device *device, const Allocation *allocation) {
    Footprint footprint = footprint_of(allocation->size);
    uint64_t offset = allocation->block_offset - footprint.lead_bytes;
    if (!holes_take(block->holes, offset, footprint.bytes))
        return cudaErrorInvalidValue;
    cudaError_t status = device->map(block->device, block->handle,
                                     allocation->address - allocation->block_offset, block->bytes);
    if (status)
        holes_give(block->holes, offset, footprint.bytes);
    else
        block->users++;
    return status;
}

cudaError_t pool_place(Pool *pool, const Device *device, Allocation *allocation) {
    Footprint footprint = footprint_of(allocation->size);
    cudaError_t status = settle_range(pool, device);
    if (status)
        return status;
    uint64_t offset = 0, mapping = slots_choose(&pool->ledger->cursors, footprint.block_bytes);
    if (!mapping)
        return cudaErrorNotSupported;
    Block *block = find_room(pool, allocation->device, footprint, &offset);
    if (!block)
        status = create_block(pool, device, allocation->device, footprint.block_bytes, &block);
    if (status)
        return status;
    if (block->users == 0 && g_queue_remove(&pool->spares, block))
        pool->spare_bytes -= block->bytes;

    allocation->is_unshared = block->is_unshared;
    allocation->block = block->id;
    allocation->block_offset = offset + footprint.lead_bytes;
    allocation->address = mapping + allocation->block_offset;
    status = map_into(block, device, allocation);
    if (!status && device->spoil)
        device->spoil(allocation->address, allocation->size);
    if (block->users == 0)
        put_aside(pool, device, block);
    return status;
}

static cudaError_t import_block(Block *block, const Device *device) {
    if (block->inherited_fd < 0)
        return cudaSuccess;
    cudaError_t status =
        device->block_import(block->device, block->bytes, block->inherited_fd, &block->handle);
    if (status)
        return status;
    close(block->inherited_fd);
    block->inherited_fd = -1;
    return cudaSuccess;
}

cudaError_t pool_restore(Pool *pool, const Device *device, const Allocation *allocation) {
    Block *block = g_tree_lookup(pool->blocks, (void *)allocation->block);
    cudaError_t status = block ? renew_range(pool, device) : cudaErrorInvalidResourceHandle;
    if (!status)
        status = import_block(block, device);
    return status ? status : map_into(block, device, allocation);
}

void pool_remove(Pool *pool, const Device *device, const Allocation *allocation) {
    Block *block = g_tree_lookup(pool->blocks, (void *)allocation->block);
    Footprint footprint = footprint_of(allocation->size);
    device->unmap(allocation->address - allocation->block_offset, block->bytes);
    if (allocation->loans)
        block->is_closed |= block->bytes > DEVICE_PAGE_BYTES;
    else
        holes_give(block->holes, allocation->block_offset - footprint.lead_bytes, footprint.bytes);
    if (--block->users == 0)
        put_aside(pool, device, block);
}

bool pool_trim(Pool *pool, const Device *device) {
    g_autoptr(GPtrArray) empty = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(pool->blocks); node; node = g_tree_node_next(node)) {
        Block *block = g_tree_node_value(node);
        if (block->users == 0)
            g_ptr_array_add(empty, block);
    }
    for (unsigned i = 0; i < empty->len; i++)
        release_block(pool, device, empty->pdata[i]);
    g_queue_clear(&pool->spares);
    pool->spare_bytes = 0;
    bool released_any = pool->released_any;
    pool->released_any = false;
    return released_any;
}

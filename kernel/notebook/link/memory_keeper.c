#include "kernel/notebook/link/memory_keeper.h"

#include <string.h>
#include <unistd.h>

#include "runtime/shared/channel.h"
#include "runtime/shared/ledger.h"

typedef struct {
    BlockNote note;
    int fd;
} KeptBlock;

struct MemoryKeeper {
    Ledger *ledger;
    int ledger_fd;
    GHashTable *blocks; // Id to KeptBlock.
};

static void free_block(void *data) {
    KeptBlock *block = data;
    close(block->fd);
    g_free(block);
}

static GHashTable *new_block_table(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, free_block);
}

MemoryKeeper *memory_keeper_new(Error *err) {
    ledger_raise_descriptor_limit();
    int fd = -1;
    Ledger *ledger = ledger_create(&fd, err);
    if (!ledger)
        return NULL;
    MemoryKeeper *keeper = g_new(MemoryKeeper, 1);
    *keeper = (MemoryKeeper){ledger, fd, new_block_table()};
    return keeper;
}

void memory_keeper_free(MemoryKeeper *keeper) {
    if (!keeper)
        return;
    g_hash_table_unref(keeper->blocks);
    ledger_unmap(keeper->ledger);
    close(keeper->ledger_fd);
    g_free(keeper);
}

static bool survives(const MemoryKeeper *keeper, const Allocation *record) {
    return ledger_outlives_worker(record) && !keeper->ledger->range.is_transient &&
           g_hash_table_contains(keeper->blocks, (void *)record->block);
}

// Drops the records that died with the last worker, and the blocks that no other record uses.
static void keep_only_survivors(MemoryKeeper *keeper) {
    uint32_t used = ledger_used(keeper->ledger);
    Allocation *records = keeper->ledger->records;
    for (uint32_t i = 0; i < used; i++)
        if (records[i].state == ALLOCATION_LIVE && !survives(keeper, &records[i]))
            records[i].state = ALLOCATION_UNUSED;

    GHashTable *needed = new_block_table();
    for (uint32_t i = 0; i < used; i++) {
        void *id = (void *)records[i].block, *block = NULL;
        if (records[i].state == ALLOCATION_LIVE &&
            g_hash_table_steal_extended(keeper->blocks, id, NULL, &block))
            g_hash_table_insert(needed, id, block);
    }
    g_hash_table_unref(keeper->blocks);
    keeper->blocks = needed;
}

static bool send_note(int socket, Ask note, int fd) {
    json_auto_t *packed = ask_pack(&note);
    return channel_send(socket, packed, fd);
}

bool memory_keeper_hand_over(MemoryKeeper *keeper, int socket) {
    keep_only_survivors(keeper);
    json_auto_t *opening = json_object();
    bool sent = channel_send(socket, opening, keeper->ledger_fd);
    g_autoptr(GList) blocks = g_hash_table_get_values(keeper->blocks);
    for (const GList *link = blocks; sent && link; link = link->next) {
        const KeptBlock *block = link->data;
        sent = send_note(socket, (Ask){ASK_KEEP_BLOCK, .block = block->note}, block->fd);
    }
    return sent && send_note(socket, (Ask){.kind = ASK_AWAIT_BLOCKS}, -1);
}

// A descriptor that this process had no room for shows in memory_keeper_losses.
bool memory_keeper_serve(MemoryKeeper *keeper, const Ask *ask, int fd) {
    if (ask->kind == ASK_KEEP_BLOCK && fd >= 0) {
        KeptBlock block = {ask->block, fd};
        g_hash_table_insert(keeper->blocks, (void *)ask->block.id, g_memdup2(&block, sizeof block));
        return true;
    }
    if (fd >= 0)
        close(fd);
    if (ask->kind == ASK_RELEASE_BLOCK)
        g_hash_table_remove(keeper->blocks, (void *)ask->block.id);
    return ask->kind == ASK_KEEP_BLOCK || ask->kind == ASK_RELEASE_BLOCK ||
           ask->kind == ASK_AWAIT_BLOCKS;
}

SlotRange memory_keeper_range(const MemoryKeeper *keeper) {
    return keeper->ledger->range;
}

uint64_t memory_keeper_block_bytes(const MemoryKeeper *keeper) {
    uint64_t bytes = 0;
    g_autoptr(GList) blocks = g_hash_table_get_values(keeper->blocks);
    for (const GList *link = blocks; link; link = link->next)
        bytes += ((const KeptBlock *)link->data)->note.bytes;
    return bytes;
}

int memory_keeper_gpu_arch(const MemoryKeeper *keeper) {
    return keeper->ledger->choices.gpu_arch;
}

int memory_keeper_find_block(const MemoryKeeper *keeper, uint64_t id, uint64_t *bytes) {
    const KeptBlock *block = g_hash_table_lookup(keeper->blocks, (void *)id);
    *bytes = block ? block->note.bytes : 0;
    return block ? block->fd : -1;
}

// Cell code can write anywhere in its process, the ledger included.
static Allocation with_ended_strings(Allocation record) {
    record.where[sizeof record.where - 1] = '\0';
    record.freed_where[sizeof record.freed_where - 1] = '\0';
    record.name[sizeof record.name - 1] = '\0';
    record.layout.type[sizeof record.layout.type - 1] = '\0';
    return record;
}

GArray *memory_keeper_losses(const MemoryKeeper *keeper) {
    GArray *losses = g_array_new(false, false, sizeof(Allocation));
    for (uint32_t i = 0; i < ledger_used(keeper->ledger); i++) {
        const Allocation *record = &keeper->ledger->records[i];
        if (record->state != ALLOCATION_LIVE || record->kind == ALLOCATION_INTERNAL ||
            survives(keeper, record))
            continue;
        Allocation lost = with_ended_strings(*record);
        g_array_append_val(losses, lost);
    }
    return losses;
}

#include "runtime/memory/holes.h"

typedef struct {
    uint64_t begin, end;
} Hole;

static Hole *hole_at(const GArray *holes, unsigned index) {
    return &g_array_index(holes, Hole, index);
}

static unsigned first_ending_after(const GArray *holes, uint64_t offset) {
    unsigned index = 0;
    while (index < holes->len && hole_at(holes, index)->end <= offset)
        index++;
    return index;
}

static void insert(GArray *holes, unsigned index, Hole hole) {
    if (hole.begin < hole.end)
        g_array_insert_val(holes, index, hole);
}

GArray *holes_new(uint64_t bytes) {
    GArray *holes = g_array_new(false, false, sizeof(Hole));
    insert(holes, 0, (Hole){0, bytes});
    return holes;
}

bool holes_find(const GArray *holes, uint64_t bytes, uint64_t *offset) {
    for (unsigned i = 0; i < holes->len; i++) {
        const Hole *hole = hole_at(holes, i);
        if (hole->end - hole->begin >= bytes) {
            *offset = hole->begin;
            return true;
        }
    }
    return false;
}

bool holes_take(GArray *holes, uint64_t offset, uint64_t bytes) {
    unsigned index = first_ending_after(holes, offset);
    if (index == holes->len)
        return false;
    Hole hole = *hole_at(holes, index);
    if (offset < hole.begin || bytes > hole.end - offset)
        return false;
    g_array_remove_index(holes, index);
    insert(holes, index, (Hole){offset + bytes, hole.end});
    insert(holes, index, (Hole){hole.begin, offset});
    return true;
}

void holes_give(GArray *holes, uint64_t offset, uint64_t bytes) {
    Hole hole = {offset, offset + bytes};
    unsigned index = first_ending_after(holes, offset);
    if (index < holes->len && hole_at(holes, index)->begin == hole.end) {
        hole.end = hole_at(holes, index)->end;
        g_array_remove_index(holes, index);
    }
    if (index > 0 && hole_at(holes, index - 1)->end == hole.begin)
        hole_at(holes, index - 1)->end = hole.end;
    else
        insert(holes, index, hole);
}

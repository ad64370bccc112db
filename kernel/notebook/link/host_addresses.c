#include "kernel/notebook/link/host_addresses.h"

#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/shared/addresses.h"

#define USER_SPACE_END (UINT64_C(1) << 48)

enum { CHUNK_WORDS = 8192 };

typedef struct {
    uint64_t begin, end;
} Range;

struct HostAddresses {
    GArray *ranges; // In order.
};

static void add_range(GArray *ranges, uint64_t begin, uint64_t end) {
    Range range = {begin, end};
    g_array_append_val(ranges, range);
}

HostAddresses *host_addresses_of(pid_t pid, uint64_t storage_used_bytes) {
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(Range));
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", (int)pid);
    g_autofree char *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char *dash;
        uint64_t begin = strtoull(*line, &dash, 16);
        if (begin == ARENA_BASE)
            add_range(ranges, begin, begin + storage_used_bytes);
        else if (*dash == '-' && begin < USER_SPACE_END && !slots_contain(begin))
            add_range(ranges, begin, strtoull(dash + 1, NULL, 16));
    }
    if (ranges->len == 0) {
        add_range(ranges, ARENA_BASE, ARENA_BASE + storage_used_bytes);
        add_range(ranges, ARENA_BASE + ARENA_BYTES, USER_SPACE_END);
    }
    return g_memdup2(&(HostAddresses){ranges}, sizeof(HostAddresses));
}

void host_addresses_add(HostAddresses *addresses, uint64_t begin, uint64_t end) {
    GArray *ranges = addresses->ranges;
    guint at = ranges->len;
    while (at > 0 && g_array_index(ranges, Range, at - 1).begin > end)
        at--;
    for (; at > 0 && g_array_index(ranges, Range, at - 1).end >= begin; at--) {
        begin = MIN(begin, g_array_index(ranges, Range, at - 1).begin);
        end = MAX(end, g_array_index(ranges, Range, at - 1).end);
        g_array_remove_index(ranges, at - 1);
    }
    Range merged = {begin, end};
    g_array_insert_val(ranges, at, merged);
}

void host_addresses_free(HostAddresses *addresses) {
    if (addresses)
        g_array_unref(addresses->ranges);
    g_free(addresses);
}

// A pointer may be just past the end of what it points into.
static int compare_with_range(const void *word, const void *element) {
    const Range *range = element;
    uint64_t value = *(const uint64_t *)word;
    return value < range->begin ? -1 : value > range->end;
}

bool host_addresses_occur_in(const HostAddresses *addresses, int fd, uint64_t offset,
                             uint64_t size) {
    const GArray *ranges = addresses->ranges;
    uint64_t words[CHUNK_WORDS];
    for (uint64_t left = size / sizeof *words; left > 0;) {
        size_t count = MIN(left, CHUNK_WORDS), bytes = count * sizeof *words;
        if (pread(fd, words, bytes, (off_t)offset) != (ssize_t)bytes)
            return true;
        for (size_t i = 0; i < count; i++)
            if (words[i] &&
                bsearch(&words[i], ranges->data, ranges->len, sizeof(Range), compare_with_range))
                return true;
        left -= count;
        offset += bytes;
    }
    return false;
}

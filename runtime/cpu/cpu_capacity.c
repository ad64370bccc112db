#include "runtime/cpu/cpu_capacity.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

// The least limit on the way from `group` up to the root of its hierarchy.
static uint64_t group_limit(const char *root, const char *hierarchy, char *group,
                            const char *file) {
    uint64_t least = UINT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *path = g_build_filename(root, hierarchy, group, file, NULL);
        g_autofree char *text = NULL;
        if (g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text))
            least = MIN(least, g_ascii_strtoull(text, NULL, 10));
    }
    return least;
}

// A line is "id:controllers:group", with no controllers in version 2.
static uint64_t line_limit(const char *root, const char *line) {
    g_auto(GStrv) fields = g_strsplit(line, ":", 3);
    if (g_strv_length(fields) < 3)
        return UINT64_MAX;
    if (!*fields[1])
        return group_limit(root, "sys/fs/cgroup", fields[2], "memory.max");
    if (strstr(fields[1], "memory"))
        return group_limit(root, "sys/fs/cgroup/memory", fields[2], "memory.limit_in_bytes");
    return UINT64_MAX;
}

uint64_t cpu_capacity_bytes(const char *root) {
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    g_autofree char *path = g_build_filename(root, "proc/self/cgroup", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return bytes;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        uint64_t limit = line_limit(root, *line);
        bytes = MIN(bytes, limit);
    }
    return bytes;
}

// line := FILE ":" LINE ": " FUNCTION ": block: [x,y,z], thread: [x,y,z] Assertion `" TEXT "`
// failed."
#include "kernel/notebook/link/assert_filter.h"

#include <stdlib.h>
#include <string.h>

#define LINE_END "` failed.\n"

enum { LONGEST_HELD_BYTES = 1 << 14 };
enum { USERS_TEXT = 1, FILE_NAME, LINE_NUMBER, BLOCK, THREAD, EXPRESSION };

// The user's own unfinished line may come before a file name that is recognisably ours.
static const GRegex *line_pattern(void) {
    static GRegex *pattern;
    if (!pattern)
        pattern = g_regex_new("^(.*?(?=icuda@\\d+:|In\\[\\d+\\]:)|)(.+?):(\\d+): .*: "
                              "block: \\[([\\d,]+)\\], thread: \\[([\\d,]+)\\] "
                              "Assertion `(.*)` failed\\.$",
                              G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    return pattern;
}

static void count_failure(AssertFilter *filter, char **parts) {
    int line = (int)strtol(parts[LINE_NUMBER], NULL, 10);
    Store *store = &filter->store;
    if (!filter->first.file)
        filter->first = (FailedAsserts){store_keep(store, g_strdup(parts[FILE_NAME])),
                                        store_keep(store, g_strdup(parts[EXPRESSION])),
                                        store_keep(store, g_strdup(parts[BLOCK])),
                                        store_keep(store, g_strdup(parts[THREAD])),
                                        line,
                                        0};
    filter->first.count +=
        line == filter->first.line && g_str_equal(parts[FILE_NAME], filter->first.file);
}

static void filter_line(AssertFilter *filter, const char *line, size_t size, GString *passed) {
    g_autoptr(GMatchInfo) match = NULL;
    size_t end_size = strlen(LINE_END);
    if (size < end_size || size > LONGEST_HELD_BYTES ||
        memcmp(line + size - end_size, LINE_END, end_size) != 0 ||
        !g_regex_match_full(line_pattern(), line, (gssize)size, 0, 0, &match, NULL)) {
        g_string_append_len(passed, line, (gssize)size);
        return;
    }
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    g_string_append(passed, parts[USERS_TEXT]);
    count_failure(filter, parts);
}

void assert_filter_feed(AssertFilter *filter, const char *bytes, size_t size,
                        const Frontend *frontend) {
    if (!filter->unfinished)
        filter->unfinished = g_string_new(NULL);
    GString *text = g_string_append_len(filter->unfinished, bytes, (gssize)size);
    g_autoptr(GString) passed = g_string_new(NULL);
    const char *line = text->str, *end = text->str + text->len;
    for (const char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
         line = newline + 1)
        filter_line(filter, line, (size_t)(newline + 1 - line), passed);
    g_string_erase(text, 0, line - text->str);
    if (passed->len)
        frontend_stream(frontend, STREAM_STDERR, passed->str, passed->len);
    // A progress bar never ends its line.
    if (text->len > LONGEST_HELD_BYTES || memchr(text->str, '\r', text->len))
        assert_filter_flush(filter, frontend);
}

// The driver writes its lines in blocks that end anywhere, so a piece of one is never let through.
bool assert_filter_holds_text(const AssertFilter *filter) {
    const GString *text = filter->unfinished;
    if (!text || text->len == 0)
        return false;
    const char *file = filter->first.file;
    bool may_be_drivers = strstr(text->str, "icuda@") ||
                          (file && strncmp(text->str, file, MIN(text->len, strlen(file))) == 0);
    return !may_be_drivers || text->len > LONGEST_HELD_BYTES;
}

void assert_filter_flush(AssertFilter *filter, const Frontend *frontend) {
    if (!assert_filter_holds_text(filter))
        return;
    frontend_stream(frontend, STREAM_STDERR, filter->unfinished->str, filter->unfinished->len);
    g_string_truncate(filter->unfinished, 0);
}

void assert_filter_clear(AssertFilter *filter) {
    if (filter->unfinished)
        g_string_free(filter->unfinished, true);
    store_clear(&filter->store);
    *filter = (AssertFilter){0};
}

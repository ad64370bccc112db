#include <criterion/criterion.h>
#include <string.h>

#include "kernel/notebook/link/assert_filter.h"
#include "runtime/shared/json.h"

#define FAILURE(line, thread)                                                                      \
    "icuda@3:" #line ": k: block: [1,0,0], thread: [" #thread ",0,0] Assertion `i < n` failed.\n"

static AssertFilter filter;
static GString *shown;

static void hear(void *self, StreamName stream, const char *bytes, size_t size) {
    (void)self, (void)stream;
    g_string_append_len(shown, bytes, (gssize)size);
}

static const Frontend frontend = {.write = hear};

static void set_up(void) {
    shown = g_string_new(NULL);
}

static void tear_down(void) {
    assert_filter_clear(&filter);
    g_string_free(shown, true);
}

TestSuite(assert_filter, .init = set_up, .fini = tear_down);

Test(assert_filter, keeps_the_users_text_and_counts_the_first_failure_however_it_is_cut) {
    const char *text = "one\nhalf " FAILURE(2, 7) FAILURE(2, 8) FAILURE(5, 0) "two\nunended";
    for (size_t cut = 0; cut <= strlen(text); cut++) {
        assert_filter_feed(&filter, text, cut, &frontend);
        assert_filter_feed(&filter, text + cut, strlen(text) - cut, &frontend);
        assert_filter_flush(&filter, &frontend);
        cr_assert_str_eq(shown->str, "one\nhalf two\nunended");
        const FailedAsserts *first = &filter.first;
        cr_assert_str_eq(first->file, "icuda@3");
        cr_assert_eq(first->line, 2);
        cr_assert_str_eq(first->thread, "7,0,0");
        cr_assert_str_eq(first->expression, "i < n");
        cr_assert_eq(first->count, 2);
        assert_filter_clear(&filter);
        g_string_truncate(shown, 0);
    }
}

Test(assert_filter, shows_a_progress_bar_at_once) {
    assert_filter_feed(&filter, "\r10%", strlen("\r10%"), &frontend);
    cr_expect_str_eq(shown->str, "\r10%");
}

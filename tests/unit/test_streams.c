#include <criterion/criterion.h>
#include <glib.h>

#include "kernel/jupyter/interrupt.h"
#include "kernel/jupyter/output.h"

static Interrupt *interrupt;
static Output *streams;
static GString *shown[2], *in_order;
static int messages; // Atomic.

static void record(void *context G_GNUC_UNUSED, StreamName stream, const char *text, size_t size) {
    g_string_append_len(shown[stream], text, (gssize)size);
    g_string_append_len(in_order, text, (gssize)size);
    if (!g_utf8_validate_len(text, size, NULL))
        g_string_append(shown[stream], "<a message was not UTF-8>");
    g_atomic_int_inc(&messages);
}

static void set_up(void) {
    shown[STREAM_STDOUT] = g_string_new(NULL);
    shown[STREAM_STDERR] = g_string_new(NULL);
    in_order = g_string_new(NULL);
    interrupt = interrupt_new();
    interrupt_begin_request(interrupt);
    streams = output_new(record, NULL, interrupt_fd(interrupt));
}

static void tear_down(void) {
    output_free(streams);
    interrupt_free(interrupt);
    g_string_free(shown[STREAM_STDOUT], true);
    g_string_free(shown[STREAM_STDERR], true);
    g_string_free(in_order, true);
}

TestSuite(streams, .init = set_up, .fini = tear_down, .timeout = 120);

static void write_text(StreamName stream, const char *text) {
    output_write(streams, stream, text, strlen(text));
}

Test(streams, sends_without_a_flush) {
    write_text(STREAM_STDOUT, "early");
    while (g_atomic_int_get(&messages) == 0)
        g_usleep(1000);
    cr_expect_str_eq(in_order->str, "early");
}

Test(streams, keeps_stdout_and_stderr_in_order) {
    write_text(STREAM_STDOUT, "1");
    write_text(STREAM_STDERR, "2");
    write_text(STREAM_STDOUT, "3");
    output_flush(streams);
    cr_expect_str_eq(in_order->str, "123");
    cr_expect_str_eq(shown[STREAM_STDERR]->str, "2");
}

Test(streams, ends_a_cell_with_its_unfinished_character) {
    write_text(STREAM_STDOUT, "a\xe2\x82");
    cr_expect(output_end_cell(streams));
    cr_expect_str_eq(in_order->str, "a\uFFFD\uFFFD");
}

Test(streams, batches_a_flood_of_alternating_writes_and_loses_none) {
    enum { WRITES = 100000 };
    for (int i = 0; i < WRITES; i++) {
        write_text(STREAM_STDOUT, "€");
        write_text(STREAM_STDERR, "e");
    }
    cr_expect(output_end_cell(streams));
    cr_expect_eq(shown[STREAM_STDOUT]->len, WRITES * strlen("€"));
    cr_expect_eq(shown[STREAM_STDERR]->len, WRITES);
    cr_expect_lt(messages, WRITES / 10);
}

Test(streams, an_interrupt_drops_the_backlog_and_says_so) {
    g_autofree char *flood = g_strnfill(STREAM_LIMIT_MIB << 20, 'x');
    interrupt_raise(interrupt);
    write_text(STREAM_STDOUT, flood);
    cr_expect_not(output_end_cell(streams));
    cr_expect_lt(shown[STREAM_STDOUT]->len, strlen(flood));
    cr_expect_not_null(strstr(shown[STREAM_STDERR]->str, "Interrupted"));
}

Test(streams, caps_a_cell_with_one_notice_and_gives_the_next_a_new_allowance) {
    g_autofree char *flood = g_strnfill(STREAM_LIMIT_MIB << 20, 'x');
    write_text(STREAM_STDOUT, flood);
    write_text(STREAM_STDOUT, "over");
    write_text(STREAM_STDOUT, "further over");
    cr_expect(output_end_cell(streams));
    cr_expect_eq(shown[STREAM_STDOUT]->len, strlen(flood));
    const char *notices = shown[STREAM_STDERR]->str;
    cr_assert_not_null(strstr(notices, "8 MiB"));
    cr_expect_eq(strstr(notices, "8 MiB"), g_strrstr(notices, "8 MiB"));

    write_text(STREAM_STDOUT, "next");
    output_flush(streams);
    cr_expect(g_str_has_suffix(shown[STREAM_STDOUT]->str, "xnext"));
}

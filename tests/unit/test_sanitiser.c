#include <criterion/criterion.h>
#include <jansson.h>

#include "kernel/jupyter/output.h"

static GString *sanitise(const char *bytes, size_t size, size_t step) {
    Sanitiser sanitiser = {0};
    GString *text = g_string_new(NULL);
    for (size_t at = 0; at < size; at += step)
        sanitiser_feed(&sanitiser, bytes + at, MIN(step, size - at), text);
    sanitiser_finish(&sanitiser, text);
    return text;
}

Test(sanitiser, keeps_nul_and_characters_that_are_split_across_writes) {
    const char bytes[] = "a\0é€😀\0";
    for (size_t step = 1; step <= sizeof bytes; step++) {
        g_autoptr(GString) text = sanitise(bytes, sizeof bytes, step);
        cr_assert_eq(text->len, sizeof bytes);
        cr_expect_arr_eq(text->str, bytes, sizeof bytes);
    }
}

Test(sanitiser, replaces_stray_bytes_surrogates_and_an_unfinished_end) {
    const char bytes[] = "\xff-\xed\xa0\x80-\xe2\x82";
    g_autoptr(GString) text = sanitise(bytes, strlen(bytes), 1);
    cr_expect_str_eq(text->str, "\uFFFD-\uFFFD\uFFFD\uFFFD-\uFFFD\uFFFD");
}

Test(sanitiser, gives_the_same_valid_text_for_any_bytes_however_they_are_cut) {
    const char likely[] = "a\0\x80\x82\x90\xa0\xbf\xc0\xc3\xe0\xe2\xed\xf0\xf4\xf8\xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 3000; round++) {
        char bytes[24];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = likely[g_rand_int_range(random, 0, sizeof likely)];
        g_autoptr(GString) whole = sanitise(bytes, sizeof bytes, sizeof bytes);
        g_autoptr(GString) cut = sanitise(bytes, sizeof bytes, 1 + (size_t)round % 5);
        cr_assert(g_string_equal(whole, cut), "round %d", round);
        json_t *string = json_stringn(whole->str, whole->len);
        cr_assert_not_null(string, "round %d", round);
        json_decref(string);
    }
}

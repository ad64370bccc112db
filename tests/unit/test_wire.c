#include <criterion/criterion.h>

#include "kernel/jupyter/wire.h"
#include "runtime/shared/json.h"

static const char key[] = "secret";
static Wire *wire;

static void set_up(void) {
    wire = wire_new("hmac-sha256", key, &(Error){0});
}

static void tear_down(void) {
    wire_free(wire);
}

TestSuite(wire, .init = set_up, .fini = tear_down);

static char *frame_text(const Frames *frames, unsigned index) {
    size_t size;
    const char *bytes = frames_get(frames, index, &size);
    return g_strndup(bytes, size);
}

// GLib's HMAC is the reference.
static char *reference_signature(const char *text) {
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), text, -1);
}

static Frames *signed_request(const char *header, const char *content) {
    g_autofree char *text = g_strconcat(header, "{}", "{}", content, NULL);
    g_autofree char *signature = reference_signature(text);
    const char *parts[] = {"client", "<IDS|MSG>", signature, header, "{}", "{}", content};
    Frames *frames = frames_new();
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        frames_add(frames, parts[i], strlen(parts[i]));
    return frames;
}

static Frames *request_with(const char *content) {
    return signed_request("{\"msg_type\":\"execute_request\"}", content);
}

static bool is_accepted(const Frames *frames) {
    Message *message = wire_decode(wire, frames);
    bool accepted = message != NULL;
    if (accepted)
        message_free(message);
    return accepted;
}

Test(wire, decodes_a_signed_request_and_passes_over_its_buffers) {
    g_autoptr(Frames) frames = request_with("{\"code\":\"a\\u0000b\"}");
    frames_add(frames, "\xff", 1);
    Message *message = wire_decode(wire, frames);
    cr_assert_not_null(message);
    cr_expect_str_eq(message->type, "execute_request");
    cr_expect_null(message->fault);
    cr_expect_eq(json_string_length(json_object_get(message->content, "code")), 3);
    cr_assert_eq(message->route->len, 1);
    g_autofree char *identity = frame_text(message->route, 0);
    cr_expect_str_eq(identity, "client");
    message_free(message);
}

Test(wire, signs_what_it_encodes_and_gives_an_absent_parent_as_an_empty_object) {
    g_autoptr(Frames) route = frames_new();
    g_autoptr(Frames) frames = wire_encode(wire, route, "status", NULL, json_pack("{s:i}", "n", 1));
    cr_assert_eq(frames->len, 6);
    g_autofree char *signature = frame_text(frames, 1), *header = frame_text(frames, 2);
    g_autofree char *parent = frame_text(frames, 3);
    g_autofree char *text = g_strconcat(header, "{}{}{\"n\":1}", NULL);
    g_autofree char *expected = reference_signature(text);
    cr_expect_str_eq(signature, expected);
    cr_expect_str_eq(parent, "{}");
    cr_expect(
        g_regex_match_simple("\"date\":\"\\d{4}-\\d\\d-\\d\\dT[\\d:]{8}\\.\\d{6}Z\"", header, 0, 0),
        "got: %s", header);
}

Test(wire, drops_a_replay) {
    g_autoptr(Frames) frames = request_with("{}");
    cr_expect(is_accepted(frames));
    cr_expect_not(is_accepted(frames));
}

Test(wire, drops_a_message_with_any_signed_byte_changed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autoptr(Frames) frames = request_with("{\"code\":\"int n;\"}");
        unsigned index = (unsigned)g_rand_int_range(random, 1, (int)frames->len);
        g_autofree char *text = frame_text(frames, index);
        size_t size = strlen(text);
        text[g_rand_int_range(random, 0, (int)size)] ^= (char)g_rand_int_range(random, 1, 128);
        g_bytes_unref(frames->pdata[index]);
        frames->pdata[index] = g_bytes_new(text, size);
        cr_assert_not(is_accepted(frames), "frame %u: %s", index, text);
    }
}

Test(wire, drops_a_message_that_is_cut_short) {
    g_autoptr(Frames) frames = request_with("{}");
    while (frames->len > 0) {
        g_ptr_array_remove_index(frames, frames->len - 1);
        cr_expect_not(is_accepted(frames));
    }
}

Test(wire, drops_a_message_whose_header_names_no_type) {
    const char *headers[] = {"", "{", "[]", "{}", "{\"msg_type\":7}"};
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        g_autoptr(Frames) frames = signed_request(headers[i], "{}");
        cr_expect_not(is_accepted(frames), "header: %s", headers[i]);
    }
}

Test(wire, keeps_a_message_with_unreadable_content_so_that_it_can_be_refused) {
    const char *contents[] = {"", "{", "[1]", "{\"code\":\"\\ud800\"}", "{\"code\":\"\xff\"}"};
    for (size_t i = 0; i < G_N_ELEMENTS(contents); i++) {
        g_autoptr(Frames) frames = request_with(contents[i]);
        Message *message = wire_decode(wire, frames);
        cr_assert_not_null(message);
        cr_expect_not_null(message->fault, "content: %s", contents[i]);
        cr_expect(json_is_object(message->content));
        message_free(message);
    }
}

Test(wire, signs_nothing_under_an_empty_key) {
    Wire *open = wire_new("hmac-sha256", "", &(Error){0});
    g_autoptr(Frames) route = frames_new();
    g_autoptr(Frames) frames = wire_encode(open, route, "status", NULL, json_object());
    cr_expect_eq(g_bytes_get_size(frames->pdata[1]), 0);
    cr_expect_not(is_accepted(frames));
    Message *message = wire_decode(open, frames);
    cr_assert_not_null(message);
    message_free(message);
    wire_free(open);
}

Test(wire, refuses_a_scheme_that_it_cannot_honour) {
    const char *schemes[] = {"sha256", "hmac-", "hmac-nonesuch"};
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++) {
        Error err = {0};
        cr_assert_null(wire_new(schemes[i], key, &err));
        cr_expect_not_null(strstr(err.message, schemes[i]));
        error_clear(&err);
    }
}

// A message with one frame on each line. It is decoded with no key, with its own signature, and
// with the right one.
#include <string.h>

#include "kernel/jupyter/wire.h"
#include "runtime/shared/json.h"
#include "tests/fuzz/target.h"

static const char key[] = "key";

enum { SIGNED_FRAMES = 4 };

static Frames *split_frames(const uint8_t *data, size_t size) {
    Frames *frames = frames_new();
    for (size_t start = 0, end = 0; end <= size; end++) {
        if (end < size && data[end] != '\n')
            continue;
        frames_add(frames, data + start, end - start);
        start = end + 1;
    }
    return frames;
}

// 0 if there are too few frames after the delimiter.
static unsigned find_signature(const Frames *frames) {
    g_autoptr(GBytes) delimiter = g_bytes_new_static("<IDS|MSG>", strlen("<IDS|MSG>"));
    for (unsigned i = 1; i + SIGNED_FRAMES < frames->len; i++)
        if (g_bytes_equal(frames->pdata[i - 1], delimiter))
            return i;
    return 0;
}

// By GLib, where the kernel uses OpenSSL.
static GBytes *right_signature(const Frames *frames, unsigned signature) {
    g_autoptr(GHmac) mac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key));
    for (unsigned i = 1; i <= SIGNED_FRAMES; i++) {
        size_t size;
        const char *bytes = frames_get(frames, signature + i, &size);
        g_hmac_update(mac, (const guchar *)bytes, (gssize)size);
    }
    const char *hex = g_hmac_get_string(mac);
    return g_bytes_new(hex, strlen(hex));
}

// What was read must survive being sent back, and a fault must be fit to send.
static void echo(Wire *wire, const Message *request) {
    g_assert_true(*request->type && json_is_object(request->content));
    g_assert_true(!request->fault || g_utf8_validate(request->fault, -1, NULL));
    g_autoptr(Frames) frames =
        wire_encode(wire, request->route, "echo", request->header, json_incref(request->content));
    Message *reply = wire_decode(wire, frames);
    g_assert_true(reply && !reply->fault && json_equal(reply->content, request->content));
    message_free(reply);
}

static bool is_accepted(Wire *wire, const Frames *frames) {
    Message *message = wire_decode(wire, frames);
    if (!message)
        return false;
    echo(wire, message);
    message_free(message);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error err = {0};
    Wire *open = wire_new("hmac-sha256", "", &err), *keyed = wire_new("hmac-sha256", key, &err);
    g_autoptr(Frames) frames = split_frames(data, size);
    bool is_readable = is_accepted(open, frames);
    unsigned signature = find_signature(frames);
    g_autoptr(GBytes) right = signature ? right_signature(frames, signature) : NULL;
    if (!right || !g_bytes_equal(right, frames->pdata[signature]))
        g_assert_false(is_accepted(keyed, frames));
    if (right) {
        g_bytes_unref(frames->pdata[signature]);
        frames->pdata[signature] = g_bytes_ref(right);
    }
    g_assert_true(is_accepted(keyed, frames) == is_readable);
    g_assert_false(is_accepted(keyed, frames)); // A replay.
    wire_free(open);
    wire_free(keyed);
    return 0;
}

#include "kernel/jupyter/wire.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "runtime/shared/json.h"

static const char delimiter[] = "<IDS|MSG>";

// The frames after the delimiter.
enum { PART_SIGNATURE, PART_HEADER, PART_PARENT, PART_METADATA, PART_CONTENT, PART_COUNT };

// Room for the longest cell, even if JSON has to escape every character.
enum { PART_LIMIT_MIB = 64 };

enum { SIGNATURES_PER_GENERATION = 1 << 16 };

struct Wire {
    EVP_MD_CTX *signer; // Has the key, and is copied for each message. NULL when nothing is signed.
    char *session;
    unsigned sent; // Atomic.

    GMutex lock;
    GHashTable *seen, *seen_before; // Two generations of signatures, which bounds the memory.
};

typedef struct {
    char hex[2 * EVP_MAX_MD_SIZE + 1];
    gsize fingerprint; // The first bytes.
} Signature;

static const EVP_MD *find_digest(const char *scheme) {
    if (!g_str_has_prefix(scheme, "hmac-"))
        return NULL;
    // Python's sha3_256 is OpenSSL's sha3-256.
    g_autofree char *name = g_strdelimit(g_strdup(scheme + strlen("hmac-")), "_", '-');
    const EVP_MD *digest = EVP_get_digestbyname(name);
    // OpenSSL also names digests that it will not compute.
    unsigned char trial[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    bool works = digest && HMAC(digest, "k", 1, (const unsigned char *)"", 0, trial, &size);
    return works && size >= sizeof(gsize) ? digest : NULL;
}

static EVP_MD_CTX *new_signer(const EVP_MD *digest, const char *key) {
    EVP_PKEY *secret =
        EVP_PKEY_new_raw_private_key(EVP_PKEY_HMAC, NULL, (const unsigned char *)key, strlen(key));
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    if (!signer || EVP_DigestSignInit(signer, NULL, digest, NULL, secret) != 1)
        g_error("OpenSSL has no memory left to sign messages");
    EVP_PKEY_free(secret);
    return signer;
}

Wire *wire_new(const char *scheme, const char *key, Error *err) {
    const EVP_MD *digest = *key ? find_digest(scheme) : NULL;
    if (*key && !digest) {
        error_set(err, ERROR_USAGE, "signature scheme '%s' is not supported", scheme);
        return NULL;
    }
    Wire *wire = g_new0(Wire, 1);
    wire->signer = digest ? new_signer(digest, key) : NULL;
    wire->session = g_uuid_string_random();
    g_mutex_init(&wire->lock);
    wire->seen = g_hash_table_new(NULL, NULL);
    wire->seen_before = g_hash_table_new(NULL, NULL);
    return wire;
}

void wire_free(Wire *wire) {
    if (!wire)
        return;
    g_hash_table_unref(wire->seen);
    g_hash_table_unref(wire->seen_before);
    g_mutex_clear(&wire->lock);
    g_free(wire->session);
    EVP_MD_CTX_free(wire->signer);
    g_free(wire);
}

// Signs the four JSON frames that start at `header`.
static Signature sign(const Wire *wire, const Frames *frames, unsigned header) {
    Signature signature = {0};
    if (!wire->signer)
        return signature;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context && EVP_MD_CTX_copy_ex(context, wire->signer) == 1;
    for (unsigned i = 0; ok && i < PART_COUNT - PART_HEADER; i++) {
        size_t size;
        const char *bytes = frames_get(frames, header + i, &size);
        ok = EVP_DigestSignUpdate(context, bytes, size) == 1;
    }
    unsigned char mac[EVP_MAX_MD_SIZE];
    size_t size = sizeof mac;
    if (!ok || EVP_DigestSignFinal(context, mac, &size) != 1)
        g_error("OpenSSL has no memory left to sign a message");
    EVP_MD_CTX_free(context);
    for (size_t i = 0; i < size; i++) {
        signature.hex[2 * i] = "0123456789abcdef"[mac[i] >> 4];
        signature.hex[2 * i + 1] = "0123456789abcdef"[mac[i] & 0xf];
    }
    memcpy(&signature.fingerprint, mac, sizeof signature.fingerprint);
    return signature;
}

static bool is_first_sight(Wire *wire, const Signature *signature) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&wire->lock);
    if (g_hash_table_size(wire->seen) == SIGNATURES_PER_GENERATION) {
        g_hash_table_unref(wire->seen_before);
        wire->seen_before = wire->seen;
        wire->seen = g_hash_table_new(NULL, NULL);
    }
    void *key = GSIZE_TO_POINTER(signature->fingerprint);
    return !g_hash_table_contains(wire->seen_before, key) && g_hash_table_add(wire->seen, key);
}

static bool is_authentic(Wire *wire, const Frames *frames, unsigned parts) {
    if (!wire->signer)
        return true;
    Signature expected = sign(wire, frames, parts + PART_HEADER);
    size_t size;
    const char *claimed = frames_get(frames, parts + PART_SIGNATURE, &size);
    return size == strlen(expected.hex) && CRYPTO_memcmp(claimed, expected.hex, size) == 0 &&
           is_first_sight(wire, &expected);
}

// The number of frames if there is none.
static unsigned find_delimiter(const Frames *frames) {
    for (unsigned i = 0; i < frames->len; i++) {
        size_t size;
        const char *bytes = frames_get(frames, i, &size);
        if (size == strlen(delimiter) && memcmp(bytes, delimiter, size) == 0)
            return i;
    }
    return frames->len;
}

static bool is_too_long(const Frames *frames, unsigned index) {
    return g_bytes_get_size(frames->pdata[index]) > (size_t)PART_LIMIT_MIB << 20;
}

static json_t *parse_frame(const Frames *frames, unsigned index, json_error_t *cause) {
    size_t size;
    const char *bytes = frames_get(frames, index, &size);
    return json_loadb(bytes, size, JSON_ALLOW_NUL, cause);
}

static void read_content(Message *message, const Frames *frames, unsigned index) {
    if (is_too_long(frames, index)) {
        message->fault =
            g_strdup_printf("a message may hold %d MiB; load data from a file", PART_LIMIT_MIB);
        message->content = json_object();
        return;
    }
    json_error_t cause;
    message->content = parse_frame(frames, index, &cause);
    if (json_is_object(message->content))
        return;
    // The parser quotes the text, and may stop in the middle of a character.
    g_autofree char *reason =
        g_utf8_make_valid(message->content ? "it is not an object" : cause.text, -1);
    message->fault = g_strdup_printf("the request cannot be read: %s", reason);
    json_decref(message->content);
    message->content = json_object();
}

static Frames *copy_first(const Frames *frames, unsigned count) {
    Frames *copy = frames_new();
    for (unsigned i = 0; i < count; i++)
        g_ptr_array_add(copy, g_bytes_ref(frames->pdata[i]));
    return copy;
}

Message *wire_decode(Wire *wire, const Frames *frames) {
    unsigned route_length = find_delimiter(frames), parts = route_length + 1;
    if (frames->len < parts + PART_COUNT || is_too_long(frames, parts + PART_HEADER) ||
        !is_authentic(wire, frames, parts))
        return NULL;
    json_t *header = parse_frame(frames, parts + PART_HEADER, NULL);
    const char *type = json_get_string(header, "msg_type");
    if (!*type) {
        json_decref(header);
        return NULL;
    }
    Message *message = g_new(Message, 1);
    *message = (Message){.route = copy_first(frames, route_length), .header = header, .type = type};
    read_content(message, frames, parts + PART_CONTENT);
    unsigned part = parts + PART_METADATA;
    json_auto_t *metadata = is_too_long(frames, part) ? NULL : parse_frame(frames, part, NULL);
    if (*json_get_string(metadata, "cellId"))
        message->cell_id = g_strdup(json_get_string(metadata, "cellId"));
    return message;
}

void message_free(Message *message) {
    g_ptr_array_unref(message->route);
    json_decref(message->header);
    json_decref(message->content);
    g_free(message->cell_id);
    g_free(message->fault);
    g_free(message);
}

static json_t *new_header(Wire *wire, const char *type) {
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *date = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S.%fZ");
    unsigned serial = (unsigned)g_atomic_int_add(&wire->sent, 1);
    return json_pack("{s:o, s:s, s:s, s:s, s:s, s:s}", "msg_id",
                     json_sprintf("%s_%u", wire->session, serial), "session", wire->session,
                     "username", "icuda", "date", date, "msg_type", type, "version",
                     WIRE_PROTOCOL_VERSION);
}

static void add_object(Frames *frames, const json_t *object) {
    char *text = object ? json_dumps(object, JSON_COMPACT) : NULL;
    if (text)
        g_ptr_array_add(frames, g_bytes_new_take(text, strlen(text)));
    else
        frames_add(frames, "{}", 2);
}

Frames *wire_encode(Wire *wire, const Frames *route, const char *type, const json_t *parent,
                    json_t *content) {
    Frames *frames = copy_first(route, route->len);
    frames_add(frames, delimiter, strlen(delimiter));
    unsigned parts = frames->len;
    json_t *header = new_header(wire, type);
    add_object(frames, header);
    add_object(frames, parent);
    add_object(frames, NULL);
    add_object(frames, content);
    json_decref(header);
    json_decref(content);

    Signature signature = sign(wire, frames, parts);
    g_ptr_array_insert(frames, (int)parts, g_bytes_new(signature.hex, strlen(signature.hex)));
    return frames;
}

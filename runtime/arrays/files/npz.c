// A .npz file is a zip file with a member NAME.npy for each array. libarchive reads and writes it.
#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <locale.h>
#include <string.h>

#include "runtime/arrays/files/formats.h"
#include "runtime/arrays/files/members.h"
#include "runtime/base/running.h"

#define MEMBER_ENDING ".npy"

enum { BUFFER_BYTES = 1 << 16 };

typedef struct archive Zip;
typedef struct archive_entry Member;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Zip, archive_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Member, archive_entry_free)

// libarchive converts names to and from the thread's encoding. Returns the locale to go back to.
static locale_t use_utf8(void) {
    static locale_t utf8;
    static gsize is_made;
    if (g_once_init_enter(&is_made)) {
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
        g_once_init_leave(&is_made, true);
    }
    return uselocale(utf8);
}

// Reading

static bool refuse_damage(Zip *zip, Error *err) {
    const char *cause = archive_error_string(zip);
    g_autofree char *line = g_strchomp(g_strdup(cause ? cause : "a member cannot be read"));
    return error_set(err, ERROR_USAGE, "it is damaged (%s)", line);
}

// A zip that is before its first member, or NULL. It borrows `file`.
static Zip *open_zip(FILE *file, Error *err) {
    g_autoptr(Zip) zip = archive_read_new();
    archive_read_support_format_zip_seekable(zip);
    rewind(file);
    if (archive_read_open_fd(zip, fileno(file), BUFFER_BYTES) == ARCHIVE_OK)
        return g_steal_pointer(&zip);
    error_set(err, ERROR_USAGE, "it is not a zip file, as .npz is, or it is empty or cut short");
    return NULL;
}

// Gives the place among all the members of the one that is wanted.
static bool choose_member(FILE *file, const Wanted *wanted, guint *place, Error *err) {
    g_autoptr(Zip) zip = open_zip(file, err);
    if (!zip)
        return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) places = g_array_new(false, false, sizeof *place);
    Member *member;
    int status;
    for (guint at = 0; (status = archive_read_next_header(zip, &member)) != ARCHIVE_EOF; at++) {
        const char *name = status >= ARCHIVE_WARN ? archive_entry_pathname(member) : NULL;
        if (!name)
            return refuse_damage(zip, err);
        if (!running_may_continue(err))
            return false;
        if (!g_str_has_suffix(name, MEMBER_ENDING) || g_str_has_prefix(name, "__MACOSX/"))
            continue;
        g_ptr_array_add(names, g_strndup(name, strlen(name) - strlen(MEMBER_ENDING)));
        g_array_append_val(places, at);
    }
    guint index;
    if (!members_choose(names, wanted, &index, err))
        return false;
    *place = g_array_index(places, guint, index);
    // libarchive composes accents and turns backslashes, so these may have been different names.
    for (guint i = 0; i < names->len; i++)
        if (i != index && g_str_equal(names->pdata[i], names->pdata[index]))
            return error_set(err, ERROR_USAGE, "it has two arrays named \"%s\"",
                             (const char *)names->pdata[i]);
    return true;
}

// Goes to the member at `place`, and gives its size once unpacked.
static bool seek_member(Zip *zip, guint place, uint64_t file_bytes, uint64_t *bytes, Error *err) {
    Member *member;
    for (; place > 0; place--)
        archive_read_next_header(zip, &member);
    if (archive_read_next_header(zip, &member) != ARCHIVE_OK)
        return refuse_damage(zip, err);
    if (archive_entry_is_encrypted(member))
        return error_set(err, ERROR_USAGE, "it is encrypted");
    // Only this text tells the method. The others have no bound on their ratio or their memory.
    const char *method = archive_format_name(zip);
    if (!g_str_has_suffix(method, "(uncompressed)") && !g_str_has_suffix(method, "(deflation)"))
        return error_set(err, ERROR_USAGE,
                         "it is packed as %s; NumPy's method, deflate, is the one supported",
                         method);
    *bytes = (uint64_t)archive_entry_size(member);
    return *bytes / DEFLATE_BEST_RATIO <= file_bytes ||
           error_set(err, ERROR_USAGE, "it is damaged: %" PRIu64 " bytes cannot unpack to %" PRIu64,
                     file_bytes, *bytes);
}

typedef struct {
    FILE *file;
    Zip *zip;
    uint64_t bytes_left;
    char buffer[BUFFER_BYTES]; // The stream's.
} Reader;

static ssize_t read_member(void *context, char *to, size_t size) {
    Reader *reader = context;
    if (reader->bytes_left == 0)
        return 0;
    ssize_t count = archive_read_data(reader->zip, to, MIN(size, reader->bytes_left));
    if (count <= 0)
        return -1;
    reader->bytes_left -= (uint64_t)count;
    // The checksum is compared by the read that finds the end.
    return reader->bytes_left || archive_read_data(reader->zip, &(char){0}, 1) == 0 ? count : -1;
}

static int close_member(void *context) {
    g_autofree Reader *reader = context;
    archive_free(reader->zip);
    return fclose(reader->file);
}

// Makes the dataset a stream of the wanted member's bytes.
static bool open_member(Dataset *dataset, const Wanted *wanted, Error *err) {
    guint place = 0;
    uint64_t bytes = 0;
    g_autoptr(Zip) zip = NULL;
    if (!choose_member(dataset->file, wanted, &place, err) ||
        !(zip = open_zip(dataset->file, err)) ||
        !seek_member(zip, place, dataset->file_bytes, &bytes, err))
        return false;
    Reader *reader = g_new(Reader, 1);
    reader->file = dataset->file;
    reader->zip = g_steal_pointer(&zip);
    reader->bytes_left = bytes;
    FILE *stream =
        fopencookie(reader, "rb", (cookie_io_functions_t){read_member, .close = close_member});
    g_assert(stream);
    setvbuf(stream, reader->buffer, _IOFBF, sizeof reader->buffer);
    *dataset = (Dataset){.file = stream, .file_bytes = bytes, .is_stream = true};
    return true;
}

bool npz_read(const FileFormat *format, Dataset *dataset, const Wanted *wanted, Error *err) {
    locale_t before = use_utf8();
    bool is_open = open_member(dataset, wanted, err);
    uselocale(before);
    if (!is_open)
        return false;
    bool ok = npy_read(format, dataset, wanted, err);
    // Damage that the stream has met is the cause of whatever seemed wrong with the header.
    return dataset_check_stream(dataset, err) && ok;
}

// Writing

static ssize_t write_member(void *zip, const char *bytes, size_t size) {
    ssize_t count = archive_write_data(zip, bytes, size);
    return MAX(count, 0);
}

static bool add_member(Zip *zip, const SavedArray *array, const FileFormat *format, Error *err) {
    g_autofree char *name = g_strconcat(array->name, MEMBER_ENDING, NULL);
    if (strlen(name) > UINT16_MAX || !g_utf8_validate(name, -1, NULL))
        return error_set(err, ERROR_USAGE, "a name in it must be UTF-8, and less than 64 KiB");
    g_autoptr(Member) member = archive_entry_new();
    archive_entry_set_pathname(member, name);
    archive_entry_set_mode(member, AE_IFREG | 0644);
    if (archive_write_header(zip, member) != ARCHIVE_OK)
        return file_failure(err);
    FILE *stream = fopencookie(zip, "wb", (cookie_io_functions_t){.write = write_member});
    g_assert(stream);
    bool ok = npy_write(&(Saving){format, array, 1, stream}, err);
    bool is_closed = fclose(stream) == 0;
    return ok && (is_closed || file_failure(err));
}

// Members are stored and not deflated, as by numpy.savez, which is many times as fast. Every size
// is zip64's, so that large files take the way that small ones test.
bool npz_write(const Saving *saving, Error *err) {
    g_autoptr(Zip) zip = archive_write_new();
    archive_write_set_format_zip(zip);
    archive_write_set_options(zip, "compression=store,zip64");
    archive_write_set_bytes_per_block(zip, 0);
    archive_write_open_FILE(zip, saving->file);
    locale_t before = use_utf8();
    bool ok = true;
    for (size_t i = 0; ok && i < saving->count; i++)
        ok = add_member(zip, &saving->arrays[i], saving->format, err);
    uselocale(before);
    return ok && (archive_write_close(zip) == ARCHIVE_OK || file_failure(err));
}

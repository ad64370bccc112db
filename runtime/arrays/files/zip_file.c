// file   = (LocalHeader name extras bytes)* (Entry name extras comment)* (End64 Locator)? End
// comment extras = (id:2 size:2 bytes)*
//
// Numbers are little-endian. One that is all ones in an Entry is in the zip64 extra instead.
#include "runtime/arrays/files/zip_file.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "runtime/arrays/files/dataset.h"

enum { LOCAL_MARK = 0x04034b50, ENTRY_MARK = 0x02014b50, END_MARK = 0x06054b50 };
enum { END64_MARK = 0x06064b50, LOCATOR_MARK = 0x07064b50, ZIP64_EXTRA = 1, ZIP64_VERSION = 45 };
enum { STORED = 0, ENCRYPTED = 1, UTF8_NAME = 1 << 11, FIRST_DAY = 1 << 5 | 1 };
enum { MOST_DIRECTORY_MIB = 16, BUFFER_BYTES = 1 << 16 };

#pragma pack(push, 1)
typedef struct {
    uint16_t version, flags, method, time, date;
    uint32_t checksum, packed_bytes, bytes;
    uint16_t name_bytes, extra_bytes;
} Description;

typedef struct {
    uint32_t mark;
    Description is;
} LocalHeader;

typedef struct {
    uint32_t mark;
    uint16_t made_by;
    Description is;
    uint16_t comment_bytes, disk, inner_attributes;
    uint32_t attributes, offset;
} Entry;

typedef struct {
    uint16_t id, size;
} ExtraHeader;

typedef struct {
    uint32_t mark;
    uint64_t rest_bytes;
    uint16_t made_by, version;
    uint32_t disks[2];
    uint64_t counts[2], directory_bytes, directory_offset;
} End64;

typedef struct {
    uint32_t mark, disk;
    uint64_t end64_offset;
    uint32_t disk_count;
} Locator;

typedef struct {
    uint32_t mark;
    uint16_t disks[2], counts[2];
    uint32_t directory_bytes, directory_offset;
    uint16_t comment_bytes;
} End;
#pragma pack(pop)

static void clear_member(void *member) {
    g_free(((ZipMember *)member)->name);
}

GArray *zip_members_new(void) {
    GArray *members = g_array_new(false, false, sizeof(ZipMember));
    g_array_set_clear_func(members, clear_member);
    return members;
}

// The directory

static bool read_at(FILE *file, uint64_t offset, void *to, size_t size) {
    return offset <= INT64_MAX && fseeko(file, (off_t)offset, SEEK_SET) == 0 &&
           fread(to, 1, size, file) == size;
}

static bool refuse_directory(Error *err) {
    return error_set(err, ERROR_USAGE, "its zip directory is damaged");
}

// Gives the directory's place as an End64, whichever record has it.
static bool find_directory(FILE *file, uint64_t file_bytes, End64 *found, Error *err) {
    size_t size = MIN(file_bytes, sizeof(Locator) + sizeof(End) + UINT16_MAX);
    g_autofree char *tail = g_malloc(size + 1);
    if (!read_at(file, file_bytes - size, tail, size))
        return file_failure(err);
    End end = {0};
    for (; size >= sizeof end && end.mark != END_MARK; size -= end.mark != END_MARK)
        memcpy(&end, tail + size - sizeof end, sizeof end);
    if (end.mark != END_MARK)
        return error_set(err, ERROR_USAGE, "it is not a zip file, as .npz is, or it is cut short");
    Locator locator = {0};
    if (size >= sizeof locator + sizeof end)
        memcpy(&locator, tail + size - sizeof end - sizeof locator, sizeof locator);
    *found =
        (End64){.directory_bytes = end.directory_bytes, .directory_offset = end.directory_offset};
    return locator.mark != LOCATOR_MARK ||
           (read_at(file, locator.end64_offset, found, sizeof *found) &&
            found->mark == END64_MARK) ||
           refuse_directory(err);
}

typedef struct {
    const char *at;
    size_t left;
} Cursor;

// Copies the next bytes to `to`, unless that is NULL. False if there are too few.
static bool take(Cursor *cursor, void *to, size_t size) {
    if (size > cursor->left)
        return false;
    if (to)
        memcpy(to, cursor->at, size);
    *cursor = (Cursor){cursor->at + size, cursor->left - size};
    return true;
}

static bool read_large_numbers(Cursor extras, ZipMember *member) {
    ExtraHeader extra = {0};
    while (extra.id != ZIP64_EXTRA)
        if (!take(&extras, NULL, extra.size) || !take(&extras, &extra, sizeof extra))
            return true;
    extras.left = MIN(extras.left, extra.size);
    uint64_t *numbers[] = {&member->bytes, &member->packed_bytes, &member->offset};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (*numbers[i] == UINT32_MAX && !take(&extras, numbers[i], sizeof(uint64_t)))
            return false;
    return true;
}

static bool read_entry(Cursor *directory, GArray *members) {
    Entry entry;
    if (!take(directory, &entry, sizeof entry) || entry.mark != ENTRY_MARK)
        return false;
    const char *name = directory->at;
    ZipMember member = {NULL,           entry.is.flags,        entry.is.method, entry.is.checksum,
                        entry.is.bytes, entry.is.packed_bytes, entry.offset};
    if (!take(directory, NULL, entry.is.name_bytes + entry.is.extra_bytes + entry.comment_bytes) ||
        !read_large_numbers((Cursor){name + entry.is.name_bytes, entry.is.extra_bytes}, &member))
        return false;
    member.name = g_strndup(name, entry.is.name_bytes);
    g_array_append_val(members, member);
    return true;
}

bool zip_list(FILE *file, uint64_t file_bytes, GArray *members, Error *err) {
    End64 end = {0};
    if (!find_directory(file, file_bytes, &end, err))
        return false;
    if (end.directory_bytes > file_bytes)
        return refuse_directory(err);
    if (end.directory_bytes > MOST_DIRECTORY_MIB << 20)
        return error_set(err, ERROR_USAGE, "its zip directory is longer than the limit of %d MiB",
                         MOST_DIRECTORY_MIB);
    g_autofree char *bytes = g_malloc(end.directory_bytes + 1);
    bool ok = read_at(file, end.directory_offset, bytes, end.directory_bytes);
    for (Cursor directory = {bytes, end.directory_bytes}; ok && directory.left > 0;)
        ok = read_entry(&directory, members);
    return ok || refuse_directory(err);
}

// Reading a member

typedef struct {
    FILE *file;
    bool is_stored;
    uint64_t bytes_left, packed_bytes_left;
    uint32_t checksum, expected_checksum;
    z_stream inflater;
    Bytef packed[BUFFER_BYTES];
    char unpacked[BUFFER_BYTES]; // The stream's buffer.
} Reader;

static bool inflate_into(Reader *reader, char *to, size_t size) {
    z_stream *inflater = &reader->inflater;
    inflater->next_out = (Bytef *)to;
    inflater->avail_out = (uInt)size;
    for (int status = Z_OK; status == Z_OK && inflater->avail_out > 0;) {
        if (inflater->avail_in == 0) {
            size_t wanted = MIN(reader->packed_bytes_left, sizeof reader->packed);
            inflater->next_in = reader->packed;
            inflater->avail_in = (uInt)fread(reader->packed, 1, wanted, reader->file);
            reader->packed_bytes_left -= inflater->avail_in;
        }
        status = inflate(inflater, Z_NO_FLUSH);
    }
    return inflater->avail_out == 0;
}

static ssize_t read_member(void *context, char *to, size_t size) {
    Reader *reader = context;
    size = MIN(MIN(size, reader->bytes_left), INT_MAX);
    if (reader->is_stored ? fread(to, 1, size, reader->file) != size
                          : !inflate_into(reader, to, size))
        return -1;
    reader->bytes_left -= size;
    reader->checksum = (uint32_t)crc32_z(reader->checksum, (Bytef *)to, size);
    return reader->bytes_left || reader->checksum == reader->expected_checksum ? (ssize_t)size : -1;
}

static int close_member(void *context) {
    g_autofree Reader *reader = context;
    inflateEnd(&reader->inflater);
    return fclose(reader->file);
}

static bool seek_member(FILE *file, uint64_t file_bytes, const ZipMember *member, Error *err) {
    if (member->flags & ENCRYPTED)
        return error_set(err, ERROR_USAGE, "it is encrypted");
    if (member->method != STORED && member->method != Z_DEFLATED)
        return error_set(err, ERROR_USAGE,
                         "it is packed by zip's method %d; NumPy's, deflate, is the one supported",
                         member->method);
    uint64_t packed = MIN(member->packed_bytes, file_bytes);
    if (member->bytes / (member->method == STORED ? 1 : DEFLATE_BEST_RATIO) > packed)
        return error_set(err, ERROR_USAGE,
                         "it is damaged: %" PRIu64 " bytes cannot unpack to %" PRIu64, packed,
                         member->bytes);
    LocalHeader header;
    return (read_at(file, member->offset, &header, sizeof header) && header.mark == LOCAL_MARK &&
            fseeko(file, header.is.name_bytes + header.is.extra_bytes, SEEK_CUR) == 0) ||
           refuse_directory(err);
}

FILE *zip_open_member(FILE *file, uint64_t file_bytes, const ZipMember *member, Error *err) {
    if (!seek_member(file, file_bytes, member, err))
        return NULL;
    Reader *reader = g_new0(Reader, 1);
    reader->file = file;
    reader->is_stored = member->method == STORED;
    reader->bytes_left = member->bytes;
    reader->packed_bytes_left = member->packed_bytes;
    reader->expected_checksum = member->checksum;
    int status = inflateInit2(&reader->inflater, -MAX_WBITS);
    FILE *stream =
        fopencookie(reader, "rb", (cookie_io_functions_t){read_member, .close = close_member});
    g_assert(status == Z_OK && stream);
    setvbuf(stream, reader->unpacked, _IOFBF, sizeof reader->unpacked);
    return stream;
}

// Writing. Every size is zip64's, so that large files take the way that small ones test.

typedef struct {
    FILE *file;
    ZipMember member;
} Writer;

static ssize_t write_member(void *context, const char *bytes, size_t size) {
    Writer *writer = context;
    writer->member.checksum = (uint32_t)crc32_z(writer->member.checksum, (Bytef *)bytes, size);
    writer->member.bytes += size;
    return (ssize_t)fwrite(bytes, 1, size, writer->file);
}

// Writes its Entry, or its LocalHeader, which has no offset.
static void write_description(FILE *file, const ZipMember *member, bool is_entry) {
    uint64_t numbers[] = {member->bytes, member->bytes, member->offset};
    ExtraHeader extra = {ZIP64_EXTRA, (is_entry ? 3 : 2) * sizeof *numbers};
    Description is = {.version = ZIP64_VERSION,
                      .flags = UTF8_NAME,
                      .date = FIRST_DAY,
                      .checksum = member->checksum,
                      .packed_bytes = UINT32_MAX,
                      .bytes = UINT32_MAX,
                      .name_bytes = (uint16_t)strlen(member->name),
                      .extra_bytes = sizeof extra + extra.size};
    if (is_entry)
        fwrite(&(Entry){ENTRY_MARK, ZIP64_VERSION, is, .offset = UINT32_MAX}, sizeof(Entry), 1,
               file);
    else
        fwrite(&(LocalHeader){LOCAL_MARK, is}, sizeof(LocalHeader), 1, file);
    fputs(member->name, file);
    fwrite(&extra, sizeof extra, 1, file);
    fwrite(numbers, extra.size, 1, file);
}

bool zip_add_member(FILE *file, GArray *members, const char *name, MemberWriter *write,
                    void *context, Error *err) {
    if (strlen(name) > UINT16_MAX || !g_utf8_validate(name, -1, NULL))
        return error_set(err, ERROR_USAGE, "a name in it must be UTF-8, and less than 64 KiB");
    Writer writer = {file, {g_strdup(name), .offset = (uint64_t)ftello(file)}};
    write_description(file, &writer.member, false);
    FILE *stream = fopencookie(&writer, "wb", (cookie_io_functions_t){.write = write_member});
    g_assert(stream);
    bool ok = write(context, stream, err);
    bool is_closed = fclose(stream) == 0;
    g_array_append_val(members, writer.member);
    if (!ok || !is_closed || fseeko(file, (off_t)writer.member.offset, SEEK_SET) != 0)
        return ok && file_failure(err);
    write_description(file, &writer.member, false); // Now with its size and checksum.
    return fseeko(file, 0, SEEK_END) == 0 || file_failure(err);
}

void zip_finish(FILE *file, const GArray *members) {
    uint64_t start = (uint64_t)ftello(file);
    for (guint i = 0; i < members->len; i++)
        write_description(file, &g_array_index(members, ZipMember, i), true);
    Locator locator = {LOCATOR_MARK, 0, (uint64_t)ftello(file), 1};
    End64 end64 = {.mark = END64_MARK,
                   .rest_bytes = sizeof end64 - offsetof(End64, made_by),
                   .made_by = ZIP64_VERSION,
                   .version = ZIP64_VERSION,
                   .counts = {members->len, members->len},
                   .directory_bytes = locator.end64_offset - start,
                   .directory_offset = start};
    End end = {END_MARK, {0}, {UINT16_MAX, UINT16_MAX}, UINT32_MAX, UINT32_MAX, 0};
    fwrite(&end64, sizeof end64, 1, file);
    fwrite(&locator, sizeof locator, 1, file);
    fwrite(&end, sizeof end, 1, file);
}

// A .npz file is a zip file with a member NAME.npy for each array.
#include <string.h>

#include "runtime/arrays/files/formats.h"
#include "runtime/arrays/files/members.h"
#include "runtime/arrays/files/zip_file.h"

#define MEMBER_ENDING ".npy"

// NULL if it is not among `members`.
static const ZipMember *choose_member(const GArray *members, const Wanted *wanted, Error *err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free), arrays = g_ptr_array_new();
    for (guint i = 0; i < members->len; i++) {
        ZipMember *member = &g_array_index(members, ZipMember, i);
        const char *name = member->name;
        if (!g_str_has_suffix(name, MEMBER_ENDING) || g_str_has_prefix(name, "__MACOSX/"))
            continue;
        g_ptr_array_add(names, g_strndup(name, strlen(name) - strlen(MEMBER_ENDING)));
        g_ptr_array_add(arrays, member);
    }
    guint index;
    return members_choose(names, wanted, &index, err) ? arrays->pdata[index] : NULL;
}

bool npz_read(const FileFormat *format, Dataset *dataset, const Wanted *wanted, Error *err) {
    g_autoptr(GArray) members = zip_members_new();
    if (!zip_list(dataset->file, dataset->file_bytes, members, err))
        return false;
    const ZipMember *member = choose_member(members, wanted, err);
    FILE *stream = member ? zip_open_member(dataset->file, dataset->file_bytes, member, err) : NULL;
    if (!stream)
        return false;
    *dataset = (Dataset){.file = stream, .file_bytes = member->bytes, .is_stream = true};
    bool ok = npy_read(format, dataset, wanted, err);
    // Damage that the stream has met is the cause of whatever seemed wrong with the header.
    return dataset_check_stream(dataset, err) && ok;
}

static bool write_array(void *context, FILE *member, Error *err) {
    Saving *saving = context;
    saving->file = member;
    return npy_write(saving, err);
}

// Members are stored and not deflated, as by numpy.savez, which is many times as fast.
bool npz_write(const Saving *saving, Error *err) {
    g_autoptr(GArray) members = zip_members_new();
    for (size_t i = 0; i < saving->count; i++) {
        Saving one = {saving->format, &saving->arrays[i], 1, NULL};
        g_autofree char *name = g_strconcat(one.arrays->name, MEMBER_ENDING, NULL);
        if (!zip_add_member(saving->file, members, name, write_array, &one, err))
            return false;
    }
    zip_finish(saving->file, members);
    return true;
}

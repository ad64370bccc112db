// Has diff(1) compare two listings, from which whatever is merely numbered has been taken out.
#include "kernel/compile/listing.h"
#include "kernel/compile/tool_output.h"
#include "kernel/system/scratch.h"

// What each alternative matches after its \K is dropped.
#define NUMBERING                                                                                  \
    "^\\K[0-9a-f]{4,}(?= )|%(?:r|rd|rs|rq|f|fd|p|h|hh)\\K\\d+|\\b(?:U?[RP]|B)\\K\\d+\\b|"          \
    "\\$L__[A-Za-z]+\\K[\\d_]+|\\.L_x_\\K\\d+|(?:__local_depot|\\$str\\$|prototype_)\\K\\d+|"      \
    "\\K\\.reuse\\b"

static bool precedes_call(const Listing *listing, guint index) {
    return index + 1 < listing->lines->len &&
           strstr(g_array_index(listing->lines, ListingLine, index + 1).text, " CALL.");
}

static char *write_plain(const Listing *listing, const char *folder, const char *name, Error *err) {
    g_autoptr(GRegex) numbering = g_regex_new(NUMBERING, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < listing->lines->len; i++) {
        const char *line = g_array_index(listing->lines, ListingLine, i).text;
        g_autofree char *plain = g_regex_replace_literal(numbering, line, -1, 0, "", 0, NULL);
        char *return_address = strstr(plain, " MOV R, 0x");
        if (return_address && precedes_call(listing, i))
            return_address[strlen(" MOV R")] = '\0';
        g_string_append_printf(text, "%s\n", plain);
    }
    return scratch_write(folder, name, text->str, err);
}

char *listing_compare(const Listing *before, const Listing *after, int interrupt_fd, Error *err) {
    char *folder = scratch_make(NULL, err);
    if (!folder)
        return NULL;
    g_autofree char *old = write_plain(before, folder, "before", err);
    g_autofree char *new = old ? write_plain(after, folder, "after", err) : NULL;
    const char *command[] = {"diff",
                             "--text",
                             "--unchanged-line-format==",
                             "--old-line-format=-",
                             "--new-line-format=+",
                             old,
                             new,
                             NULL};
    char *steps = new ? tool_output(command, 1, interrupt_fd, err) : NULL;
    scratch_remove(folder);
    return steps;
}

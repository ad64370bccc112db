// Both languages are read line by line into functions, of which those that the kernel names, and so
// on, are kept. An instruction from a system header takes the place of the user's call to it.
#include "kernel/compile/listing.h"

#include "kernel/system/process.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/places.h"
#include "runtime/shared/text.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$"

struct ListingReader {
    GStringChunk *strings;
    const json_t *places;
    GHashTable *functions; // From a symbol to its ListingLines.
    GHashTable *constants; // From a symbol to its size.
    GHashTable *bounds;    // From a kernel's symbol to the threads of its __launch_bounds__.
    GHashTable *names;     // From a symbol to the user's name for it.
    GArray *function;      // The one being read, or NULL.
    const char *place;
};
typedef ListingReader Reader;

static Reader *reader_new(const json_t *places) {
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){
        g_string_chunk_new(1 << 12),
        places,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return reader;
}

void listing_reader_free(Reader *reader) {
    g_hash_table_unref(reader->functions);
    g_hash_table_unref(reader->constants);
    g_hash_table_unref(reader->bounds);
    g_hash_table_unref(reader->names);
    g_string_chunk_free(reader->strings);
    g_free(reader);
}

void listing_free(Listing *listing) {
    g_array_unref(listing->lines);
    g_string_chunk_free(listing->strings);
    g_free(listing);
}

static const char *keep(GStringChunk *strings, const char *text) {
    return text ? g_string_chunk_insert_const(strings, text) : NULL;
}

static const char *place_of(const Reader *reader, const char *file, int line) {
    g_autofree char *place = line > 0 ? places_describe(reader->places, file, line) : NULL;
    return keep(reader->strings, place);
}

static void add_line(Reader *reader, LineKind kind, const char *text) {
    ListingLine line = {kind, keep(reader->strings, text),
                        kind == LISTING_INSTRUCTION ? reader->place : NULL};
    g_array_append_val(reader->function, line);
}

static void open_function(Reader *reader, const char *symbol) {
    reader->function = g_array_new(false, false, sizeof(ListingLine));
    reader->place = NULL;
    g_hash_table_insert(reader->functions, g_strdup(symbol), reader->function);
    add_line(reader, LISTING_HEADING, symbol);
}

static char *replace(const char *text, const char *pattern, const char *replacement) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    char *replaced = g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
    return replaced ? replaced : g_strdup(text);
}

// SASS calls a kernel's own copy of a function $KERNEL$FUNCTION.
static char *user_name(const char *word) {
    const char *last = strrchr(word, '$') ? strrchr(word, '$') + 1 : word;
    const char *symbol = strstr(last, "_Z");
    if (!symbol)
        return g_strdup(last);
    const char *parameter = g_strrstr(symbol, "_param_");
    if (parameter && g_ascii_isdigit(parameter[strlen("_param_")]))
        return g_strdup(parameter + 1);
    g_autofree char *name = text_kernel_name(symbol);
    if (g_str_equal(name, symbol))
        return g_strdup(word);
    return replace(name, "^.*\\)( const)?::|\\b(icuda_|_INTERNAL_|_GLOBAL__N_)\\w*::", "");
}

static void append_word(Reader *reader, GString *out, const char *word) {
    if (strstr(word, "_Z") && !g_hash_table_contains(reader->names, word))
        g_hash_table_insert(reader->names, g_strdup(word), user_name(word));
    const char *name = g_hash_table_lookup(reader->names, word);
    g_string_append(out, name ? name : word);
}

// Adds `line` to the listing, and the functions that it names to `wanted`. `counted` is the set of
// the constants that earlier lines named.
static void take_line(Reader *reader, ListingLine line, Listing *listing, GPtrArray *wanted,
                      GHashTable *counted) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = line.text; *at;) {
        size_t length = strspn(at, NAME_CHARACTERS);
        g_autofree char *word = g_strndup(at, MAX(length, 1));
        at += MAX(length, 1);
        GArray *callee = g_hash_table_lookup(reader->functions, word);
        if (callee && !g_ptr_array_find(wanted, callee, NULL))
            g_ptr_array_add(wanted, callee);
        void *constant, *bytes;
        if (g_hash_table_lookup_extended(reader->constants, word, &constant, &bytes) &&
            g_hash_table_add(counted, constant))
            listing->constant_bytes += GPOINTER_TO_INT(bytes);
        append_word(reader, text, word);
    }
    line.text = keep(listing->strings, text->str);
    line.place = keep(listing->strings, line.place);
    listing->instructions += line.kind == LISTING_INSTRUCTION;
    g_array_append_val(listing->lines, line);
}

Listing *listing_of(Reader *reader, const char *symbol) {
    Listing *listing = g_new0(Listing, 1);
    listing->lines = g_array_new(false, false, sizeof(ListingLine));
    listing->strings = g_string_chunk_new(1 << 12);
    listing->bound_threads = GPOINTER_TO_INT(g_hash_table_lookup(reader->bounds, symbol));
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    if (g_hash_table_contains(reader->functions, symbol))
        g_ptr_array_add(wanted, g_hash_table_lookup(reader->functions, symbol));
    for (guint i = 0; i < wanted->len; i++) {
        const GArray *function = wanted->pdata[i];
        for (guint j = 0; j < function->len; j++)
            take_line(reader, g_array_index(function, ListingLine, j), listing, wanted, counted);
    }
    return listing;
}

// Strips `line` in place, and leaves one space wherever there were several.
static char *squeeze(char *line) {
    char *to = line;
    for (const char *from = line; *from; from++)
        if (!g_ascii_isspace(*from))
            *to++ = *from;
        else if (to > line && to[-1] != ' ')
            *to++ = ' ';
    *to = '\0';
    return g_strchomp(line);
}

// The lines point into `text`, which is changed.
static GPtrArray *split_lines(char *text) {
    GPtrArray *lines = g_ptr_array_new();
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (*squeeze(line))
            g_ptr_array_add(lines, line);
    return lines;
}

typedef struct {
    Reader *reader;
    GHashTable *files;     // From a .file's number to its name.
    GHashTable *locations; // From the three numbers of a .loc to the place that they came to.
    GString *pending;      // A header or an instruction that runs over several lines.
    int depth;             // Of braces.
} PtxReader;

static void read_file(PtxReader *ptx, const char *line) {
    const char *name = strchr(line, '"');
    if (g_str_has_prefix(line, ".file ") && name)
        g_hash_table_insert(ptx->files, GINT_TO_POINTER(atoi(line + strlen(".file "))),
                            g_strndup(name + 1, strcspn(name + 1, "\"")));
}

// FILE LINE COLUMN [, function_name LABEL, inlined_at FILE LINE COLUMN]
static void read_location(PtxReader *ptx, const char *text) {
    char *rest;
    const char *file = g_hash_table_lookup(ptx->files, GINT_TO_POINTER(strtol(text, &rest, 10)));
    const char *place = place_of(ptx->reader, file, atoi(rest));
    const char *caller = strstr(text, "inlined_at ");
    if (!place && caller)
        place = g_hash_table_lookup(ptx->locations, caller + strlen("inlined_at "));
    g_hash_table_insert(ptx->locations, g_strndup(text, strcspn(text, ",")), (void *)place);
    if (place)
        ptx->reader->place = place;
}

static GStrv groups_of(const char *pattern, const char *text) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

static void read_constant(Reader *reader, const char *line) {
    g_auto(GStrv) parts = groups_of("\\.const .*?\\.[a-z](\\d+) ([\\w$]+)\\[?(\\d*)", line);
    if (parts)
        g_hash_table_insert(reader->constants, g_strdup(parts[2]),
                            GINT_TO_POINTER(atoi(parts[1]) / 8 * MAX(atoi(parts[3]), 1)));
}

static void read_header(PtxReader *ptx, const char *header) {
    g_auto(GStrv) name = groups_of("\\.(?:entry|func) ?(?:\\([^)]*\\) ?)?([\\w$]+)", header);
    ptx->reader->function = NULL;
    if (!name)
        return;
    open_function(ptx->reader, name[1]);
    g_auto(GStrv) bound = groups_of("\\.(?:max|req)ntid (\\d+),? ?(\\d*),? ?(\\d*)", header);
    if (!bound)
        return;
    add_line(ptx->reader, LISTING_DECLARATION, g_strchomp(bound[0]));
    int threads = atoi(bound[1]) * MAX(atoi(bound[2]), 1) * MAX(atoi(bound[3]), 1);
    g_hash_table_insert(ptx->reader->bounds, g_strdup(name[1]), GINT_TO_POINTER(threads));
}

static void read_outer_line(PtxReader *ptx, const char *line) {
    if (strstr(line, ".const "))
        read_constant(ptx->reader, line);
    if (g_str_equal(line, "{")) {
        read_header(ptx, ptx->pending->str);
        ptx->depth = 1;
    }
    g_string_append_printf(ptx->pending, "%s ", line);
    if (ptx->depth > 0 || g_str_has_suffix(line, ";"))
        g_string_truncate(ptx->pending, 0);
}

static void read_statement(Reader *reader, const char *text) {
    const char *bare = text + strspn(text, "{ ");
    if (g_str_has_suffix(text, ":"))
        add_line(reader, LISTING_LABEL, text);
    else if (*bare != '.')
        add_line(reader, LISTING_INSTRUCTION, text);
    else if (!g_str_has_prefix(bare, ".reg") && !g_str_has_prefix(bare, ".param"))
        add_line(reader, LISTING_DECLARATION, text);
}

static void read_inner_line(PtxReader *ptx, const char *line) {
    for (const char *at = line; *at; at++)
        ptx->depth += (*at == '{') - (*at == '}');
    if (!ptx->reader->function || !line[strspn(line, "{} ")])
        return;
    if (g_str_has_prefix(line, ".loc ")) {
        read_location(ptx, line + strlen(".loc "));
        return;
    }
    g_string_append_printf(ptx->pending, "%s%s", ptx->pending->len ? " " : "", line);
    if (strchr(";:}", line[strlen(line) - 1])) {
        read_statement(ptx->reader, ptx->pending->str);
        g_string_truncate(ptx->pending, 0);
    }
}

Reader *listing_read_ptx(const char *text, const json_t *places) {
    g_autofree char *copy = g_strdup(text);
    g_autoptr(GPtrArray) lines = split_lines(copy);
    g_autoptr(GHashTable) files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) pending = g_string_new(NULL);
    PtxReader ptx = {reader_new(places), files, locations, pending, 0};
    for (guint i = 0; i < lines->len; i++)
        read_file(&ptx, lines->pdata[i]);
    for (guint i = 0; i < lines->len; i++) {
        char *line = lines->pdata[i], *comment = strstr(line, "//");
        if (comment)
            *comment = '\0';
        if (ptx.depth > 0)
            read_inner_line(&ptx, g_strchomp(line));
        else
            read_outer_line(&ptx, g_strchomp(line));
    }
    return ptx.reader;
}

// The lines before an instruction go from the innermost call outwards.
static const char *read_sass_place(const Reader *reader, const char *line) {
    const char *name = line + strlen("//## File \""), *end = strstr(name, "\", line ");
    g_autofree char *file = end ? g_strndup(name, (size_t)(end - name)) : NULL;
    return end ? place_of(reader, file, atoi(end + strlen("\", line "))) : NULL;
}

// A function is padded with a branch to itself, and then NOPs.
static void drop_padding(void *symbol, void *lines, void *unused) {
    (void)symbol, (void)unused;
    GArray *function = lines;
    const ListingLine *first = (ListingLine *)function->data, *last = first + function->len - 1;
    while (last > first && (last->kind == LISTING_LABEL || g_str_has_suffix(last->text, " NOP")))
        last--;
    if (last > first && last[-1].kind == LISTING_LABEL) {
        g_autofree char *loop =
            g_strdup_printf(" BRA `(%.*s)", (int)strlen(last[-1].text) - 1, last[-1].text);
        last -= g_str_has_suffix(last->text, loop) ? 2 : 0;
    }
    g_array_set_size(function, (guint)(last - first + 1));
}

// /*ADDRESS*/ INSTRUCTION ;
static void read_sass_instruction(Reader *reader, char *line) {
    char *end = strstr(line, "*/");
    if (!end)
        return;
    memset(end, ' ', 2);
    add_line(reader, LISTING_INSTRUCTION, squeeze(g_strdelimit(line + 2, ";", ' ')));
}

Reader *listing_read_sass(const char *text, const json_t *places) {
    g_autofree char *copy = g_strdup(text);
    g_autoptr(GPtrArray) lines = split_lines(copy);
    Reader *reader = reader_new(places);
    const char *next_place = NULL;
    for (guint i = 0; i < lines->len; i++) {
        char *line = lines->pdata[i];
        if (g_str_has_prefix(line, "//## File \"")) {
            next_place = next_place ? next_place : read_sass_place(reader, line);
        } else if (g_str_has_prefix(line, "/*") && reader->function) {
            reader->place = next_place ? g_steal_pointer(&next_place) : reader->place;
            read_sass_instruction(reader, line);
        } else if (g_str_has_prefix(line, ".L") && reader->function) {
            add_line(reader, LISTING_LABEL, line);
        } else if (g_str_equal(line + strspn(line, NAME_CHARACTERS), ":")) {
            line[strlen(line) - 1] = '\0';
            open_function(reader, line);
        }
    }
    g_hash_table_foreach(reader->functions, drop_padding, NULL);
    return reader;
}

// Comparing. Has diff(1) compare two listings, from which whatever is merely numbered has been
// taken out.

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
    char *steps = new ? process_output(command, 1, interrupt_fd, err) : NULL;
    scratch_remove(folder);
    return steps;
}

#include "kernel/compile/diagnostics.h"

#include "kernel/compile/compiler_log.h"
#include "runtime/shared/places.h"
#include "runtime/shared/text.h"

enum { MAX_DIAGNOSES = 5, MAX_NOTES = 4, MAX_MESSAGE_CHARACTERS = 600 };

// In order. They take out what the generated shape, or the compiler's own habits, put in.
static const struct {
    const char *pattern, *replacement;
} rewrites[] = {
    {"'[^']*icuda_[^']*' \\{aka '([^']*)'\\}", "'\\1'"},
    {"\"[^\"]*icuda_[^\"]*\" \\(aka \"([^\"]*)\"\\)", "\"\\1\""},
    {"\\bicuda_[a-z]+_?\\d*(\\([^()]*\\))?::", ""},
    {"\\bicuda_type \\{aka ([^{}]*)\\}", "\\1"},
    {"; did you mean '(icuda|ICUDA|__)[^']*'\\?", ""},
    {" \\[-[Wf][^\\]]*\\]$", ""},
    {"std::(__cxx11::)?basic_string<char(, std::char_traits<char>, std::allocator<char> )?>",
     "std::string"},
    {"'std::string' \\{aka 'std::string'\\}", "'std::string'"},
    {"^size of array 'icuda_(item|type)' is not an integral constant-expression",
     "only the first size of an array can be a variable"},
    {"\\b(cudaDeviceProp)12\\b|\\b(__any|__all|__ballot)_without_mask\\b", "\\1\\2"},
    {"^'cudaError_t (cuda\\w+)\\(.*' (is deprecated: CUDA 13)", "this form of \\1 \\2"},
    {"__cxx11::| \\(declared implicitly\\)", ""},
    {"^call to ('.*') declared with attribute error: ", "cannot call \\1 here: "},
    {"^too (few|many) arguments to function '[^']*__cudaPushCallConfiguration.*",
     "a launch takes <<<grid, block>>>, and may add shared bytes and then a stream"},
    {"^Unresolved extern function ('.*')", "the device function \\1 is declared but not defined"},
    {"\\S*/icuda-scratch-\\w{6}/[\\w.]+:? ?", ""},
};

// For a message that has to be shown although it is about generated code.
static const struct {
    const char *pattern, *replacement;
} last_resorts[] = {
    {"\\bicuda_value\\b", "the variable"},
    {"\\bicuda_type\\b", "the variable's type"},
    {"\\b(icuda|ICUDA)[_@]\\w+", "this statement"},
};

static void replace(char **text, const char *pattern, const char *replacement) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    char *replaced = g_regex_replace(regex, *text, -1, 0, replacement, 0, NULL);
    if (replaced) {
        g_free(*text);
        *text = replaced;
    }
}

typedef struct {
    const json_t *places;
    const char *file; // Of the remark, which is what a bare "line 3" refers to.
} Origin;

static gboolean translate_match(const GMatchInfo *match, GString *out, void *data) {
    const Origin *origin = data;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    if (!parts[1]) {
        g_autofree char *name = text_demangle(parts[0]);
        g_string_append(out, name);
        return false;
    }
    const char *file = parts[2] ? parts[2] : origin->file;
    g_autofree char *position = places_describe(origin->places, file, atoi(parts[1]));
    g_string_append_printf(out, "at %s", position ? position : "a line of a header");
    return false;
}

// The text of `remark`, with mangled names and NVRTC's "at line 3 of FILE" put right.
static char *clean_text(const Remark *remark, const json_t *places) {
    g_autoptr(GRegex) regex = g_regex_new("\\b_Z\\w+|at line (\\d+)(?: of ([^)]+))?", 0, 0, NULL);
    Origin origin = {places, remark->file};
    char *text =
        g_regex_replace_eval(regex, remark->text, -1, 0, 0, translate_match, &origin, NULL);
    if (!text)
        text = g_strdup(remark->text);
    for (size_t i = 0; i < G_N_ELEMENTS(rewrites); i++)
        replace(&text, rewrites[i].pattern, rewrites[i].replacement);
    if (g_utf8_strlen(text, -1) > MAX_MESSAGE_CHARACTERS)
        memcpy(g_utf8_offset_to_pointer(text, MAX_MESSAGE_CHARACTERS - 3), "...", sizeof "...");
    return text;
}

static bool is_about_generated_code(const char *text) {
    return g_regex_match_simple("\\b(icuda|ICUDA)[_@]|<(type|expression) error>|<error-type>", text,
                                0, 0);
}

// A unit holds whatever the cell's names reach, so an unused function there means nothing.
static bool is_idle_warning(const char *text) {
    return g_regex_match_simple("^function .* never referenced|defined but not used|"
                                "^inline function .* used but never defined",
                                text, 0, 0);
}

static char *position_of(const Remark *remark, const json_t *places) {
    return places_describe(places, remark->file, remark->line);
}

static char *first_position(const GArray *remarks, const json_t *places) {
    char *position = NULL;
    for (guint i = 0; !position && i < remarks->len; i++)
        position = position_of(&g_array_index(remarks, Remark, i), places);
    return position;
}

// The user's line that is at fault, or that led into a header; NULL if there is none.
static char *blame(const Diagnosis *diagnosis, const json_t *places) {
    char *position = position_of(&diagnosis->remark, places);
    if (!position && diagnosis->is_error)
        position = first_position(diagnosis->trail, places);
    if (!position && diagnosis->is_error)
        position = first_position(diagnosis->notes, places);
    return position;
}

typedef struct {
    const json_t *places;
    GString *out;
    GHashTable *told; // Headlines and positions.
    int count, notes_left;
} Report;

// Notes about headers are left out, and so is why a header's candidate does not fit: a mistyped
// `cout <<` has a hundred of them.
static void add_notes(Report *report, const GArray *notes, const char *headline_position) {
    bool is_about_header = false;
    for (guint i = 0; i < notes->len && report->notes_left > 0; i++) {
        const Remark *note = &g_array_index(notes, Remark, i);
        g_autofree char *position = position_of(note, report->places);
        if (g_str_has_prefix(note->text, "candidate: "))
            is_about_header = !position;
        if (!*note->text || is_about_header || (*note->file && !position))
            continue;
        g_autofree char *text = clean_text(note, report->places);
        bool is_elsewhere = position && g_strcmp0(position, headline_position) != 0;
        if (is_about_generated_code(text) ||
            (!is_elsewhere && g_str_has_prefix(text, "required from")))
            continue;
        g_string_append_printf(report->out, "  note: %s%s%s\n", is_elsewhere ? position : "",
                               is_elsewhere ? ": " : "", text);
        report->notes_left--;
    }
}

static void tell(Report *report, const Diagnosis *diagnosis, const char *position,
                 const char *text) {
    char *headline = g_strconcat(position ? position : "", position ? ": " : "",
                                 diagnosis->is_error ? "" : "warning: ", text, NULL);
    if (!g_hash_table_add(report->told, headline))
        return;
    report->count++;
    g_string_append_printf(report->out, "%s\n", headline);
    if (position) {
        g_string_append_printf(report->out, "  %s\n", position);
        g_hash_table_add(report->told, g_strdup(position));
    }
    report->notes_left = MAX_NOTES;
    add_notes(report, diagnosis->notes, position);
    report->notes_left++; // What led here is worth a line however many notes there were.
    add_notes(report, diagnosis->trail, position);
}

typedef enum { SELECT_WARNINGS, SELECT_USERS_ERRORS, SELECT_FIRST_ERROR } Selection;

static void consider(Report *report, const Diagnosis *diagnosis, Selection selection) {
    if (diagnosis->is_error == (selection == SELECT_WARNINGS))
        return;
    g_autofree char *position = blame(diagnosis, report->places);
    if (!position && selection != SELECT_FIRST_ERROR)
        return;
    g_autofree char *own_position = position_of(&diagnosis->remark, report->places);
    if (position && !own_position && g_hash_table_contains(report->told, position))
        return; // One wrong line can set off many errors inside a header.
    g_autofree char *text = clean_text(&diagnosis->remark, report->places);
    if (selection == SELECT_FIRST_ERROR) {
        for (size_t i = 0; i < G_N_ELEMENTS(last_resorts); i++)
            replace(&text, last_resorts[i].pattern, last_resorts[i].replacement);
    } else if (is_about_generated_code(text) || (!diagnosis->is_error && is_idle_warning(text))) {
        return;
    }
    tell(report, diagnosis, position, text);
}

static char *retell(const char *log, const json_t *places, Selection selection) {
    g_autoptr(GPtrArray) diagnoses = compiler_log_parse(log);
    g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Report report = {.places = places, .out = g_string_new(NULL), .told = told};
    int limit = selection == SELECT_FIRST_ERROR ? 1 : MAX_DIAGNOSES;
    for (guint i = 0; i < diagnoses->len && report.count < limit; i++)
        consider(&report, diagnoses->pdata[i], selection);
    return g_string_free(report.out, false);
}

// An error in generated code is nearly always the echo of one in the user's.
bool diagnostics_fail(const char *log, const json_t *places, Error *err) {
    g_autofree char *users = retell(log, places, SELECT_USERS_ERRORS);
    g_autofree char *text = *users ? g_strdup(users) : retell(log, places, SELECT_FIRST_ERROR);
    return error_set(err, ERROR_COMPILE, "%s",
                     *text ? g_strchomp(text) : "the compiler stopped without giving a reason");
}

char *diagnostics_warnings(const char *log, const json_t *places) {
    return strstr(log, "warning") ? retell(log, places, SELECT_WARNINGS) : g_strdup("");
}

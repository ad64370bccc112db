#include "kernel/compile/diagnostics.h"

#include "runtime/shared/json.h"
#include "runtime/shared/places.h"
#include "runtime/shared/text.h"

// Reading a log
//
// The output of g++, NVRTC, ptxas or the linker, read into one shape.
// g++ puts the trail before a diagnosis, and NVRTC after it:
//     In file included from FILE:LINE:              FILE(LINE): error: TEXT
//     FILE:LINE:COLUMN:   required from here            more text
//         inlined from 'f' at FILE:LINE:COLUMN:       the source line, and a caret under it
//     FILE:LINE:COLUMN: error: TEXT                     instantiation of "f" at line LINE of FILE
//     FILE:LINE:COLUMN: note: TEXT                  FILE(LINE): note #3322-D: TEXT
// Tools with no position to give write `TOOL: error: TEXT`, `ptxas fatal : TEXT` or `ld: TEXT`.

typedef struct {
    char *file; // "" where the tool gave no position.
    int line;
    char *text;
} Remark;

typedef struct {
    bool is_error;
    Remark remark;
    GArray *trail; // Remarks: the instantiations and includes that led here, innermost first.
    GArray *notes; // Remarks.
} Diagnosis;

typedef struct {
    GPtrArray *diagnoses;
    Diagnosis *last;
    GArray *trail; // For the next diagnosis.
} Reader;

static void clear_remark(void *data) {
    Remark *remark = data;
    g_free(remark->file);
    g_free(remark->text);
}

static GArray *new_remarks(void) {
    GArray *remarks = g_array_new(false, false, sizeof(Remark));
    g_array_set_clear_func(remarks, clear_remark);
    return remarks;
}

static void free_diagnosis(void *data) {
    Diagnosis *diagnosis = data;
    clear_remark(&diagnosis->remark);
    g_array_unref(diagnosis->trail);
    g_array_unref(diagnosis->notes);
    g_free(diagnosis);
}

static char *fetch(const GMatchInfo *match, const char *name) {
    char *text = g_match_info_fetch_named(match, name);
    return text ? text : g_strdup("");
}

static Remark read_remark(const GMatchInfo *match) {
    g_autofree char *line = fetch(match, "line");
    return (Remark){fetch(match, "file"), atoi(line), fetch(match, "text")};
}

static void read_diagnosis(Reader *reader, const GMatchInfo *match) {
    g_autofree char *severity = fetch(match, "severity");
    reader->last = g_new(Diagnosis, 1);
    *reader->last = (Diagnosis){!g_str_equal(severity, "warning"), read_remark(match),
                                reader->trail, new_remarks()};
    g_ptr_array_add(reader->diagnoses, reader->last);
    reader->trail = new_remarks();
}

static void read_note(Reader *reader, const GMatchInfo *match) {
    g_array_set_size(reader->trail, 0); // It led to the note.
    if (reader->last) {
        Remark note = read_remark(match);
        g_array_append_val(reader->last->notes, note);
    }
}

static void read_step_before(Reader *reader, const GMatchInfo *match) {
    Remark step = read_remark(match);
    g_array_append_val(reader->trail, step);
}

// NVRTC leaves out a file name that is the diagnosis's own.
static void read_step_after(Reader *reader, const GMatchInfo *match) {
    if (!reader->last)
        return;
    Remark step = read_remark(match);
    if (!*step.file) {
        g_free(step.file);
        step.file = g_strdup(reader->last->remark.file);
    }
    g_array_append_val(reader->last->trail, step);
}

#define POSITION "(?<file>\\S.*?)[:(](?<line>\\d+)(?::\\d+|\\))?: "
#define SEVERITY                                                                                   \
    "(?i:fatal |catastrophic |internal (?:compiler )?)?(?<severity>[Ee]rror|warning|fatal|sorry, " \
    "unimplemented)"
#define NUMBER "(?: #\\d+(?:-D)?)?"

// The first row that matches reads the line. One with no function ignores it.
static const struct {
    const char *pattern;
    void (*read)(Reader *reader, const GMatchInfo *match);
} line_forms[] = {
    {"^ptxas (info| )|^collect2: |Ptx assembly aborted|^ +detected during:$|^ERROR \\w+: ", NULL},
    {"^(?:In file included| +) from (?<file>.+?):(?<line>\\d+)(?::\\d+)?[,:]$", read_step_before},
    {"^ +inlined from .* at (?<file>.+?):(?<line>\\d+)(?::\\d+)?[,:]$", read_step_before},
    {"^" POSITION "  (?<text>(?:recursively )?(?:required|in ).*)", read_step_before},
    {"^ +(?:detected during )?(?<text>(?:instantiation|implicit|processing) .*) at line "
     "(?<line>\\d+)(?: of (?<file>.*))?$",
     read_step_after},
    {"^" POSITION "note" NUMBER ": +(?<text>.*)", read_note},
    {"^" POSITION SEVERITY NUMBER ": (?<text>.*)", read_diagnosis},
    {"^ {10,}(?<text>\\S.*)", read_note},
    {"^(?:\\S.*?[:;] |ptxas )??" SEVERITY NUMBER " *: (?<text>.*)", read_diagnosis},
    {"^(?:\\S*/)?ld(?:\\.\\w+)?: (?!.*in function)(?<text>.*)", read_diagnosis},
    {"\\(\\.[\\w.]+\\+0x\\w+\\): (?<text>.*)|^\\S+:\\d+: (?<text>undefined reference.*)",
     read_diagnosis},
};

static void read_line(Reader *reader, const char *line) {
    static GRegex *compiled[G_N_ELEMENTS(line_forms)];
    for (size_t i = 0; i < G_N_ELEMENTS(line_forms); i++) {
        if (!compiled[i])
            compiled[i] = g_regex_new(line_forms[i].pattern, G_REGEX_DUPNAMES, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(compiled[i], line, 0, &match)) {
            if (line_forms[i].read)
                line_forms[i].read(reader, match);
            return;
        }
    }
}

static bool is_caret(const char *line) {
    return line && g_str_equal(line + strspn(line, " \t"), "^");
}

// Diagnoses, in order; the array owns them. `log` is UTF-8.
static GPtrArray *compiler_log_parse(const char *log) {
    Reader reader = {g_ptr_array_new_with_free_func(free_diagnosis), NULL, new_remarks()};
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line && !is_caret(line[0]) && !is_caret(line[1]))
            read_line(&reader, *line);
    g_array_unref(reader.trail);
    return reader.diagnoses;
}

// Wording it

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

// Resources
//
// Reads groups of lines like these, between which those of device functions may stand:
//     ptxas info    : Compiling entry function '_Z1kPi' for 'sm_90'
//     ptxas info    : Function properties for _Z1kPi
//     ptxas         .     40 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
//     ptxas info    : Used 10 registers, 40 bytes cumulative stack size, 36 bytes smem

// Each number stands before its phrase. A later row overrides an earlier one.
static const struct {
    const char *phrase, *field;
} figures[] = {
    {" registers", "registers"},
    {" bytes smem", "shared_bytes"},
    {" bytes stack frame", "stack_bytes"},
    {" bytes cumulative stack size", "stack_bytes"},
    {" bytes spill stores", "spill_bytes"},
};

static const char *after(const char *line, const char *phrase) {
    const char *found = strstr(line, phrase);
    return found ? found + strlen(phrase) : NULL;
}

static json_t *new_kernel(const char *symbol) {
    json_t *kernel = json_pack("{s:s%}", "symbol", symbol, strcspn(symbol, "'"));
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        json_object_set_new(kernel, figures[i].field, json_integer(0));
    return kernel;
}

static void read_figures(json_t *kernel, const char *line) {
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        const char *end = strstr(line, figures[i].phrase), *start = end;
        while (start && start > line && g_ascii_isdigit(start[-1]))
            start--;
        if (start != end)
            json_object_set_new(kernel, figures[i].field, json_integer(atoll(start)));
    }
}

json_t *ptxas_log_kernels(const char *log) {
    json_t *kernels = json_array(), *kernel = NULL;
    bool is_about_kernel = false;
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *symbol;
        if ((symbol = after(*line, ": Compiling entry function '")))
            json_array_append_new(kernels, kernel = new_kernel(symbol));
        else if ((symbol = after(*line, ": Function properties for ")))
            is_about_kernel = g_str_equal(symbol, json_get_string(kernel, "symbol"));
        else if (kernel && (is_about_kernel || after(*line, ": Used ")))
            read_figures(kernel, *line);
    }
    return kernels;
}

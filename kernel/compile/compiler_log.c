// g++ puts the trail before a diagnosis, and NVRTC after it:
//     In file included from FILE:LINE:              FILE(LINE): error: TEXT
//     FILE:LINE:COLUMN:   required from here            more text
//         inlined from 'f' at FILE:LINE:COLUMN:       the source line, and a caret under it
//     FILE:LINE:COLUMN: error: TEXT                     instantiation of "f" at line LINE of FILE
//     FILE:LINE:COLUMN: note: TEXT                  FILE(LINE): note #3322-D: TEXT
// Tools with no position to give write `TOOL: error: TEXT`, `ptxas fatal : TEXT` or `ld: TEXT`.
#include "kernel/compile/compiler_log.h"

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
    "(?i:fatal |catastrophic |internal (?:compiler )?)?(?<severity>[Ee]rror|warning|fatal)"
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

GPtrArray *compiler_log_parse(const char *log) {
    Reader reader = {g_ptr_array_new_with_free_func(free_diagnosis), NULL, new_remarks()};
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line && !is_caret(line[0]) && !is_caret(line[1]))
            read_line(&reader, *line);
    g_array_unref(reader.trail);
    return reader.diagnoses;
}

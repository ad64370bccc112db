// The page's layout:
//
//   page  = introduction group...
//   group = "## " title entry...
//   entry = "### " names form... text
//   form  = a line of its own: "`" usage "`: " summary
//
// An entry's text is paragraphs, lists and fenced examples; tables would not read as plain text.
#include "kernel/magics/manual.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "kernel/magics/magic.h"
#include "runtime/shared/embed.h"

EMBED(magics_page, "docs/magics.md");

#define USAGE_END "`: "

static const char *after_first_line(const char *text) {
    return text + strcspn(text, "\n");
}

static bool is_form(const char *line) {
    return (g_str_has_prefix(line, "`%") || g_str_has_prefix(line, "`!")) &&
           g_str_has_prefix(line + 1 + strcspn(line + 1, "`"), USAGE_END);
}

static ManualForm read_form(const char *line, GStringChunk *strings) {
    const char *usage = line + 1, *end = strstr(usage, USAGE_END);
    size_t name_length = *usage == '!' ? 1 : strcspn(usage, " `");
    return (ManualForm){
        .name = g_string_chunk_insert_len(strings, usage, (gssize)name_length),
        .usage = g_string_chunk_insert_len(strings, usage, end - usage),
        .summary = g_string_chunk_insert(strings, end + strlen(USAGE_END)),
    };
}

typedef struct {
    GArray *forms; // Of ManualForm.
    GStringChunk *strings;
} Manual;

static void read_entry(Manual *manual, const char *group, const char *text) {
    char *entry = g_strstrip(g_string_chunk_insert(manual->strings, after_first_line(text)));
    g_auto(GStrv) lines = g_strsplit(entry, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!is_form(*line))
            continue;
        ManualForm form = read_form(*line, manual->strings);
        form.group = group;
        form.entry = entry;
        g_array_append_val(manual->forms, form);
    }
}

static void read_group(Manual *manual, const char *text) {
    g_auto(GStrv) parts = g_strsplit(text, "\n### ", -1);
    const char *title =
        g_string_chunk_insert_len(manual->strings, text, after_first_line(text) - text);
    for (char **entry = parts + 1; *entry; entry++)
        read_entry(manual, title, *entry);
}

static gpointer read_page(gpointer destination) {
    Manual *manual = destination;
    *manual = (Manual){g_array_new(false, false, sizeof(ManualForm)), g_string_chunk_new(4096)};
    g_autofree char *page =
        g_strndup(magics_page, (uintptr_t)magics_page_end - (uintptr_t)magics_page);
    g_auto(GStrv) parts = g_strsplit(page, "\n## ", -1);
    for (char **group = parts + 1; *group; group++)
        read_group(manual, *group);
    return manual;
}

const ManualForm *manual_at(size_t index) {
    static GOnce once = G_ONCE_INIT;
    static Manual manual;
    g_once(&once, read_page, &manual);
    return index < manual.forms->len ? &g_array_index(manual.forms, ManualForm, index) : NULL;
}

const ManualForm *manual_find(const char *name) {
    const ManualForm *form;
    for (size_t i = 0; (form = manual_at(i)); i++)
        if (g_str_equal(form->name, name))
            return form;
    return NULL;
}

// Code spans lose their marks, and links their addresses.
static void append_prose(GString *out, const char *line) {
    g_autoptr(GRegex) markup = g_regex_new("`([^`]*)`|\\[([^]]*)\\]\\([^)]*\\)", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace(markup, line, -1, 0, "\\1\\2", 0, NULL);
    g_string_append_printf(out, "%s\n", plain);
}

static void append_form(GString *out, const char *line) {
    const char *end = strstr(line, USAGE_END);
    g_string_append_printf(out, "%.*s\n    ", (int)(end - line - 1), line + 1);
    append_prose(out, end + strlen(USAGE_END));
}

char *manual_plain_text(const char *markdown) {
    GString *out = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(markdown, "\n", -1);
    bool in_example = false;
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "```")) {
            in_example = !in_example;
            if (in_example)
                g_string_append(out, g_str_equal(*line, "```output") ? "Output:\n" : "Example:\n");
        } else if (in_example) {
            g_string_append_printf(out, "    %s\n", *line);
        } else if (is_form(*line)) {
            append_form(out, *line);
        } else {
            append_prose(out, *line);
        }
    }
    return g_strchomp(g_string_free(out, false));
}

// %help: the manual's page on magics, for the user.

enum { NAME_WIDTH = 20 };

static char *list_magics(void) {
    GString *text = g_string_new(NULL);
    const ManualForm *form;
    for (size_t i = 0; (form = manual_at(i)); i++) {
        if (i == 0 || form->group != manual_at(i - 1)->group)
            g_string_append_printf(text, "%s%s\n", i > 0 ? "\n" : "", form->group);
        g_autofree char *summary = manual_plain_text(form->summary);
        g_string_append_printf(text, "  %-*s%s\n", NAME_WIDTH, form->name, summary);
    }
    g_string_append(text, "\n%help MAGIC shows a magic's form, its options and an example.");
    return g_string_free(text, false);
}

// A line magic and a cell magic of one name share an entry, so the number of `%` does not matter.
static char *explain_magic(const char *name) {
    const ManualForm *form;
    for (size_t i = 0; (form = manual_at(i)); i++)
        if (g_str_equal(name + strspn(name, "%"), form->name + strspn(form->name, "%")))
            return manual_plain_text(form->entry);
    return NULL;
}

bool magic_help(const Invocation *call, Error *err) {
    g_autofree char *text = call->word_count == 0 ? list_magics() : explain_magic(call->words[0]);
    if (!text)
        return error_set(err, ERROR_USAGE, "there is no magic %s; %%help lists them all",
                         call->words[0]);
    frontend_printf(&call->request->frontend, STREAM_STDOUT, "%s\n", text);
    return true;
}

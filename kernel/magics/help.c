// %help: the manual's page on magics, for the user.
#include <string.h>

#include "kernel/magics/magic.h"
#include "kernel/magics/manual.h"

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

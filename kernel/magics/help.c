// %help: the table of magics, for the user.
#include <string.h>

#include "kernel/magics/magic.h"
#include "kernel/magics/magics.h"

enum { NAME_WIDTH = 20 };

static void list_magics(GString *text) {
    MagicInfo magic;
    for (size_t i = 0; magics_at(i, &magic); i++)
        g_string_append_printf(text, "%-*s%s\n", NAME_WIDTH, magic.name, magic.summary);
    g_string_append(text, "\n%help MAGIC shows a magic's form.\n");
}

// A line magic and a cell magic of one name are shown together, however many `%` were typed.
static void describe_magic(GString *text, const char *name) {
    MagicInfo magic;
    for (size_t i = 0; magics_at(i, &magic); i++)
        if (g_str_equal(name + strspn(name, "%"), magic.name + strspn(magic.name, "%")))
            g_string_append_printf(text, "%s\n    %s\n", magic.usage, magic.summary);
}

bool magic_help(const Invocation *call, Error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (call->word_count == 0)
        list_magics(text);
    else
        describe_magic(text, call->words[0]);
    if (text->len == 0)
        return error_set(err, ERROR_USAGE, "there is no magic %s; %%help lists them all",
                         call->words[0]);
    frontend_printf(call->notebook->frontend, STREAM_STDOUT, "%s", text->str);
    return true;
}

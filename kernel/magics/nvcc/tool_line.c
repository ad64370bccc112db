#include "kernel/magics/nvcc/tool_line.h"

#include <string.h>

#include "kernel/compile/flags.h"
#include "kernel/magics/nvcc/kept_sources.h"
#include "kernel/source/cell/token.h"

static const struct {
    const char *names;
    Product product;
} phases[] = {
    {"-c --compile -dc --device-c -dw --device-w", MAKES_OBJECTS},
    {"-shared --shared -lib --lib", MAKES_LIBRARY},
    {"-V --version -h --help -E --preprocess -M -MM -ptx --ptx -cubin --cubin -fatbin --fatbin "
     "-cuda --cuda -dlink --device-link -dryrun --dryrun --list-gpu-arch --list-gpu-code",
     MAKES_NO_CODE},
};

// These bear only on the real nvcc's own work.
static const char idle_switches[] = "-v --verbose -keep --keep -MD -MMD -MP -link --link -pg "
                                    "-src-in-ptx --source-in-ptx -forward-unknown-to-host-compiler";
static const char idle_options[] = "-cudart --cudart -t --threads -MF -MT "
                                   "-keep-dir --keep-dir -Werror --Werror -Xcudafe -Xnvlink";

bool tool_line_take_option(char ***word, const char *names, const char **value) {
    g_autofree char *name = g_strndup(**word, strcspn(**word, "="));
    const char *joined = strchr(**word, '=');
    if (!word_in(name, names) || (!joined && !(*word)[1]))
        return false;
    *value = joined ? joined + 1 : *++*word;
    return true;
}

static bool take_phase(ToolLine *command, const char *word) {
    for (size_t i = 0; i < G_N_ELEMENTS(phases); i++) {
        if (word_in(word, phases[i].names)) {
            command->product = MAX(command->product, phases[i].product);
            return true;
        }
    }
    return false;
}

char **tool_line_expand_files(char **arguments) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **word = arguments; *word; word++) {
        char **last = word;
        const char *path = **word == '@' ? *word + 1 : NULL;
        g_autofree char *text = NULL;
        g_auto(GStrv) words = NULL;
        if ((path || tool_line_take_option(&last, "-optf --options-file", &path)) &&
            g_file_get_contents(path, &text, NULL, NULL) &&
            g_shell_parse_argv(text, NULL, &words, NULL)) {
            g_strv_builder_addv(builder, (const char **)words);
            word = last;
        } else {
            g_strv_builder_add(builder, *word);
        }
    }
    return g_strv_builder_end(builder);
}

// A flag of %flags is one word or two.
static void take_flag(ToolLine *command, char ***word) {
    for (int count = 1; count <= 2; count++) {
        Error err = {0};
        const char *words[] = {**word, count == 2 ? (*word)[1] : NULL, NULL};
        g_autoptr(Flags) flags = flags_parse(words, &err);
        error_clear(&err);
        if (!flags)
            continue;
        const char *macro = flags->macros->pdata[0];
        if (macro)
            kept_sources_define(command->macros, macro);
        for (char **given = flags->given; !macro && *given; given++)
            g_ptr_array_add(command->flags, g_strdup(*given));
        *word += count - 1;
        return;
    }
    if (!command->unknown)
        command->unknown = **word;
}

void tool_line_read(ToolLine *command, char *tool, char **arguments) {
    *command = (ToolLine){.inputs = g_ptr_array_new(),
                          .flags = g_ptr_array_new_with_free_func(g_free),
                          .macros = json_object(),
                          .for_tool = g_ptr_array_new()};
    g_ptr_array_add(command->for_tool, tool);
    for (char **word = arguments; *word; word++) {
        char **first = word;
        const char *idle = NULL;
        bool runs = word_in(*word, "-run --run");
        command->runs |= runs;
        if (runs || tool_line_take_option(&word, "-run-args --run-args", &command->run_arguments))
            continue;
        if (**word != '-')
            g_ptr_array_add(command->inputs, *word);
        else if (!take_phase(command, *word) && !word_in(*word, idle_switches) &&
                 !tool_line_take_option(&word, "-o --output-file", &command->output) &&
                 !tool_line_take_option(&word, "-x --x", &command->language) &&
                 !tool_line_take_option(&word, idle_options, &idle))
            take_flag(command, &word);
        while (first <= word)
            g_ptr_array_add(command->for_tool, *first++);
    }
    g_ptr_array_add(command->flags, NULL);
}

void tool_line_clear(ToolLine *command) {
    g_ptr_array_unref(command->inputs);
    g_ptr_array_unref(command->flags);
    g_ptr_array_unref(command->for_tool);
    json_decref(command->macros);
}

#include "kernel/magics/export/export_preamble.h"

#include <string.h>

#include "kernel/system/process.h"

char *export_preamble_quote(const char *word) {
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_=+.,/:@";
    return word[strspn(word, plain)] ? g_shell_quote(word) : g_strdup(word);
}

bool export_preamble_steers_headers(const char *macro) {
    return g_regex_match_simple("^(_[A-Z_]|NDEBUG\\b|(CUB|THRUST|CCCL|CUDA_API)_)", macro,
                                G_REGEX_RAW, 0);
}

Flags *export_preamble_flags(const ExportText *text) {
    Error none = {0}; // They were parsed when they were set.
    return flags_parse(compiler_flags(text->request->notebook->compiler), &none);
}

void export_preamble_define_flags(ExportText *text, bool steering, GPtrArray *names) {
    g_autoptr(Flags) flags = export_preamble_flags(text);
    FOR_EACH (const char, macro, flags->macros) {
        if (export_preamble_steers_headers(macro) != steering)
            continue;
        const char *name = strings_copy(text->strings, macro, (gssize)strcspn(macro, "(="));
        g_auto(GStrv) parts = g_strsplit(macro, "=", 2);
        export_text_line(text, "#ifndef %s\n#define %s %s\n#endif", name, parts[0],
                         parts[1] ? parts[1] : "1");
        if (names)
            g_ptr_array_add(names, (char *)name);
    }
}

void export_preamble_include_implied(ExportText *text, const GPtrArray *items) {
    static const char *const implied[] = {
        "<assert.h>", "<float.h>",  "<limits.h>", "<math.h>", "<stdint.h>",
        "<stdio.h>",  "<stdlib.h>", "<string.h>", "<time.h>", "<cuda_runtime.h>"};
    for (size_t i = 0; i < G_N_ELEMENTS(implied); i++) {
        bool is_there = false;
        FOR_EACH (const Item, item, items)
            is_there |= item->kind == ITEM_INCLUDE && g_str_equal(item_name(item), implied[i]);
        if (!is_there)
            export_text_line(text, "#include %s", implied[i]);
    }
}

bool export_preamble_insert_helper(GString *out, gsize at, const char *header, Error *err) {
    g_autofree char *folder = process_sibling_path("include/export");
    g_autofree char *path = g_build_filename(folder, header, NULL), *text = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(path, &text, NULL, &cause))
        return error_set(err, ERROR_USAGE, "%s", cause->message);
    g_autoptr(GString) piece = g_string_new(text); // It may be one that cells include too.
    g_string_replace(piece, "#pragma once\n", "", 0);
    g_string_replace(piece, "namespace icuda", "namespace notebook", 0);
    g_string_insert(g_string_insert_c(out, (gssize)at, '\n'), (gssize)at, piece->str);
    return true;
}

#include "kernel/session/assist/completion.h"

#include <string.h>

#include "kernel/magics/magics.h"
#include "kernel/magics/manual.h"
#include "kernel/session/assist/members.h"
#include "kernel/source/cell/lexer.h"
#include "runtime/shared/json.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"

enum { MOST_MATCHES = 1000 };

static const char KEYWORDS[] =
    "auto bool break case char class const constexpr continue default double else enum extern "
    "false float for if inline int long namespace nullptr printf return short size_t sizeof static "
    "struct switch template true typedef typename union unsigned using void volatile while";

// Each way of completing adds candidates, and returns where the text that they replace starts.
typedef struct {
    const Notebook *notebook;
    Reference *reference;
    const char *text, *cursor;
    GPtrArray *candidates;
} Completion;

static void add(const Completion *completion, const char *candidate) {
    g_ptr_array_add(completion->candidates, g_strdup(candidate));
}

static const char *start_after(const Completion *completion, const char *separators) {
    const char *start = completion->cursor;
    while (start > completion->text && !strchr(separators, start[-1]))
        start--;
    return start;
}

static void add_files(const Completion *completion, const char *base, const char *typed) {
    const char *slash = strrchr(typed, '/'), *stem = slash ? slash + 1 : typed;
    g_autofree char *parent = g_strndup(typed, (size_t)(stem - typed));
    g_autofree char *folder = g_build_filename(*typed == '/' ? "/" : base, parent, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!g_str_has_prefix(name, stem) || (*name == '.' && !*stem) ||
            !g_utf8_validate(name, -1, NULL))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        const char *ending = g_file_test(path, G_FILE_TEST_IS_DIR) ? "/" : "";
        g_ptr_array_add(completion->candidates, g_strconcat(parent, name, ending, NULL));
    }
}

static const char *complete_file(const Completion *completion, const char *separators) {
    const char *start = start_after(completion, separators);
    add_files(completion, ".", start);
    return start;
}

static const char *complete_header(const Completion *completion) {
    const char *start = start_after(completion, "<\"\n");
    if (start > completion->text && start[-1] == '"')
        add_files(completion, ".", start);
    for (char **folder = completion->notebook->toolkit->include_folders; *folder; folder++)
        add_files(completion, *folder, start);
    return start;
}

// Only those in the namespace `space`, unless that is NULL.
static void add_notebook_names(const Completion *completion, const char *space) {
    g_autoptr(GPtrArray) items = scope_items(completion->notebook->scope);
    g_autofree char *path = g_strconcat(space ? space : "", "::", NULL);
    FOR_EACH (const Item, item, items) {
        if (item->kind == ITEM_INCLUDE || item->kind == ITEM_UNDEF ||
            (space && !g_str_has_suffix(item->enclosure.path, path)))
            continue;
        FOR_EACH (const char, name, item->names)
            if (!g_str_has_prefix(name, "icuda_") && !text_kernel_is_ours(name))
                add(completion, name);
    }
}

static void add_language_names(const Completion *completion) {
    g_autoptr(GList) names = g_hash_table_get_keys(reference_entries(completion->reference));
    for (const GList *name = names; name; name = name->next)
        add(completion, name->data);
    g_auto(GStrv) keywords = g_strsplit(KEYWORDS, " ", -1);
    for (char **keyword = keywords; *keyword; keyword++)
        add(completion, *keyword);
}

static const char *complete_code(const Completion *completion, Span code) {
    const char *start = completion->cursor;
    if (code.begin == code.end) {
        add_notebook_names(completion, NULL);
        return start;
    }
    const Token *last = code.end - 1;
    if (g_str_has_suffix(completion->text, last->text)) {
        if (last->kind == TOKEN_STRING)
            return strchr(last->text + 1, '"') ? start : complete_file(completion, "\"'\n");
        if (last->kind == TOKEN_NUMBER)
            return start;
        if (last->kind == TOKEN_NAME) {
            start -= strlen(last->text);
            code.end--;
        }
    }
    bool has_operand = code.end - code.begin >= 2;
    if (has_operand && token_in(code.end - 1, ". ->")) {
        members_list(completion->notebook->scope, completion->reference, code,
                     completion->candidates);
    } else if (has_operand && token_is(code.end - 1, "::") && token_is_identifier(code.end - 2)) {
        add_notebook_names(completion, code.end[-2].text);
        members_list(completion->notebook->scope, completion->reference, code,
                     completion->candidates);
    } else {
        add_notebook_names(completion, NULL);
        for (const Token *token = code.begin; token < code.end; token++)
            if (token_is_identifier(token))
                add(completion, token->text);
        if (*start)
            add_language_names(completion);
    }
    return start;
}

static const char *complete_inside(const Completion *completion, const Token *line) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_inside(strings, line);
    Span code = tokens_span(tokens);
    code.begin += code.begin < code.end; // Past the magic's or the directive's own name.
    return complete_code(completion, code);
}

static void add_matches_of(const Completion *completion, const char *pattern, const char *usage) {
    g_auto(GStrv) words = g_strsplit_set(usage, " []|", -1);
    for (char **word = words; *word; word++)
        if (g_regex_match_simple(pattern, *word, 0, 0))
            add(completion, *word);
}

// Those of the option before `word`, if the usage lists them as in `--plot line|hist`.
static bool add_choices(const Completion *completion, const char *word, const char *usage) {
    g_autofree char *before =
        g_strchomp(g_strndup(completion->text, (size_t)(word - completion->text)));
    const char *option = strrchr(before, ' ');
    g_autofree char *lead = option && option[1] == '-' ? g_strconcat(option + 1, " ", NULL) : NULL;
    const char *listed = lead ? strstr(usage, lead) : NULL;
    if (!listed)
        return false;
    listed += strlen(lead);
    g_autofree char *choices = g_strndup(listed, strcspn(listed, " ]"));
    add_matches_of(completion, "^[a-z]+$", choices);
    return strchr(choices, '|') != NULL;
}

static const char *complete_magic(const Completion *completion, const Token *line) {
    const char *word = start_after(completion, " \t\n"), *usage = "FILE";
    g_autofree char *name = g_strndup(line->text, strcspn(line->text, " \t"));
    bool is_naming = *name == '%' && word == completion->text + line->offset;
    const char *magic;
    for (size_t i = 0; (magic = magics_name_at(i)); i++) {
        if (is_naming)
            add(completion, magic);
        else if (g_str_equal(name, "%help"))
            add(completion, magic + (*word == '%' ? 0 : strspn(magic, "%")));
        if (g_str_equal(magic, name))
            usage = manual_find(magic)->usage;
    }
    if (is_naming || g_str_equal(name, "%help"))
        return word;
    if (*word == '-') {
        add_matches_of(completion, "^--?\\w", usage);
        return word;
    }
    if (add_choices(completion, word, usage))
        return word;
    bool takes_file = g_regex_match_simple("FILE|FOLDER|ARGS", usage, 0, 0);
    bool is_first_word = word <= completion->text + line->offset + strlen(name) + 1;
    if (takes_file && !(is_first_word && strstr(usage, "ARRAY")))
        return complete_file(completion, " \t\n\"'!=<>|");
    if (strchr(usage, '|'))
        add_matches_of(completion, "^[a-z]+$", usage);
    return complete_inside(completion, line);
}

static const char *complete(const Completion *completion) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "", completion->text);
    Span code = tokens_span(tokens);
    if (code.begin == code.end)
        return complete_code(completion, code);
    const Token *last = code.end - 1;
    reference_include_all(completion->reference, completion->notebook->scope);
    for (const Token *token = code.begin; token < last; token++)
        if (token_is_directive(token, "include"))
            reference_include(completion->reference, token);
    const char *at = completion->text + last->offset;
    if (strchr(at + strlen(last->text), '\n'))
        return complete_code(completion, code);
    bool starts_line = at == start_after(completion, "\n");
    if (last->kind == TOKEN_MAGIC || (starts_line && g_str_equal(at, "%")))
        return complete_magic(completion, last);
    if (token_is_directive(last, "include"))
        return complete_header(completion);
    return last->kind == TOKEN_DIRECTIVE ? complete_inside(completion, last)
                                         : complete_code(completion, code);
}

json_t *completion_offer(const Notebook *notebook, Reference *reference, const char *before) {
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
    Completion completion = {notebook, reference, before, before + strlen(before), candidates};
    const char *typed = complete(&completion), *previous = "";
    g_ptr_array_sort(candidates, compare_strings);
    json_t *matches = json_array();
    FOR_EACH (const char, candidate, candidates) {
        if (g_str_has_prefix(candidate, typed) && !g_str_equal(candidate, previous) &&
            json_array_size(matches) < MOST_MATCHES)
            json_array_append_new(matches, json_text(candidate));
        previous = candidate;
    }
    return json_pack("{s:o, s:I, s:I}", "matches", matches, "cursor_start",
                     (json_int_t)g_utf8_strlen(before, typed - before), "cursor_end",
                     (json_int_t)g_utf8_strlen(before, -1));
}

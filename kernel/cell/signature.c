#include "kernel/cell/signature.h"

#include <string.h>

#include "kernel/cell/spelled_type.h"
#include "runtime/base/numbers.h"

enum { ALIAS_DEPTH_LIMIT = 8, ALIAS_COUNT_LIMIT = 4096 };

static const struct {
    const char *name, *words;
} standard_aliases[] = {
    {"size_t", "unsigned long"}, {"uint64_t", "unsigned long"},
    {"int64_t", "long"},         {"ptrdiff_t", "long"},
    {"uint32_t", "unsigned"},    {"uint", "unsigned"},
    {"int32_t", "int"},          {"uint16_t", "unsigned short"},
    {"int16_t", "short"},        {"uint8_t", "unsigned char"},
    {"__half", "half"},
};

typedef struct {
    const Scope *scope;
    GPtrArray *template_parameters;
    GPtrArray *words;
    int aliases; // Followed so far: each may name many more.
} Spelling;

static void spell(Spelling *spelling, Span span, int depth);

static void spell_word(Spelling *spelling, const char *word, int depth) {
    guint index = 0;
    if (g_ptr_array_find_with_equal_func(spelling->template_parameters, word, g_str_equal,
                                         &index)) {
        g_ptr_array_add(spelling->words, g_strdup_printf("$%u", index));
        return;
    }
    Span target = spelled_type_alias_target(spelling->scope, word);
    if (target.end > target.begin && depth < ALIAS_DEPTH_LIMIT &&
        spelling->aliases++ < ALIAS_COUNT_LIMIT) {
        spell(spelling, target, depth + 1);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(standard_aliases); i++)
        if (g_str_equal(word, standard_aliases[i].name))
            word = standard_aliases[i].words;
    g_auto(GStrv) parts = g_strsplit(word, " ", -1);
    for (char **part = parts; *part; part++)
        g_ptr_array_add(spelling->words, g_strdup(*part));
}

static void spell(Spelling *spelling, Span span, int depth) {
    for (const Token *token = span.begin; token < span.end; token++)
        if (!token_in(token, "struct class enum typename register __restrict__ __restrict "
                             "__grid_constant__ std ::"))
            spell_word(spelling, token->text, depth);
}

static bool is_word(const char *word) {
    return g_ascii_isalpha(*word) || *word == '_' || *word == '$';
}

// Moves the words to `out`, so that `const unsigned int *const` and `unsigned const *` read alike.
static void take_type(Spelling *spelling, GString *out) {
    GPtrArray *words = spelling->words;
    guint leading = 0, last_pointer = 0;
    while (leading < words->len && is_word(words->pdata[leading]))
        leading++;
    bool has_size = false;
    for (guint i = 0; i < words->len; i++) {
        has_size |= i < leading && word_in(words->pdata[i], "unsigned long short");
        last_pointer = word_in(words->pdata[i], "* & && > )") ? i : last_pointer;
    }
    if (leading > 1)
        qsort(words->pdata, leading, sizeof *words->pdata, compare_strings);
    for (guint i = 0; i < words->len; i++) {
        bool is_implied = has_size && i < leading && g_str_equal(words->pdata[i], "int");
        bool is_top_level = i >= last_pointer && word_in(words->pdata[i], "const volatile");
        if (!is_implied && !is_top_level)
            g_string_append_printf(out, "%s ", (const char *)words->pdata[i]);
    }
    g_string_append_c(out, ',');
    g_ptr_array_set_size(words, 0);
}

static void spell_parameter(Spelling *spelling, const Declaration *parameter) {
    const Declarator *declarator = &parameter->first;
    const Token *after = declarator->qualified.end;
    if (!parameter->has_type) {
        spell(spelling, (Span){parameter->all.begin, declarator->all.end}, 0);
        return;
    }
    spell(spelling, (Span){parameter->all.begin, declarator->qualified.begin}, 0);
    if (token_is(after, "[")) {
        spell_word(spelling, "*", 0);
        after = token_skip(after);
    }
    spell(spelling, (Span){after, declarator->all.end}, 0);
}

static void add_template_parameters(Spelling *spelling, Span templates, GString *out) {
    if (templates.end - templates.begin < 3)
        return;
    Span rest = {templates.begin + 2, templates.end - 1};
    for (Declaration parameter; declaration_next_parameter(&rest, &parameter);) {
        const Token *start = parameter.all.begin, *name = start;
        while (name + 1 < parameter.all.end && !token_is(name + 1, "="))
            name++;
        spell(spelling, (Span){start, name}, 0);
        take_type(spelling, out);
        g_ptr_array_add(spelling->template_parameters, (void *)name->text);
    }
}

// The `<int>` of `f<int>` or `struct A<int>`, with anything that follows it in the name.
static Span template_arguments(const Declaration *declaration) {
    const Token *name = declaration->first.name ? declaration->first.name : declaration->class_name;
    const Token *end = name && token_is(name + 1, "<") && !token_is(name, "operator")
                           ? token_skip_angles(name + 1)
                           : NULL;
    return end ? (Span){name + 1, end} : (Span){0};
}

bool signature_is_specialisation(const Declaration *declaration) {
    Span templates = declaration->templates;
    return templates.end > templates.begin &&
           (templates.end - templates.begin <= 3 || template_arguments(declaration).begin);
}

char *signature_of(const Scope *scope, const Declaration *declaration) {
    g_autoptr(GPtrArray) template_parameters = g_ptr_array_new();
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    Spelling spelling = {scope, template_parameters, words, 0};
    GString *out = g_string_new(NULL);

    add_template_parameters(&spelling, declaration->templates, out);
    spell(&spelling, template_arguments(declaration), 0);
    take_type(&spelling, out);
    const Token *parameters = declaration->first.parameters;
    if (parameters) {
        Span rest = span_inside(parameters);
        rest.begin += token_is(rest.begin, "void") && rest.begin + 1 == rest.end;
        for (Declaration parameter; declaration_next_parameter(&rest, &parameter);) {
            spell_parameter(&spelling, &parameter);
            take_type(&spelling, out);
        }
        g_string_append(out, token_is(token_skip(parameters), "const") ? "const" : "");
    }
    return g_string_free(out, FALSE);
}

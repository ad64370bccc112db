#include "kernel/source/cell/signature.h"

#include "kernel/source/cell/spelled_type.h"
#include "runtime/shared/numbers.h"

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
    g_string_append_c(out, '\n');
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

// What a template returns is part of what it is, where that decides whether it can be called.
static void spell_condition(Spelling *spelling, const Declaration *function, GString *out) {
    const Span sides[] = {{function->specifiers.begin, function->first.qualified.begin},
                          {function->first.all.end, function->body.begin}};
    for (size_t i = 0; spelling->template_parameters->len && i < G_N_ELEMENTS(sides); i++)
        for (const Token *token = sides[i].begin; token < sides[i].end; token++)
            if (token_in(token, "decltype requires") ||
                g_regex_match_simple("(?i)enable_?if|void_t", token->text, 0, 0)) {
                spell(spelling, (Span){token, sides[i].end}, 0);
                break;
            }
    FOR_EACH (const char, word, spelling->words)
        g_string_append(out, word);
    g_ptr_array_set_size(spelling->words, 0);
}

// A line for all but the parameters, and then one for each of those.
static char **spell_signature(const Scope *scope, const Declaration *declaration) {
    g_autoptr(GPtrArray) template_parameters = g_ptr_array_new();
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    Spelling spelling = {scope, template_parameters, words, 0};
    g_autoptr(GString) out = g_string_new(NULL);
    add_template_parameters(&spelling, declaration->templates, out);
    spell(&spelling, template_arguments(declaration), 0);
    take_type(&spelling, out);
    g_strdelimit(out->str, "\n", ',');
    const Token *parameters = declaration->first.parameters;
    if (parameters) {
        spell_condition(&spelling, declaration, out);
        g_string_append(out, token_is(token_skip(parameters), "const") ? "const \n" : " \n");
        Span rest = span_inside(parameters);
        rest.begin += token_is(rest.begin, "void") && rest.begin + 1 == rest.end;
        for (Declaration parameter; declaration_next_parameter(&rest, &parameter);) {
            spell_parameter(&spelling, &parameter);
            take_type(&spelling, out);
        }
    }
    return g_strsplit(g_strchomp(out->str), " \n", -1);
}

char *signature_of(const Scope *scope, const Declaration *declaration) {
    g_auto(GStrv) lines = spell_signature(scope, declaration);
    return g_strjoinv("\n", lines);
}

static guint count_defaults(const Declaration *function) {
    Span rest = function->first.parameters ? span_inside(function->first.parameters) : (Span){0};
    guint count = 0;
    for (Declaration parameter; declaration_next_parameter(&rest, &parameter);)
        count += token_is(parameter.first.initializer.begin, "=");
    return count;
}

bool signature_has_defaults(const Declaration *function) {
    return count_defaults(function) > 0;
}

static bool is_reference_to(const char *reference, const char *value) {
    g_auto(GStrv) parts = g_regex_split_simple("\\bconst | &&?$", reference, G_REGEX_RAW, 0);
    g_autofree char *bare = g_strjoinv("", parts);
    return g_str_has_suffix(reference, "&") && g_str_equal(bare, value);
}

bool signatures_clash(const Scope *scope, const Declaration *a, const Declaration *b) {
    g_auto(GStrv) first = spell_signature(scope, a), second = spell_signature(scope, b);
    guint common = 0;
    for (; first[common] && second[common]; common++)
        if (!g_str_equal(first[common], second[common]) &&
            !is_reference_to(first[common], second[common]) &&
            !is_reference_to(second[common], first[common]))
            return false;
    return g_strv_length(first + common) <= count_defaults(a) &&
           g_strv_length(second + common) <= count_defaults(b);
}

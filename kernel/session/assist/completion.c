#include "kernel/session/assist/completion.h"

#include <string.h>

#include "kernel/magics/magics.h"
#include "kernel/magics/manual.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/scope.h"
#include "runtime/shared/json.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"

// Members. What may follow `.`, `->` or `::`. Types are followed by name, with no compiler.

enum { LONGEST_CHAIN = 16 }; // Of members, aliases or bases; an alias may name itself.

typedef struct {
    const Scope *scope;
    Reference *reference;
    Span code;
    Strings *strings;
    GPtrArray *spellings; // The Tokens of the compiler's names for types.
} Search;

// A type is the span that spells it, which is empty if it is not known. These map a name to a Span.
typedef GHashTable Members;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Members, g_hash_table_unref)

static void add_member(Members *members, const char *name, Span type) {
    g_hash_table_insert(members, g_strdup(name), g_memdup2(&type, sizeof type));
}

// The standard library's headers take a compiler to read, so its commonest types are listed.
static const struct {
    const char *types, *members;
} standard_types[] = {
    {"vector string basic_string array map unordered_map set unordered_set",
     "begin empty end size"},
    {"vector string basic_string array", "at back data front"},
    {"vector string basic_string",
     "assign capacity clear erase insert pop_back push_back reserve resize"},
    {"vector", "emplace_back"},
    {"string basic_string", "append c_str compare find length replace rfind substr"},
    {"array", "fill"},
    {"map unordered_map set unordered_set", "clear count emplace erase find insert"},
    {"map unordered_map", "at"},
    {"pair", "first second"},
    {"complex", "imag real"},
};

static bool is_standard(const char *type) {
    for (size_t i = 0; i < G_N_ELEMENTS(standard_types); i++)
        if (word_in(type, standard_types[i].types))
            return true;
    return false;
}

static void add_standard(const char *type, Members *members) {
    for (size_t i = 0; i < G_N_ELEMENTS(standard_types); i++) {
        if (!word_in(type, standard_types[i].types))
            continue;
        g_auto(GStrv) names = g_strsplit(standard_types[i].members, " ", -1);
        for (char **name = names; *name; name++)
            add_member(members, *name, (Span){0});
    }
}

// The last name outside brackets, which is the `P` of `const space::P<int> *`.
static const char *type_named_in(Span span) {
    const char *name = "";
    for (const Token *token = span.begin; token < span.end && !token_is(token, "<");
         token = token_skip(token))
        if (token_is_identifier(token))
            name = token->text;
    return name;
}

static void add_declarators(const Declaration *declaration, Members *members) {
    Declarator declarator = declaration->first;
    do {
        if (declaration->has_type && declarator.name && token_is_identifier(declarator.name))
            add_member(members, declarator.name->text, declaration->specifiers);
    } while (declarator.name && declaration_next_declarator(NULL, &declarator));
}

static void add_body(const Token *brace, Members *members) {
    Declaration member;
    for (Span rest = span_inside(brace); declaration_next_member(&rest, &member);)
        add_declarators(&member, members);
}

static void add_enumerators(const Token *brace, Members *members) {
    Span body = span_inside(brace);
    for (const Token *token = body.begin; token < body.end; token = token_find(token, ",") + 1)
        if (token_is_identifier(token))
            add_member(members, token->text, (Span){0});
}

static bool add_vector(const char *type, Members *members) {
    static const char *const axes[] = {"x", "y", "z", "w"};
    if (!g_regex_match_simple("^(u?(char|short|int|long|longlong)|float|double|dim|(__)?half)"
                              "[1-4](_\\d+a)?$",
                              type, 0, 0))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(axes) && (int)i < *strpbrk(type, "1234") - '0'; i++)
        add_member(members, axes[i], (Span){0});
    return true;
}

static bool find_type(const Search *search, const char *type, Declaration *declaration) {
    for (const Token *token = search->code.begin; token < search->code.end; token++)
        if (token_in(token, "struct class union enum") && token_is(token + 1, type) &&
            token_in(token + 2, "{ :") &&
            declaration_parse(token - (token > search->code.begin && token_is(token - 1, "enum")),
                              NULL, declaration))
            return true;
    const Item *item = scope_find_kind(search->scope, type, ITEM_TYPE, SIDE_BOTH);
    if (!item)
        return false;
    *declaration = item->declaration;
    Span all = item_span(item);
    if (token_is(all.begin, "using"))
        *declaration = (Declaration){.specifiers = {token_find(all.begin, "="), all.end}};
    return true;
}

static Members *members_of(const Search *search, const char *type) {
    Members *members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Declaration found;
    for (int i = 0; i < LONGEST_CHAIN && find_type(search, type, &found); i++) {
        Span next = found.specifiers; // What it is an alias of, or its base.
        if (found.class_body && token_is(found.class_key, "enum")) {
            add_enumerators(found.class_body, members);
            return members;
        }
        if (found.class_body) {
            add_body(found.class_body, members);
            next = (Span){token_find(found.class_key, ": {"), found.class_body};
        }
        type = type_named_in(next);
    }
    const ReferenceEntry *entry = g_hash_table_lookup(reference_entries(search->reference), type);
    add_standard(type, members);
    if (!add_vector(type, members) && entry && entry->body)
        add_body(entry->body, members);
    return members;
}

// The template argument that starts at `first`.
static Span argument_at(const Token *first, const Token *limit) {
    const Token *end = first;
    while (end < limit && !token_in(end, ", >"))
        end = token_skip_with_angles(end);
    return (Span){first, MIN(end, limit)};
}

// What a standard container holds. A pointer or an array goes by its elements' type already.
static Span element_of(const Search *search, Span type) {
    Declaration alias;
    Span container = type;
    for (int i = 0; i < LONGEST_CHAIN && find_type(search, type_named_in(container), &alias) &&
                    !alias.class_body;
         i++)
        container = alias.specifiers;
    const char *name = type_named_in(container);
    if (!is_standard(name))
        return type;
    const Token *first = container.begin;
    while (first < container.end && !token_is(first++, "<"))
        continue;
    Span argument = argument_at(first, container.end);
    bool is_key = g_str_has_suffix(name, "map") && argument.end < container.end;
    return is_key ? argument_at(argument.end + 1, container.end) : argument;
}

// The `<` of the template arguments that `closer` ends, or else where the statement starts.
static const Token *find_angle(const Token *begin, const Token *closer) {
    for (int depth = 0; closer > begin && !token_is(closer, ";"); closer--)
        if ((depth += token_is(closer, ">") - token_is(closer, "<")) == 0)
            break;
    return closer;
}

// Its type if `name` is being declared here.
static Span declared_type(const Token *name, const Token *begin) {
    const Token *token = name - 1;
    if (token_is(token, ",")) { // The `b` of `P a, b`.
        while (token > begin && !token_in(token - 1, "; { } ("))
            token--;
        Declaration list;
        return declaration_parse(token, NULL, &list) && list.has_type && list.first.name
                   ? list.specifiers
                   : (Span){0};
    }
    while (token > begin && token_in(token, "* & const __restrict__"))
        token--;
    const Token *end = token + 1;
    if (token_is(token, ">")) {
        token = find_angle(begin, token);
        token -= token > begin;
    }
    bool starts_declaration =
        token == begin || token[-1].kind != TOKEN_PUNCT || token_in(token - 1, "; { } ( , ::");
    return token_is_identifier(token) && starts_declaration ? (Span){token, end} : (Span){0};
}

static Span spell(const Search *search, const char *type) {
    Tokens *tokens = lex_source(search->strings, "", type);
    g_ptr_array_add(search->spellings, tokens);
    return tokens_span(tokens);
}

static Span type_of_name(const Search *search, const Token *name) {
    if (token_in(name, "threadIdx blockIdx blockDim gridDim"))
        return spell(search, "dim3");
    for (const Token *token = name; token > search->code.begin; token--) {
        Span type = token != name && token_is(token, name->text)
                        ? declared_type(token, search->code.begin)
                        : (Span){0};
        if (type.begin)
            return type;
    }
    FOR_EACH (const Item, item, scope_find(search->scope, name->text))
        return item->value ? spell(search, item_type(item)) : item->declaration.specifiers;
    return (Span){0};
}

static Span type_of(const Search *search, const Token *last, int chain);

static Span type_of_member(const Search *search, const Token *name, int chain) {
    Span owner = type_of(search, name - 2, chain + 1);
    g_autoptr(Members) members = members_of(search, type_named_in(owner));
    const Span *type = g_hash_table_lookup(members, name->text);
    if (type && !type->begin && token_in(name, "at back front data"))
        return element_of(search, owner);
    return type ? *type : (Span){0};
}

// Of the expression that ends at `last`. A call has the type that its function is declared with.
static Span type_of(const Search *search, const Token *last, int chain) {
    const Token *begin = search->code.begin;
    if (chain > LONGEST_CHAIN)
        return (Span){0};
    if (last->kind == TOKEN_NAME) {
        bool is_member = last - begin >= 2 && token_in(last - 1, ". ->");
        return is_member ? type_of_member(search, last, chain) : type_of_name(search, last);
    }
    const Token *opener = token_in(last, ") ]") ? token_find_opener(begin, last) : NULL;
    if (!opener || !token_opens(opener))
        return (Span){0};
    if (opener == begin || !(token_is_identifier(opener - 1) || token_in(opener - 1, ") ]")))
        return type_of(search, last - 1, chain + 1); // As in `(*p)`.
    Span whole = type_of(search, opener - 1, chain + 1);
    return token_is(last, "]") ? element_of(search, whole) : whole;
}

static void add_names(const Search *search, const char *type, GPtrArray *names) {
    g_autoptr(Members) members = members_of(search, type);
    g_autoptr(GList) keys = g_hash_table_get_keys(members);
    for (const GList *key = keys; key; key = key->next)
        g_ptr_array_add(names, g_strdup(key->data));
}

// Adds new strings to `names`: the members that may follow `code`, which ends with such a sign.
static void members_list(const Scope *scope, Reference *reference, Span code, GPtrArray *names) {
    if (code.end - code.begin < 2)
        return;
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(GPtrArray) spellings = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    const Token *sign = code.end - 1;
    Search search = {scope, reference, {code.begin, sign}, strings, spellings};
    add_names(&search,
              token_is(sign, "::") ? sign[-1].text : type_named_in(type_of(&search, sign - 1, 0)),
              names);
}

// Offers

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

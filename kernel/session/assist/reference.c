// header = (function | struct | enum | typedef | #define | #include | anything else)*

// What is none of these is skipped. Nothing is preprocessed, so every branch of an #if is read.
#include "kernel/session/assist/reference.h"

#include <string.h>

#include "kernel/source/cell/inclusion.h"
#include "kernel/source/cell/lexer.h"

// The documentation comments of NVIDIA's headers, made readable.

typedef struct {
    const char *pattern, *replacement;
} Rewrite;

// Each table is applied in order.
static const Rewrite before_formulas[] = {
    {"(?m)^[ \\t]*\\*? ?", ""},
    {"(?s)\\\\internal.*?\\\\endinternal|\\\\xmlonly.*?\\\\endxmlonly", ""},
    {"(?s)\\\\sa\\b.*", ""},
    {"(?m)^\\\\(ingroup|note_\\w+|notefnerr).*\\n", ""},
    {"\\\\(end)?latexonly", ""},
    {" *\\n *(?=\\\\cuda_math_formula)", " "},
    {"(?<=\\\\end_cuda_math_formula) *\\n *(?![-\\n]|\\\\(?!p\\b|cuda_math))", " "},
};

static const Rewrite in_formulas[] = {
    {"\\\\(left|right)\\b|\\\\operatorname", ""},
    {"\\\\pm ?", "±"},
    {"\\\\mp ?", "∓"},
    {"\\\\infty", "∞"},
    {"\\\\times", "×"},
    {"\\\\cdot", "·"},
    {"\\\\neq?\\b", "≠"},
    {"\\\\leq?\\b", "≤"},
    {"\\\\geq?\\b", "≥"},
    {"\\\\pi", "π"},
    {"\\\\Phi", "Φ"},
    {"\\\\Gamma", "Γ"},
    {"\\\\sum", "Σ"},
    {"\\\\int", "∫"},
    {"\\\\lfloor", "⌊"},
    {"\\\\rfloor", "⌋"},
    {"\\\\lceil", "⌈"},
    {"\\\\rceil", "⌉"},
    {"\\\\sqrt ?", "√"},
    {"\\\\frac(\\{(?:[^{}]|(?1))*\\})", "\\1/"},
    {"\\{(\\w+|√(\\{(?:[^{}]|(?2))*\\}))\\}", "\\1"},
    {"\\{", "("},
    {"\\}", ")"},
    {"\\\\", ""},
};

static const Rewrite after_formulas[] = {
    {"\\\\param(\\[.*?\\])? +", "  "},
    {"\\\\returns?\\s+- ", "Returns\n- "},
    {"\\\\returns?\\s+(Returns )?", "Returns "},
    {"\\\\note\\b", "Note:"},
    {"\\\\see\\b", "See"},
    {"\\\\deprecated\\b", "Deprecated:"},
    {"\\\\(brief|details|par|p|ref|e|b|c|a|code|endcode)\\b ?", ""},
    {"(?<!\\w)::", ""},
    {",\\n(?=cudaError)", ", "},
    {"\\( +", "("},
    {"(?<=\\S) +([),.](?!\\w\\w))", "\\1"},
    {",(?=\\s*(\\n\\n|\\z))", ""},
    {"\\n{3,}", "\n\n"},
};

// Takes `text`.
static char *rewrite(char *text, const Rewrite *rewrites, size_t count) {
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GRegex) pattern = g_regex_new(rewrites[i].pattern, 0, 0, NULL);
        char *after = g_regex_replace(pattern, text, -1, 0, rewrites[i].replacement, 0, NULL);
        if (after) {
            g_free(text);
            text = after;
        }
    }
    return text;
}

static gboolean append_formula(const GMatchInfo *match, GString *out, void *data G_GNUC_UNUSED) {
    g_autofree char *text =
        rewrite(g_match_info_fetch(match, 1), in_formulas, G_N_ELEMENTS(in_formulas));
    g_string_append(out, g_strstrip(text));
    return FALSE;
}

// `comment` is what lies between `/**` and `*/`. Formulas are written with Unicode's symbols.
static char *doxygen_as_text(const char *comment) {
    g_autofree char *text =
        rewrite(g_utf8_make_valid(comment, -1), before_formulas, G_N_ELEMENTS(before_formulas));
    g_autoptr(GRegex) formula =
        g_regex_new("\\\\cuda_math_formula(.*?)\\\\end_cuda_math_formula", G_REGEX_DOTALL, 0, NULL);
    char *plain = g_regex_replace_eval(formula, text, -1, 0, 0, append_formula, NULL, NULL);
    return g_strstrip(
        rewrite(plain ? plain : g_strdup(text), after_formulas, G_N_ELEMENTS(after_formulas)));
}

// Entries

struct Reference {
    const Toolkit *toolkit;
    Strings *strings;
    GPtrArray *headers; // Their Tokens.
    GHashTable *read_names;
    GHashTable *entries;
};

typedef struct {
    Reference *reference;
    const char *text;
    size_t read; // Comments before this offset belong to earlier names.
    bool follows_includes;
} Header;

static const char HEADERS[] =
    "cuda_runtime_api.h cuda_runtime.h driver_types.h vector_types.h vector_functions.h "
    "crt/device_functions.h crt/device_double_functions.h crt/math_functions.h "
    "device_atomic_functions.h sm_20_atomic_functions.h sm_32_atomic_functions.h "
    "sm_60_atomic_functions.h sm_20_intrinsics.h sm_30_intrinsics.h sm_32_intrinsics.h "
    "sm_61_intrinsics.h crt/sm_70_rt.h crt/sm_80_rt.h cuda_fp16.h cuda_bf16.h";

// What the compiler itself provides, which no header describes.
static const struct {
    const char *name, *declaration, *comment;
} built_ins[] = {
    {"threadIdx", "uint3 threadIdx", "This thread's place in its block."},
    {"blockIdx", "uint3 blockIdx", "This block's place in the grid."},
    {"blockDim", "dim3 blockDim", "The size of a block, in threads."},
    {"gridDim", "dim3 gridDim", "The size of the grid, in blocks."},
    {"warpSize", "int warpSize", "The number of threads in a warp."},
    {"__global__", "__global__", "Marks a kernel, which is launched with <<<grid, block>>>."},
    {"__device__", "__device__", "Marks a function or a variable that lives on the device."},
    {"__host__", "__host__", "Marks a function that runs on the host."},
    {"__shared__", "__shared__", "Marks a variable that the threads of a block share."},
    {"__constant__", "__constant__", "Marks a device variable that kernels only read."},
    {"__managed__", "__managed__", "Marks a variable that both host and device can use."},
    {"__restrict__", "__restrict__", "Promises that no other pointer reaches the same data."},
    {"__forceinline__", "__forceinline__", "Has the compiler inline a function."},
    {"__launch_bounds__", "__launch_bounds__(threads, blocks)", "Bounds a kernel's block size."},
};

static void free_entry(void *entry) {
    g_string_free(((ReferenceEntry *)entry)->declarations, true);
    g_free(entry);
}

static ReferenceEntry *add_entry(Reference *reference, const char *name, const char *declaration,
                                 const char *comment) {
    ReferenceEntry *entry = g_hash_table_lookup(reference->entries, name);
    if (!entry) {
        entry = g_new0(ReferenceEntry, 1);
        entry->declarations = g_string_new(NULL);
        g_hash_table_insert(reference->entries, (char *)name, entry);
    }
    if (!strstr(entry->declarations->str, declaration))
        g_string_append_printf(entry->declarations, "%s\n", declaration);
    if (!entry->comment)
        entry->comment = comment;
    return entry;
}

// The headers' own macros, such as CUDARTAPI, tell a reader nothing.
static bool is_noise(const Token *token) {
    const char *text = token->text;
    return token->kind == TOKEN_DIRECTIVE ||
           token_in(token, "extern static inline __inline__ QUALIFIERS __cdecl __device_builtin__ "
                           "__cudart_builtin__") ||
           ((g_str_has_prefix(text, "__") || g_str_has_suffix(text, "API")) &&
            !strpbrk(text, "abcdefghijklmnopqrstuvwxyz"));
}

static const char *take_comment(Header *header, size_t before) {
    const char *from = header->text + header->read;
    const char *start = g_strrstr_len(from, (gssize)(before - header->read), "/**");
    const char *end = start && g_ascii_isspace(start[3]) ? strstr(start + 3, "*/") : NULL;
    header->read = before;
    return end ? strings_copy(header->reference->strings, start + 3, end - start - 3) : NULL;
}

static ReferenceEntry *add_declared(Header *header, const Token *name, Span span) {
    g_autoptr(Tokens) kept = tokens_new();
    for (const Token *token = span.begin; token < span.end; token++)
        if (!is_noise(token))
            tokens_add(kept, token);
    g_autofree char *declaration = span_text(tokens_span(kept));
    return add_entry(header->reference, name->text, declaration,
                     take_comment(header, name->offset));
}

static void add_enumerators(Header *header, Span body) {
    for (const Token *token = body.begin; token < body.end; token++) {
        if (token->kind != TOKEN_NAME)
            continue;
        const Token *end = token_find(token, ",");
        ReferenceEntry *entry = add_declared(header, token, (Span){token, end});
        const char *after = header->text + token->offset;
        const char *note = g_strstr_len(after, (gssize)strcspn(after, "\n"), "/**<");
        const char *note_end = note ? strstr(note, "*/") : NULL;
        if (note_end)
            entry->comment =
                strings_copy(header->reference->strings, note + 4, note_end - note - 4);
        token = end;
    }
}

static void add_type(Header *header, Span head) {
    const Token *brace = head.end, *alias = token_skip(brace);
    bool is_enum = span_has(head, "enum");
    if (!is_enum && !span_has(head, "struct"))
        return;
    const Token *body = is_enum ? NULL : brace;
    if (token_is_identifier(brace - 1))
        add_declared(header, brace - 1, head)->body = body;
    if (span_has(head, "typedef") && token_is_identifier(alias))
        add_declared(header, alias, (Span){head.begin, alias + 1})->body = body;
    if (is_enum)
        add_enumerators(header, span_inside(brace));
}

// A constant, or another name for a function, as cublasSgemm is for cublasSgemm_v2.
static void add_macro(Reference *reference, const Token *directive) {
    g_autoptr(Tokens) tokens = lex_inside(reference->strings, directive);
    Span line = tokens_span(tokens);
    if (line.end - line.begin < 3)
        return;
    const Token *name = line.begin + 1, *value = name + 1;
    if (*name->text == '_' || is_noise(name) || !value->spaced || token_skip(value) != line.end)
        return;
    const ReferenceEntry *target = g_hash_table_lookup(reference->entries, value->text);
    g_autofree char *text = span_text(line);
    g_autofree char *declaration =
        g_strdup_printf("#%s\n%s", text, target ? target->declarations->str : "");
    add_entry(reference, name->text, g_strchomp(declaration), target ? target->comment : NULL);
}

static void read_header(Reference *reference, const char *name, bool follows_includes);

// Only the C headers at the top of the toolkit: those in its folders are templates.
static void follow_include(Reference *reference, const Token *directive) {
    g_autofree char *name = inclusion_header_name(directive);
    if (name && !strchr(name, '/') && g_str_has_suffix(name, ".h"))
        read_header(reference, name, true);
}

static bool names_function(const Token *token, const Token *start) {
    return token > start && token_is_identifier(token) && token_is(token + 1, "(") &&
           !is_noise(token) && !g_str_has_suffix(token->text, "__");
}

// `extern "C" {`, or the `namespace std {` that some platforms put around the maths functions.
static bool opens_transparent_block(const Token *token, const Token *start) {
    return token_is(token, "{") && token > start &&
           (token[-1].kind == TOKEN_STRING || token_is(token - 1, "std"));
}

static void read_declarations(Header *header, Span span) {
    const Token *start = span.begin;
    for (const Token *token = start, *next; token < span.end; token = next) {
        next = token_skip(token);
        if (names_function(token, start)) {
            next = token_skip(token + 1);
            add_declared(header, token, (Span){start, next});
            start = next;
        } else if (opens_transparent_block(token, start)) {
            start = next = token + 1;
        } else if (token->kind == TOKEN_DIRECTIVE || token_in(token, "; { }")) {
            if (token_is_directive(token, "define"))
                add_macro(header->reference, token);
            else if (header->follows_includes && token_is_directive(token, "include"))
                follow_include(header->reference, token);
            else if (token_is(token, "{"))
                add_type(header, (Span){start, token});
            else if (token_is(token, ";") && token_is(start, "typedef") &&
                     token_is_identifier(token - 1))
                add_declared(header, token - 1, (Span){start, token});
            start = next;
        }
    }
}

static void read_header(Reference *reference, const char *name, bool follows_includes) {
    if (!g_hash_table_add(reference->read_names, g_strdup(name)))
        return;
    for (char **folder = reference->toolkit->include_folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL), *text = NULL;
        if (!g_file_get_contents(path, &text, NULL, NULL))
            continue;
        Tokens *tokens = lex_source(reference->strings, "", text);
        g_ptr_array_add(reference->headers, tokens);
        read_declarations(&(Header){reference, text, 0, follows_includes}, tokens_span(tokens));
        return;
    }
}

Reference *reference_new(const Toolkit *toolkit) {
    Reference *reference = g_new(Reference, 1);
    *reference = (Reference){toolkit, strings_new(),
                             g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                             g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_entry)};
    return reference;
}

void reference_free(Reference *reference) {
    g_hash_table_unref(reference->entries);
    g_hash_table_unref(reference->read_names);
    g_ptr_array_unref(reference->headers);
    g_string_chunk_free(reference->strings);
    g_free(reference);
}

GHashTable *reference_entries(Reference *reference) {
    if (g_hash_table_size(reference->entries) > 0)
        return reference->entries;
    for (size_t i = 0; i < G_N_ELEMENTS(built_ins); i++)
        add_entry(reference, built_ins[i].name, built_ins[i].declaration, built_ins[i].comment);
    g_auto(GStrv) names = g_strsplit(HEADERS, " ", -1);
    for (char **name = names; *name; name++)
        read_header(reference, *name, false);
    return reference->entries;
}

void reference_include(Reference *reference, const Token *directive) {
    reference_entries(reference);
    follow_include(reference, directive);
}

void reference_include_all(Reference *reference, const Scope *scope) {
    g_autoptr(GPtrArray) items = scope_items(scope);
    FOR_EACH (const Item, item, items)
        if (item->kind == ITEM_INCLUDE)
            reference_include(reference, item_span(item).begin);
}

char *reference_describe(const ReferenceEntry *entry) {
    g_autofree char *text = doxygen_as_text(entry->comment ? entry->comment : "");
    return g_strchomp(g_strconcat(entry->declarations->str, "\n", text, NULL));
}

#include "runtime/shared/ptx/symbols.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/shared/ptx/statement.h"

// The index of the first token that is `text`, or the number of tokens.
static size_t index_of(const PtxReader *reader, const char *text) {
    size_t i = 0;
    while (i < reader->tokens->len && !ptx_token_is(ptx_reader_token(reader, i), text))
        i++;
    return i;
}

// What a token of a declaration multiplies its size by: ".v4", ".f32", or the number in "[100]".
static size_t size_factor(const PtxReader *reader, size_t index) {
    const char *text = ptx_reader_token(reader, index).start;
    if (ptx_token_is(ptx_reader_token(reader, index - 1), "["))
        return g_ascii_strtoull(text, NULL, 0);
    if (text[0] != '.' || !text[1] || !strchr("vbusf", text[1]) || !g_ascii_isdigit(text[2]))
        return 1;
    size_t number = g_ascii_strtoull(text + 2, NULL, 10);
    return text[1] == 'v' ? number : number / 8;
}

static char *copy_token(const PtxReader *reader, size_t index) {
    PtxToken token = ptx_reader_token(reader, index);
    return g_strndup(token.start, token.length);
}

// Most modules have none, and then need not be read. An instruction has no space after these.
static PtxReader open_for_variables(const char *ptx) {
    return ptx_reader_open(strstr(ptx, ".global ") || strstr(ptx, ".const ") ? ptx : "");
}

GHashTable *ptx_variable_sizes(const char *ptx) {
    GHashTable *sizes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    PtxReader reader = open_for_variables(ptx);
    while (ptx_reader_next(&reader)) {
        if (reader.depth > 0 || reader.kind != PTX_DECLARATION)
            continue;
        size_t bytes = 1, end = index_of(&reader, "=");
        for (size_t i = 0; i < end; i++)
            bytes *= size_factor(&reader, i);
        size_t space = MIN(index_of(&reader, ".global"), index_of(&reader, ".const"));
        for (size_t i = space + 1; bytes && i < end; i++) {
            char first = *ptx_reader_token(&reader, i).start;
            if (g_ascii_isalpha(first) || first == '_' || first == '$')
                g_hash_table_insert(sizes, copy_token(&reader, i), GSIZE_TO_POINTER(bytes));
        }
    }
    ptx_reader_close(&reader);
    return sizes;
}

static void clear_variable(void *variable) {
    g_free(((PtxDefinedVariable *)variable)->symbol);
}

static PtxDefinedVariable read_variable(const PtxReader *reader) {
    size_t count = reader->tokens->len, equals = index_of(reader, "=");
    size_t end = MIN(MIN(equals, index_of(reader, "[")), count - 1);
    const char *value = equals < count ? ptx_reader_token(reader, equals).start : NULL;
    g_autofree char *initialiser = value ? g_strndup(value, (gsize)(reader->next - value)) : NULL;
    return (PtxDefinedVariable){copy_token(reader, end - 1), index_of(reader, ".const") < end,
                                index_of(reader, ".managed") < end,
                                initialiser ? g_str_hash(initialiser) : 0};
}

GArray *ptx_list_variables(const char *ptx) {
    GArray *variables = g_array_new(false, false, sizeof(PtxDefinedVariable));
    g_array_set_clear_func(variables, clear_variable);
    PtxReader reader = open_for_variables(ptx);
    while (ptx_reader_next(&reader)) {
        size_t first = ptx_token_is(ptx_reader_token(&reader, 0), ".visible") ||
                       ptx_token_is(ptx_reader_token(&reader, 0), ".weak");
        PtxToken space = ptx_reader_token(&reader, first);
        if (reader.depth == 0 && reader.kind == PTX_DECLARATION &&
            (ptx_token_is(space, ".global") || ptx_token_is(space, ".const"))) {
            PtxDefinedVariable variable = read_variable(&reader);
            g_array_append_val(variables, variable);
        }
    }
    ptx_reader_close(&reader);
    return variables;
}

// A symbol that an inner scope declares anew.
typedef struct {
    const PtxFixedAddress *fixed;
    int depth;
} Hidden;

typedef struct {
    PtxReader reader;
    GHashTable *visible; // The PtxFixedAddresses, by symbol.
    GArray *hidden;      // The others, innermost last.
    GString *out;
    const char *copied; // The text before this is in `out`.
} Rewrite;

static void copy_up_to(Rewrite *rewrite, const char *end) {
    g_string_append_len(rewrite->out, rewrite->copied, end - rewrite->copied);
    rewrite->copied = end;
}

// Copies the text before token `first`, and leaves out the tokens from there to `last`.
static void drop_tokens(Rewrite *rewrite, size_t first, size_t last) {
    PtxToken end = ptx_reader_token(&rewrite->reader, last);
    copy_up_to(rewrite, ptx_reader_token(&rewrite->reader, first).start);
    rewrite->copied = end.start + end.length;
}

static bool token_is(const Rewrite *rewrite, size_t index, const char *text) {
    return ptx_token_is(ptx_reader_token(&rewrite->reader, index), text);
}

static const PtxFixedAddress *fixed_at(const Rewrite *rewrite, size_t index) {
    g_autofree char *symbol = copy_token(&rewrite->reader, index);
    return symbol ? g_hash_table_lookup(rewrite->visible, symbol) : NULL;
}

static void make_visible(Rewrite *rewrite, const PtxFixedAddress *fixed) {
    g_hash_table_insert(rewrite->visible, (char *)fixed->symbol, (void *)fixed);
}

// Inline assembly names its registers freely: its "p" may be a variable's name too.
static void track_hiding(Rewrite *rewrite) {
    const PtxReader *reader = &rewrite->reader;
    for (GArray *all = rewrite->hidden; all->len > 0; g_array_set_size(all, all->len - 1)) {
        Hidden last = g_array_index(all, Hidden, all->len - 1);
        if (last.depth <= reader->depth)
            break;
        make_visible(rewrite, last.fixed);
    }
    size_t end = reader->depth && reader->kind == PTX_DECLARATION ? index_of(reader, "=") : 0;
    for (size_t i = 0; i < end; i++) {
        Hidden hidden = {fixed_at(rewrite, i), reader->depth};
        if (hidden.fixed && g_hash_table_remove(rewrite->visible, hidden.fixed->symbol))
            g_array_append_val(rewrite->hidden, hidden);
    }
}

// The module's own copy is only a source of the initial value: it need not be managed, and without
// an initialiser one element will do.
static void rewrite_declaration(Rewrite *rewrite) {
    size_t end = index_of(&rewrite->reader, "="), name = 0;
    while (name < end && !fixed_at(rewrite, name))
        name++;
    if (name == end)
        return;
    size_t attribute = index_of(&rewrite->reader, ".attribute");
    if (token_is(rewrite, attribute + 2, ".managed") && token_is(rewrite, attribute + 3, ")"))
        drop_tokens(rewrite, attribute, attribute + 3);
    if (token_is(rewrite, name + 1, "[") && token_is(rewrite, name + 4, ";")) {
        drop_tokens(rewrite, name + 2, name + 2);
        g_string_append_c(rewrite->out, '1');
    }
}

// A global address is also the generic one, so generic(x) becomes the bare number.
static void rewrite_initialiser(Rewrite *rewrite) {
    for (size_t i = index_of(&rewrite->reader, "="); i < rewrite->reader.tokens->len; i++) {
        bool generic = token_is(rewrite, i, "generic") && token_is(rewrite, i + 1, "(");
        if (generic && !token_is(rewrite, i + 3, ")"))
            continue;
        const PtxFixedAddress *fixed = fixed_at(rewrite, generic ? i + 2 : i);
        if (!fixed)
            continue;
        size_t last = generic ? i + 3 : i;
        drop_tokens(rewrite, i, last);
        g_string_append_printf(rewrite->out, "0x%" PRIx64, fixed->address);
        i = last;
    }
}

static size_t first_operand(const Rewrite *rewrite) {
    if (!token_is(rewrite, 0, "@"))
        return 1;
    return token_is(rewrite, 1, "!") ? 4 : 3;
}

// ptxas takes no number as a global address between brackets, so such an instruction is given a
// scope with a register for each. Returns whether it opened one.
static bool load_bracketed_addresses(Rewrite *rewrite) {
    bool opened = false;
    for (size_t i = first_operand(rewrite); i < rewrite->reader.tokens->len; i++) {
        const PtxFixedAddress *fixed = fixed_at(rewrite, i);
        if (!fixed || !token_is(rewrite, i - 1, "["))
            continue;
        copy_up_to(rewrite, ptx_reader_token(&rewrite->reader, 0).start);
        g_string_append_printf(rewrite->out,
                               "%s.reg .b64 %%icuda_at%zu; mov.u64 %%icuda_at%zu, 0x%" PRIx64 "; ",
                               opened ? "" : "{ ", i, i, fixed->address);
        opened = true;
    }
    return opened;
}

static void rewrite_instruction(Rewrite *rewrite) {
    bool scoped = load_bracketed_addresses(rewrite);
    for (size_t i = first_operand(rewrite); i < rewrite->reader.tokens->len; i++) {
        const PtxFixedAddress *fixed = fixed_at(rewrite, i);
        if (!fixed)
            continue;
        drop_tokens(rewrite, i, i);
        if (token_is(rewrite, i - 1, "["))
            g_string_append_printf(rewrite->out, "%%icuda_at%zu", i);
        else
            g_string_append_printf(rewrite->out, "0x%" PRIx64, fixed->address);
    }
    if (scoped) {
        copy_up_to(rewrite, rewrite->reader.next);
        g_string_append(rewrite->out, " }");
    }
}

char *ptx_fix_addresses(const char *ptx, const PtxFixedAddress *fixed, size_t count) {
    g_autoptr(GHashTable) visible = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) hidden = g_array_new(false, false, sizeof(Hidden));
    Rewrite rewrite = {ptx_reader_open(ptx), visible, hidden, g_string_new(""), ptx};
    for (size_t i = 0; i < count; i++)
        make_visible(&rewrite, &fixed[i]);
    while (ptx_reader_next(&rewrite.reader)) {
        track_hiding(&rewrite);
        if (rewrite.reader.kind == PTX_INSTRUCTION) {
            rewrite_instruction(&rewrite);
        } else if (rewrite.reader.kind == PTX_DECLARATION) {
            rewrite_declaration(&rewrite);
            rewrite_initialiser(&rewrite);
        }
    }
    ptx_reader_close(&rewrite.reader);
    return g_string_free(g_string_append(rewrite.out, rewrite.copied), false);
}

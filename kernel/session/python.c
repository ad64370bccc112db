// Only a compiler knows a name's type, so each of these writes a small cell. Values travel beside
// it, so its text is in the cache from its second use on.
#include "kernel/session/python.h"

#include "kernel/notebook/journal.h"
#include "kernel/notebook/run.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/spelled_type.h"
#include "runtime/shared/json.h"

#define LABEL JOURNAL_PYTHONS_LABEL

typedef bool CodeRunner(const Request *request, Cell *cell, Span span, Error *err);

// The user has written none of its lines, so a report leaves them out.
static bool run_text(const Request *request, CodeRunner *run, const char *text, Error *err) {
    Request own = *request;
    own.label = LABEL;
    json_object_set_new(own.notebook->sources, LABEL, json_text(text));
    g_autoptr(Cell) cell = cell_new(++own.notebook->serial);
    g_autoptr(Tokens) tokens = lex_cell(cell->strings, LABEL, text);
    if (run(&own, cell, tokens_span(tokens), err))
        return true;
    g_autoptr(GRegex) place = g_regex_new("\n *" LABEL ":\\d+$", G_REGEX_MULTILINE, 0, NULL);
    error_reword(err, g_regex_replace_literal(place, err->message, -1, 0, "", 0, NULL));
    return false;
}

static bool is_name(const char *text) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_source(strings, LABEL, text);
    Span all = tokens_span(tokens);
    return all.end - all.begin == 1 && token_is_identifier(all.begin) &&
           g_str_equal(all.begin->text, text);
}

// -i

static bool add_declaration(GString *text, const Given *given, size_t index, Error *err) {
    const LoanType *type = loan_type_named(given->type);
    const char *qualifier = given->is_const ? "const " : "";
    if (!type || !is_name(given->name))
        return error_set(err, ERROR_USAGE, "%s cannot be a name in C++", given->name);
    if (given->key.serial)
        g_string_append_printf(text, "%%array %s%s %s[] = icuda::given(%zu)\n", qualifier,
                               type->spelling, given->name, index);
    else
        g_string_append_printf(text, "%s%s %s = icuda::given<%s>(%zu);\n", qualifier,
                               type->spelling, given->name, type->spelling, index);
    return true;
}

static bool give(const Request *request, const Ask *ask, Answer *answer, Error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < ask->give.count; i++)
        if (!add_declaration(text, &ask->give.at[i], i, err))
            return false;
    return request_ask(request, ask, answer, err) &&
           (answer->serials.count || run_text(request, journal_run_code, text->str, err));
}

// -o

static bool collect(const Request *request, const Ask *ask, Answer *answer, Error *err) {
    const Scope *scope = request->notebook->scope;
    const char *name = ask->name;
    const GPtrArray *items = is_name(name) ? scope_find(scope, name) : NULL;
    const Item *item = items && items->len ? items->pdata[items->len - 1] : NULL;
    if (!item || item->kind == ITEM_FUNCTION || item->kind == ITEM_UNDEF)
        return error_set(err, ERROR_USAGE, "the notebook has no array or number called %s", name);
    g_autofree char *text = g_strdup_printf("icuda_python_lend(icuda::operand(\"%s\", %s), %d);",
                                            name, name, spelled_type_declares_complex(scope, name));
    return run_text(request, run_code, text, err) && request_ask(request, ask, answer, err);
}

// icuda.kernel

// `spelled` is a name with any namespaces and template arguments.
static const Item *find_kernel(const Scope *scope, const char *spelled, Error *err) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_source(strings, LABEL, spelled);
    Span all = tokens_span(tokens);
    const Token *name = all.begin;
    while (name + 2 < all.end && token_is(name + 1, "::"))
        name += 2;
    bool is_instance = name < all.end && token_is(name + 1, "<");
    bool is_whole = (is_instance ? token_skip_angles(name + 1) : name + 1) == all.end;
    const GPtrArray *items = is_whole ? scope_find(scope, name->text) : NULL;
    g_autofree char *path = is_whole ? span_text((Span){all.begin, name + 1}) : NULL;
    const Item *found = NULL;
    unsigned count = 0; // Of those with this very path. A using-directive may lead to another.
    FOR_EACH (const Item, item, items) {
        if (!item->is_kernel || item->is_prototype)
            continue;
        g_autofree char *full = item_full_name(item);
        bool is_exact = g_str_equal(full, path);
        found = is_exact || !count ? item : found;
        count += is_exact;
    }
    if (!found)
        error_set(err, ERROR_USAGE, "the notebook has no kernel called %s", spelled);
    else if (count > 1 && !is_instance)
        error_set(err, ERROR_USAGE, "%u kernels are called %s; give this one a name of its own",
                  count, spelled);
    else if (item_is_template(found) && !is_instance)
        error_set(err, ERROR_USAGE, "%s is a template: name an instance, as in \"%s<float>\"",
                  spelled, spelled);
    return err->kind ? NULL : found;
}

static char *list_parameters(const Item *kernel) {
    const Token *parameters = kernel->declaration.first.parameters;
    GString *names = g_string_new(NULL);
    Span rest = parameters ? span_inside(parameters) : (Span){0};
    const char *comma = "";
    for (Declaration each; declaration_next_parameter(&rest, &each); comma = ",")
        g_string_append_printf(names, "%s%s", comma, each.first.name ? each.first.name->text : "");
    return g_string_free(names, false);
}

static bool name_parameters(const Request *request, const Ask *ask, Answer *answer, Error *err) {
    const Item *kernel = find_kernel(request->notebook->scope, ask->name, err);
    answer->names = kernel ? store_keep(&answer->store, list_parameters(kernel)) : NULL;
    return kernel;
}

static bool offer(const Request *request, const char *spelled, Error *err) {
    const Item *kernel = find_kernel(request->notebook->scope, spelled, err);
    if (!kernel)
        return false;
    g_autoptr(Strings) strings = strings_new();
    g_autofree char *names = list_parameters(kernel);
    return run_text(request, run_code,
                    strings_printf(strings, "icuda::offer(%s, %s, \"%s\");",
                                   strings_quote(strings, spelled), spelled, names),
                    err);
}

static bool call(const Request *request, Offers *offers, Ask ask, Answer *answer, Error *err) {
    const char *kernel = ask.call.launch.kernel;
    if (!offers->names)
        offers->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!g_hash_table_contains(offers->names, kernel)) {
        if (!offer(request, kernel, err))
            return false;
        g_hash_table_add(offers->names, g_strdup(kernel));
    }
    ask.call.check = request_check_level(request);
    return request_ask(request, &ask, answer, err);
}

void offers_clear(Offers *offers) {
    g_clear_pointer(&offers->names, g_hash_table_unref);
}

static bool serve(const Request *request, Offers *offers, const Ask *ask, Answer *answer,
                  Error *err) {
    switch (ask->kind) {
    case ASK_GIVE:
        return give(request, ask, answer, err);
    case ASK_COLLECT:
        return collect(request, ask, answer, err);
    case ASK_CALL:
        return call(request, offers, *ask, answer, err);
    case ASK_PARAMETERS:
        return name_parameters(request, ask, answer, err);
    default:
        return request_ask(request, ask, answer, err);
    }
}

bool python_serve(const Request *request, Offers *offers, const Ask *ask, Answer *answer,
                  Error *err) {
    Notebook *notebook = request->notebook;
    bool has_code = ask->kind == ASK_GIVE || ask->kind == ASK_COLLECT || ask->kind == ASK_CALL;
    if (has_code && !run_catch_up(request, err))
        return false;
    if (offers->serial != notebook->serial)
        offers_clear(offers);
    bool ok = serve(request, offers, ask, answer, err);
    offers->serial = notebook->serial;
    if (!ok && err->kind != ERROR_USAGE) // The worker may be a new one.
        offers_clear(offers);
    return ok;
}

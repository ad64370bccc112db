#include "kernel/magics/export/export_operator.h"

#include <string.h>

#include "kernel/notebook/kernels.h"
#include "kernel/notebook/recipe.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/signature.h"
#include "kernel/source/cell/spelled_type.h"
#include "runtime/shared/json.h"

// Names

// Python's, and a schema's.
static const char reserved_words[] =
    "False None True and as assert async await break class continue def del elif else except "
    "finally for from global if import in is lambda nonlocal not or pass raise return try while "
    "with yield Ellipsis NoneType";

char *export_operator_identifier(const char *text) {
    g_auto(GStrv) words = g_regex_split_simple("[^A-Za-z0-9_]+_*", text, G_REGEX_RAW, 0);
    GString *name = g_string_new(NULL);
    for (char **word = words; *word; word++)
        g_string_append_printf(name, "%s%s", name->len && **word ? "_" : "", *word);
    if (name->len == 0 || g_ascii_isdigit(*name->str))
        g_string_prepend(name, "op_");
    if (word_in(name->str, reserved_words))
        g_string_append_c(name, '_');
    return g_string_free(name, FALSE);
}

// Takes `name`, and adds underscores until it is neither one of `words` nor among `taken`.
static char *made_unique(char *name, const char *words, GPtrArray *taken) {
    GString *unique = g_string_new(name);
    g_free(name);
    while (word_in(unique->str, words) ||
           g_ptr_array_find_with_equal_func(taken, unique->str, g_str_equal, NULL))
        g_string_append_c(unique, '_');
    return g_string_free(unique, FALSE);
}

enum { BY_NAME, BY_INSTANCE, BY_SIGNATURE };

static const char *spelling_of(const Operator *op, int detail) {
    const char *colon = strrchr(op->kernel, ':');
    return detail == BY_SIGNATURE  ? op->signature
           : detail == BY_INSTANCE ? op->instance
           : colon                 ? colon + 1
                                   : op->kernel;
}

static bool has_namesake(const GPtrArray *operators, const Operator *op, int detail) {
    FOR_EACH (const Operator, other, operators)
        if (other != op && g_str_equal(spelling_of(other, detail), spelling_of(op, detail)))
            return true;
    return false;
}

// Each gets the shortest name that tells it from the others. A namespace has its own `name`.
static void name_operators(const GPtrArray *operators) {
    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    FOR_EACH (Operator, op, operators) {
        int detail = BY_NAME;
        while (detail < BY_SIGNATURE && has_namesake(operators, op, detail))
            detail++;
        op->name = made_unique(export_operator_identifier(spelling_of(op, detail)), "name", taken);
        g_ptr_array_add(taken, op->name);
    }
}

// Parameters. Their types come from the compiler's symbol, in which no alias or template parameter
// is left, and their names from the definition.

static GArray *parameters_of(const Declaration *function) {
    GArray *parameters = g_array_new(false, false, sizeof(Declaration));
    Span rest = span_inside(function->first.parameters);
    rest.begin += token_is(rest.begin, "void") && rest.begin + 1 == rest.end;
    for (Declaration parameter; declaration_next_parameter(&rest, &parameter);)
        g_array_append_val(parameters, parameter);
    return parameters;
}

static const Token *name_of(const Declaration *parameter) {
    return parameter->has_type ? parameter->first.name : NULL;
}

// What it is, if no operator can take it; else NULL. The export's own static_assert has the last
// word on a type that only a compiler can see through.
static const char *unfit_kind(const Scope *scope, const Declaration *parameter) {
    const Token *last = parameter->all.begin;
    int stars = 0;
    bool is_array = false;
    for (const Token *token = last; token < parameter->first.all.end; token++) {
        if (token_in(token, "& &&"))
            return "a reference";
        if (token_is(token, "{") || (token_is(token, ")") && token_is(token + 1, "(")))
            return "a function";
        stars += token_is(token, "*");
        is_array |= token_is(token, "[");
        if (token_is_identifier(token) && token != name_of(parameter))
            last = token;
        if (token_is(token + 1, "<"))
            token = token_skip_with_angles(token) - 1;
    }
    if (stars > 0 || is_array)
        return stars > 1 ? "a pointer to pointers" : NULL;
    bool is_struct =
        token_is(last + 1, "<") || spelled_type_has_members(scope, (Span){last, last + 1});
    return is_struct ? "a struct or a vector by value" : NULL;
}

static bool add_parameters(Operator *op, const Scope *scope, const Declaration *definition,
                           const Declaration *compiled, Error *err) {
    g_autoptr(GArray) names = parameters_of(definition), types = parameters_of(compiled);
    // A macro may stand for several parameters, and a pack for the last few.
    bool has_names = names->len == types->len || span_has(definition->templates, "...");
    for (guint i = 0; i < types->len; i++) {
        const Token *name =
            has_names && i < names->len ? name_of(&g_array_index(names, Declaration, i)) : NULL;
        g_autofree char *own = name ? g_strdup(name->text) : g_strdup_printf("arg%u", i);
        const char *kind = unfit_kind(scope, &g_array_index(types, Declaration, i));
        if (kind)
            return error_set(err, ERROR_UNSUPPORTED,
                             "%s cannot be an operator: its parameter %s is %s, and an operator "
                             "takes only pointers to data, numbers and enums",
                             op->instance, own, kind);
        g_ptr_array_add(op->parameters, made_unique(export_operator_identifier(own),
                                                    "grid block shared_bytes", op->parameters));
    }
    return true;
}

// The kernel

static guint count_parameters(const Declaration *function) {
    g_autoptr(GArray) parameters = parameters_of(function);
    return parameters->len;
}

static bool have_one_signature(const Scope *scope, const Declaration *a, const Declaration *b) {
    g_autofree char *first = signature_of(scope, a), *second = signature_of(scope, b);
    return g_str_equal(first, second);
}

// The definitions that may be those of `op`. A specialisation has the parameters of its template.
static GPtrArray *find_overloads(const Scope *scope, const Operator *op) {
    g_autoptr(GPtrArray) all = recipe_definitions(scope, op->kernel);
    GPtrArray *overloads = g_ptr_array_new();
    bool is_instance = !g_str_equal(op->kernel, op->instance);
    Item *specialisation = NULL;
    FOR_EACH (Item, item, all) {
        if (!item->declaration.first.parameters || item_is_template(item) != is_instance)
            continue;
        if (signature_is_specialisation(&item->declaration))
            specialisation = item;
        else
            g_ptr_array_add(overloads, item);
    }
    if (overloads->len == 0 && specialisation)
        g_ptr_array_add(overloads, specialisation);
    return overloads;
}

// The one that was compiled, or NULL if the text does not tell.
static const Item *choose_overload(const Scope *scope, const GPtrArray *overloads,
                                   const Declaration *compiled) {
    const Item *chosen = NULL;
    int fitting = 0;
    FOR_EACH (const Item, item, overloads) {
        if (overloads->len == 1 || have_one_signature(scope, &item->declaration, compiled))
            return item;
        if (count_parameters(&item->declaration) == count_parameters(compiled)) {
            chosen = item;
            fitting++;
        }
    }
    return fitting == 1 ? chosen : NULL;
}

static bool describe_kernel(Operator *op, const Scope *scope, Error *err) {
    const char *types = op->signature + strlen(op->instance); // Empty for an extern "C" kernel.
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_source(strings, "", strings_printf(strings, "void f%s;", types));
    Declaration compiled;
    bool has_types = *types && declaration_parse(tokens_span(tokens).begin, NULL, &compiled) &&
                     compiled.first.parameters;
    g_autoptr(GPtrArray) overloads = find_overloads(scope, op);
    const Item *item = has_types             ? choose_overload(scope, overloads, &compiled)
                       : overloads->len == 1 ? overloads->pdata[0]
                                             : NULL;
    if (!item)
        return error_set(err, ERROR_UNSUPPORTED,
                         "cannot tell which definition is %s: give it a name of its own",
                         op->signature);
    // A header may overload the name too, as math.h does `norm`. The types of an instance may not
    // read back, and its arguments usually tell.
    bool is_cast = has_types && (!item_is_template(item) || overloads->len > 1);
    op->address = is_cast ? g_strdup_printf("static_cast<void (*)%s>(::%s)", types, op->instance)
                          : g_strconcat("::", op->instance, NULL);
    return add_parameters(op, scope, &item->declaration, has_types ? &compiled : &item->declaration,
                          err);
}

// The barrier of a grid is in memory that only a cooperative launch provides, through %envreg.
static bool waits_for_grid(const json_t *row) {
    g_autofree char *ptx = NULL;
    return g_file_get_contents(json_get_string(json_object_get(row, "module"), "ptx"), &ptx, NULL,
                               NULL) &&
           strstr(ptx, "%envreg");
}

static char *spelling_in_source(const json_t *row, const char *key) {
    GString *text = g_string_new(json_get_string(row, key));
    g_string_replace(text, "(anonymous namespace)::", "", 0);
    return g_string_free(text, FALSE);
}

static void operator_free(void *data) {
    Operator *op = data;
    g_free(op->name);
    g_free(op->kernel);
    g_free(op->instance);
    g_free(op->signature);
    g_free(op->address);
    g_ptr_array_unref(op->parameters);
    g_free(op);
}

static bool add_operator(GPtrArray *operators, const Request *request, const char *wanted,
                         Error *err) {
    g_autofree char *kernel = kernels_find_name(request, wanted, err);
    json_auto_t *row = kernel ? kernels_find(request, wanted, err) : NULL;
    if (!row)
        return false;
    Operator *op = g_new(Operator, 1);
    *op = (Operator){.kernel = g_steal_pointer(&kernel),
                     .instance = spelling_in_source(row, "name"),
                     .signature = spelling_in_source(row, "signature"),
                     .parameters = g_ptr_array_new_with_free_func(g_free),
                     .is_cooperative = waits_for_grid(row)};
    if (has_namesake(operators, op, BY_SIGNATURE)) { // It was named twice.
        operator_free(op);
        return true;
    }
    g_ptr_array_add(operators, op);
    return describe_kernel(op, request->notebook->scope, err);
}

GPtrArray *export_operators_find(const Request *request, const GPtrArray *wanted, Error *err) {
    g_autoptr(GPtrArray) operators = g_ptr_array_new_with_free_func(operator_free);
    FOR_EACH (const char, word, wanted)
        if (!add_operator(operators, request, word, err))
            return NULL;
    name_operators(operators);
    return g_steal_pointer(&operators);
}

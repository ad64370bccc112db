#include "kernel/source/unit/host_variable.h"

#include "kernel/source/cell/lambdas.h"
#include "kernel/source/unit/hidden_variables.h"
#include "kernel/source/unit/sized_arrays.h"

static const char storage_words[] =
    "static inline extern register __device__ __constant__ __managed__";

// Where a token of the item is in its view, which lacks those that are the other side's alone.
static const Token *in_view(const Part *part, const Token *token) {
    const Token *viewed = tokens_span(part->view).begin;
    for (const Token *typed = item_span(part->item).begin; typed < token; typed++)
        viewed += viewed->text == typed->text;
    return viewed;
}

// The outline of the part's view, in which launches are already rewritten.
static Declaration outline(const Part *part) {
    const Declaration *typed = &part->item->declaration;
    Declaration view = {
        .specifiers = {tokens_span(part->view).begin, in_view(part, typed->specifiers.end)}};
    view.first.all = (Span){view.specifiers.end, in_view(part, typed->first.all.end)};
    view.first.name = in_view(part, typed->first.name);
    view.first.initializer = (Span){view.first.all.end, tokens_span(part->view).end - 1};
    return view;
}

static bool is_empty(Span span) {
    return span.begin == span.end;
}

// Whether the type is `auto` for something made of a lambda, which no second text can repeat.
static bool is_closure(const Declaration *variable) {
    return span_has(variable->specifiers, "auto") && lambdas_occur(variable->first.initializer) &&
           !span_has(variable->first.all, "& && *");
}

// nvcc allows such a lambda neither in a local class nor in a function whose type is deduced.
static bool has_device_lambda(const Declaration *variable) {
    return lambdas_run_on_device(variable->first.initializer);
}

// Whether only the whole declaration tells the type: `auto`, `a[]`, `std::vector v{1, 2}`.
static bool needs_probe(const Declaration *variable) {
    const Declarator *declarator = &variable->first;
    Span head = {variable->specifiers.begin, declarator->all.end};
    bool may_be_deduced = token_is_identifier(variable->specifiers.end - 1) &&
                          declarator->name == declarator->all.begin;
    return span_has(head, "auto alignas __align__ __attribute__") ||
           (token_is(declarator->name + 1, "[") && token_is(declarator->name + 2, "]")) ||
           (may_be_deduced && !is_empty(declarator->initializer));
}

// How a variable gets its type and its value.
typedef enum {
    FORM_PLAIN,                // Its head is a typedef.
    FORM_PROBED,               // A function that is never called declares it, and tells the type.
    FORM_CLOSURE,              // That function returns the value too.
    FORM_DEVICE_LAMBDA,        // Plain, but made outside any local class.
    FORM_PROBED_DEVICE_LAMBDA, // A void function makes it, and tells the type by a friend.
    FORM_SIZED,                // An array whose length is known only at run time.
} Form;

static Form form_of(const Part *part, const Declaration *variable) {
    if (sized_arrays_include(part))
        return FORM_SIZED;
    if (has_device_lambda(variable))
        return needs_probe(variable) ? FORM_PROBED_DEVICE_LAMBDA : FORM_DEVICE_LAMBDA;
    if (is_closure(variable))
        return FORM_CLOSURE;
    return needs_probe(variable) ? FORM_PROBED : FORM_PLAIN;
}

// The declaration without its initialiser, under another name and with `rest` after the name.
static void print_head(Printer *printer, const Declaration *variable, const char *name,
                       const Token *rest) {
    const Token *start = variable->specifiers.begin;
    for (const Token *token = start; token < variable->specifiers.end; token++) {
        if (token_in(token, storage_words)) {
            printer_tokens(printer, (Span){start, token});
            start = token + 1;
        }
    }
    printer_tokens(printer, (Span){start, variable->first.name});
    printer_code(printer, "%s", name);
    printer_tokens(printer, (Span){rest, variable->first.all.end});
}

// Declares the variable as a local, and returns the name that it has there.
static const char *print_local(Printer *printer, const Part *part, const Declaration *variable) {
    // Inside its own declaration, a name is the new variable.
    const char *name = reach_reads_predecessor(part) ? "icuda_new" : item_name(part->item);
    emission_bring_in(printer, part);
    printer_code(printer, "[[maybe_unused]]");
    print_head(printer, variable, name, variable->first.name + 1);
    printer_tokens(printer, variable->first.initializer);
    return name;
}

static void print_probe(Printer *printer, const Part *part, const Declaration *variable) {
    printer_code(printer, "inline auto icuda_probe() {");
    const char *name = print_local(printer, part, variable);
    if (is_closure(variable))
        printer_code(printer, "; return %s; } using icuda_type = decltype(icuda_probe());", name);
    else
        printer_code(printer,
                     "; return icuda::Type<decltype(%s), __alignof__(%s)>(); } "
                     "using icuda_type = decltype(icuda_probe())::type;",
                     name, name);
}

static void print_maker(Printer *printer, const Part *part, const Declaration *variable) {
    printer_code(printer, "struct icuda_key; static void icuda_make(void *icuda_at) {");
    const char *name = print_local(printer, part, variable);
    printer_code(printer,
                 "; (void)icuda::Teller<icuda_key, decltype(%s)>(); "
                 "::new (icuda_at) decltype(%s)(static_cast<decltype(%s) &&>(%s)); } "
                 "using icuda_type = icuda::Told<icuda_key>;",
                 name, name, name, name);
}

static void print_type(Printer *printer, const Part *part) {
    Declaration variable = outline(part);
    const Token *after_name = variable.first.name + 1;
    switch (form_of(part, &variable)) {
    case FORM_PLAIN:
    case FORM_DEVICE_LAMBDA:
        printer_code(printer, "typedef");
        print_head(printer, &variable, "icuda_type", after_name);
        printer_code(printer, ";");
        break;
    case FORM_PROBED:
    case FORM_CLOSURE:
        print_probe(printer, part, &variable);
        break;
    case FORM_PROBED_DEVICE_LAMBDA:
        print_maker(printer, part, &variable);
        break;
    case FORM_SIZED:
        emission_bring_in(printer, part);
        printer_code(printer, "static size_t icuda_length; typedef");
        print_head(printer, &variable, "icuda_item", token_skip(after_name));
        printer_code(printer, "; typedef icuda_item icuda_type[];");
        break;
    }
}

void host_variable_declare(Printer *printer, const Reach *reach, const Part *part) {
    printer_start(printer, item_span(part->item).begin, part->uses->macros);
    emission_open_namespace(printer, part);
    // With no type, even `sizeof` of it fails to compile, which is reported as its loss.
    bool is_misfit = part->item->lost && part->item->is_misfit;
    if (is_misfit) {
        printer_code(printer, "struct icuda_type;");
    } else if (part->is_spelled) {
        printer_code(printer, "using icuda_type =");
        printer_tokens(printer, tokens_span(part->view));
        printer_code(printer, ";");
    } else {
        print_type(printer, part);
    }
    // Nothing of a lambda's type may be `extern`.
    if (!part->is_spelled && is_closure(&part->item->declaration))
        printer_code(printer,
                     "extern char icuda_bytes[] ICUDA_BIND(\"icuda.%d\"); static icuda_type &%s = "
                     "*(icuda_type *)icuda_bytes;",
                     part->number, item_name(part->item));
    else
        printer_code(printer, "extern icuda_type %s ICUDA_BIND(\"icuda.%d\");",
                     item_name(part->item), part->number);
    emission_close_namespace(printer, reach, part);
}

static void print_sized(Printer *printer, const Part *part, const Declaration *variable) {
    Span initializer = variable->first.initializer;
    initializer.begin += token_is(initializer.begin, "=");
    printer_code(printer, "::new (icuda_at) icuda_item[icuda_length]");
    printer_tokens(printer, initializer);
    printer_code(printer, "; } static size_t icuda_measure() {");
    emission_bring_in(printer, part);
    printer_code(printer, "return icuda_length =");
    printer_tokens(printer, span_inside(variable->first.name + 1));
}

// A member takes every form of initialiser with the meaning that it has for a variable.
static void print_value(Printer *printer, const Declaration *variable) {
    Span initializer = variable->first.initializer;
    bool is_call = token_is(initializer.begin, "(");
    printer_code(printer, "struct icuda_holder { icuda_type icuda_value%s",
                 is_call ? "; icuda_holder() : icuda_value" : "");
    printer_tokens(printer, initializer);
    printer_code(printer, "%s }; ::new (icuda_at) icuda_holder", is_call ? "{}" : ";");
}

static void print_value_in_place(Printer *printer, const Declaration *variable) {
    Span initializer = variable->first.initializer;
    initializer.begin += token_is(initializer.begin, "=");
    bool is_enclosed =
        token_in(initializer.begin, "( {") && token_skip(initializer.begin) == initializer.end;
    printer_code(printer, "::new (icuda_at) icuda_type%s", is_enclosed ? "" : "(");
    printer_tokens(printer, initializer);
    printer_code(printer, "%s", is_enclosed ? "" : ")");
}

static void print_reference(Printer *printer, const Declaration *variable) {
    Span initializer = variable->first.initializer;
    initializer = token_is(initializer.begin, "=") ? (Span){initializer.begin + 1, initializer.end}
                                                   : span_inside(initializer.begin);
    printer_code(printer, "icuda::refer<std::remove_reference_t<icuda_type>>(icuda_at,");
    printer_tokens(printer, initializer);
    printer_code(printer, ")");
}

static void print_construction(Printer *printer, const Part *part, const Declaration *variable,
                               Form form) {
    if (form == FORM_SIZED)
        print_sized(printer, part, variable);
    else if (form == FORM_PROBED_DEVICE_LAMBDA)
        printer_code(printer, "icuda_make(icuda_at)");
    else if (form == FORM_DEVICE_LAMBDA)
        print_value_in_place(printer, variable);
    else if (form == FORM_CLOSURE)
        printer_code(printer, "::new (icuda_at) icuda_type(icuda_probe())");
    else if (token_in(variable->first.name - 1, "& &&") && !is_empty(variable->first.initializer))
        print_reference(printer, variable);
    else
        print_value(printer, variable);
}

static void add_step(GString *steps, const Part *part, Form form, const char *place) {
    g_autofree char *own =
        g_strdup_printf("%sicuda_v%d::", part->item->enclosure.path, part->number);
    g_autofree char *arguments =
        g_strdup_printf("%sicuda_run, %s, \"icuda.%d\"", own, place, part->number);
    if (form == FORM_PROBED)
        g_string_append_printf(steps, "icuda::aligned(decltype(%sicuda_probe())::alignment, ", own);
    if (form == FORM_SIZED)
        g_string_append_printf(steps, "icuda::sized_variable<%sicuda_item>(%s, %sicuda_measure)",
                               own, arguments, own);
    else
        g_string_append_printf(steps, "icuda::%svariable<%sicuda_type>(%s)",
                               part->item->is_array ? "array_" : "", own, arguments);
    g_string_append(steps, form == FORM_PROBED ? "),\n" : ",\n");
}

void host_variable_initialize(Printer *printer, const Part *part, GString *steps) {
    Declaration variable = outline(part);
    Form form = form_of(part, &variable);
    const char *place = printer_start(printer, item_span(part->item).begin, part->uses->macros);
    emission_open_namespace(printer, part);
    printer_code(printer, "ICUDA_STEP icuda_run(void *icuda_at) {");
    emission_bring_in(printer, part);
    print_construction(printer, part, &variable, form);
    printer_code(printer, "; } }%s", part->item->enclosure.closing);
    add_step(steps, part, form, place);
}

void host_variable_revive(Printer *printer, const Reach *reach, const Part *part, GString *steps) {
    const Item *item = part->item;
    if (item->cell == reach->cell || !g_str_has_prefix(item_type(item), "__nv_hdl_wrapper_t<") ||
        !has_device_lambda(&item->declaration))
        return;
    const char *place = printer_start(printer, item_span(item).begin, NULL);
    g_autofree char *own = g_strdup_printf("%sicuda_v%d::", item->enclosure.path, part->number);
    g_string_append_printf(
        steps, "icuda::statements(icuda::make_and_drop<%sicuda_type, %sicuda_make>, %s),\n", own,
        own, place);
}

// What nvcc gives host code under a device variable's name does not hold its value.
static bool is_shown_through_shadow(const Reach *reach, const Part *statement, const Part *needed) {
    bool only_looks = statement->item->kind == ITEM_RESULT ||
                      token_is(item_span(statement->item).begin, "ICUDA_MAGIC");
    bool is_on_device = needed->item->kind == ITEM_DEVICE_VARIABLE ||
                        (hidden_variables_is_template(needed->item) &&
                         !declaration_has(&needed->item->declaration, "const"));
    return reach->side == SIDE_BOTH && only_looks && is_on_device &&
           !declaration_has(&needed->item->declaration, "__managed__") &&
           !lambdas_run_on_device(tokens_span(statement->view));
}

void host_variable_bring_in(Printer *printer, const Reach *reach, const Part *statement) {
    emission_bring_in_outer(printer, statement);
    FOR_EACH (const Part, needed, statement->needs) {
        const char *name = item_name(needed->item);
        int number = needed->number;
        if (needed->item->kind == ITEM_VERBATIM &&
            is_shown_through_shadow(reach, statement, needed))
            printer_code(printer,
                         "static_assert(false, \"%s is a template of device variables: copy an "
                         "instance with cudaMemcpyFromSymbol to see it\");",
                         name);
        if (!emission_brings_in(statement, needed))
            continue;
        if (reach_runs(reach, needed) && sized_arrays_include(needed) &&
            statement->item->kind == ITEM_STATEMENT)
            printer_code(printer,
                         "typedef icuda_v%d::icuda_item icuda_sized_%d[icuda_v%d::icuda_length];"
                         "icuda_sized_%d &%s = *(icuda_sized_%d *)icuda_v%d::%s;",
                         number, number, number, number, name, number, number, name);
        else if (is_shown_through_shadow(reach, statement, needed))
            printer_code(printer, "auto &%s = icuda::on_device(icuda_v%d::%s);", name, number,
                         name);
        else
            printer_code(printer, "using icuda_v%d::%s;", number, name);
    }
}

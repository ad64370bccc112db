#include "kernel/source/unit/view.h"

#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/token.h"

// Launches
//
// `kernel<<<grid, block>>>(arguments)` as C++ that the host's compiler accepts.
// launch = callee '<' '<' '<' configuration '>' '>' '>' parens
// becomes  (__cudaPushCallConfiguration(configuration) ? (void)0 : callee parens)

// The `>>>`, or NULL. Of a longer run it is the last three, as in `<<<1, size<T>>>>`.
static const Token *find_closing(const Token *token, const Token *end) {
    for (; token < end && !token_closes(token) && !token_is(token, ";");
         token = token_skip(token)) {
        if (token_is_triple(token, "<"))
            break;
        if (token_is_triple(token, ">") && !token_is(token + 3, ">"))
            return token;
    }
    return NULL;
}

// Where the expression that ends just before `end` starts: `ns::k<int>`, `table[i].k`, `(*p)`.
static const Token *find_callee(const Token *begin, const Token *end) {
    const Token *start = end;
    while (start > begin) {
        const Token *last = start - 1;
        if (token_in(last, "> ) ]")) {
            const Token *opener = token_find_opener(begin, last);
            if (token_is(last, ")") && opener > begin && token_in(opener - 1, "if for while"))
                break;
            start = opener;
            if (token_is(last, ")") && !(start > begin && token_is_identifier(start - 1)))
                break;
        } else if (token_is_identifier(last) || token_is(last, "this")) {
            start = last - (last > begin && token_is(last - 1, "template"));
            if (start == begin || !token_in(start - 1, ":: . -> ##"))
                break;
            start--;
        } else {
            break;
        }
    }
    return start;
}

// Appends `span` with each launch as a call of the kernel's stub, so that C++ picks the overload
// and converts the arguments.
static void launch_syntax_rewrite(Strings *strings, Span span, Tokens *out) {
    const Token *copied = span.begin;
    for (const Token *token = span.begin; token < span.end; token++) {
        const Token *closing = NULL;
        if (token == copied || token_is(token - 1, "operator") || !token_is_triple(token, "<") ||
            !(closing = find_closing(token + 3, span.end)))
            continue;
        const Token *callee = find_callee(copied, token), *arguments = closing + 3;
        // In a macro, the arguments may be left to its user.
        bool is_whole = arguments < span.end && token_is(arguments, "(");
        const Token *end = is_whole ? token_skip(arguments) : arguments;
        tokens_add_span(out, (Span){copied, callee});
        tokens_add_code(out, strings, callee, "%s__cudaPushCallConfiguration(",
                        is_whole ? "(" : "");
        tokens_add_span(out, (Span){token + 3, closing});
        tokens_add_code(out, strings, callee, ") ? (void)0 :");
        tokens_add_span(out, (Span){callee, token});
        tokens_add_span(out, (Span){arguments, end});
        tokens_add_code(out, strings, end - 1, "%s", is_whole ? ")" : "");
        copied = end;
        token = end - 1;
    }
    tokens_add_span(out, (Span){copied, span.end});
}

// Views

static const char linkage_words[] = "static inline __inline __inline__ __forceinline__";

typedef struct {
    Side side;
    Strings *strings;
    Tokens *out;
} View;

static bool has_body(const Declaration *function) {
    return function->body.end > function->body.begin;
}

// What is left out of one side may hold half of a conditional whose other half stays.
static void leave_out(View *view, Span span) {
    int depth = 0, lowest = 0;
    for (const Token *token = span.begin; token < span.end; token++) {
        depth += token_conditional_step(token);
        lowest = MIN(lowest, depth - token_is_directive(token, "else elif"));
    }
    for (const Token *token = span.begin; (depth || lowest) && token < span.end; token++)
        if (token_is_directive(token, "if ifdef ifndef else elif endif"))
            tokens_add(view->out, token);
}

// Copies a declaration's start, up to its name, less `words` and any parentheses that they take.
static void add_head(View *view, const Declaration *declaration, const char *before,
                     const char *words) {
    const Token *token = declaration->specifiers.begin;
    if (token_is(token, "extern") && token[1].kind == TOKEN_STRING)
        token += 2;
    tokens_add_span(view->out, (Span){declaration->all.begin, token});
    tokens_add_code(view->out, view->strings, token, "%s", before);
    while (token < declaration->first.qualified.begin) {
        const Token *end = MIN(token_skip(token), declaration->first.qualified.begin);
        if (!token_in(token, words))
            tokens_add_span(view->out, (Span){token, end});
        else if (declaration_skip_attributes(token) > token)
            end = token_skip(end);
        token = end;
    }
}

// Names the parameters that have no name, and lists all as the stub hands them on.
static void add_stub_parameters(View *view, const Token *opener, GString *arguments) {
    Span rest = span_inside(opener);
    const Token *copied = opener;
    rest.begin += token_is(rest.begin, "void") && rest.begin + 1 == rest.end;
    for (Declaration parameter; declaration_next_parameter(&rest, &parameter);) {
        const Declarator *declarator = &parameter.first;
        const Token *place = declarator->qualified.begin;
        const char *name = declarator->name ? declarator->name->text : NULL;
        if (!name) {
            name = strings_printf(view->strings, "icuda_unnamed_%d", (int)(place - opener));
            tokens_add_span(view->out, (Span){copied, place});
            tokens_add_code(view->out, view->strings, place, "%s", name);
            copied = place;
        }
        if (span_has((Span){declarator->all.begin, place}, "& &&")) // It travels as an address.
            name = strings_printf(
                view->strings, "static_cast<const volatile void *const &>(__builtin_addressof(%s))",
                name);
        g_string_append_printf(arguments, "%s%s%s", arguments->len ? ", " : "", name,
                               span_has((Span){parameter.all.begin, place}, "...") ? "..." : "");
    }
    tokens_add_span(view->out, (Span){copied, token_skip(opener)});
}

static void add_stub(View *view, const Declaration *kernel) {
    const Declarator *declarator = &kernel->first;
    add_head(
        view, kernel, has_body(kernel) ? "ICUDA_KERNEL" : "",
        "static inline __inline__ __forceinline__ __launch_bounds__ __cluster_dims__ __maxnreg__");
    tokens_add_span(view->out, declarator->qualified);
    g_autoptr(GString) arguments = g_string_new(NULL);
    add_stub_parameters(view, declarator->parameters, arguments);
    const Token *closer = token_skip(declarator->parameters) - 1;
    tokens_add_span(view->out, (Span){closer + 1, kernel->body.begin});
    if (has_body(kernel))
        tokens_add_code(view->out, view->strings, closer, "{ ICUDA_STUB(%s); }", arguments->str);
    else
        tokens_add_code(view->out, view->strings, closer, ";");
    leave_out(view, kernel->body);
}

static void add_without_body(View *view, const Declaration *function, const char *instead) {
    tokens_add_span(view->out, (Span){function->first.qualified.begin, function->body.begin});
    tokens_add_code(view->out, view->strings, function->body.begin - 1, "%s", instead);
    leave_out(view, function->body);
}

static bool is_device_only(const Declaration *function) {
    return declaration_has(function, "__device__") &&
           !declaration_has(function, "__host__ constexpr");
}

static bool is_virtual(const Declaration *member) {
    return declaration_has(member, "virtual") ||
           span_has((Span){member->first.all.end, member->body.begin}, "override final");
}

static void add_host_member(View *view, const Declaration *member) {
    if (!is_device_only(member) || !has_body(member)) {
        tokens_add_span(view->out, member->all);
        return;
    }
    // The host may need a virtual function's address, and a destructor for a kernel's argument.
    bool is_destructor = span_has(member->first.qualified, "~");
    const char *instead = is_destructor ? "{}" : is_virtual(member) ? "{ __builtin_trap(); }" : ";";
    add_head(view, member, *instead == ';' ? "ICUDA_DEVICE_ONLY" : "", "inline __forceinline__");
    add_without_body(view, member, instead);
}

// A virtual function stays declared, because the class's layout depends on it.
static void add_device_member(View *view, const Declaration *member) {
    bool is_defaulted = token_is(member->body.begin, "=");
    bool names_library = span_has((Span){member->all.begin, member->body.begin}, "std string");
    if (declaration_has(member, "__device__ __global__ constexpr") ||
        (is_defaulted && !names_library)) {
        tokens_add_span(view->out, member->all);
    } else if (is_virtual(member) && !names_library) {
        add_head(view, member, "", "__host__");
        add_without_body(view, member, "{ __builtin_unreachable(); }");
    } else {
        leave_out(view, member->all);
    }
}

// A static or an alias that device code has no use for. Neither is part of the class's layout.
static bool is_host_only_member(const Declaration *member) {
    if (declaration_has(member, "static"))
        return !declaration_has(member, "constexpr") &&
               (!declaration_has(member, "const") ||
                span_has(member->specifiers, "string vector map set"));
    bool is_containers_own = span_has(member->all, "vector string map set list deque") &&
                             span_has(member->all, "iterator const_iterator size_type");
    return token_in(member->all.begin, "using typedef") &&
           (is_containers_own ||
            span_has(member->all, "chrono filesystem string_view ostream istream mt19937"));
}

static void add_class(View *view, const Declaration *class) {
    Span rest = span_inside(class->class_body);
    const Token *closer = rest.end;
    tokens_add_span(view->out, (Span){class->all.begin, rest.begin});
    for (Declaration member; declaration_next_member(&rest, &member);) {
        if (member.first.parameters && view->side == SIDE_HOST)
            add_host_member(view, &member);
        else if (member.first.parameters)
            add_device_member(view, &member);
        else if (member.class_body && !token_is(member.class_key, "enum"))
            add_class(view, &member);
        else if (view->side == SIDE_DEVICE && is_host_only_member(&member))
            leave_out(view, member.all);
        else
            tokens_add_span(view->out, member.all);
    }
    tokens_add_span(view->out, (Span){closer, class->all.end});
}

static bool has_inner_state(Span span) {
    for (const Token *token = span.begin; token < span.end; token++)
        if (token_in(token, "static thread_local") && !token_in(token + 1, "constexpr __shared__"))
            return true;
    return false;
}

bool view_has_static_state(const Item *item) {
    const Declaration *declaration = &item->declaration;
    if (item->cell->is_program || item->is_kernel)
        return false;
    if (item->kind == ITEM_VERBATIM)
        return !item->is_prototype && item->sides & SIDE_HOST &&
               (item->is_mutable || !declaration_has(declaration, "constexpr")) &&
               !declaration_has(declaration, "__device__ __constant__ __managed__");
    if (item->kind == ITEM_VARIABLE)
        return has_inner_state(declaration->first.initializer);
    const Token *body =
        item->kind == ITEM_FUNCTION ? declaration->body.begin : declaration->class_body;
    return body && has_inner_state((Span){body, declaration->all.end});
}

// An inline variable has a guard with a symbol, by which the worker has it made only once.
static void add_shared_variable(View *view, const Declaration *variable) {
    const Token *start = variable->specifiers.begin;
    tokens_add_span(view->out, (Span){variable->all.begin, start});
    tokens_add_code(view->out, view->strings, start, "inline");
    for (const Token *token = start; token < variable->all.end; token++)
        if (token >= variable->specifiers.end || !token_in(token, "static inline extern"))
            tokens_add(view->out, token);
}

static void add_function(View *view, const Item *item) {
    const Declaration *function = &item->declaration;
    Span rest = {function->first.qualified.begin, function->all.end};
    if (view->side == SIDE_DEVICE) {
        // Without `static`, a kernel has one symbol on both sides.
        add_head(view, function, "", item->is_kernel ? linkage_words : "");
        tokens_add_span(view->out, rest);
    } else if (item->is_kernel) {
        add_stub(view, function);
    } else if (is_device_only(function)) {
        add_head(view, function, "ICUDA_DEVICE_ONLY", linkage_words);
        add_without_body(view, function, ";");
    } else if (view_has_static_state(item)) {
        // The statics of an inline function have symbols, by which the worker shares them.
        add_head(view, function, "inline", linkage_words);
        tokens_add_span(view->out, rest);
    } else {
        tokens_add_span(view->out, function->all);
    }
}

static void add_device_variable(View *view, const Declaration *variable) {
    add_head(view, variable, declaration_has(variable, "__constant__") ? "" : "__device__",
             "static inline extern __device__ __managed__");
    tokens_add_span(view->out, (Span){variable->first.qualified.begin, variable->all.end});
}

// A `const float` is no constant expression, so another could not be made of it on the device.
static void add_device_constant(View *view, const Declaration *constant) {
    if (!declaration_has(constant, "constexpr extern __device__ __constant__"))
        tokens_add_code(view->out, view->strings, constant->all.begin, "constexpr");
    tokens_add_span(view->out, constant->all);
}

static Tokens *finish(const View *view, Span span) {
    g_autoptr(Tokens) own_side = tokens_new();
    for (const Token *token = span.begin; token < span.end; token++) {
        if (token->kind == TOKEN_MAGIC)
            tokens_add_code(own_side, view->strings, token, "icuda_magic(%s);",
                            strings_quote(view->strings, token->text));
        else if (token->sides & view->side)
            tokens_add(own_side, token);
    }
    if (view->side != SIDE_HOST)
        return g_steal_pointer(&own_side);
    Tokens *rewritten = tokens_new();
    launch_syntax_rewrite(view->strings, tokens_span(own_side), rewritten);
    return rewritten;
}

// As in `Tag tag{}` or `Size size = {4, 8}`. A name in it could be the address of a host function.
static bool is_object_of_literals(const Declaration *constant) {
    Span value = {constant->first.qualified.end, constant->all.end};
    for (const Token *token = value.begin; token < value.end; token++)
        if (token_is_identifier(token))
            return false;
    return token_is(value.begin + token_is(value.begin, "="), "{") &&
           token_is_identifier(constant->specifiers.end - 1);
}

// nvcc lets device code read a host's constant only if that is a scalar.
static bool needs_copy_on_device(const Declaration *constant) {
    return (token_is(constant->first.qualified.end, "[") || is_object_of_literals(constant)) &&
           constant->first.qualified.begin == constant->first.all.begin &&
           !declaration_has(constant, "extern __device__ __constant__");
}

static void add_for_nvcc(View *view, const Item *item) {
    const Declaration *declaration = &item->declaration;
    Span rest = {declaration->first.qualified.begin, declaration->all.end};
    bool is_function = item->kind == ITEM_FUNCTION && declaration->first.parameters;
    if (is_function && item->is_kernel) {
        add_head(view, declaration, "", linkage_words);
    } else if (is_function && view_has_static_state(item) && !is_device_only(declaration)) {
        add_head(view, declaration, "inline", linkage_words);
    } else if (item->kind == ITEM_DEVICE_VARIABLE) {
        add_head(view, declaration, "", "static inline extern");
    } else if (item->kind == ITEM_CONSTANT && !item->cell->is_program &&
               needs_copy_on_device(declaration)) {
        add_head(view, declaration, "ICUDA_ON_EACH_SIDE", "inline");
    } else {
        rest = item_span(item);
    }
    tokens_add_span(view->out, rest);
}

Tokens *view_of(const Item *item, Side side, Strings *strings) {
    const Declaration *declaration = &item->declaration;
    g_autoptr(Tokens) out = tokens_new();
    View view = {side, strings, out};
    bool is_instance = declaration->templates.end - declaration->templates.begin == 1;
    if (item->kind == ITEM_VERBATIM && side != SIDE_DEVICE && !is_instance &&
        view_has_static_state(item))
        add_shared_variable(&view, declaration);
    else if (side == SIDE_BOTH)
        add_for_nvcc(&view, item);
    else if (item->kind == ITEM_FUNCTION && declaration->first.parameters)
        add_function(&view, item);
    else if (item->kind == ITEM_TYPE && declaration->class_body &&
             !token_is(declaration->class_key, "enum"))
        add_class(&view, declaration);
    else if (item->kind == ITEM_DEVICE_VARIABLE && side == SIDE_DEVICE)
        add_device_variable(&view, declaration);
    else if (item->kind == ITEM_CONSTANT && side == SIDE_DEVICE)
        add_device_constant(&view, declaration);
    else
        tokens_add_span(out, item_span(item));
    return finish(&view, tokens_span(out));
}

// `#define UNROLL #pragma unroll` works only under nvcc, which reads its preprocessor's output
// again.
static Tokens *pragma_as_operator(Span body, Strings *strings) {
    g_autofree char *text = span_text((Span){body.begin + 2, body.end});
    Tokens *pragma = tokens_new();
    tokens_add_code(pragma, strings, body.begin, "_Pragma(%s)", strings_quote(strings, text));
    return pragma;
}

Tokens *view_of_macro(const Macro *macro, Side side, Strings *strings) {
    bool is_pragma = !macro->is_function_like && token_is(macro->body.begin, "#") &&
                     token_is(macro->body.begin + 1, "pragma");
    g_autoptr(Tokens) body = is_pragma ? pragma_as_operator(macro->body, strings)
                                       : finish(&(View){side, strings, NULL}, macro->body);
    if (body->len > 0)
        g_array_index(body, Token, 0).spaced = true;
    Tokens *all = tokens_new();
    tokens_add_span(all, (Span){tokens_span(macro->tokens).begin, macro->body.begin});
    tokens_add_span(all, tokens_span(body));
    return all;
}

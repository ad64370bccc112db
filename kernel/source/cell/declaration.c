// declaration = ('template' angles?)* specifier* (function | declarator (',' declarator)* ';')
// specifier   = keyword | attribute | qualified | class-key qualified? bases? braces?
// declarator  = pointer* (qualified | '(' declarator ')')? (brackets | parens)* initialiser?
// function    = declarator parens tail (';' | (':' member-initialisers)? braces)
// qualified   = '::'? (name angles? '::')* (name angles? | '~' name | 'operator' symbol)
#include "kernel/source/cell/declaration.h"

enum { NESTING_LIMIT = 16 };

static const char plain_specifiers[] =
    "const static volatile inline extern constexpr typedef typename friend virtual explicit "
    "mutable register thread_local __global__ __device__ __host__ __shared__ __constant__ "
    "__managed__ __forceinline__ __noinline__ __inline__ __inline __grid_constant__ __extension__";
static const char qualifiers[] = "const volatile __restrict__ __restrict";
static const char attributes[] =
    "__attribute__ alignas __align__ __launch_bounds__ __cluster_dims__ __maxnreg__";

static NameKind kind_of(const KnownNames *known, const Token *name) {
    return known && name->kind == TOKEN_NAME ? known->kind_of(known->context, name->text)
                                             : NAME_UNKNOWN;
}

const Token *declaration_skip_attributes(const Token *token) {
    for (;;) {
        if (token_in(token, attributes) && token_is(token + 1, "("))
            token = token_skip(token + 1);
        else if (token_is(token, "[") && token_is(token + 1, "["))
            token = token_skip(token);
        else
            return token;
    }
}

static const Token *skip_any_angles(const Token *token) {
    const Token *after = token_is(token, "<") ? token_skip_angles(token) : NULL;
    return after ? after : token;
}

// Fills in the name's fields; an empty `qualified` means that there is no name here.
static Declarator parse_qualified(const Token *start) {
    Declarator found = {.qualified = {start, start}};
    const Token *token = start + token_is(start, "::");
    for (;;) {
        token += token_is(token, "template") && found.name;
        token += token_is(token, "~") && token_is_identifier(token + 1);
        bool is_operator = token_is(token, "operator");
        if (!is_operator && !token_is_identifier(token))
            return found;
        found.owner = found.name;
        found.name = token;
        token = is_operator ? token_find(token_skip(token + 1), "( ;") : skip_any_angles(token + 1);
        found.qualified.end = token;
        if (is_operator || !token_is(token++, "::"))
            return found;
    }
}

// The token after `*`, `&` or `A::*`, or NULL.
static const Token *skip_pointer(const Token *token) {
    if (token_in(token, "* & &&"))
        return token + 1;
    const Token *end = parse_qualified(token).qualified.end;
    return end > token && token_is(end, "::") && token_is(end + 1, "*") ? end + 2 : NULL;
}

static bool opens_nested_declarator(const Token *token) {
    // A name before the star is a calling convention, as in `(CUDART_CB *callback)`.
    return token_is(token, "(") && token_in(token_skip(token), "( [") &&
           (skip_pointer(token + 1) ||
            (token_is_identifier(token + 1) && token_is(token + 2, "*")));
}

static const Token *parse_class_head(const Token *token, Declaration *out) {
    out->class_key = token++;
    token = declaration_skip_attributes(token + token_in(token, "class struct"));
    Declarator name = parse_qualified(token);
    out->class_name = name.name;
    token = name.qualified.end + token_is(name.qualified.end, "final");
    if (token_is(token, ":"))
        token = token_find(token, "{ ;");
    if (!token_is(token, "{"))
        return token;
    out->class_body = token;
    return token_skip(token);
}

// The token after a name that is a specifier: the type, or a macro from some header. Else NULL.
static const Token *skip_named_specifier(const Token *token, bool has_type) {
    Declarator name = parse_qualified(token);
    const Token *after = name.qualified.end;
    if (!name.name || token_is(name.name, "operator") || span_has(name.qualified, "~") ||
        token_is(after, "::"))
        return NULL;
    if (has_type)
        return token_is_identifier(after) || token_is_builtin_type(after) || token_is(after, "*")
                   ? after
                   : NULL;
    return token_is(after, "(") && !opens_nested_declarator(after) ? NULL : after;
}

static const Token *skip_decltype(const Token *token) {
    token = token_skip(token + 1);
    return token_is(token, "::") ? parse_qualified(token).qualified.end : token;
}

static const Token *parse_specifiers(const Token *token, Declaration *out) {
    for (;;) {
        const Token *after = NULL;
        token = declaration_skip_attributes(token);
        if (token_in(token, plain_specifiers) || token_in(token, qualifiers)) {
            token += 1 + (token_is(token, "extern") && token[1].kind == TOKEN_STRING);
            continue;
        }
        if (token_is_builtin_type(token))
            after = token + 1;
        else if (token_in(token, "decltype __typeof__ typeof") && token_is(token + 1, "("))
            after = skip_decltype(token);
        else if (token_in(token, "struct class union enum"))
            after = parse_class_head(token, out);
        else if (!(after = skip_named_specifier(token, out->has_type)))
            return token;
        token = after;
        out->has_type = true;
    }
}

static bool looks_like_parameter(const Token *start, const KnownNames *known) {
    if (token_in(start, ") ..."))
        return true;
    Declaration parameter = {0};
    const Token *token = parse_specifiers(start, &parameter);
    if (!parameter.has_type || kind_of(known, start) == NAME_VALUE)
        return false;
    if (token_in(token, "( {"))
        return opens_nested_declarator(token);
    bool is_member = token - start > 2 && token_is(token - 2, "::"); // Which may be a value.
    if (token_is_keyword(start) || token_is_identifier(token) ||
        (kind_of(known, start) == NAME_TYPE && !is_member))
        return true;
    if (token_in(token, ", )"))
        return token_is(token - 1, ">") || g_str_has_suffix(token[-1].text, "_t");
    if (!token_in(token, "* & &&"))
        return false;
    while (token_in(token, "* & &&") || token_in(token, qualifiers))
        token++;
    return token_in(token, ", )") ||
           (token_is_identifier(token) && kind_of(known, token) != NAME_VALUE &&
            token_in(token + 1, ", ) = ["));
}

static bool opens_parameters(const Token *token, const KnownNames *known) {
    if (!token_is(token, "("))
        return false;
    const Token *after = token_skip(token);
    bool may_be_variable = known && (after->kind == TOKEN_END || token_in(after, "; ,"));
    return !may_be_variable || looks_like_parameter(token + 1, known);
}

static const Token *skip_pointers(const Token *token) {
    for (;;) {
        token = declaration_skip_attributes(token);
        if (token_in(token, plain_specifiers) || token_in(token, qualifiers) ||
            token_is(token, "..."))
            token++;
        else if (skip_pointer(token))
            token = skip_pointer(token);
        else
            return token;
    }
}

static Declarator parse_declarator(const Token *start, const KnownNames *known, int depth) {
    const Token *token = skip_pointers(start);
    Declarator found;
    if (depth < NESTING_LIMIT && opens_nested_declarator(token)) {
        found = parse_declarator(token + 1 + !skip_pointer(token + 1), NULL, depth + 1);
        for (token = token_skip(token); token_in(token, "( [");)
            token = token_skip(token);
    } else {
        found = parse_qualified(token);
        token = found.qualified.end;
        if (found.name && opens_parameters(token, known)) {
            found.parameters = token;
            token = token_skip(token);
        }
        while (token_is(token, "["))
            token = token_skip(token);
    }
    found.all = (Span){start, declaration_skip_attributes(token)};
    found.initializer = (Span){found.all.end, found.all.end};
    return found;
}

// To the `,` or `;` that ends an initialiser; not to a comma between template arguments.
static const Token *skip_initializer(const Token *token, const KnownNames *known) {
    while (token->kind != TOKEN_END && !token_closes(token) && !token_in(token, ", ;")) {
        bool may_be_template = token->kind == TOKEN_NAME && kind_of(known, token) != NAME_VALUE;
        token = may_be_template ? skip_any_angles(token + 1) : token_skip(token);
    }
    return token;
}

static Declarator parse_initialized(const Token *start, const KnownNames *known) {
    Declarator found = parse_declarator(start, known, 0);
    if (!found.parameters && token_in(found.all.end, "= ( { :"))
        found.initializer.end = skip_initializer(found.all.end, known);
    return found;
}

bool declaration_next_declarator(const KnownNames *known, Declarator *declarator) {
    if (!token_is(declarator->initializer.end, ","))
        return false;
    *declarator = parse_initialized(declarator->initializer.end + 1, known);
    return true;
}

static const Token *skip_function_body(const Token *token) {
    bool is_try = token_is(token, "try");
    token += is_try;
    if (token_is(token, ":"))
        do
            token = token_skip(token_find(token, "( { ;"));
        while (token_in(token, ", ..."));
    token = token_is(token, "{") ? token_skip(token) : token;
    while (is_try && token_is(token, "catch"))
        token = token_skip(token_skip(token + 1));
    return token;
}

static void parse_function_tail(Declaration *out) {
    const Token *token = token_find(out->first.all.end, "{ ; = : try");
    bool has_body = token_in(token, "{ : try");
    out->body = (Span){token, has_body ? skip_function_body(token) : token};
    out->all.end = has_body ? out->body.end : token_skip_past_semicolon(token);
}

// Whether what has parsed as a declaration is one, where it might be an expression.
static bool is_certain(const Declaration *parsed, const KnownNames *known) {
    const Declarator *first = &parsed->first;
    const Token *start = parsed->all.begin, *after = first->all.end;
    if (parsed->class_key || parsed->templates.end > start)
        return true;
    if (!parsed->has_type) // A constructor outside its class, or a call.
        return token_is_keyword(start) || (first->owner && parsed->body.end > parsed->body.begin) ||
               (token_is(after, "=") && token_is(after + 1, "default"));
    if (token_is_keyword(start))
        return first->name || !token_in(parsed->specifiers.end, "( {");
    if (!first->name || (kind_of(known, start) == NAME_VALUE && first->name > start + 1))
        return false;
    if (first->name == parsed->specifiers.end || kind_of(known, start) == NAME_TYPE)
        return true;
    if (first->parameters) // `T *f(int);` or `a * f(b)`
        return token_in(parsed->all.end - 1, "; }");
    return token_in(after, "= ; , { ( [") && token_is(parsed->all.end - 1, ";");
}

static const Token *skip_templates(const Token *token) {
    token += token_is(token, "extern") && token_is(token + 1, "template");
    while (token_is(token, "template"))
        token = skip_any_angles(token + 1);
    return token;
}

static void parse_head(const Token *start, const KnownNames *known, Declaration *out) {
    *out = (Declaration){.all = {start, start}, .templates = {start, skip_templates(start)}};
    out->specifiers = (Span){out->templates.end, parse_specifiers(out->templates.end, out)};
    bool only_functions = out->templates.end > start || declaration_has(out, "__global__") ||
                          (out->has_type && token_is(out->specifiers.end - 1, "void") &&
                           !token_is(out->specifiers.end, "*"));
    out->first = parse_initialized(out->specifiers.end, only_functions ? NULL : known);
}

bool declaration_parse(const Token *start, const KnownNames *known, Declaration *declaration) {
    parse_head(start, known, declaration);
    if (declaration->first.parameters)
        parse_function_tail(declaration);
    else
        declaration->all.end = token_skip_past_semicolon(declaration->first.initializer.end);
    if (!declaration->has_type && !declaration->first.parameters)
        return false;
    return !known || is_certain(declaration, known);
}

bool declaration_has(const Declaration *declaration, const char *specifiers) {
    const Token *end = MAX(declaration->first.qualified.begin, declaration->specifiers.end);
    for (const Token *token = declaration->specifiers.begin; token < end; token = token_skip(token))
        if (token_in(token, specifiers))
            return true;
    return false;
}

bool declaration_next_member(Span *rest, Declaration *member) {
    const Token *start = rest->begin, *end = NULL;
    if (start >= rest->end)
        return false;
    if (start->kind == TOKEN_DIRECTIVE)
        end = start + 1;
    else if (token_in(start, "public private protected"))
        end = start + 1 + token_is(start + 1, ":");
    else if (!declaration_parse(start, NULL, member))
        end = MAX(token_skip_past_semicolon(start), start + 1);
    if (end)
        *member = (Declaration){.all = {start, end}};
    rest->begin = member->all.end = MIN(member->all.end, rest->end);
    return true;
}

bool declaration_next_parameter(Span *rest, Declaration *parameter) {
    if (rest->begin >= rest->end)
        return false;
    parse_head(rest->begin, NULL, parameter);
    parameter->all.end = MIN(skip_initializer(parameter->first.initializer.end, NULL), rest->end);
    rest->begin = parameter->all.end + 1;
    return true;
}

#include "kernel/notebook/route.h"

#include "kernel/source/cell/lambdas.h"
#include "kernel/source/cell/library.h"
#include "kernel/source/unit/headers.h"
#include "kernel/source/unit/hidden_variables.h"
#include "kernel/source/unit/printer.h"

#define NVCC_NAMESPACES "thrust cub"
#define HOST_ONLY_TYPES                                                                            \
    "string wstring vector deque list map multimap set unordered_map unordered_set queue stack "   \
    "function unique_ptr shared_ptr complex thread mutex chrono"
#define DEVICE_RUNTIME_CALLS                                                                       \
    "^cuda(Malloc|Free|Mem(cpy|set)\\w*Async|(Stream|Event)(Create|Destroy|Wait|Record)\\w*|"      \
    "(Get|PeekAt)LastError|GetError\\w+|GetDevice(Count)?|DeviceGet\\w+|LaunchDevice\\w*|"         \
    "GraphLaunch|GraphSetConditional|FuncGetAttributes|Occupancy\\w+)$"

typedef bool SpanTest(Span span);

// A using-directive is in every later unit, whether or not that has a use for it.
static bool is_using_directive(const Item *item) {
    return item->kind == ITEM_USING && token_is(item_span(item).begin + 1, "namespace");
}

static bool any_text(const Reach *reach, SpanTest *test) {
    FOR_EACH (const Part, part, reach ? reach->parts : NULL) {
        if (test(tokens_span(part->view)))
            return true;
        FOR_EACH (const Item, item, part->uses->macros)
            if (item->macro && test(item->macro->body))
                return true;
    }
    return false;
}

static bool names_namespace(const Reach *reach, const char *name) {
    FOR_EACH (const Part, part, reach ? reach->parts : NULL) {
        MentionFlags use = mentions_of(part->uses->mentions, name);
        bool is_value = use & MENTION_BOUND ||
                        scope_find_kind(reach->scope, name, ITEM_VARIABLE, SIDE_BOTH) ||
                        scope_find_kind(reach->scope, name, ITEM_FUNCTION, SIDE_BOTH) ||
                        scope_find_kind(reach->scope, name, ITEM_CONSTANT, SIDE_BOTH);
        if (use & (MENTION_FREE | MENTION_QUALIFIED) && !is_value &&
            !is_using_directive(part->item))
            return true;
    }
    return false;
}

static bool uses_device_runtime(Span span) {
    for (const Token *token = span.begin; token < span.end; token++) {
        if (token_is(token, "<") && token_is(token + 1, "<") && token_is(token + 2, "<") &&
            token > span.begin && !token_is(token - 1, "operator"))
            return true;
        if (token->kind == TOKEN_NAME && g_str_has_prefix(token->text, "cuda") &&
            token_is(token + 1, "(") &&
            g_regex_match_simple(DEVICE_RUNTIME_CALLS, token->text, G_REGEX_RAW, 0))
            return true;
    }
    return false;
}

bool route_needs_device_runtime(const Reach *device) {
    return any_text(device, uses_device_runtime);
}

static bool has_host_only_type(Span span) {
    for (const Token *token = span.begin; token < span.end; token++)
        if (token_is(token, "std") && token_is(token + 1, "::") &&
            token_in(token + 2, HOST_ONLY_TYPES) &&
            !(token - span.begin >= 2 && token_is(token - 2, "cuda")))
            return true;
    return false;
}

static bool shares_host_only_type(const Reach *device) {
    FOR_EACH (const Part, part, device ? device->parts : NULL)
        if (part->item->kind == ITEM_TYPE && has_host_only_type(tokens_span(part->view)))
            return true;
    return false;
}

// The host's compiler would make an instance of its own, which stands for nothing on the device.
static bool names_variable_template(const Reach *host) {
    FOR_EACH (const Part, part, host->parts) {
        FOR_EACH (const Part, needed, part->needs)
            if (needed != part && hidden_variables_is_template(needed->item) &&
                !declaration_has(&needed->item->declaration, "const") &&
                !g_str_equal(item_name(part->item), item_name(needed->item)))
                return true;
    }
    return false;
}

static bool includes_library(const Scope *scope) {
    g_autoptr(GPtrArray) includes = library_list_includes(scope);
    return includes->len > 0;
}

static bool names_library(const Reach *reach) {
    FOR_EACH (const Part, part, reach ? reach->parts : NULL)
        FOR_EACH (const char, name, part->uses->mentions->names)
            if (mentions_of(part->uses->mentions, name) != MENTION_BOUND &&
                library_owns_name(reach->scope, name))
                return true;
    return false;
}

static bool uses_library(const Reach *host, const Reach *device) {
    return includes_library(host->scope) &&
           (host->cell->is_program || names_library(host) || names_library(device));
}

static const char *need_besides_host_thrust(const Reach *host, const Reach *device) {
    if (host->cell->is_program && host->cell->items->len == 0)
        return "its macros hide brackets";
    if (uses_library(host, device))
        return "it uses a large library of headers";
    if (names_namespace(device, "thrust"))
        return "its device code uses Thrust";
    if (any_text(host, lambdas_run_on_device))
        return "its host code has a __device__ lambda";
    if (names_variable_template(host))
        return "its host code names a device variable's template";
    if (route_needs_device_runtime(device))
        return "its device code launches kernels or calls the runtime";
    return shares_host_only_type(device) ? "its device code uses a type with host-only members"
                                         : NULL;
}

const char *route_need_of_nvcc(const Reach *host, const Reach *device) {
    if (names_namespace(host, "thrust"))
        return "it uses Thrust";
    return names_namespace(host, "cub") ? "its host code uses CUB"
                                        : need_besides_host_thrust(host, device);
}

bool route_needs_only_thrust(const Reach *host, const Reach *device) {
    return !need_besides_host_thrust(host, device);
}

static bool includes_from(const Cell *cell, const char *prefix) {
    FOR_EACH (const Item, item, cell->items)
        if (item->kind == ITEM_INCLUDE && g_str_has_prefix(item_name(item), prefix))
            return true;
    return false;
}

bool route_expects_thrust(const Cell *cell) {
    return includes_from(cell, "<thrust/");
}

// After a failure

typedef struct {
    const Request *request;
    const Reach *host, *device;
    const char *name; // What the message is about.
} Suspicion;

static bool opens_nvcc_namespace(const Reach *host) {
    FOR_EACH (const Part, part, host->parts)
        if (is_using_directive(part->item) && span_has(item_span(part->item), NVCC_NAMESPACES))
            return true;
    return false;
}

// nvcc lets such a function name what only one side has, as long as the other does not run it.
static bool is_named_by_code_of_both_sides(const Reach *reach, const char *name) {
    FOR_EACH (const Part, part, reach ? reach->parts : NULL)
        if (span_has(item_span(part->item), "__host__") &&
            span_has(item_span(part->item), "__device__") &&
            mentions_of(part->uses->mentions, name))
            return true;
    return false;
}

static bool is_only_measured(const Reach *device, const char *name) {
    FOR_EACH (const Part, part, device ? device->parts : NULL) {
        Span view = tokens_span(part->view);
        for (const Token *token = view.begin; token < view.end; token++)
            if (token_in(token, "sizeof decltype alignof") &&
                span_has((Span){token, token_skip(token + 1)}, name))
                return true;
    }
    return false;
}

// NVRTC has no system headers. The host's compiler tells in a moment whether one has the name.
static bool is_in_host_headers(const Suspicion *suspicion, const char *space) {
    g_auto(Unit) unit = {0};
    printer_free(printer_new(&unit, SIDE_HOST, false));
    headers_write(suspicion->host, unit.headers, unit.places);
    if (!compiler_headers_may_declare(suspicion->request->notebook->compiler, &unit,
                                      suspicion->name))
        return false;
    FOR_EACH (const Part, part, suspicion->host->parts)
        if (is_using_directive(part->item) && token_is(item_span(part->item).begin + 2, "std"))
            g_string_append(unit.text, "using namespace std;\n");
    g_string_append_printf(unit.text,
                           "#ifndef %s\nnamespace icuda_probe { using %s::%s; }\n#endif\n",
                           suspicion->name, space, suspicion->name);
    const Request *request = suspicion->request;
    Error err = {0};
    json_auto_t *result = request_finish_build(
        request, compiler_start_host(request->notebook->compiler, &unit), &err);
    error_clear(&err);
    return result != NULL;
}

static bool device_lacks_name(const Suspicion *suspicion) {
    const GPtrArray *own = scope_find(suspicion->host->scope, suspicion->name);
    if (own && own->len > 0)
        return is_named_by_code_of_both_sides(suspicion->device, suspicion->name) ||
               is_only_measured(suspicion->device, suspicion->name);
    // No macro can stand in for typeof, which takes a type or a value.
    return g_regex_match_simple("^(__)?typeof(__)?$", suspicion->name, 0, 0) ||
           opens_nvcc_namespace(suspicion->host) || is_in_host_headers(suspicion, "");
}

static bool device_lacks_standard_name(const Suspicion *suspicion) {
    return is_in_host_headers(suspicion, "std");
}

// The device's side has compiled by the time that the host's error is heard.
static bool host_lacks_name(const Suspicion *suspicion) {
    return opens_nvcc_namespace(suspicion->host) ||
           is_named_by_code_of_both_sides(suspicion->host, suspicion->name);
}

static bool device_lacks_member(const Suspicion *suspicion) {
    FOR_EACH (const Part, part, suspicion->device ? suspicion->device->parts : NULL)
        if (part->item->kind == ITEM_TYPE && span_has(item_span(part->item), suspicion->name) &&
            !span_has(tokens_span(part->view), suspicion->name))
            return true;
    return false;
}

// Thrust's and CUB's headers bring much of the C++ library, and the host's compiler gets neither.
static bool host_lacks_standard_name(const Suspicion *suspicion) {
    const Cell *cell = suspicion->host->cell;
    return includes_from(cell, "<thrust/") || includes_from(cell, "<cub/");
}

// The libcu++ of CUDA 12.0 and 12.1 gives NVRTC types that are not the host's.
static bool is_redeclared_by_header(const Suspicion *suspicion) {
    const Toolkit *toolkit = suspicion->request->notebook->toolkit;
    return toolkit->major == 12 && toolkit->minor < 2;
}

// A later toolkit may show nvcc an overload that nvcc_api.h lacks.
static bool is_in_program(const Suspicion *suspicion) {
    return suspicion->host->cell->is_program;
}

static bool may_be_namespace(const Suspicion *suspicion) {
    return headers_has_host_only_library(suspicion->host);
}

// What NVRTC ("...") and the host's compiler ('...') say when the split has kept something from
// them. With a `confirm`, the same words can also mean a typo.
static const struct {
    const char *pattern;
    bool (*confirm)(const Suspicion *suspicion);
} symptoms[] = {
    {"identifier \"(\\w+)\" is undefined", device_lacks_name},
    {"(\\w+) is not a template", device_lacks_name},
    {"namespace \"std\" has no member \"(\\w+)\"", device_lacks_standard_name},
    {"namespace \"cub.*\" has no member \"\\w+Iterator\"", NULL},
    {"invalid redeclaration of type name \"(?:u?int64|time)_t\"", is_redeclared_by_header},
    {"class \".*\" has no member \"(\\w+)\"", device_lacks_member},
    {"name followed by \"::\" must be|name must be a namespace name", may_be_namespace},
    {"'(\\w+)' (?:was not declared|has not been declared|does not name a)", host_lacks_name},
    {"is not a member of 'std'|in namespace 'std' does not name", host_lacks_standard_name},
    {"too (?:few|many) arguments to function 'cudaError_t ", is_in_program},
    {"there are no arguments to '(\\w+)'", host_lacks_name},
    {"cannot call '(?:.*::)?(\\w+)[^']*' here", host_lacks_name},
    {"cannot open source file|could not open source file|JIT mode|__nv_name_map|NVRTC|"
     "name expression|dynamic initialization is not supported",
     NULL},
};

// Slips of the pen, which no compiler would let pass.
#define TYPOS                                                                                      \
    ": expected |missing closing quote|missing terminating|stray '|unrecognized token|"            \
    "has no member|No such file|too (few|many) arguments"

Blame route_blame(const Request *request, const Reach *host, const Reach *device,
                  const Error *failure) {
    if (includes_library(host->scope)) // The quick compilers have seen none of its names.
        return BLAME_SPLIT;
    g_autofree char *first = error_headline(failure);
    for (size_t i = 0; i < G_N_ELEMENTS(symptoms); i++) {
        g_autoptr(GRegex) regex = g_regex_new(symptoms[i].pattern, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(regex, first, 0, &match))
            continue;
        g_autofree char *name = g_match_info_fetch(match, 1);
        bool is_confirmed =
            !symptoms[i].confirm || symptoms[i].confirm(&(Suspicion){request, host, device, name});
        return is_confirmed ? BLAME_SPLIT : BLAME_CELL;
    }
    bool is_typo = g_regex_match_simple(TYPOS, first, G_REGEX_RAW, 0);
    return host->cell->is_program && !is_typo ? BLAME_UNKNOWN : BLAME_CELL;
}

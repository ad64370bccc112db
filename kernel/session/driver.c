#include "kernel/session/driver.h"

#include <string.h>

#include "kernel/display/display.h"
#include "kernel/magics/magics.h"
#include "kernel/notebook/description.h"
#include "kernel/notebook/edits.h"
#include "kernel/notebook/journal.h"
#include "kernel/notebook/losses.h"
#include "kernel/notebook/run.h"
#include "kernel/notebook/values.h"
#include "kernel/source/cell/array_magic.h"
#include "kernel/source/cell/compiled_magics.h"
#include "kernel/source/cell/lexer.h"
#include "runtime/shared/json.h"

enum { DEPTH_LIMIT = 16 };

// A cell's text

static bool is_plain_magic(const Token *token) {
    return token->kind == TOKEN_MAGIC && !array_magic_is(token) && !compiled_magic_is(token);
}

static bool fail_at(const Token *magic, Error *err) {
    if (err->kind == ERROR_USAGE && !strstr(err->message, magic->label))
        error_add_line(err, "  %s:%d", magic->label, magic->line);
    return false;
}

static bool run_cell_magic(const Request *request, const Token *magic, const char *text,
                           Error *err) {
    const char *end = text + magic->offset + strlen(magic->text), *body = end + (*end == '\n');
    g_autoptr(GString) placed = g_string_new(NULL);
    for (const char *at = text; at < body; at++)
        if (*at == '\n')
            g_string_append_c(placed, '\n');
    Invocation call = {request, driver_run_cell, .body = body,
                       .placed_body = g_string_append(placed, body)->str};
    return magics_invoke(call, magic->text, err);
}

// Notebooks that were written for Python put `# comments` above their shell lines.
static bool leads_to_magic(const Token *token) {
    while (token->kind == TOKEN_DIRECTIVE &&
           !token_is_directive(token, "include define undef if ifdef ifndef elif else endif "
                                      "pragma error warning line"))
        token++;
    return is_plain_magic(token);
}

// The magics before the code run first, since they may change how it compiles.
static bool run_cell(const Request *request, const char *text, Error *err) {
    Notebook *notebook = request->notebook;
    if (!run_catch_up(request, err))
        return false;
    g_autoptr(Cell) cell = cell_new(++notebook->serial);
    g_autoptr(Tokens) tokens = lex_cell(cell->strings, request->label, text);
    Span rest = tokens_span(tokens);
    for (; leads_to_magic(rest.begin); rest.begin++) {
        if (rest.begin->kind == TOKEN_DIRECTIVE)
            continue;
        if (magics_is_for_cell(rest.begin->text))
            return run_cell_magic(request, rest.begin, text, err);
        if (!magics_invoke((Invocation){request, driver_run_cell, .line_number = rest.begin->line},
                           rest.begin->text, err))
            return fail_at(rest.begin, err);
        if (!run_catch_up(request, err))
            return false;
    }
    for (const Token *token = rest.begin; token < rest.end; token++) {
        bool is_misplaced =
            token > rest.begin && token->kind == TOKEN_MAGIC && magics_is_for_cell(token->text);
        if ((is_plain_magic(token) || is_misplaced) && !magics_check_inner_line(token->text, err))
            return fail_at(token, err);
    }
    return rest.begin == rest.end || journal_run_code(request, cell, rest, err);
}

bool driver_run_cell(const Request *request, const char *text, Error *err) {
    Request inner = *request;
    if (inner.depth++ > DEPTH_LIMIT)
        return error_set(err, ERROR_USAGE, "magics may nest %d deep", DEPTH_LIMIT);
    return run_cell(&inner, text, err);
}

// The worker's requests

static json_t *serve_loaded(const Request *request, const json_t *message, Error *err) {
    (void)message;
    return run_commit_definitions(request->run, err) ? json_object() : NULL;
}

static json_t *serve_declared(const Request *request, const json_t *message, Error *err) {
    (void)err;
    run_commit_variable(request->run, json_get_string(message, "symbol"),
                        json_object_get(message, "variable"));
    return json_object();
}

static json_t *serve_magic(const Request *request, const json_t *message, Error *err) {
    const char *line = json_get_string(message, "line");
    return magics_check_inner_line(line, err) &&
                   magics_invoke((Invocation){.request = request}, line, err)
               ? json_object()
               : NULL;
}

// The worker knows neither the kernels' earlier edits nor what the cell took to compile.
static json_t *render_timings(const Request *request, const json_t *message) {
    json_auto_t *table = json_deep_copy(message);
    edits_compare(request->notebook->edit_times, table);
    json_object_set_new(table, "compile", run_compile_time(request->run));
    return display_render(table);
}

static json_t *serve_display(const Request *request, const json_t *message, Error *err) {
    (void)err;
    bool is_timings = g_str_equal(json_get_string(message, "kind"), "launches");
    json_t *bundle = is_timings ? render_timings(request, message) : display_render(message);
    json_t *own = json_object_get(json_object_get(bundle, "metadata"), "icuda");
    if (request->run && json_object_get(own, "launches"))
        json_object_set_new(own, "route", json_string(run_route(request->run)));
    const char *frame = json_string_value(json_object_get(message, "frame"));
    bool is_result = !frame && json_get_bool(message, "result");
    if (is_result && request->result && !*request->result)
        *request->result = bundle;
    else
        frontend_show(&request->frontend, bundle, is_result, frame);
    return json_object();
}

static json_t *serve_assemble(const Request *request, const json_t *message, Error *err) {
    Build *build =
        compiler_start_assembly(request->notebook->compiler, json_get_string(message, "ptx"),
                                (int)json_get_int(message, "arch"));
    return request_finish_build(request, build, err);
}

static json_t *serve_compile(const Request *request, const json_t *message, Error *err) {
    g_autoptr(GString) headers = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(json_get_string(message, "text"));
    json_auto_t *places = json_object();
    Unit unit = {headers, text, places, json_object_get(message, "names")};
    Build *build = compiler_start_device(request->notebook->compiler, &unit,
                                         (int)json_get_int(message, "arch"));
    return request_finish_build(request, build, err);
}

static json_t *serve_describe_cell(const Request *request, const json_t *message, Error *err) {
    (void)message;
    return compilation_describe(request, run_compilation(request->run), err);
}

static json_t *serve_newest_code(const Request *request, const json_t *message, Error *err) {
    return run_find_newest_code(request->run, message, err);
}

static json_t *serve_file_loaded(const Request *request, const json_t *message, Error *err) {
    (void)err;
    run_note_load(request->run, message);
    return json_object();
}

static json_t *serve_sources(const Request *request, const json_t *message, Error *err) {
    (void)message, (void)err;
    return json_pack("{s:O}", "sources", request->notebook->sources);
}

static json_t *serve_random_key(const Request *request, const json_t *message, Error *err) {
    (void)message, (void)err;
    RandomKey *key = &request->notebook->random_key;
    return json_pack("{s:I, s:I}", "seed", (json_int_t)key->seed, "array",
                     (json_int_t)key->array++);
}

static const struct {
    const char *type;
    json_t *(*serve)(const Request *request, const json_t *message, Error *err);
} services[] = {
    {"sources", serve_sources},         {"loaded", serve_loaded},
    {"declared", serve_declared},       {"magic", serve_magic},
    {"display", serve_display},         {"assemble", serve_assemble},
    {"compile", serve_compile},         {"describe", description_serve},
    {"random_key", serve_random_key},   {"describe_cell", serve_describe_cell},
    {"file_loaded", serve_file_loaded}, {"newest_code", serve_newest_code},
};

static json_t *serve(const void *request, const json_t *message, Error *err) {
    const char *type = json_get_string(message, "type");
    for (size_t i = 0; i < G_N_ELEMENTS(services); i++)
        if (g_str_equal(type, services[i].type) && ((const Request *)request)->run)
            return services[i].serve(request, message, err);
    error_set(err, ERROR_USAGE, "no cell is running");
    return NULL;
}

const WorkerHooks driver_hooks = {serve, values_records, losses_report};

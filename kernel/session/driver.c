#include "kernel/session/driver.h"

#include <string.h>

#include "kernel/display/bundle.h"
#include "kernel/display/display.h"
#include "kernel/display/findings.h"
#include "kernel/display/launches.h"
#include "kernel/display/profile/profile_view.h"
#include "kernel/magics/magics.h"
#include "kernel/notebook/edits.h"
#include "kernel/notebook/journal.h"
#include "kernel/notebook/losses.h"
#include "kernel/notebook/run.h"
#include "kernel/notebook/values.h"
#include "kernel/session/naming.h"
#include "kernel/source/cell/array_magic.h"
#include "kernel/source/cell/compiled_magics.h"
#include "kernel/source/cell/lexer.h"
#include "runtime/shared/json.h"

#define MAGICS_AROUND_CODE "%%check %%profile %%program %%time"

enum { DEPTH_LIMIT = 16 };

// A cell's text

static bool is_plain_magic(const Token *token) {
    return token->kind == TOKEN_MAGIC && !array_magic_is(token) && !compiled_magic_is(token);
}

static bool fail_at(const Token *magic, Error *err) {
    if (err->kind == ERROR_USAGE && !err->is_placed)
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

// A `# comment` of a notebook that was written for Python. Some start with a directive's name, and
// a misspelt directive is left for the compiler to report.
static bool is_comment(const Token *token, const char *text) {
    if (token->kind != TOKEN_DIRECTIVE)
        return false;
    if (g_regex_match_simple("^# +(if|else|include|line)( +[a-z']+){2}( |[.,:]?$)", token->text,
                             G_REGEX_RAW, 0) &&
        !strstr(text, "endif"))
        return true;
    return !token_is_directive(token, "include define undef if ifdef ifndef elif else endif "
                                      "pragma error warning line") &&
           !g_regex_match_simple("^#(\\w+ *[<\"]|d[efin]{3,6} |pr[agm]{3,5} )", token->text,
                                 G_REGEX_RAW, 0);
}

// The token after any comments, if it is a magic or the cell's end; else `token`.
static const Token *skip_comments(const Token *token, const char *text) {
    const Token *after = token;
    while (is_comment(after, text))
        after++;
    return is_plain_magic(after) || after->kind == TOKEN_END ? after : token;
}

// The magics before the code run first, since they may change how it compiles.
static bool run_cell(const Request *request, const char *text, Error *err) {
    Notebook *notebook = request->notebook;
    if (!run_catch_up(request, err))
        return false;
    g_autoptr(Cell) cell = cell_new(++notebook->serial);
    g_autoptr(Tokens) tokens = lex_cell(cell->strings, request->label, text);
    Span rest = tokens_span(tokens);
    for (; is_plain_magic(rest.begin = skip_comments(rest.begin, text)); rest.begin++) {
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
    bool ok = run_cell(&inner, text, err);
    err->is_placed = !ok;
    return ok;
}

bool driver_draft_cell(const Request *request, const char *text, Error *err) {
    g_autoptr(Cell) cell = cell_new(request->notebook->serial + 1);
    g_autoptr(Tokens) tokens = lex_cell(cell->strings, request->label, text);
    Span rest = tokens_span(tokens);
    bool is_certain = true; // No magic could change what the code means.
    for (; is_plain_magic(rest.begin = skip_comments(rest.begin, text)); rest.begin++) {
        g_autofree char *name = g_strndup(rest.begin->text, magic_name_length(rest.begin->text));
        if (magics_is_for_cell(name) && !word_in(name, MAGICS_AROUND_CODE " %%cu %%cuda"))
            return true;
        is_certain &= word_in(name, MAGICS_AROUND_CODE " %check %seed");
    }
    if (rest.begin < rest.end && !run_draft(request, cell, rest, err) && !is_certain)
        error_clear(err);
    return !err->kind;
}

// The worker's requests

// The worker knows neither the kernels' earlier edits nor what the cell took to compile.
static json_t *render_launches(const Request *request, LaunchTable table) {
    g_autofree LaunchRow *rows = g_memdup2(table.launches.at, table.launches.count * sizeof *rows);
    for (size_t i = 0; i < table.launches.count; i++)
        rows[i].previous_us = edits_compare(request->notebook->edit_times, &rows[i], table.on_cpu);
    table.launches.at = rows;
    const Compilation *compilation = run_compilation(request->run);
    json_t *bundle =
        launches_render(&table, compilation->waited_us,
                        request->frontend.reserves_stdout ? "--check full" : "%%check");
    if (table.launches.count)
        bundle_set_figures(bundle, "route", json_string(compilation_route(compilation)));
    return bundle;
}

static json_t *render_profile(const Request *request, Profile profile) {
    const json_t *sources = request->notebook->sources;
    g_auto(Store) store = {0};
    naming_fill_profile(sources, run_compilation(request->run)->module, &profile, &store);
    return profile_view(&profile, sources);
}

static void show(const Request *request, const Ask *ask) {
    json_t *bundle = ask->kind == ASK_SHOW_LAUNCHES  ? render_launches(request, ask->show.launches)
                     : ask->kind == ASK_SHOW_PROFILE ? render_profile(request, ask->show.profile)
                                                     : display_render(ask);
    if (ask->show.is_result && request->result && !*request->result)
        *request->result = bundle;
    else
        frontend_show(&request->frontend, bundle, ask->show.is_result, ask->show.frame);
}

// The result is as kernel/compile/compiler.h says.
static json_t *build(const Request *request, const Ask *ask, Error *err) {
    Compiler *compiler = request->notebook->compiler;
    if (ask->kind == ASK_DESCRIBE)
        return ask->describe ? compilation_describe_type(request, ask->describe, err)
                             : compilation_describe(request, run_compilation(request->run), err);
    return request_finish_build(
        request,
        ask->kind == ASK_ASSEMBLE
            ? compiler_start_assembly(compiler, ask->build.text, ask->build.arch)
            : compiler_start_own(compiler, ask->build.text, ask->build.name, ask->build.arch),
        err);
}

static bool serve_build(const Request *request, const Ask *ask, Answer *answer, Error *err) {
    const json_t *built = store_keep_json(&answer->store, build(request, ask, err));
    answer->built.library = json_get_string(built, "library");
    answer->built.ptx = json_get_string(built, "ptx");
    answer->built.cubin = json_get_string(built, "cubin");
    if (ask->kind == ASK_COMPILE && ask->build.name)
        answer->built.symbol = json_get_string(json_object_get(built, "lowered"), ask->build.name);
    return built;
}

static bool serve_native(const Request *request, const Ask *ask, Answer *answer, Error *err) {
    Build *native = compiler_start_native(request->notebook->compiler, ask->build.text);
    if (build_would_wait(native)) {
        build_leave(native);
        return true;
    }
    const json_t *built = store_keep_json(&answer->store, build_finish(native, -1, err));
    answer->built.library = json_get_string(built, "library");
    return built;
}

static bool warn(const Request *request, const char *text) {
    g_autofree char *quoted = notebook_quote_sources(request->notebook, text ? text : "");
    frontend_printf(&request->frontend, STREAM_STDERR, "%s", quoted);
    return true;
}

static bool word_report(const Request *request, FindingReport report, Error *err) {
    g_auto(Store) store = {0};
    naming_fill_report(request->notebook->sources, &report, &store);
    if (!report.is_warning) {
        findings_word(&report, err);
        return false;
    }
    g_autofree char *warning = findings_word_warning(&report);
    return warn(request, warning);
}

static bool serve(const void *context, const Ask *ask, Answer *answer, Error *err) {
    const Request *request = context;
    if (ask->kind == ASK_REPORT)
        return word_report(request, ask->report, err);
    if (ask->kind == ASK_WARN)
        return warn(request, ask->show.text);
    if (ask->kind == ASK_SHOW_TEXT && !request->run) { // As for a launch from Python.
        frontend_notice(&request->frontend, "%s", ask->show.text);
        return true;
    }
    if (ask->kind == ASK_ASSEMBLE)
        return serve_build(request, ask, answer, err);
    if (ask->kind == ASK_NATIVE)
        return serve_native(request, ask, answer, err);
    switch (request->run ? ask->kind : ASK_KINDS) {
    case ASK_LOADED:
        return run_commit_definitions(request->run, err);
    case ASK_DECLARED:
        run_commit_variable(request->run, ask->declared.symbol, &ask->declared.variable);
        return true;
    case ASK_MAGIC:
        return magics_check_inner_line(ask->magic, err) &&
               magics_invoke((Invocation){.request = request}, ask->magic, err);
    case ASK_COMPILE:
    case ASK_DESCRIBE:
        return serve_build(request, ask, answer, err);
    case ASK_NEWEST_CODE:
        return run_find_newest_code(request->run, ask, answer, err);
    case ASK_SHOW_TEXT:
    case ASK_SHOW_LAUNCHES:
    case ASK_SHOW_PROFILE:
    case ASK_SHOW_TIMELINE:
    case ASK_SHOW_TIMINGS:
    case ASK_SHOW_DIFFERENCES:
    case ASK_SHOW_PREVIEW:
        show(request, ask);
        return true;
    case ASK_RANDOM_KEY:
        answer->random_key = request->notebook->random_key;
        request->notebook->random_key.array++;
        return true;
    case ASK_FILE_LOADED:
        run_note_load(request->run, ask);
        return true;
    default:
        return error_set(err, ERROR_USAGE, "no cell is running");
    }
}

const WorkerHooks driver_hooks = {serve, values_records, losses_report};

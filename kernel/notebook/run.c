#include "kernel/notebook/run.h"

#include <string.h>

#include "kernel/display/bundle.h"
#include "kernel/display/inventory_view.h"
#include "kernel/notebook/journal.h"
#include "kernel/notebook/kernels.h"
#include "kernel/notebook/origins.h"
#include "kernel/notebook/program_process.h"
#include "kernel/notebook/remarks.h"
#include "kernel/notebook/revisions.h"
#include "kernel/notebook/values.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/reader.h"
#include "kernel/source/cell/redefinition.h"
#include "kernel/source/unit/host_unit.h"
#include "kernel/source/unit/view.h"
#include "runtime/shared/json.h"

struct Run {
    const Request *request;
    Cell *cell;
    const Scope *staged;
    const Compilation *compilation;
    const ProgramOptions *program; // NULL for a notebook's cell.
    GPtrArray *changed;            // Variables whose types the cell changes; NULL once it has.
    bool is_trial;
    const GPtrArray *revisions; // Of earlier cells, which `staged` has.
};

static char *preprocess(void *context, Span source, Side side, Error *err) {
    const Request *request = context;
    int arch = 0;
    if (side == SIDE_DEVICE && !request_arch(request, &arch, err))
        return NULL;
    g_auto(Unit) unit = {0};
    g_autoptr(Printer) printer = printer_new(&unit, side, false);
    printer_tokens(printer, source);
    json_auto_t *result = request_finish_build(
        request, compiler_start_preprocess(request->notebook->compiler, &unit, arch), err);
    return result ? g_strdup(json_get_string(result, "text")) : NULL;
}

static bool has_instance(const json_t *kernels, const Item *kernel) {
    g_autofree char *encoded =
        g_strdup_printf("%zu%s", strlen(item_name(kernel)), item_name(kernel));
    size_t i;
    const json_t *row;
    json_array_foreach (kernels, i, row)
        if (strstr(json_get_string(row, "symbol"), encoded))
            return true;
    return false;
}

static void report_kernels(const Run *run) {
    const Frontend *frontend = &run->request->frontend;
    json_auto_t *kernels = compilation_own_kernels(run->compilation);
    json_t *bundle = inventory_view_kernels(kernels);
    if (bundle)
        frontend_display(frontend, bundle);
    FOR_EACH (const Item, item, run->cell->items)
        if (item->is_kernel && item_lasts(item) && item_is_template(item) && !item->is_prototype &&
            !has_instance(kernels, item))
            frontend_display(frontend, bundle_new(g_strdup_printf("%s: a template, compiled "
                                                                  "for each use",
                                                                  item_name(item)),
                                                  NULL));
}

// Tells the user, unless the cell is about to declare the variable again.
static void drop_changed(Run *run, GPtrArray *dropped) {
    g_autoptr(GPtrArray) changed = g_steal_pointer(&run->changed);
    FOR_EACH (Item, item, changed) {
        char *name = item_full_name(item);
        bool is_replaced = !scope_has(run->staged, item);
        if (!is_replaced)
            frontend_printf(&run->request->frontend, STREAM_STDERR,
                            "%s is dropped, because %.*s.\n", name, (int)strcspn(item->lost, ";"),
                            item->lost);
        bool is_set_afresh = item->kind == ITEM_DEVICE_VARIABLE && is_replaced;
        if (is_set_afresh)
            g_free(name);
        else
            g_ptr_array_add(dropped, name);
    }
}

// The definitions with static state that the cell is about to replace.
static GArray *list_replaced_statics(const Run *run, Store *store) {
    GArray *owners = g_array_new(false, false, sizeof(Definition));
    g_autoptr(GPtrArray) names = scope_changed_names(run->staged);
    FOR_EACH (const char, name, names) {
        const GPtrArray *namesakes = scope_find(run->request->notebook->scope, name);
        FOR_EACH (const Item, old, namesakes) {
            if (scope_has(run->staged, old) || !view_has_static_state(old))
                continue;
            Definition owner = {store_keep(store, item_full_name(old)), old->cell->serial};
            g_array_append_val(owners, owner);
        }
    }
    return owners;
}

bool run_commit_definitions(Run *run, Error *err) {
    const Request *request = run->request;
    Notebook *notebook = request->notebook;
    if (run->is_trial)
        return true;
    kernels_note(notebook, run->compilation);
    if (run->program) {
        report_kernels(run);
        return true;
    }
    g_autoptr(GPtrArray) dropped = g_ptr_array_new_with_free_func(g_free);
    g_auto(Store) store = {0};
    g_autoptr(GArray) statics = list_replaced_statics(run, &store);
    drop_changed(run, dropped);
    FOR_EACH (Item, item, run->cell->items) {
        if (item->kind == ITEM_DEVICE_VARIABLE)
            values_note(notebook, run->staged, item, NULL);
        if (item_lasts(item) && item->kind != ITEM_VARIABLE)
            redefinition_apply(notebook->scope, item, dropped);
    }
    revisions_commit(request, run->revisions, dropped);
    revisions_watch(notebook, run->cell);
    remarks_note_success(notebook, run->cell);
    report_kernels(run);
    return (dropped->len == 0 && statics->len == 0) ||
           request_ask(request,
                       &(Ask){ASK_FORGET, .forget = {LIST_OF_POINTERS(dropped), LIST_OF(statics)}},
                       NULL, err);
}

void run_commit_variable(Run *run, const char *symbol, const Variable *value) {
    Item *variable = host_unit_variable(run->compilation->host, symbol);
    if (!variable)
        return;
    values_note(run->request->notebook, run->request->notebook->scope, variable, value);
    redefinition_apply(run->request->notebook->scope, variable, NULL);
}

void run_note_load(Run *run, const Ask *ask) {
    Cell *cell = run->cell;
    if (!cell->loads)
        cell->loads = json_array();
    json_auto_t *load = ask_pack(ask);
    if (!json_equal(json_array_get(cell->loads, json_array_size(cell->loads) - 1), load))
        json_array_append(cell->loads, load);
}

const Compilation *run_compilation(const Run *run) {
    return run->compilation;
}

bool run_find_newest_code(const Run *run, const Ask *ask, Answer *answer, Error *err) {
    const Scope *now = run->is_trial ? scope_parent(run->staged) : run->request->notebook->scope;
    return origins_serve(run->request, now, ask, answer, err);
}

// Definitions alone are not linked, so they may call what a later cell will define.
static bool has_effects(const Cell *cell) {
    FOR_EACH (const Item, item, cell->items)
        if (item_is_step(item) || item->kind == ITEM_DEVICE_VARIABLE)
            return true;
    return cell->is_program;
}

static bool execute(Run *run, Error *err) {
    const Request *request = run->request;
    if (!run->compilation->library || !has_effects(run->cell))
        return run_commit_definitions(run, err);
    Request running = *request;
    running.run = run;
    g_auto(Store) store = {0};
    Ask ask = {ASK_RUN, .run = compilation_spec(run->compilation, &store)};
    ask.run.check = request_check_level(request);
    ask.run.is_profiled = request->is_profiled;
    if (!run->program)
        origins_note(request->notebook, run->compilation, &ask.run, &store);
    gint64 start_us = g_get_monotonic_time();
    bool ok = run->program ? program_process_run(&running, ask, run->program->name,
                                                 run->program->arguments, err)
                           : request_ask(&running, &ask, NULL, err);
    if (run->program && run->program->run_ms)
        *run->program->run_ms = (double)(g_get_monotonic_time() - start_us) / 1e3;
    return ok;
}

static char *list_flags(const Notebook *notebook) {
    return g_strjoinv("\n", (char **)compiler_flags(notebook->compiler));
}

static ReaderTools tools_of(const Request *request, const char *flags) {
    return (ReaderTools){compiler_include_folders(request->notebook->compiler),
                         {preprocess, (void *)request},
                         flags};
}

// As run_read, and `*revisions` gets those that it has made.
static Scope *read_and_revise(const Request *request, Cell *cell, Span span, const Scope *scope,
                              GPtrArray **revisions, Error *err) {
    Notebook *notebook = request->notebook;
    g_autofree char *flags = list_flags(notebook);
    ReaderTools tools = tools_of(request, flags);
    g_autoptr(Scope) staged = reader_read(cell, span, scope, &tools, err);
    json_object_update(notebook->sources, cell->headers);
    if (staged && !cell->is_program && scope)
        *revisions = revisions_make(notebook, staged, &tools, err);
    return err->kind ? NULL : g_steal_pointer(&staged);
}

Scope *run_read(const Request *request, Cell *cell, Span span, const Scope *scope, Error *err) {
    g_autoptr(GPtrArray) revisions = NULL;
    return read_and_revise(request, cell, span, scope, &revisions, err);
}

static bool build_and_run(Run run, Error *err) {
    const Request *request = run.request;
    Notebook *notebook = request->notebook;
    g_auto(Compilation) compilation = {0};
    run.compilation = &compilation;
    if (run.program) {
        program_process_expect(notebook);
    } else {
        g_autofree char *flags = notebook->flags;
        notebook->flags = list_flags(notebook);
        bool has_same_flags = g_str_equal(flags, notebook->flags);
        run.changed = values_mark_changed(request, run.staged,
                                          has_same_flags ? VALUES_EDITED : VALUES_FLAGS_EDITED);
        values_keep_tables(notebook, run.cell, run.staged);
        notebook->edition += !has_same_flags || (run.revisions && run.revisions->len) ||
                             origins_are_outdated_by(run.staged, run.cell);
    }
    bool ok = compilation_build(request, run.cell, run.staged, &compilation, err);
    if (!g_str_equal(request->label, JOURNAL_PYTHONS_LABEL)) // The drafted cell comes next.
        compiler_stop_drafts(notebook->compiler);
    if (ok) {
        remarks_show_slips(request, &compilation);
        remarks_name_old_versions(request, &compilation);
    } else {
        remarks_suggest_name(notebook, &compilation, err);
    }
    ok = ok && execute(&run, err);
    remarks_place_error(&compilation, err);
    if (run.changed) {
        values_restore(run.changed);
        g_ptr_array_unref(run.changed);
        remarks_note_failure(request, run.cell);
    }
    return ok;
}

bool run_code(const Request *request, Cell *cell, Span span, Error *err) {
    const ProgramOptions plain = {request->notebook->arguments,
                                  .name = request->notebook->program_name};
    cell->id = request->cell_id ? strings_copy(cell->strings, request->cell_id, -1) : NULL;
    g_autoptr(GPtrArray) revisions = NULL;
    g_autoptr(Scope) staged =
        read_and_revise(request, cell, span, request->notebook->scope, &revisions, err);
    return staged &&
           build_and_run((Run){request, cell, staged, .program = cell->is_program ? &plain : NULL,
                               .revisions = revisions},
                         err);
}

bool run_draft(const Request *request, Cell *cell, Span span, Error *err) {
    cell->id = request->cell_id;
    cell->is_draft = true;
    g_autoptr(GPtrArray) revisions = NULL;
    g_autoptr(Scope) staged =
        read_and_revise(request, cell, span, request->notebook->scope, &revisions, err);
    if (!staged)
        return false;
    g_auto(Compilation) compilation = {0};
    g_autoptr(GPtrArray) changed =
        cell->is_program ? NULL : values_mark_changed(request, staged, VALUES_EDITED);
    bool ok = compilation_build(request, cell, staged, &compilation, err);
    remarks_place_error(&compilation, err);
    values_restore(changed);
    return ok;
}

bool run_catch_up(const Request *request, Error *err) {
    Notebook *notebook = request->notebook;
    g_autofree char *flags = list_flags(notebook);
    ReaderTools tools = tools_of(request, flags);
    if (g_str_equal(flags, notebook->flags) && !revisions_are_due(notebook, &tools))
        return true;
    g_autoptr(Cell) empty = cell_new(++notebook->serial);
    g_autoptr(Scope) staged = scope_new(notebook->scope);
    g_autoptr(GPtrArray) revisions = revisions_make(notebook, staged, &tools, err);
    return revisions && build_and_run((Run){request, empty, staged, .revisions = revisions}, err);
}

bool run_program(const Request *request, const char *text, const ProgramOptions *options,
                 Error *err) {
    g_autoptr(Cell) cell = cell_new(++request->notebook->serial);
    g_autoptr(Tokens) tokens = lex_source(cell->strings, request->label, text);
    return run_program_tokens(request, cell, tokens_span(tokens), options, err);
}

bool run_program_tokens(const Request *request, Cell *cell, Span span,
                        const ProgramOptions *options, Error *err) {
    g_autoptr(Scope) staged =
        run_read(request, cell, span, options->is_isolated ? NULL : request->notebook->scope, err);
    if (staged && !cell->is_program)
        return error_set(err, ERROR_USAGE,
                         "a program needs a main function, and this cell defines none");
    return staged && build_and_run((Run){request, cell, staged, .program = options}, err);
}

void staging_clear(Staging *staging) {
    g_clear_pointer(&staging->scope, scope_free);
    g_clear_pointer(&staging->cell, cell_unref);
}

bool run_trial(const Request *request, const Staging *variant, TrialOptions options, Answer *answer,
               Error *err) {
    Notebook *notebook = request->notebook;
    g_auto(Compilation) compilation = {0};
    g_auto(Store) store = {0};
    // A variable whose type the variant changes is lost to that variant alone.
    g_autoptr(GPtrArray) changed =
        values_mark_changed(request, scope_parent(variant->scope), VALUES_VARIED);
    bool is_built = compilation_build(request, variant->cell, variant->scope, &compilation, err);
    Ask ask = {ASK_RUN, .run = is_built ? compilation_spec(&compilation, &store) : (RunSpec){0}};
    values_restore(changed);
    if (!is_built)
        return false;
    ask.run.kind = options.is_reference ? RUN_REFERENCE : RUN_VARIANT;
    ask.run.rtol = options.rtol;
    ask.run.atol = options.atol;
    ask.run.check = MAX(request_check_level(request), CHECK_DEFAULT);
    notebook->edition++;
    origins_note(notebook, &compilation, &ask.run, &store);
    notebook->edition++;
    Request running = *request;
    running.run = &(Run){request, variant->cell, variant->scope, &compilation, .is_trial = true};
    return request_ask(&running, &ask, answer, err);
}

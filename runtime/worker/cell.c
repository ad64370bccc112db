#include "runtime/worker/cell.h"

#include <dlfcn.h>

#include "runtime/api/api.h"
#include "runtime/api/registration.h"
#include "runtime/arrays/declare.h"
#include "runtime/arrays/preview/animation.h"
#include "runtime/arrays/preview/show.h"
#include "runtime/base/running.h"
#include "runtime/base/uplink.h"
#include "runtime/base/variables.h"
#include "runtime/check/footprint.h"
#include "runtime/check/written.h"
#include "runtime/launch/module.h"
#include "runtime/launch/stubs.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/json.h"
#include "runtime/worker/bindings.h"
#include "runtime/worker/forwarding.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/leaks.h"
#include "runtime/worker/lifetime.h"
#include "runtime/worker/measure/trial.h"
#include "runtime/worker/mpi_buffers.h"
#include "runtime/worker/profiling.h"
#include "runtime/worker/program.h"
#include "runtime/worker/standard_streams.h"
#include "runtime/worker/statics.h"
#include "runtime/worker/substitutes.h"

// What the checks of unwritten memory and of leaks must know of a cell's library.

// A graph writes only when it is launched, which icuda sees.
static bool is_nvidias(const char *symbol) {
    if (g_str_has_prefix(symbol, "cudaGraph"))
        return false;
    if (!g_str_has_prefix(symbol, "cu") && !g_str_has_prefix(symbol, "nccl") &&
        !g_str_has_prefix(symbol, "npp"))
        return false;
    Dl_info theirs, ours;
    void *definition = dlsym(RTLD_DEFAULT, symbol);
    return definition && dladdr(definition, &theirs) && dladdr(&this_cell, &ours) &&
           theirs.dli_fbase != ours.dli_fbase;
}

// A library of the user's own may have a CUDA runtime inside it.
static bool calls_foreign_code(const Library *library) {
    if (library->image.needs_other_libraries || library_import(library, "dlopen"))
        return true;
    GHashTableIter imports;
    g_hash_table_iter_init(&imports, library->image.imports);
    for (void *symbol; g_hash_table_iter_next(&imports, &symbol, NULL);)
        if (is_nvidias(symbol))
            return true;
    return false;
}

// Before its first step. What a magic runs in the middle of a cell is not `is_outermost`.
static void cell_checks_begin(const Library *library, bool is_outermost) {
    this_cell.has_foreign_code =
        (this_cell.has_foreign_code && !is_outermost) || calls_foreign_code(library);
    written_begin_cell(this_cell.has_foreign_code);
    footprint_begin_cell();
    if (is_outermost)
        this_cell.last_serial = memory_last_serial();
}

// Loading and running

typedef struct {
    const RunSpec *run;
    Library *library;
    Module *module;    // NULL if the cell has no device code.
    GHashTable *names; // Of its variables, by symbol.
} Cell;

static void cell_clear(Cell *cell) {
    g_hash_table_unref(cell->names);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cell, cell_clear)

static bool is_program(const Cell *cell) {
    return cell->run->kind == RUN_PROGRAM;
}

static bool load(Cell *cell, Error *err) {
    const char *path = cell->run->library;
    bool constructs = !is_program(cell) && !cell->run->constructs_late;
    cell->library = (is_program(cell) ? library_open_again : library_open)(path, constructs, err);
    if (cell->library && statics_need_fresh_copy(cell->library, cell->run->statics))
        cell->library = library_open_again(path, constructs, err);
    return cell->library != NULL;
}

static Import *import_of(const Cell *cell, const Binding *binding) {
    return library_import(cell->library, binding->symbol);
}

static bool check_nothing_is_lost(const Cell *cell, Error *err) {
    LIST_EACH (Binding, binding, cell->run->bindings) {
        const char *name = binding->name;
        if (!import_of(cell, binding))
            continue;
        if (binding->kind == BINDING_LOST)
            return error_set(err, ERROR_LOST_VALUE, "%s has lost its value: %s", name,
                             binding->reason);
        if (binding->kind == BINDING_KEPT && !variables_find(name).name)
            return error_set(err, ERROR_LOST_VALUE, "%s has no value; declare it again", name);
    }
    return true;
}

static bool open_module(Cell *cell, Error *err) {
    if (!cell->run->module.ptx)
        return true;
    if (!(cell->module = module_open(&cell->run->module, cell->run->origin, err)))
        return false;
    registration_bind(cell->library->image.base, cell->module);
    const json_t *renamed = cell->run->stubs;
    const GArray *stubs = cell->library->image.stubs;
    for (guint i = 0; i < stubs->len; i++) {
        const Stub *stub = &g_array_index(stubs, Stub, i);
        const char *other = json_get_string(renamed, stub->symbol);
        const char *symbol = *other ? other : stub->symbol;
        stubs_add_marker(cell->module, symbol, stub->marker, stub->function);
        if (stub->function)
            stubs_add(cell->module, symbol, stub->function);
    }
    return true;
}

static Cell cell_of(const RunSpec *run) {
    Cell cell = {run, .names = g_hash_table_new(g_str_hash, g_str_equal)};
    LIST_EACH (Binding, binding, run->bindings)
        g_hash_table_insert(cell.names, (char *)binding->symbol, (char *)binding->name);
    return cell;
}

static const char *name_declared_by(const Cell *cell, const IcudaStep *step) {
    return g_hash_table_lookup(cell->names, step->symbol);
}

static void bind_symbols(const Cell *cell) {
    LIST_EACH (Binding, binding, cell->run->bindings) {
        const char *name = binding->name;
        Import *import = import_of(cell, binding);
        if (binding->kind == BINDING_KEPT)
            bindings_follow(import, name, variables_find(name).type);
        else if (binding->kind == BINDING_DEVICE && import && cell->module)
            bindings_fix(import, (void *)(uintptr_t)module_variable_address(cell->module, name));
    }
    for (const IcudaStep *step = cell->library->steps; step->run; step++)
        if (step->symbol)
            lifetime_expect(cell->library, step, name_declared_by(cell, step));
}

static void run_initialisers(void *library) {
    FunctionList list = ((Library *)library)->image.initialisers;
    for (size_t i = 0; i < list.count; i++)
        list.functions[i]();
    ((Library *)library)->is_constructed = true;
}

// Its statics have been shared by now, so those that an earlier cell has made are left alone.
static bool construct(const Cell *cell, Error *err) {
    return cell->library->is_constructed || is_program(cell) ||
           guard_run(cell->library, NULL, run_initialisers, cell->library, err);
}

static bool load_and_bind(Cell *cell, Error *err) {
    if (!load(cell, err) || !check_nothing_is_lost(cell, err) || !open_module(cell, err))
        return false;
    lines_set_places(cell->library, cell->run->places);
    substitutes_apply(cell->library);
    mpi_buffers_apply(cell->library);
    standard_streams_apply(cell->library, cell->module && module_driver_may_assert(cell->module));
    statics_share(cell->library, cell->run->statics);
    bind_symbols(cell);
    forwarding_note_run(cell->library, cell->run->origin);
    return true;
}

static bool prepare(Cell *cell, Error *err) {
    return load_and_bind(cell, err) && uplink_ask(&(Ask){.kind = ASK_LOADED}, NULL, err) &&
           construct(cell, err);
}

Library *cell_load(const RunSpec *run, Error *err) {
    g_auto(Cell) cell = cell_of(run);
    return load_and_bind(&cell, err) && construct(&cell, err) ? cell.library : NULL;
}

// Loading a kernel takes long enough for other streams to run dry, so a profile has them all ready.
static void prepare_to_time(const Cell *cell) {
    if (cell->run->kind != RUN_CELL && !is_program(cell))
        return;
    if (this_cell.has_foreign_code)
        api_trace_libraries();
    bool is_profiled = this_cell.is_profiled || library_import(cell->library, "icuda_profile");
    if (is_profiled && cell->module && device_get(NULL))
        stubs_load_all(cell->module);
}

static bool run_step(const Cell *cell, const IcudaStep *step, Error *err) {
    if (!running_may_continue(err))
        return false;
    if (step->symbol)
        return lifetime_declare(cell->library, step, name_declared_by(cell, step), err);
    return guard_run(cell->library, step, step->run, NULL, err);
}

static void run_steps(const Cell *cell, Error *err) {
    for (const IcudaStep *step = cell->library->steps; step->run; step++)
        if (!run_step(cell, step, err))
            break;
}

// Of several errors, the user hears of the first.
static void keep_first(Error *first, Error *next) {
    if (!first->kind)
        error_move(first, next);
    error_clear(next);
}

static void begin(void) {
    declare_release_unfinished();
    api_begin_cell();
    standard_streams_begin_cell();
}

static void finish(bool seeks_leaks, Error *err) {
    Error next = {0};
    api_end_cell(err);
    guard_check_threads(&next);
    keep_first(err, &next);
    animation_finish_all(&next);
    keep_first(err, &next);
    profiling_end(true, &next);
    keep_first(err, &next);
    show_launches(&next);
    keep_first(err, &next);
    api_stop_tracing();
    if (!api_device_is_lost())
        declare_release_unfinished();
    if (seeks_leaks && !err->kind && this_cell.check == CHECK_FULL)
        leaks_report(this_cell.last_serial);
    if (running_interrupted() && !err->kind)
        error_set(err, ERROR_INTERRUPT, "the cell was interrupted");
}

// All that a program holds goes with it, so it leaks nothing.
static void finish_program(Error *err) {
    finish(false, err);
}

bool cell_run(const RunSpec *run, TrialResult *result, Error *err) {
    const RunSpec *outer = this_cell.spec;
    const Library *outer_library = this_cell.library;
    g_auto(Cell) cell = cell_of(run);
    this_cell.spec = run;
    if (!outer) {
        this_cell.check = run->check;
        begin();
    }
    if (prepare(&cell, err) && (!run->is_profiled || outer || profiling_begin(err))) {
        this_cell.library = cell.library;
        cell_checks_begin(cell.library, !outer);
        prepare_to_time(&cell);
        if (is_program(&cell))
            program_run(cell.library, run, finish_program);
        if (run->kind == RUN_CELL)
            run_steps(&cell, err);
        else
            trial_run(cell.library, run, result, err);
    }
    this_cell.spec = outer;
    this_cell.library = outer_library;
    if (!outer)
        finish(true, err);
    return !err->kind;
}

void cell_run_own(const Library *library, CellFunction *function, void *argument, Error *err) {
    begin();
    this_cell.library = library;
    cell_checks_begin(library, true);
    this_cell.is_untimed = true;
    guard_run(library, NULL, function, argument, err);
    this_cell.is_untimed = false;
    this_cell.library = NULL;
    api_end_cell(err);
}

void icuda_magic(const char *line) {
    Error err = {0};
    if (!uplink_ask(&(Ask){ASK_MAGIC, .magic = line}, NULL, &err))
        running_fail(&err);
}

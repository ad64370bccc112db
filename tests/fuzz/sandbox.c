#include "tests/fuzz/sandbox.h"

#include <string.h>

#include "kernel/compile/compiler.h"
#include "kernel/magics/command.h"
#include "kernel/magics/files.h"
#include "kernel/notebook/link/worker_link.h"
#include "kernel/session/assist/completeness.h"
#include "kernel/session/session.h"
#include "kernel/system/process.h"
#include "runtime/shared/json.h"
#include "tests/fuzz/target.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(clang-diagnostic-unused-parameter)

enum { ARCH = 90 };

static json_t *files; // From a path to its text.

// Playing

static void show(void *self, const json_t *bundle, bool is_result, const char *frame) {
    g_assert_true(json_is_string(json_object_get(json_object_get(bundle, "data"), "text/plain")));
}

static const Frontend frontend = {.show = show, .interrupt_fd = -1};

static void assist(Session *session, const char *cell) {
    json_decref(completeness_judge(cell));
    json_decref(session_complete(session, cell));
    g_free(session_inspect(session, frontend, cell, strlen(cell)));
}

static void execute(Session *session, const char *cell, int number) {
    Error err = {0};
    g_autofree char *label = g_strdup_printf("In[%d]", number);
    if (!session_execute(session, frontend, cell, label, NULL, &err))
        g_assert_true(err.kind != ERROR_NONE && *err.message);
    error_clear(&err);
}

void sandbox_play(const char *prelude, const uint8_t *data, size_t size) {
    target_folder();
    files = json_object();
    Session *session = session_new(SESSION_NOTEBOOK);
    g_autofree char *text = g_utf8_make_valid((const char *)data, (gssize)size); // As JSON's is.
    g_auto(GStrv) first = g_strsplit(prelude, "\n---\n", -1);
    g_auto(GStrv) cells = g_strsplit(text, "\n---\n", -1);
    int number = 0;
    for (char **cell = first; *cell; cell++)
        execute(session, *cell, ++number);
    for (char **cell = cells; *cell; cell++) {
        assist(session, *cell);
        execute(session, *cell, ++number);
    }
    session_free(session);
    g_clear_pointer(&files, json_decref);
}

// The compilers. A Build is its own result.

Toolkit *__wrap_toolkit_find(void) {
    static char *none[] = {NULL};
    static Toolkit empty = {.include_folders = none, .library_folders = none};
    return &empty;
}

void __wrap_toolkit_free(Toolkit *toolkit) {}

char *__wrap_toolkit_find_disassembler(const Toolkit *toolkit, Error *err) {
    error_set(err, ERROR_UNSUPPORTED, "there is no disassembler");
    return NULL;
}

void __wrap_compiler_warm(Compiler *compiler) {}

static Build *start_build(void) {
    return (Build *)json_pack("{s:s, s:s, s:i, s:[{s:s, s:i}]}", "library", "", "ptx", "", "arch",
                              ARCH, "kernels", "symbol", "_Z1kPf", "registers", 16);
}

Build *__wrap_compiler_start_host(Compiler *compiler, const Unit *unit) {
    return start_build();
}

Build *__wrap_compiler_start_device(Compiler *compiler, const Unit *unit, int arch) {
    return start_build();
}

Build *__wrap_compiler_start_whole(Compiler *compiler, const Unit *unit, int arch, bool relocates) {
    return start_build();
}

// Which stretches are live is arbitrary, and follows from the directive before each and the side.
Build *__wrap_compiler_start_preprocess(Compiler *compiler, const Unit *unit, int arch) {
    g_auto(GStrv) lines = g_strsplit(unit->text->str, "\n", -1);
    g_autoptr(GString) live = g_string_new(NULL);
    guint hash = 0;
    for (char **line = lines; *line; line++) {
        if (**line != '#' && (hash >> (arch != 0) & 1))
            g_string_append_printf(live, "%s\n", *line);
        else if (**line == '#' && !g_str_has_prefix(*line, "#line"))
            hash = g_str_hash(*line);
    }
    return (Build *)json_pack("{s:o}", "text", json_text(live->str));
}

bool __wrap_build_is_under_way(const Build *build) {
    return false;
}

json_t *__wrap_build_finish(Build *build, int interrupt_fd, Error *err) {
    return (json_t *)build;
}

void __wrap_build_cancel(Build *build) {
    json_decref((json_t *)build);
}

// The worker

WorkerLink *__wrap_worker_link_new(const Toolkit *toolkit, bool is_foreground) {
    return g_malloc(1);
}

void __wrap_worker_link_free(WorkerLink *link) {
    g_free(link);
}

bool __wrap_worker_link_is_alive(const WorkerLink *link) {
    return true;
}

void __wrap_worker_link_kill(WorkerLink *link) {}

uint64_t __wrap_worker_link_block_bytes(const WorkerLink *link) {
    return UINT64_MAX; // So it is freed at once, with no thread.
}

static void tell_kernel(const WorkerCaller *caller, const Ask *ask) {
    Error err = {0};
    g_auto(Answer) answer = {0};
    caller->hooks.serve(caller->context, ask, &answer, &err);
    error_clear(&err);
}

bool __wrap_worker_link_call(WorkerLink *link, const WorkerCaller *caller, const Ask *ask,
                             Answer *answer, Error *err) {
    static const ListedDevice device = {"", ARCH, 1, 1};
    if (ask->kind == ASK_DEVICES)
        answer->devices = (DeviceList){.all = {&device, 1}};
    if (ask->kind != ASK_RUN)
        return true;
    if (ask->run.kind >= RUN_VARIANT) {
        if (answer)
            answer->run.times.median_us = 1;
        return true;
    }
    tell_kernel(caller, &(Ask){.kind = ASK_LOADED});
    LIST_EACH (Binding, binding, ask->run.bindings)
        if (binding->kind == BINDING_NEW)
            tell_kernel(caller, &(Ask){ASK_DECLARED, .declared = {binding->symbol,
                                                                  {binding->name, .type = "T*"}}});
    return true;
}

// Processes and files

bool __wrap_process_start(Process *process, const char *const *argv, const char *const *environment,
                          ProcessFlags flags, Error *err) {
    g_error("the sandbox has a gap: %s was about to start", argv[0]);
}

bool __wrap_command_run(const Request *request, const char *const *argv, int *status, Error *err) {
    *status = 0;
    return true;
}

char *__wrap_command_find(const Notebook *notebook, const char *name) {
    return NULL;
}

bool __wrap_files_write(const char *path, const char *text, bool appends, Error *err) {
    json_object_set_new_nocheck(files, path, json_text(text));
    return true;
}

gboolean __wrap_g_file_test(const char *path, GFileTest test) {
    return json_object_get(files, path) && (test & (G_FILE_TEST_EXISTS | G_FILE_TEST_IS_REGULAR));
}

gboolean __real_g_file_get_contents(const char *path, char **text, gsize *size, GError **cause);

// Outside a play, it is replay.c that reads.
gboolean __wrap_g_file_get_contents(const char *path, char **text, gsize *size, GError **cause) {
    if (!files)
        return __real_g_file_get_contents(path, text, size, cause);
    if (!json_object_get(files, path)) {
        g_set_error_literal(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT, "there is no such file");
        return false;
    }
    *text = g_strdup(json_get_string(files, path));
    if (size)
        *size = strlen(*text);
    return true;
}

GDir *__wrap_g_dir_open(const char *path, guint flags, GError **cause) {
    return NULL;
}

int __real_g_mkdir_with_parents(const char *path, int mode);

int __wrap_g_mkdir_with_parents(const char *path, int mode) {
    return g_str_has_prefix(path, target_folder()) ? __real_g_mkdir_with_parents(path, mode) : 0;
}

int __wrap_chdir(const char *path) {
    return 0;
}

gboolean __wrap_g_setenv(const char *name, const char *value, gboolean overwrites) {
    return true;
}

// NOLINTEND(clang-diagnostic-unused-parameter)

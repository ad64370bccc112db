#include "kernel/notebook/lifecycle.h"

#include "kernel/notebook/journal.h"
#include "kernel/notebook/origins.h"
#include "kernel/notebook/preassembly.h"
#include "kernel/notebook/program_process.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/hardware.h"

static void start_afresh(Notebook *notebook) {
    notebook->scope = scope_new(NULL);
    g_ptr_array_set_size(notebook->watched, 0);
    json_object_clear(notebook->failed_edits);
    g_hash_table_remove_all(notebook->origins);
    json_object_clear(notebook->kernels);
    journal_clear(notebook->journal);
    notebook->link = worker_link_new(notebook->toolkit, notebook->is_command);
}

Notebook *lifecycle_open(bool is_command) {
    Notebook *notebook = g_new(Notebook, 1);
    *notebook = (Notebook){.toolkit = toolkit_find(),
                           .watched = g_ptr_array_new_with_free_func((GDestroyNotify)cell_unref),
                           .flags = g_strdup(""),
                           .origins = origins_new(),
                           .failed_edits = json_object(),
                           .sources = json_object(),
                           .edit_times = json_object(),
                           .kernels = json_object(),
                           .thrust_modules = json_object(),
                           .journal = journal_new(),
                           .groups = json_object(),
                           .is_command = is_command,
                           .check = CHECK_DEFAULT};
    notebook->compiler = compiler_new(notebook->toolkit);
    start_afresh(notebook);
    bool may_have_gpu = g_strcmp0(g_getenv("ICUDA_DEVICE"), "cpu") != 0 && hardware_has_gpu("/");
    notebook->may_have_gpu = may_have_gpu;
    compiler_warm(notebook->compiler, may_have_gpu && preassembly_has_cores_to_look_ahead() ? 2 : 1,
                  may_have_gpu);
    return notebook;
}

void lifecycle_close(Notebook *notebook) {
    scratch_remove(notebook->stand_ins);
    journal_free(notebook->journal);
    json_decref(notebook->groups);
    program_process_dismiss(notebook);
    worker_link_free(notebook->link);
    scope_free(notebook->scope);
    compiler_free(notebook->compiler);
    toolkit_free(notebook->toolkit);
    g_ptr_array_unref(notebook->watched);
    g_free(notebook->flags);
    g_clear_pointer(&notebook->last_stubs, g_ptr_array_unref);
    g_hash_table_unref(notebook->origins);
    json_decref(notebook->failed_edits);
    g_clear_pointer(&notebook->built_ins, mentions_free);
    json_decref(notebook->sources);
    json_decref(notebook->edit_times);
    json_decref(notebook->kernels);
    json_decref(notebook->thrust_modules);
    g_free(notebook);
}

void lifecycle_reset(Notebook *notebook) {
    notebook->random_key = (RandomKey){0};
    json_object_clear(notebook->edit_times);
    program_process_dismiss(notebook);
    worker_link_free(notebook->link);
    scope_free(notebook->scope);
    start_afresh(notebook);
}

#include "kernel/magics/nvcc/several_sources.h"

#include "kernel/magics/nvcc/kept_sources.h"
#include "kernel/magics/nvcc/mpi_flags.h"
#include "kernel/notebook/run.h"
#include "runtime/shared/json.h"

#define CUDA_OR_MAIN "__global__|__device__|__constant__|<<<|\\bmain\\s*\\([^()]*\\)\\s*(\\{|try)"

// If so, the notebook gets its lines, to quote.
static bool stands_apart(Notebook *notebook, const char *path) {
    g_autofree char *text = NULL;
    return !g_str_has_suffix(path, ".cu") && g_file_get_contents(path, &text, NULL, NULL) &&
           !g_regex_match_simple(CUDA_OR_MAIN, text, G_REGEX_RAW, 0) &&
           json_object_set_new(notebook->sources, path, json_text(text)) == 0;
}

// Adds the path of each one's object to `objects`.
static bool compile_apart(const Request *request, const GPtrArray *paths, json_t *objects,
                          Error *err) {
    g_autoptr(GPtrArray) builds = g_ptr_array_new_with_free_func((GDestroyNotify)build_cancel);
    for (guint started = 0; started < paths->len || builds->len > 0;) {
        if (started < paths->len && builds->len < g_get_num_processors()) {
            g_ptr_array_add(builds, compiler_start_object(request->notebook->compiler,
                                                          paths->pdata[started++]));
            continue;
        }
        json_auto_t *built = request_finish_build(request, g_ptr_array_steal_index(builds, 0), err);
        if (!built)
            return false;
        frontend_printf(&request->frontend, STREAM_STDERR, "%s",
                        json_get_string(built, "warnings"));
        json_array_append(objects, json_object_get(built, "object"));
    }
    return true;
}

bool several_sources_run(const Request *request, const char *const *paths, Error *err) {
    Notebook *notebook = request->notebook;
    json_auto_t *joined = kept_sources_new(), *no_macros = json_object();
    g_autoptr(GPtrArray) apart = g_ptr_array_new();
    for (; *paths; paths++)
        if (stands_apart(notebook, *paths))
            g_ptr_array_add(apart, (char *)*paths);
        else if (!kept_sources_add(joined, *paths, no_macros,
                                   compiler_include_folders(notebook->compiler), err))
            return false;
    g_autoptr(Cell) cell = cell_new(++notebook->serial);
    g_autoptr(Tokens) tokens = kept_sources_join(notebook, joined, cell->strings);
    cell->objects = json_array();
    ProgramOptions options = {notebook->arguments, .is_isolated = true,
                              .name = notebook->program_name};
    return mpi_flags_add(request, tokens_span(tokens), err) &&
           compile_apart(request, apart, cell->objects, err) &&
           run_program_tokens(request, cell, tokens_span(tokens), &options, err);
}

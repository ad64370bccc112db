#include "kernel/notebook/services.h"

#include "kernel/display/display.h"
#include "kernel/notebook/description.h"
#include "kernel/notebook/edits.h"
#include "kernel/notebook/run.h"
#include "runtime/shared/json.h"

static json_t *serve_loaded(Notebook *notebook, const json_t *request, Error *err) {
    (void)request;
    return run_commit_definitions(notebook->run, err) ? json_object() : NULL;
}

static json_t *serve_declared(Notebook *notebook, const json_t *request, Error *err) {
    (void)err;
    run_commit_variable(notebook->run, json_get_string(request, "symbol"),
                        json_object_get(request, "variable"));
    return json_object();
}

static json_t *serve_magic(Notebook *notebook, const json_t *request, Error *err) {
    return notebook->run_magic(notebook, json_get_string(request, "line"), err) ? json_object()
                                                                                : NULL;
}

// The worker knows neither the kernels' earlier edits nor what the cell took to compile.
static json_t *render_timings(Notebook *notebook, const json_t *request) {
    json_auto_t *table = json_deep_copy(request);
    edits_compare(notebook->edit_times, table);
    json_object_set_new(table, "compile", run_compile_time(notebook->run));
    return display_render(table);
}

static json_t *serve_display(Notebook *notebook, const json_t *request, Error *err) {
    (void)err;
    bool is_timings = g_str_equal(json_get_string(request, "kind"), "launches");
    json_t *bundle = is_timings ? render_timings(notebook, request) : display_render(request);
    json_t *own = json_object_get(json_object_get(bundle, "metadata"), "icuda");
    if (notebook->run && json_object_get(own, "launches"))
        json_object_set_new(own, "route", json_string(run_route(notebook->run)));
    if (json_object_get(request, "frame"))
        frontend_display_frame(notebook->frontend, json_get_string(request, "frame"), bundle);
    else if (!json_get_bool(request, "result"))
        frontend_display(notebook->frontend, bundle);
    else if (notebook->result && !*notebook->result)
        *notebook->result = bundle;
    else
        frontend_result(notebook->frontend, bundle);
    return json_object();
}

static json_t *serve_assemble(Notebook *notebook, const json_t *request, Error *err) {
    Build *build = compiler_start_assembly(notebook->compiler, json_get_string(request, "ptx"),
                                           (int)json_get_int(request, "arch"));
    return notebook_finish_build(notebook, build, err);
}

static json_t *serve_compile(Notebook *notebook, const json_t *request, Error *err) {
    g_autoptr(GString) headers = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(json_get_string(request, "text"));
    json_auto_t *places = json_object();
    Unit unit = {headers, text, places, json_object_get(request, "names")};
    Build *build =
        compiler_start_device(notebook->compiler, &unit, (int)json_get_int(request, "arch"));
    return notebook_finish_build(notebook, build, err);
}

static json_t *serve_describe_cell(Notebook *notebook, const json_t *request, Error *err) {
    (void)request;
    return compilation_describe(notebook, run_compilation(notebook->run), err);
}

static json_t *serve_newest_code(Notebook *notebook, const json_t *request, Error *err) {
    return run_find_newest_code(notebook->run, request, err);
}

static json_t *serve_file_loaded(Notebook *notebook, const json_t *request, Error *err) {
    (void)err;
    run_note_load(notebook->run, request);
    return json_object();
}

static json_t *serve_sources(Notebook *notebook, const json_t *request, Error *err) {
    (void)request, (void)err;
    return json_pack("{s:O}", "sources", notebook->sources);
}

static json_t *serve_random_key(Notebook *notebook, const json_t *request, Error *err) {
    (void)request, (void)err;
    RandomKey *key = &notebook->random_key;
    return json_pack("{s:I, s:I}", "seed", (json_int_t)key->seed, "array",
                     (json_int_t)key->array++);
}

static const struct {
    const char *type;
    json_t *(*serve)(Notebook *notebook, const json_t *request, Error *err);
} services[] = {
    {"sources", serve_sources},         {"loaded", serve_loaded},
    {"declared", serve_declared},       {"magic", serve_magic},
    {"display", serve_display},         {"assemble", serve_assemble},
    {"compile", serve_compile},         {"describe", description_serve},
    {"random_key", serve_random_key},   {"describe_cell", serve_describe_cell},
    {"file_loaded", serve_file_loaded}, {"newest_code", serve_newest_code},
};

json_t *services_serve(void *notebook, const json_t *request, Error *err) {
    const char *type = json_get_string(request, "type");
    for (size_t i = 0; i < G_N_ELEMENTS(services); i++)
        if (g_str_equal(type, services[i].type) && ((Notebook *)notebook)->run)
            return services[i].serve(notebook, request, err);
    error_set(err, ERROR_USAGE, "no cell is running");
    return NULL;
}

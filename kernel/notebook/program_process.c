#include "kernel/notebook/program_process.h"

#include <sys/stat.h>

// A driver takes as long to let go of a context as a program takes to compile, so the cell waits
// for that only if the next one may need the memory.
enum { BLOCK_BYTES_WORTH_WAITING_FOR = 256 << 20 };

struct ProgramProcess {
    WorkerLink *spare;  // NULL if none is waiting.
    char *surroundings; // Those that it was started in.
    GThread *undertaker;
};

// A process takes these at its start, and the loader, the driver and OpenMP read them only then.
static char *describe_surroundings(void) {
    struct stat folder = {0};
    stat(".", &folder);
    g_auto(GStrv) environment = g_get_environ();
    g_autofree char *variables = g_strjoinv("\n", environment);
    return g_strdup_printf("%ju %ju\n%s", (uintmax_t)folder.st_dev, (uintmax_t)folder.st_ino,
                           variables);
}

static void *end_link(void *link) {
    worker_link_free(link);
    return NULL;
}

static void await_undertaker(ProgramProcess *process) {
    if (process->undertaker)
        g_thread_join(g_steal_pointer(&process->undertaker));
}

static void end_in_background(ProgramProcess *process, WorkerLink *link) {
    await_undertaker(process);
    process->undertaker = g_thread_new("undertaker", end_link, link);
}

void program_process_expect(Notebook *notebook) {
    if (notebook->is_command)
        return;
    if (!notebook->program_process)
        notebook->program_process = g_new0(ProgramProcess, 1);
    ProgramProcess *process = notebook->program_process;
    g_autofree char *surroundings = describe_surroundings();
    if (process->spare && worker_link_is_alive(process->spare) &&
        g_str_equal(surroundings, process->surroundings))
        return;
    if (process->spare)
        end_in_background(process, process->spare);
    g_free(process->surroundings);
    process->surroundings = g_steal_pointer(&surroundings);
    process->spare = worker_link_new(notebook->toolkit, false);
}

bool program_process_run(const Request *request, Ask ask, const char *name,
                         const char *const *arguments, Error *err) {
    Notebook *notebook = request->notebook;
    g_autoptr(GPtrArray) escaped = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(escaped, g_strescape(name ? name : "./a.out", NULL));
    for (; arguments && *arguments; arguments++)
        g_ptr_array_add(escaped, g_strescape(*arguments, NULL));
    ask.run.arguments.at = (const char *const *)escaped->pdata;
    ask.run.arguments.count = escaped->len;

    WorkerCaller caller = {&request->frontend, request, {.serve = request->hooks->serve}};
    if (notebook->is_command) // Its worker has no other use.
        return request_ask(request, &ask, NULL, err);
    program_process_expect(notebook);
    ProgramProcess *process = notebook->program_process;
    WorkerLink *link = g_steal_pointer(&process->spare);
    bool ok = worker_link_call(link, &caller, &ask, NULL, err);
    worker_link_kill(link);
    if (worker_link_block_bytes(link) >= BLOCK_BYTES_WORTH_WAITING_FOR)
        worker_link_free(link);
    else
        end_in_background(process, link);
    program_process_expect(notebook);
    return ok;
}

void program_process_dismiss(Notebook *notebook) {
    ProgramProcess *process = g_steal_pointer(&notebook->program_process);
    if (!process)
        return;
    worker_link_free(process->spare);
    await_undertaker(process);
    g_free(process->surroundings);
    g_free(process);
}

// What the compiler made: %kernels, %occupancy, %ptx and %sass.
#include "kernel/display/listing_view.h"
#include "kernel/display/occupancy_view.h"
#include "kernel/display/table.h"
#include "kernel/magics/magic.h"
#include "kernel/notebook/kernels.h"
#include "kernel/system/process.h"
#include "runtime/shared/json.h"

enum { SHOWN_KERNELS = 200 };

typedef ListingReader *Language(const Request *request, const json_t *module, Error *err);

static ListingReader *read_ptx(const Request *request, const json_t *module, Error *err) {
    (void)request;
    g_autofree char *text = NULL;
    g_autoptr(GError) cause = NULL;
    if (g_file_get_contents(json_get_string(module, "ptx"), &text, NULL, &cause))
        return listing_read_ptx(text, json_object_get(module, "places"));
    error_set(err, ERROR_COMPILE, "%s", cause->message);
    return NULL;
}

static ListingReader *read_sass(const Request *request, const json_t *module, Error *err) {
    g_autofree char *tool = toolkit_find_disassembler(request->notebook->toolkit, err);
    const char *command[] = {tool, "-c", "-gi", json_get_string(module, "cubin"), NULL};
    g_autofree char *text =
        tool ? process_output(command, 0, request->frontend.interrupt_fd, err) : NULL;
    return text ? listing_read_sass(text, json_object_get(module, "places")) : NULL;
}

// `kernel` has a "symbol" and a "module".
static Listing *list(const Request *request, const json_t *kernel, Language *read, Error *err) {
    g_autoptr(ListingReader) reader = read(request, json_object_get(kernel, "module"), err);
    return reader ? listing_of(reader, json_get_string(kernel, "symbol")) : NULL;
}

// The same of PTX, where `readers` keeps the reader of each module for its other kernels.
static Listing *list_again(const Request *request, const json_t *kernel, GHashTable *readers,
                           Error *err) {
    json_t *module = json_object_get(kernel, "module");
    ListingReader *reader = g_hash_table_lookup(readers, module);
    if (!reader && (reader = read_ptx(request, module, err)))
        g_hash_table_insert(readers, module, reader);
    return reader ? listing_of(reader, json_get_string(kernel, "symbol")) : NULL;
}

static int arch_of(const json_t *kernel) {
    return (int)json_get_int(json_object_get(kernel, "module"), "arch");
}

static int largest_block(const json_t *kernel, const Listing *ptx) {
    int threads = architecture_block_threads((int)json_get_int(kernel, "registers"));
    return ptx->bound_threads ? MIN(threads, ptx->bound_threads) : threads;
}

static bool is_overloaded(const json_t *kernels, const json_t *kernel) {
    size_t i;
    const json_t *other;
    json_array_foreach (kernels, i, other)
        if (other != kernel &&
            g_str_equal(json_get_string(other, "name"), json_get_string(kernel, "name")))
            return true;
    return false;
}

static void add_kernel(Table *table, const json_t *kernel, const char *name, const Listing *ptx) {
    static const char *const figures[] = {"registers", "spill_bytes", "shared_bytes",
                                          "stack_bytes"};
    table_cell(table, "%s", name);
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        table_cell(table, "%lld", (long long)json_get_int(kernel, figures[i]));
    table_cell(table, "%d", ptx->constant_bytes);
    table_cell(table, "%d", largest_block(kernel, ptx));
    table_cell(table, "%s%s", json_get_string(kernel, "place"),
               json_get_bool(kernel, "in_program") ? " (program)" : "");
}

bool magic_kernels(const Invocation *call, Error *err) {
    json_auto_t *kernels = kernels_list(call->request, err);
    if (!kernels)
        return false;
    Table *table =
        table_new((const char *[]){"kernel", ">registers", ">spills", ">shared", ">local",
                                   ">constant", ">largest block", "defined at", NULL});
    g_autoptr(GHashTable) readers =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)listing_reader_free);
    int arch = 0;
    size_t i, listed = 0;
    const json_t *kernel;
    json_array_foreach (kernels, i, kernel) {
        if (arch_of(kernel) && ++listed > SHOWN_KERNELS)
            continue;
        const char *name = json_get_string(
            kernel, is_overloaded(kernels, kernel) && arch_of(kernel) ? "signature" : "name");
        g_autoptr(Listing) ptx =
            arch_of(kernel) ? list_again(call->request, kernel, readers, err) : NULL;
        if (ptx)
            add_kernel(table, kernel, name, ptx);
        else
            table_note(table, "%s: %s", name,
                       err->kind ? err->message : json_get_string(kernel, "problem"));
        error_clear(err);
        arch = MAX(arch, arch_of(kernel));
    }
    table_leave_out(table, listed - MIN(listed, SHOWN_KERNELS));
    if (arch)
        table_note(table, "For sm_%d. Memory is in bytes; spills and local memory are a thread's.",
                   arch);
    if (json_array_size(kernels) == 0)
        table_note(table, "No kernels.");
    frontend_display(&call->request->frontend, table_finish(table));
    return true;
}

// The words that are no options make the kernel's name, which may have spaces in it.
static json_t *find_kernel(const Invocation *call, const GOptionEntry *options, Error *err) {
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, options, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, call->name);
    g_strv_builder_addv(builder, (const char **)call->words);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_option_context_set_ignore_unknown_options(context, true); // An argument may be negative.
    bool ok = g_option_context_parse_strv(context, &words, NULL) && words[1];
    g_autofree char *name = g_strjoinv(" ", words + 1);
    if (ok && *name != '-' && !strstr(name, " --"))
        return kernels_find(call->request, name, err);
    magic_misused(call, err);
    return NULL;
}

bool magic_occupancy(const Invocation *call, Error *err) {
    int dynamic_bytes = 0;
    const GOptionEntry options[] = {
        {.long_name = "shared", .arg = G_OPTION_ARG_INT, .arg_data = &dynamic_bytes}, {0}};
    json_auto_t *kernel = find_kernel(call, options, err);
    g_autoptr(Listing) ptx = kernel ? list(call->request, kernel, read_ptx, err) : NULL;
    if (!ptx)
        return false;
    if (dynamic_bytes < 0)
        return magic_misused(call, err);
    const Architecture *architecture = architecture_find(arch_of(kernel));
    if (!architecture)
        return error_set(err, ERROR_USAGE, "the limits of sm_%d are not known", arch_of(kernel));
    long long shared_bytes = json_get_int(kernel, "shared_bytes") + dynamic_bytes;
    int most_bytes = architecture->shared_bytes - architecture->shared_reserved_bytes;
    if (shared_bytes > most_bytes)
        return error_set(err, ERROR_USAGE,
                         "no block fits: it needs %lld bytes of shared memory, and sm_%d allows %d",
                         shared_bytes, arch_of(kernel), most_bytes);
    KernelNeeds needs = {json_get_string(kernel, "name"), (int)json_get_int(kernel, "registers"),
                         (int)shared_bytes, largest_block(kernel, ptx)};
    frontend_display(&call->request->frontend, occupancy_view(architecture, &needs));
    return true;
}

static json_t *view_changes(const Request *request, const json_t *kernel, Language *read,
                            const ListingView *view, Error *err) {
    json_auto_t *previous = kernels_previous(request, kernel, err);
    g_autoptr(Listing) before = previous ? list(request, previous, read, err) : NULL;
    g_autoptr(Listing) after = before ? list(request, kernel, read, err) : NULL;
    g_autofree char *steps =
        after ? listing_compare(before, after, request->frontend.interrupt_fd, err) : NULL;
    return steps ? listing_view_changes(view, before, after, steps) : NULL;
}

static json_t *view_whole(const Request *request, const json_t *kernel, Language *read,
                          const ListingView *view, Error *err) {
    g_autoptr(Listing) listing = list(request, kernel, read, err);
    return listing ? listing_view(view, listing) : NULL;
}

static bool show_code(const Invocation *call, const char *language, Language *read, Error *err) {
    gboolean compares = false;
    int first_line = 1;
    const GOptionEntry options[] = {
        {.long_name = "diff", .arg = G_OPTION_ARG_NONE, .arg_data = &compares},
        {.long_name = "from", .arg = G_OPTION_ARG_INT, .arg_data = &first_line},
        {0}};
    json_auto_t *kernel = find_kernel(call, options, err);
    if (!kernel)
        return false;
    if (first_line < 1)
        return magic_misused(call, err);
    g_autofree char *title = g_strdup_printf("%s of %s for sm_%d", language,
                                             json_get_string(kernel, "signature"), arch_of(kernel));
    ListingView view = {title, call->request->notebook->sources, (unsigned)first_line - 1};
    json_t *bundle =
        (compares ? view_changes : view_whole)(call->request, kernel, read, &view, err);
    if (bundle)
        frontend_display(&call->request->frontend, bundle);
    return bundle != NULL;
}

bool magic_ptx(const Invocation *call, Error *err) {
    return show_code(call, "PTX", read_ptx, err);
}

bool magic_sass(const Invocation *call, Error *err) {
    return show_code(call, "SASS", read_sass, err);
}

// Hand-written host units, built by the system's compiler and run in a real worker.
#include <criterion/criterion.h>
#include <dlfcn.h>
#include <errno.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "kernel/notebook/link/worker_link.h"
#include "kernel/system/process.h"
#include "runtime/memory/slots.h"
#include "runtime/shared/image.h"
#include "runtime/shared/json.h"
#include "runtime/shared/places.h"

static struct {
    GString *output;
    int interrupt_fd;
} client;

// It interrupts when the cell prints "stop me".
static void hear(void *self, StreamName stream, const char *bytes, size_t size) {
    (void)self, (void)stream;
    g_string_append_len(client.output, bytes, (gssize)size);
    if (g_strstr_len(bytes, (gssize)size, "stop me"))
        eventfd_write(client.interrupt_fd, 1);
}

static Toolkit *toolkit;
static WorkerLink *worker;
static WorkerHooks hooks;
static char *folder;
static GHashTable *records; // Of Variables, by name.
static json_t *versions;
static int deaths;
static Error err;

static bool call(const Ask *ask, Error *failure) {
    Frontend frontend = {.write = hear, .interrupt_fd = client.interrupt_fd};
    return worker_link_call(worker, &(WorkerCaller){&frontend, NULL, hooks}, ask, NULL, failure);
}

// The one magic is a name to forget.
static bool serve(const void *context, const Ask *ask, Answer *answer, Error *failure) {
    (void)context, (void)answer;
    if (ask->kind == ASK_DECLARED) {
        Variable variable = variable_intern(ask->declared.variable);
        g_hash_table_insert(records, (char *)variable.name, g_memdup2(&variable, sizeof variable));
    }
    return ask->kind != ASK_MAGIC ||
           call(&(Ask){ASK_FORGET, .forget.names = {&ask->magic, 1}}, failure);
}

static GArray *surviving_records(const void *context) {
    (void)context;
    GArray *kept = g_array_new(false, false, sizeof(Variable));
    g_autoptr(GList) all = g_hash_table_get_values(records);
    for (const GList *link = all; link; link = link->next) {
        const Variable *variable = link->data;
        if (variable->only_numbers ||
            !worker_link_holds_host_address(worker, variable->address, variable->size))
            g_array_append_val(kept, *variable);
    }
    return kept;
}

static void count_death(const void *context, const GArray *losses, Error *failure) {
    (void)context, (void)losses, (void)failure;
    deaths++;
}

static void set_up(void) {
    toolkit = toolkit_find();
    g_autofree char *binary = g_strdup_printf("../icuda-worker-%d", toolkit->major);
    g_autofree char *beside_tests = process_sibling_path(binary + strlen("../"));
    cr_assert(symlink(binary, beside_tests) == 0 || errno == EEXIST);
    folder = g_dir_make_tmp("icuda-test-XXXXXX", NULL);
    client.output = g_string_new("");
    client.interrupt_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    records = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    versions = json_object();
    hooks = (WorkerHooks){serve, surviving_records, count_death};
    worker = worker_link_new(toolkit, false);
}

static void tear_down(void) {
    worker_link_free(worker);
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_remove(path);
    }
    g_rmdir(folder);
}

TestSuite(worker_link, .init = set_up, .fini = tear_down, .timeout = 120);

// A symbol says its binding: "kept.x", "new.x" or "lost.x".
static const char shorthand[] =
    "#include <icuda/host.h>\n"
    "#include <signal.h>\n"
    "#include <unistd.h>\n"
    "#define KEPT(T, x) extern icuda::Type<T, 1>::type x ICUDA_BIND(\"kept.\" #x);\n"
    "#define LOST(T, x) extern icuda::Type<T, 1>::type x ICUDA_BIND(\"lost.\" #x);\n"
    "#define NEW(T, x, ...) extern icuda::Type<T, 1>::type x ICUDA_BIND(\"new.\" #x);"
    " ICUDA_STEP make_##x(void *at) { struct H { decltype(x) held __VA_ARGS__; }; new (at) H; }\n"
    "#define MAKE(x) icuda::variable<decltype(x)>(make_##x, \"cell\", 1, \"new.\" #x)\n"
    "#define DO(...) icuda::statements([](void *) { __VA_ARGS__; }, \"cell\", 1)\n"
    "#define STEP(f) icuda::statements(f, \"cell\", 1)\n"
    "#define STEPS(...) extern ICUDA_EXPORT const IcudaStep icuda_steps[] ="
    " {__VA_ARGS__, {}};\n"
    "#line 1 \"cell\"\n";

static char *build(const char *code) {
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_MD5, code, -1);
    g_autofree char *source = g_strdup_printf("%s/%s.cpp", folder, name);
    g_autofree char *text = g_strconcat(shorthand, code, NULL);
    g_autofree char *headers = process_sibling_path("../include/host");
    char *library = g_strdup_printf("%s/%s.so", folder, name);
    if (g_file_test(library, G_FILE_TEST_EXISTS))
        return library;
    cr_assert(g_file_set_contents(source, text, -1, NULL));
    g_auto(GStrv) options = g_strsplit("-std=c++17 -O1 -g1 -fPIC -shared -fvisibility=hidden "
                                       "-fno-gnu-unique -fno-semantic-interposition -w "
                                       "-nodefaultlibs -Wl,-z,norelro -lgcc -lc",
                                       " ", -1);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, toolkit->host_compiler, source, "-o", library, "-I", headers,
                            "-isystem", toolkit->include_folders[0], NULL);
    g_strv_builder_addv(words, (const char **)options);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    int status = -1;
    g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, NULL);
    cr_assert_eq(status, 0);
    return library;
}

static GArray *bindings_in(const char *code) {
    GArray *bindings = g_array_new(false, false, sizeof(Binding));
    g_autoptr(GRegex) pattern = g_regex_new("(KEPT|LOST|NEW)\\([^,]+, (\\w+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, code, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *macro = g_match_info_fetch(match, 1);
        g_autofree char *name = g_match_info_fetch(match, 2);
        g_autofree char *kind = g_ascii_strdown(macro, -1);
        g_autofree char *symbol = g_strconcat(kind, ".", name, NULL);
        Binding binding = {g_intern_string(symbol), g_intern_string(name), "its type changed",
                           *kind == 'k'   ? BINDING_KEPT
                           : *kind == 'n' ? BINDING_NEW
                                          : BINDING_LOST,
                           false};
        g_array_append_val(bindings, binding);
    }
    return bindings;
}

static bool run(const char *code) {
    g_autofree char *library = build(code);
    json_auto_t *places = json_object();
    places_add(places, "cell", "In[7]", 0);
    g_string_truncate(client.output, 0);
    eventfd_read(client.interrupt_fd, &(eventfd_t){0});
    error_clear(&err);
    g_autoptr(GArray) bindings = bindings_in(code);
    return call(&(Ask){ASK_RUN, .run = {RUN_CELL, library, places, .bindings = LIST_OF(bindings),
                                        .statics = versions}},
                &err);
}

static void expect_output(const char *code, const char *output) {
    cr_assert(run(code), "%s\ngave: %s", code, err.message);
    cr_expect_str_eq(client.output->str, output, "%s\nprinted: %s", code, client.output->str);
}

static void expect_error(const char *code, ErrorKind kind, const char *pattern) {
    cr_assert_not(run(code), "%s", code);
    cr_expect(err.kind == kind && g_pattern_match_simple(pattern, err.message), "%s\ngave %s: %s",
              code, error_name(err.kind), err.message);
}

static const Variable *record_of(const char *name) {
    return g_hash_table_lookup(records, name);
}

Test(worker_link, variables_last_and_their_records_spell_their_types) {
    expect_output("struct alignas(8192) Wide { char c; };"
                  "NEW(int, n, = 4) NEW(int &, r, = n) NEW(const float[2], a, = {1, 2})"
                  "NEW(Wide, w) NEW(const float4 *, p, = nullptr)"
                  "STEPS(MAKE(n), MAKE(r), MAKE(a), MAKE(w), MAKE(p), DO(r *= 2))",
                  "");
    expect_output("KEPT(int, n) KEPT(float[2], a) STEPS(DO(printf(\"%d %g\", n, a[1])))", "8 2");
    cr_expect_str_eq(record_of("r")->type, "int&");
    cr_expect_str_eq(record_of("a")->type, "float const [2]");
    cr_expect_eq(record_of("w")->address % 8192, 0);
    const Element *element = &record_of("p")->element;
    cr_expect_str_eq(element->type, "float4");
    cr_expect_eq(element->lanes, 4);
}

Test(worker_link, an_array_gets_its_length_when_its_step_runs) {
    const char *sized =
        "KEPT(long, n) NEW(float[1], h) size_t length() { return n; }"
        "STEPS(icuda::sized_variable<float>(make_h, \"cell\", 1, \"new.h\", length))";
    expect_output("NEW(long, n, = 1000) STEPS(MAKE(n))", "");
    expect_output(sized, "");
    expect_output("NEW(long, n, = 1L << 60) STEPS(MAKE(n))", "");
    expect_error(sized, ERROR_OUT_OF_MEMORY, "h needs*In[7]:1");
    cr_expect_str_eq(record_of("h")->type, "float [1000]");
}

#define NOISY "struct Noisy { int id; ~Noisy() { printf(\"~%d\", id); } };"

Test(worker_link, the_old_value_goes_only_once_the_new_initialiser_has_finished) {
    expect_output(NOISY "NEW(Noisy, v, {1}) STEPS(MAKE(v))", "");
    expect_error(NOISY "NEW(Noisy, v, {(throw 5, 2)}) STEPS(MAKE(v))", ERROR_HOST_CRASH,
                 "*type int*");
    expect_output(NOISY "NEW(Noisy, v, {3})"
                        "STEPS(DO(printf(\"%d\", v.id)), MAKE(v), DO(printf(\" %d\", v.id)))",
                  "1~1 3");
    expect_error(NOISY "KEPT(Noisy, v) STEPS(DO(icuda_magic(\"v\")), DO(printf(\"%d\", v.id)))",
                 ERROR_LOST_VALUE, "v has no value*");
    cr_expect_str_eq(client.output->str, "~3");
    cr_expect_eq(deaths, 0);
}

Test(worker_link, old_code_follows_a_new_variable_of_the_same_type_only) {
    const char *use = "typedef int (*F)(); KEPT(F, get) STEPS(DO(printf(\"%d\", get())))";
    expect_output("typedef int (*F)(); NEW(int, n, = 1) NEW(F, get, = [] { return n; })"
                  "STEPS(MAKE(n), MAKE(get))",
                  "");
    expect_output("NEW(int, n, = 2) STEPS(MAKE(n))", "");
    expect_output(use, "2");
    expect_output("NEW(float, n, = 3) STEPS(MAKE(n))", "");
    expect_error(use, ERROR_LOST_VALUE, "n has no value*");
}

Test(worker_link, a_cell_that_cannot_be_bound_runs_nothing) {
    expect_error("LOST(int, p) STEPS(DO(puts(\"ran\")), DO(p++))", ERROR_LOST_VALUE,
                 "p *its type changed");
    cr_expect_str_empty(client.output->str);
    expect_output("LOST(int, p) STEPS(DO(puts(\"unused\")))", "unused\n");
    expect_error("int missing(float); STEPS(DO(missing(1)))", ERROR_COMPILE,
                 "missing(float) is declared but never defined");
}

#define COUNTER                                                                                    \
    "#pragma GCC visibility push(default)\n"                                                       \
    "inline int next() { static int calls = atoi(\"10\"); return ++calls; }\n"                     \
    "struct S { static int made; }; int S::made = 0;\n"                                            \
    "#pragma GCC visibility pop\n"

Test(worker_link, statics_count_on_across_cells_until_their_definition_changes) {
    const char *first = COUNTER "STEPS(DO(printf(\"%d %d\", next(), ++S::made)))";
    const char *second = COUNTER "STEPS(DO(printf(\"%d,%d\", next(), ++S::made)))";
    json_object_set_new(versions, "next", json_string("1"));
    expect_output(first, "11 1");
    expect_output(second, "12,2");
    json_object_set_new(versions, "next", json_string("2"));
    expect_output(first, "11 3");
    expect_output(second, "12,4");
}

Test(worker_link, exceptions_exits_and_asserts_cost_no_worker) {
    expect_error("#include <vector>\n" NOISY "void f(void *) { Noisy local{9};\n"
                 "std::vector<int>().at(3);\n} STEPS(STEP(f))",
                 ERROR_HOST_CRASH, "*std::out_of_range: vector*\n  In[7]:3");
    cr_expect_str_eq(client.output->str, "~9");
    expect_error("void f(void *) {\nexit(3); }\nSTEPS(STEP(f))", ERROR_EXIT_STATUS,
                 "*3\n  In[7]:2");
    expect_output("STEPS(DO(printf(\"a\"); exit(0)), DO(puts(\"b\")))", "a");
    expect_error("\nSTEPS(DO(assert(getpid() < 0)))", ERROR_HOST_CRASH, "*getpid() < 0\n  In[7]:2");
    g_autofree char *device_read =
        g_strdup_printf("char *volatile p = (char *)%" PRIu64 ";\nSTEPS(DO(exit(strtod(p, 0))))",
                        WIDE_SLOTS_BASE + 4096);
    expect_error(device_read, ERROR_HOST_CRASH, "*device pointer*In[7]:2");
    cr_expect_eq(deaths, 0);
}

Test(worker_link, a_crash_names_its_line_and_plain_values_outlive_it) {
    expect_output("NEW(int, n, = 42) NEW(void *, heap, = malloc(8)) STEPS(MAKE(n), MAKE(heap))",
                  "");
    expect_error(
        "int *volatile p;\nvoid f(void *) { printf(\"so far\");\n*p = 1;\n} STEPS(STEP(f))",
        ERROR_HOST_CRASH, "*SIGSEGV*null pointer\n  In[7]:3");
    cr_expect_str_eq(client.output->str, "so far");
    expect_error("\nint f(volatile int *p) { volatile int a = *p; return a ? f(&a) + a : 0; }\n"
                 "STEPS(DO(int one = 1; f(&one)))",
                 ERROR_HOST_CRASH, "*stack overflow*In[7]:2");
    expect_error("\nSTEPS(DO(abort()))", ERROR_HOST_CRASH, "*SIGABRT*In[7]:2");
    expect_output("KEPT(int, n) STEPS(DO(printf(\"%d\", n)))", "42");
    cr_expect_eq(deaths, 3);
}

Test(worker_link, a_host_address_is_told_from_a_number_after_a_death) {
    expect_output("NEW(int[2], n, = {7, 0x7f00}) NEW(void *, heap, = malloc(8))"
                  "STEPS(MAKE(n), MAKE(heap))",
                  "");
    expect_error("STEPS(DO(if (!fork()) pause(); raise(SIGKILL)))", ERROR_HOST_CRASH, "*SIGKILL*");
    expect_error("KEPT(void *, heap) STEPS(DO(free(heap)))", ERROR_LOST_VALUE, "heap*");
    expect_output("KEPT(int[2], n) STEPS(DO(printf(\"%d\", n[1])))", "32512");
}

Test(worker_link, a_death_in_a_nested_call_fails_the_cell_once) {
    expect_error("struct Bomb { ~Bomb() { abort(); } }; NEW(Bomb, b)"
                 "STEPS(MAKE(b), DO(icuda_magic(\"b\")))",
                 ERROR_HOST_CRASH, "*SIGABRT*");
    expect_output("STEPS(DO(printf(\"well\")))", "well");
    cr_expect_eq(deaths, 1);
}

Test(worker_link, a_death_between_cells_is_reported_by_the_next) {
    const char *print_pid = "STEPS(DO(printf(\"%d\", getpid())))";
    cr_assert(run(print_pid));
    cr_assert_eq(kill((pid_t)g_ascii_strtoll(client.output->str, NULL, 10), SIGKILL), 0);
    expect_error(print_pid, ERROR_HOST_CRASH, "*SIGKILL*");
    cr_expect(run(print_pid));
}

Test(worker_link, an_interrupt_leaves_loops_and_sleeps_with_the_worker_alive) {
    static const char *const waits[] = {
        "for (volatile int i = 1; i;) {}",
        "sleep(1000); puts(\"woke\")",
        "for (;;) { void *volatile p = malloc(1 << 12); free(p); }",
        "char *volatile p = (char *)malloc(1 << 24); for (;;) memset(p, 1, 1 << 24)",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        g_autofree char *code = g_strdup_printf("STEPS(DO(printf(\"stop me\"); %s))", waits[i]);
        expect_error(code, ERROR_INTERRUPT, "*In[7]:1");
        cr_expect_str_eq(client.output->str, "stop me");
    }
    expect_output("STEPS(DO(printf(\"well\")))", "well");
    cr_expect_eq(deaths, 0);
}

Test(worker_link, a_cell_that_cannot_be_interrupted_is_replaced) {
    expect_error("STEPS(DO(int ends[2]; pipe(ends); printf(\"stop me\"); read(ends[0], ends, 1)))",
                 ERROR_INTERRUPT, "*replaced*");
    cr_expect_eq(deaths, 1);
}

Test(worker_link, host_code_has_the_functions_that_nvcc_adds) {
    expect_output("STEPS(DO(printf(\"%g %g %g %.12f %.12f %.12f %.12f %u\", rsqrtf(4), sinpi(1.0),"
                  "cospi(1.0), erfinv(0.3), normcdfinv(0.975), normcdf(1.0), erfcx(5.0),"
                  "min(-1, 2u))))",
                  "0.5 0 -1 0.272462714727 1.959963984540 0.841344746069 0.110704637733 2");
}

Test(worker_link, every_kind_of_stub_is_found_under_its_kernels_symbol) {
    g_autofree char *path =
        build("ICUDA_KERNEL void plain(int n) { ICUDA_STUB(n); }"
              "extern \"C\" ICUDA_KERNEL void bare() { ICUDA_STUB(); }"
              "ICUDA_KERNEL static void local() { ICUDA_STUB(); }"
              "namespace n { template <class... T> ICUDA_KERNEL void pack(T... a) {"
              "ICUDA_STUB(a...); } }"
              "STEPS(DO(local(); n::pack(1, 2.f)))");
    struct link_map *map;
    cr_assert_not_null(dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_GLOBAL));
    void *handle = dlopen(path, RTLD_LAZY);
    cr_assert_not_null(handle, "%s", dlerror());
    cr_assert_eq(dlinfo(handle, RTLD_DI_LINKMAP, &map), 0);
    static Image image;
    cr_assert(image_read(&image, path, map->l_addr, &err));
    const char *symbols[] = {"_Z5plaini", "bare", "_ZL5localv", "_ZN1n4packIJifEEEvDpT_", NULL};
    cr_assert_eq(image.stubs->len, 4);
    for (guint i = 0; i < image.stubs->len; i++) {
        const Stub *stub = &g_array_index(image.stubs, Stub, i);
        cr_expect(g_strv_contains(symbols, stub->symbol) && stub->function, "%s", stub->symbol);
    }
}

Test(worker_link, output_that_a_cell_buffers_still_arrives_with_it) {
    expect_output("#include <iostream>\n"
                  "STEPS(DO(std::ios::sync_with_stdio(false); std::cout << 1.5))",
                  "1.5");
}

Test(worker_link, a_crash_on_another_thread_names_its_line) {
    expect_error("#include <thread>\nvoid f() {\nthrow 1;\n}\nSTEPS(DO(std::thread(f).join()))",
                 ERROR_HOST_CRASH, "*SIGABRT*In[7]:3");
}

Test(worker_link, a_forked_child_never_speaks_for_the_worker) {
    expect_output("#include <sys/wait.h>\n"
                  "void f(void *) { int status; if (!fork()) exit(4); wait(&status);"
                  "if (!fork()) return; wait(nullptr); printf(\"%d\", WEXITSTATUS(status)); }"
                  "STEPS(STEP(f), DO(printf(\" once\")))",
                  "4 once");
}

// Runs the real compilers, which need no GPU.
#include <criterion/criterion.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel/compile/cache/cache.h"
#include "kernel/compile/compiler.h"
#include "kernel/system/process.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/json.h"
#include "runtime/shared/places.h"

enum { HOST = 0, ARCH = 90 };

#define KERNEL "__global__ void fill(int *p) { *p = 1; }"

static char *folder;
static Toolkit *toolkit;
static Compiler *compiler;
static Unit unit;
static json_t *result;
static Error err;

// The compiler looks beside the running binary, and the tests are one folder further down.
static void link_sibling(const char *name) {
    g_autofree char *link = process_sibling_path(name);
    g_autofree char *target = g_build_filename("..", name, NULL);
    cr_assert(symlink(target, link) == 0 || g_file_test(link, G_FILE_TEST_EXISTS));
}

static void set_up(void) {
    link_sibling("icuda");
    link_sibling("include");
    folder = g_dir_make_tmp("icuda é'XXXXXX", NULL);
    cr_assert_eq(chdir(folder), 0);
    g_setenv("ICUDA_CACHE_DIR", "cache", true);
    toolkit = toolkit_find();
    compiler = compiler_new(toolkit);
    unit = (Unit){.headers = g_string_new(NULL),
                  .text = g_string_new(NULL),
                  .places = json_object(),
                  .names = json_array()};
    places_add(unit.places, "icuda@1", "In[3]", 4);
    places_add(unit.places, "icuda@2", "In[7]", 0);
}

static void tear_down(void) {
    compiler_free(compiler);
    toolkit_free(toolkit);
    g_string_free(unit.headers, true);
    g_string_free(unit.text, true);
    json_decref(unit.places);
    json_decref(unit.names);
    json_decref(result);
    error_clear(&err);
    scratch_remove(folder);
}

TestSuite(compiler, .init = set_up, .fini = tear_down);

static Build *start(int arch, const char *text) {
    g_string_printf(unit.text, "#line 1 \"icuda@1\"\n%s\n", text);
    return arch ? compiler_start_device(compiler, &unit, arch)
                : compiler_start_host(compiler, &unit);
}

static bool finish(Build *build) {
    json_decref(result);
    return (result = build_finish(build, -1, &err));
}

static void expect_built(int arch, const char *text) {
    bool is_built = finish(start(arch, text));
    cr_assert(is_built, "%s", err.message);
}

static void expect_error(int arch, const char *text, const char *pattern) {
    cr_assert_not(finish(start(arch, text)));
    cr_expect_eq(err.kind, ERROR_COMPILE);
    cr_expect(g_regex_match_simple(pattern, err.message, G_REGEX_DOTALL, 0), "%s", err.message);
    cr_expect_not(g_regex_match_simple("icuda(?! )|_Z|/usr/", err.message, 0, 0), "%s",
                  err.message);
}

static char *read_output(const char *field) {
    char *bytes = NULL;
    cr_assert(g_file_get_contents(json_get_string(result, field), &bytes, NULL, NULL));
    return bytes;
}

static bool output_has(const char *field, const char *text) {
    g_autofree char *bytes = read_output(field);
    return strstr(bytes, text);
}

// A rebuild renames a new file into place while the old one still exists.
static ino_t inode_of(const char *field) {
    struct stat info;
    cr_assert_eq(stat(json_get_string(result, field), &info), 0);
    return info.st_ino;
}

Test(compiler, lowers_names_and_reports_resources) {
    json_array_append_new(unit.names, json_string("sum<int64_t, 3>"));
    compiler_warm(compiler, 1, false);
    expect_built(ARCH, "template <class T, int N> __global__ void sum(T *p) {\n"
                       "__shared__ T s[N]; s[*p] = 1; __syncthreads(); *p = s[1]; }");
    const char *symbol = json_get_string(json_object_get(result, "lowered"), "sum<int64_t, 3>");
    cr_expect_str_eq(symbol, "_Z3sumIlLi3EEvPT_"); // As g++ has it: int64_t is long.
    const json_t *kernel = json_array_get(json_object_get(result, "kernels"), 0);
    cr_expect_str_eq(json_get_string(kernel, "symbol"), symbol);
    cr_expect_eq(json_get_int(kernel, "shared_bytes"), 24);
    cr_expect_gt(json_get_int(kernel, "registers"), 0);
    cr_expect(output_has("ptx", "icuda@1\"") && output_has("cubin", "\177ELF"));
}

Test(compiler, assembles_ptx_and_refuses_what_is_not) {
    expect_built(ARCH, KERNEL);
    g_autofree char *ptx = read_output("ptx");
    cr_assert(finish(compiler_start_assembly(compiler, ptx, ARCH)), "%s", err.message);
    cr_expect(output_has("cubin", "\177ELF"));
    g_autofree char *bad = g_strconcat(ptx, "nonsense;\n", NULL);
    cr_assert_not(finish(compiler_start_assembly(compiler, bad, ARCH)));
    cr_expect_not_null(strstr(err.message, "nonsense"), "%s", err.message);
}

// A cubin's ELF flags have it in their first or second byte, by the version of its format.
static bool cubin_is_for(int arch) {
    enum { FLAGS_AT = 48 };
    g_autofree char *cubin = read_output("cubin");
    return cubin[FLAGS_AT] == arch || cubin[FLAGS_AT + 1] == arch;
}

Test(compiler, an_arch_flag_does_not_override_what_the_worker_asks_for) {
    cr_assert(compiler_set_flags(compiler, (const char *[]){"-arch=sm_75", NULL}, &err));
    expect_built(90, KERNEL);
    cr_expect(cubin_is_for(75));
    g_autofree char *old = read_output("ptx");
    cr_assert(finish(compiler_start_assembly(compiler, old, 90)), "%s", err.message);
    cr_expect(cubin_is_for(90));
    cr_assert(finish(compiler_start_own(compiler, KERNEL, NULL, 90)), "%s", err.message);
    cr_expect(cubin_is_for(90));

    cr_assert(compiler_set_flags(compiler, (const char *[]){"-arch=sm_90a", NULL}, &err));
    expect_built(90, KERNEL);
    g_autofree char *specific = read_output("ptx");
    cr_assert(compiler_set_flags(compiler, (const char *[]){NULL}, &err));
    cr_expect(finish(compiler_start_assembly(compiler, specific, 90)), "%s", err.message);
}

Test(compiler, device_code_has_the_c_library_without_includes) {
    expect_built(ARCH, "struct S { int a; double b; }; static_assert(offsetof(S, b) == 8);\n"
                       "static_assert(INFINITY > FLT_MAX && 1 + DBL_EPSILON > 1);\n"
                       "static_assert(sizeof(pow(1.f, 2.f)) == 4 && sizeof(sqrt(2)) == 8);\n"
                       "__global__ void k(float *p, uint n) { assert(n < INT_MAX);\n"
                       "*p = std::min(*p, 1.f) + pow(2, n) + fmax(*p, M_PI) + std::sqrt(*p); }");
    cr_expect_str_eq(json_get_string(result, "warnings"), "");
    cr_expect(output_has("ptx", "__assertfail"));
}

Test(compiler, device_code_can_use_the_toolkits_headers_and_the_stand_ins) {
    static const char *const headers[] = {"cuda_fp16.h",
                                          "cuda_bf16.h",
                                          "mma.h",
                                          "cuComplex.h",
                                          "cooperative_groups.h",
                                          "cooperative_groups/reduce.h",
                                          "curand_kernel.h",
                                          "cub/block/block_reduce.cuh",
                                          "algorithm",
                                          "array",
                                          "cinttypes",
                                          "limits",
                                          "tuple",
                                          "type_traits",
                                          "utility"};
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        g_string_append_printf(unit.headers, "#include <%s>\n", headers[i]);
    expect_built(ARCH, "using namespace std;\n"
                       "__global__ void k(array<float, 2> a, pair<int, time_t> p, float *out) {\n"
                       "*out = max({a[0], sqrt(a[1]), numeric_limits<float>::lowest()}) +\n"
                       "get<0>(make_tuple(p.first)) + is_same_v<int64_t, long> + INFINITY; }");
    cr_expect(output_has("ptx", ".entry _Z1kSt5arrayIfLm2EESt4pairIilEPf("));
    cr_expect_str_eq(json_get_string(result, "warnings"), "");
}

Test(compiler, device_errors_are_at_the_users_lines) {
    expect_error(ARCH, "__global__ void k(int *p) {\n*p = missing; }",
                 "^In\\[3\\]:6: identifier \"missing\" is undefined\n  In\\[3\\]:6$");
    expect_error(ARCH,
                 "template <class T> __device__ void f(T t) { t.x(); }\n"
                 "#line 2 \"icuda@2\"\n__global__ void k() { f(1); }",
                 "^In\\[3\\]:5: .*note: In\\[7\\]:2: instantiation of");
    expect_error(ARCH, "struct S {};\n__global__ void k(S s) { std::min(s, s); }",
                 "^In\\[3\\]:6: ");
    expect_error(ARCH, "__device__ int h(int);\n__global__ void k(int *p) { *p = h(1); }",
                 "^the device function 'h\\(int\\)' is declared but not defined$");
    expect_error(ARCH,
                 "__global__ void k(int *p) { __shared__ int s[90000]; s[*p] = 1; *p = s[2]; }",
                 "k\\(int\\*\\)' uses too much shared");
}

Test(compiler, host_errors_are_told_once_in_the_users_names) {
    expect_error(
        HOST,
        "namespace icuda_v2 { inline auto icuda_probe() { int n = nowhere_at_all; return n; } }\n"
        "#line 1 \"icuda@1\"\nvoid icuda_step_0() { int n = nowhere_at_all; }",
        "^In\\[3\\]:5: 'nowhere_at_all' was not declared in this scope\n  In\\[3\\]:5$");
    expect_error(HOST,
                 "namespace icuda_v1 { using icuda_type = float *; extern icuda_type x; }\n"
                 "int f() { return icuda_v1::x; }",
                 "^In\\[3\\]:6: invalid conversion from 'float\\*' to 'int'\n");
    expect_error(HOST, "ICUDA_DEVICE_ONLY int f(int);\nint g() { return f(1); }\nauto *p = g;",
                 "^In\\[3\\]:6: cannot call 'f' here");
}

Test(compiler, an_error_in_a_header_is_at_the_line_that_led_to_it) {
    g_string_assign(unit.headers, "#include <algorithm>\n");
    expect_error(HOST, "struct S {} s[2];\nvoid f() { std::sort(s, s + 2); }",
                 "^In\\[3\\]:6: no match for 'operator<'");
    g_string_assign(unit.headers, "#line 2 \"icuda@2\"\n#include <absent.h>\n");
    expect_error(HOST, "", "^In\\[7\\]:2: absent.h: No such file");
}

Test(compiler, a_failed_overload_leaves_out_the_headers_candidates) {
    g_string_assign(unit.headers, "#include <iostream>\n");
    expect_error(HOST, "struct S {};\nvoid f() { std::cout << S(); }",
                 "^In\\[3\\]:6: no match for 'operator<<'[^\n]*\n  In\\[3\\]:6$");
}

Test(compiler, host_code_has_all_of_cmath) {
    expect_built(HOST, "double f() { return std::min(1.0, std::numeric_limits<double>::max()); }");
    expect_built(HOST, "double f() { return std::cyl_bessel_j(0, 1.0) + std::beta(1, 2); }");
}

// The one in the background is published by a later call.
static char *wait_for_precompiled_header(void) {
    for (int attempt = 0; attempt < 600; attempt++) {
        g_autoptr(GDir) listing = g_dir_open("cache/icuda-builds", 0, NULL);
        for (const char *name; (name = g_dir_read_name(listing));)
            if (g_str_has_suffix(name, ".gch"))
                return g_build_filename("cache/icuda-builds", name, NULL);
        g_usleep(G_USEC_PER_SEC / 2);
        compiler_warm(compiler, 1, false);
    }
    return NULL;
}

Test(compiler, a_damaged_precompiled_header_is_dropped) {
    compiler_warm(compiler, 1, false);
    g_autofree char *path = wait_for_precompiled_header();
    cr_assert_not_null(path);
    expect_built(HOST, "int x = printf(\"whole\");");
    cr_assert_eq(truncate(path, 1 << 20), 0);
    expect_built(HOST, "int x = printf(\"damaged\");");
    cr_expect_not(g_file_test(path, G_FILE_TEST_EXISTS));
}

Test(compiler, a_library_that_cannot_be_linked_is_named) {
    cr_assert(compiler_set_flags(compiler, (const char *[]){"-labsent", NULL}, &err));
    expect_error(HOST, "int x;", "-labsent");
}

Test(compiler, a_hit_tells_its_warnings_at_the_current_places) {
    const char *text = "__global__ void k() { int unused; }";
    expect_built(ARCH, text);
    ino_t first = inode_of("cubin");
    places_add(unit.places, "icuda@1", "In[9]", 0);
    expect_built(ARCH, text);
    cr_expect_eq(inode_of("cubin"), first);
    cr_expect_str_eq(json_get_string(result, "warnings"),
                     "In[9]:1: warning: variable \"unused\" was declared but never referenced\n"
                     "  In[9]:1\n");
}

Test(compiler, an_edited_include_or_flag_or_architecture_is_no_hit) {
    const char *text = "__global__ void k(int *p) { *p = VALUE; }";
    g_string_assign(unit.headers, "#include \"outer.h\"\n");
    g_file_set_contents("outer.h", "#include \"inner.h\"\n", -1, NULL);
    g_file_set_contents("inner.h", "#define VALUE 11111\n", -1, NULL);
    expect_built(ARCH, text);
    g_file_set_contents("inner.h", "#define VALUE OTHER\n", -1, NULL);
    expect_error(ARCH, text, "OTHER");
    for (int value = 22222; value < 22224; value++) {
        g_autofree char *flag = g_strdup_printf("-DOTHER=%d", value);
        cr_assert(compiler_set_flags(compiler, (const char *[]){flag, NULL}, &err));
        expect_built(ARCH, text);
        cr_expect(output_has("ptx", strchr(flag, '=') + 1));
    }
    expect_built(80, text);
    cr_expect(output_has("ptx", ".target sm_80"));
}

Test(compiler, a_damaged_or_deleted_cache_is_rebuilt) {
    expect_built(HOST, "int x;");
    g_file_set_contents(json_get_string(result, "library"), "damage", -1, NULL);
    expect_built(HOST, "int x;");
    cr_expect(output_has("library", "\177ELF"));

    Build *host = start(HOST, "int y;"), *device = start(ARCH, KERNEL);
    cr_assert_eq(rename("cache", "gone"), 0);
    cr_expect(finish(host), "%s", err.message);
    cr_expect(finish(device), "%s", err.message);
}

Test(compiler, loads_nothing_from_a_folder_that_others_can_write) {
    expect_built(HOST, "int x;");
    cr_expect_not_null(strstr(json_get_string(result, "library"), "/cache/"));
    chmod("cache", 0777);
    expect_built(HOST, "int x;");
    cr_expect_null(strstr(json_get_string(result, "library"), "/cache/"));
}

Test(compiler, the_cache_keeps_to_its_bound) {
    expect_built(HOST, "int x;");
    Cache *cache = cache_new();
    cache_trim(cache, CACHE_LIMIT_BYTES);
    cr_expect(g_file_test(json_get_string(result, "library"), G_FILE_TEST_EXISTS));
    cache_trim(cache, 1);
    cr_expect_not(g_file_test(json_get_string(result, "library"), G_FILE_TEST_EXISTS));
    cache_free(cache);
}

Test(compiler, an_interrupt_or_a_cancellation_costs_one_build) {
    int interrupt[2];
    cr_assert(pipe(interrupt) == 0 && write(interrupt[1], "!", 1) == 1);
    cr_expect_null(build_finish(start(ARCH, KERNEL), interrupt[0], &err));
    cr_expect_eq(err.kind, ERROR_INTERRUPT);
    cr_expect_null(build_finish(start(HOST, "int x;"), interrupt[0], &err));
    expect_built(ARCH, "__global__ void first() {}");
    build_cancel(start(ARCH, "__global__ void cancelled() {}"));
    Build *other = start(ARCH, "__global__ void other() {}");
    expect_built(ARCH, KERNEL);
    cr_expect(output_has("ptx", "_Z4fillPi"));
    cr_assert(finish(other));
    cr_expect(output_has("ptx", "_Z5otherv"));
}

Test(compiler, preprocesses_for_either_side) {
    g_string_assign(unit.text,
                    "#if __CUDA_ARCH__ == 900\ndevice\n#elif __CUDACC__\nhost\n#endif\n");
    cr_assert(finish(compiler_start_preprocess(compiler, &unit, ARCH)), "%s", err.message);
    cr_expect_str_eq(json_get_string(result, "text"), "device\n");
    cr_assert(finish(compiler_start_preprocess(compiler, &unit, HOST)), "%s", err.message);
    cr_expect_str_eq(json_get_string(result, "text"), "host\n");
}

Test(compiler, names_a_missing_tool_and_its_remedy) {
    g_clear_pointer(&toolkit->nvrtc, g_free);
    expect_error(ARCH, KERNEL, "NVRTC.*CUDA_HOME");
    g_clear_pointer(&toolkit->host_compiler, g_free);
    expect_error(HOST, "int x;", "install g\\+\\+");
}

Test(compiler, a_warm_process_follows_each_change_of_flags) {
    static const char *const rows[][2] = {
        {"-DVALUE=11111", "11111"},        {"-DVALUE=22222", "22222"},
        {"--use_fast_math", "sin.approx"}, {"-G", ", debug"},
        {"-arch=sm_86", ".target sm_86"},  {"-std=c++20", "202002"},
        {"-maxrregcount=32", "201703"},    {"-Xptxas=-v,-O1", "201703"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        cr_assert(compiler_set_flags(compiler, (const char *[]){rows[i][0], NULL}, &err));
        expect_built(ARCH, "#ifndef VALUE\n#define VALUE __cplusplus\n#endif\n"
                           "__global__ void k(int *p, float *x) { *p = VALUE; *x = sinf(*x); }");
        cr_expect(output_has("ptx", rows[i][1]), "%s", rows[i][0]);
        cr_expect_eq(json_array_size(json_object_get(result, "kernels")), 1, "%s", rows[i][0]);
        g_autofree char *ptx = read_output("ptx");
        cr_expect(finish(compiler_start_assembly(compiler, ptx, ARCH)), "%s: %s", rows[i][0],
                  err.message);
    }
}

// The pass and the real assembler, which need no device. tests/cases/bounds.cases runs twins.
#include <criterion/criterion.h>
#include <unistd.h>

#include "kernel/cache/cache.h"
#include "kernel/compile/compiler.h"
#include "kernel/notebook/foresight.h"
#include "kernel/system/process.h"
#include "kernel/system/scratch.h"
#include "runtime/base/json.h"
#include "runtime/base/places.h"
#include "runtime/check/code/instrument.h"

static char *folder;
static Toolkit *toolkit;
static Compiler *compiler;
static json_t *places;
static PtxModule *module;
static Survey survey;
static Sites sites;
static Error err;

static void link_sibling(const char *name) {
    g_autofree char *link = process_sibling_path(name);
    g_autofree char *target = g_build_filename("..", name, NULL);
    cr_assert(symlink(target, link) == 0 || g_file_test(link, G_FILE_TEST_EXISTS));
}

static void set_up(void) {
    link_sibling("icuda");
    link_sibling("include");
    folder = g_dir_make_tmp("icuda-twin-XXXXXX", NULL);
    g_setenv("ICUDA_CACHE_DIR", folder, true);
    toolkit = toolkit_find();
    compiler = compiler_new(toolkit);
    places = json_object();
    places_add(places, "icuda@1", "In[1]", 0);
}

static void forget_twin(void) {
    if (!module)
        return;
    survey_clear(&survey);
    sites_clear(&sites);
    g_clear_pointer(&module, ptx_module_free);
}

static void tear_down(void) {
    forget_twin();
    compiler_free(compiler);
    toolkit_free(toolkit);
    json_decref(places);
    error_clear(&err);
    scratch_remove(folder);
}

TestSuite(twin, .init = set_up, .fini = tear_down);

// The twin of the kernel `k`.
static char *twin_of(const char *source, int arch) {
    g_autoptr(GString) headers = g_string_new("#include <assert.h>\n");
    g_autoptr(GString) text = g_string_new(NULL);
    json_auto_t *names = json_array();
    g_string_printf(text, "#line 1 \"icuda@1\"\n%s\n", source);
    Unit unit = {headers, text, places, names};
    json_auto_t *built = build_finish(compiler_start_device(compiler, &unit, arch), -1, &err);
    cr_assert_not_null(built, "%s", err.message);
    g_autofree char *ptx = NULL;
    cr_assert(g_file_get_contents(json_get_string(built, "ptx"), &ptx, NULL, NULL));
    forget_twin();
    cr_assert_not_null(module = ptx_parse(ptx, &err), "%s", err.message);
    survey = survey_kernel(module, ptx_find_function(module, "k"), places);
    sites = sites_new();
    return instrument_kernel(&survey, &(Instrumenting){.registers = 32}, &sites);
}

static void expect_to_assemble(const char *source, int first_arch) {
    static const int arches[] = {75, 80, 86, 89, 90};
    for (size_t i = 0; i < G_N_ELEMENTS(arches); i++) {
        if (arches[i] < first_arch)
            continue;
        g_autofree char *twin = twin_of(source, arches[i]);
        json_auto_t *built =
            build_finish(compiler_start_assembly(compiler, twin, arches[i]), -1, &err);
        cr_assert_not_null(built, "sm_%d: %.2000s", arches[i], err.message);
        g_autofree char *scout = instrument_scout(&survey, 32);
        json_auto_t *scouted =
            build_finish(compiler_start_assembly(compiler, scout, arches[i]), -1, &err);
        cr_assert_not_null(scouted, "scout for sm_%d: %.2000s", arches[i], err.message);
    }
}

static size_t count_sites(SiteKind kind, const char *variable) {
    size_t count = 0;
    for (guint i = 0; i < sites.all->len; i++) {
        const CheckSite *site = &g_array_index(sites.all, CheckSite, i);
        count += site->kind == kind && (!variable || strstr(site->origin.variable->name, variable));
    }
    return count;
}

Test(twin, assembles_with_every_space_calls_asserts_and_printing) {
    expect_to_assemble(
        "__constant__ float table[4];\n"
        "__device__ __noinline__ int get(int *p, int i) { return i > 9 ? get(p, p[i]) + 1 : p[i]; "
        "}\n"
        "__device__ int one(int *p) { return p[1]; }\n"
        "__device__ int two(int *p) { return p[2]; }\n"
        "__device__ int (*pick[2])(int *) = {one, two};\n"
        "extern \"C\" __global__ void __launch_bounds__(128, 2)\n"
        "k(int *p, float4 *v, char *c, double *d, short *s, int n) {\n"
        "    __shared__ int tile[32]; extern __shared__ float more[]; static int calls;\n"
        "    int own[8];\n"
        "    for (int i = 0; i < n; i++) own[i] = p[i] + table[i] + more[i] + c[i] + s[i];\n"
        "    tile[threadIdx.x] = own[n] + calls++; v[n] = v[0]; atomicAdd(d, 1.0);\n"
        "    __syncthreads(); assert(n > 3); if (n == 77) __trap();\n"
        "    while (atomicCAS(p, 0, 1)) __nanosleep(10);\n"
        "    int *heap = (int *)malloc(n); heap[1] = pick[n](p);\n"
        "    printf(\"%d\\n\", get(tile, n) + get(own, n) + get(heap, n));\n"
        "}",
        75);
    cr_expect(survey.traits.prints && survey.traits.uses_heap);
    cr_expect(survey.traits.uses_function_pointers);
    cr_expect_null(survey.traits.unchecked);
}

Test(twin, assembles_with_matrices_and_asynchronous_copies) {
    expect_to_assemble(
        "extern \"C\" __global__ void k(float *c, int n) {\n"
        "    __shared__ alignas(16) float tile[64]; float f[8];\n"
        "    unsigned to = __cvta_generic_to_shared(tile + n);\n"
        "    asm volatile(\"cp.async.ca.shared.global [%0], [%1], 16, %2;\" :: \"r\"(to), "
        "\"l\"(c), "
        "\"r\"(n));\n"
        "    asm volatile(\"{ .reg .pred p; setp.ne.s32 p, %2, 0; @!p cp.async.cg.shared.global "
        "[%0], [%1], 16, p; }\" :: \"r\"(to), \"l\"(c), \"r\"(n));\n"
        "    __hmma_m16n16k16_ld_c_f32(f, c, n, 0);\n"
        "    __hmma_m16n16k16_st_c_f32(c, f, 16, 1);\n"
        "}",
        80);
    cr_expect_eq(count_sites(SITE_VARIABLE, "tile"), 2);
    cr_expect_eq(count_sites(SITE_GLOBAL, NULL), 4);
}

Test(twin, leaves_an_unknown_access_alone_and_says_so) {
    expect_to_assemble("extern \"C\" __global__ void k(float *p, cudaTextureObject_t t) {\n"
                       "    *p = tex2D<float>(t, 1, 2); }",
                       90);
    cr_expect(g_str_has_prefix(survey.traits.unchecked, "tex.2d"));
    cr_expect_not(survey.traits.writes_unchecked || survey.traits.uses_heap);
}

Test(twin, keeps_only_what_the_kernel_reaches) {
    g_autofree char *twin =
        twin_of("__device__ int spare_table[9];\n"
                "__device__ __noinline__ int spare_helper(int i) { return spare_table[i]; }\n"
                "__global__ void spare_kernel(int *p) { *p = spare_helper(*p); }\n"
                "extern \"C\" __global__ void k(int *p) { *p = 1; }",
                90);
    cr_expect_null(strstr(twin, "spare"), "%s", twin);
    cr_expect_eq(sites.all->len, 1);
}

Test(twin, follows_a_shared_array_round_a_loop_but_not_through_a_choice_of_two) {
    g_free(twin_of("extern \"C\" __global__ void k(int *p, int n) {\n"
                   "    __shared__ int left[32], right[32];\n"
                   "    #pragma unroll 1\n"
                   "    for (int *at = left; n-- > 0; at += 3) *at = n;\n"
                   "    right[threadIdx.x] = 1; __syncthreads();\n"
                   "    *p = (*p ? left : right)[threadIdx.x]; }",
                   90));
    cr_expect_eq(count_sites(SITE_VARIABLE, "left"), 1);
    cr_expect_eq(count_sites(SITE_VARIABLE, "right"), 1);
    cr_expect_eq(count_sites(SITE_BLOCK, NULL), 1);
}

Test(twin, has_no_scout_where_an_instruction_needs_all_its_threads) {
    static const struct {
        const char *statement;
        bool may_leave;
    } rows[] = {
        {"__syncthreads(); *p = __syncthreads_or(*p) + __shfl_sync(~0u, *p, 1);", true},
        {"asm volatile(\"bar.sync 1, 64;\");", false},
        {"asm volatile(\"bar.arrive 1, 64;\");", false},
        {"float f[8]; __hmma_m16n16k16_ld_c_f32(f, (float *)p, 16, 0); *p = f[1];", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *source =
            g_strdup_printf("extern \"C\" __global__ void k(int *p) { %s }", rows[i].statement);
        g_free(twin_of(source, 80));
        cr_expect_eq(survey.may_leave_anywhere, rows[i].may_leave, "%s", rows[i].statement);
    }
}

static bool has_cached_cubin(void) {
    g_autofree char *builds = g_build_filename(folder, "icuda-builds", NULL);
    g_autoptr(GDir) listing = g_dir_open(builds, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, ".cubin"))
            return true;
    return false;
}

Test(twin, foreseen_from_a_draft_is_the_one_that_the_worker_asks_for, .timeout = 120) {
    const char *source =
        "extern \"C\" __global__ void __launch_bounds__(256) k(int *p) { p[*p] = 1; }";
    g_autoptr(GString) headers = g_string_new("#include <assert.h>\n");
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "#line 1 \"icuda@1\"\n%s\n", source);
    Unit unit = {headers, text, places, NULL};
    json_auto_t *draft = build_finish(compiler_start_draft(compiler, &unit, 90), -1, &err);
    cr_assert_not_null(draft, "%s", err.message);
    foresight_start_twins(compiler, draft, places);
    for (; !has_cached_cubin(); g_usleep(10000)) // Any start stores the builds that have ended.
        build_cancel(compiler_start_draft(compiler, &unit, 90));
    g_free(twin_of(source, 90));
    g_autofree char *scout =
        instrument_scout(&survey, instrument_registers(survey.program.entry, 10, false));
    Build *build = compiler_start_assembly(compiler, scout, 90);
    cr_expect_not(build_is_under_way(build));
    build_cancel(build);
}

// Slices, proofs, plans and twins, with the real compiler and assembler, which need no device.
// tests/cases/bounds.cases runs twins.
#include <criterion/criterion.h>
#include <unistd.h>

#include "kernel/compile/cache/cache.h"
#include "kernel/compile/compiler.h"
#include "kernel/notebook/preassembly.h"
#include "kernel/system/process.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/json.h"
#include "runtime/shared/places.h"
#include "runtime/shared/twin/instrument.h"
#include "runtime/shared/twin/plan.h"
#include "runtime/shared/twin/proof.h"
#include "runtime/shared/twin/screen_code.h"

static char *folder;
static Toolkit *toolkit;
static Compiler *compiler;
static json_t *places;
static PtxModule *module;
static KernelFacts *facts;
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
    facts_free(facts);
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

// Finds the facts of the kernel `k`.
static void read_kernel(const char *source, int arch) {
    g_autoptr(GString) headers = g_string_new("#include <assert.h>\n");
    g_autoptr(GString) text = g_string_new(NULL);
    json_auto_t *names = json_array();
    g_string_printf(text, "#line 1 \"icuda@1\"\n%s\n", source);
    Unit unit = {.headers = headers, .text = text, .places = places, .names = names};
    json_auto_t *built = build_finish(compiler_start_device(compiler, &unit, arch), -1, &err);
    cr_assert_not_null(built, "%s", err.message);
    g_autofree char *ptx = NULL;
    cr_assert(g_file_get_contents(json_get_string(built, "ptx"), &ptx, NULL, NULL));
    forget_twin();
    cr_assert_not_null(module = ptx_parse(ptx, &err), "%s", err.message);
    facts = facts_new(module, ptx_find_function(module, "k"), places);
    sites = sites_new();
}

static char *write_twin(SliceKind kind, int registers) {
    g_autoptr(Slice) slice = slice_new(facts, kind, 0);
    sites_clear(&sites);
    sites = sites_new();
    return instrument_kernel(slice, registers, &sites);
}

static char *twin_of(const char *source, int arch) {
    read_kernel(source, arch);
    return write_twin(SLICE_WHOLE, 32);
}

static void expect_to_assemble(const char *source, int first_arch) {
    static const int arches[] = {75, 80, 90};
    for (size_t i = 0; i < G_N_ELEMENTS(arches); i++) {
        if (arches[i] < first_arch)
            continue;
        read_kernel(source, arches[i]);
        for (SliceKind kind = SLICE_ADDRESSES; kind <= SLICE_WHOLE; kind++) {
            if (kind == SLICE_SCREEN && !screen_code_suits(facts))
                continue;
            g_autofree char *twin = write_twin(kind, 32);
            json_auto_t *built =
                build_finish(compiler_start_assembly(compiler, twin, arches[i]), -1, &err);
            cr_assert_not_null(built, "sm_%d, kind %d: %.2000s", arches[i], kind, err.message);
        }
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
    cr_expect(facts->prints && facts->uses_heap);
    cr_expect_null(facts->gap);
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

Test(twin, assembles_with_clusters_and_bulk_copies) {
    expect_to_assemble(
        "extern \"C\" __global__ void k(int *p, int n) {\n"
        "    extern __shared__ __align__(1024) int tile[]; __shared__ long ready;\n"
        "    unsigned at = __cvta_generic_to_shared(tile + n), r;\n"
        "    unsigned bar = __cvta_generic_to_shared(&ready);\n"
        "    asm volatile(\"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[%0], [%1], %2, [%3];\" :: \"r\"(at), \"l\"(p), \"r\"(n), \"r\"(bar));\n"
        "    asm volatile(\"ldmatrix.sync.aligned.x1.m8n8.shared.b16 {%0}, [%1];\" : \"=r\"(r) : "
        "\"r\"(at));\n"
        "    p[r] = *(int *)__cluster_map_shared_rank(tile + n, n);\n"
        "}",
        90);
    cr_expect_gt(count_sites(SITE_RANK, NULL), 0);
    cr_expect_null(facts->gap);
}

Test(twin, keeps_what_addresses_depend_on_and_no_more) {
    static const struct {
        const char *body;
        bool reads, copies, polls;
    } rows[] = {
        {"a[t] = b[t] * 3 + a[t];", false, false, false},
        {"a[t] = a[b[t]];", true, false, false},
        {"if (b[t]) a[t] = 1;", true, false, false},
        {"a[b[t]++] = 1;", true, false, false},
        {"a[atomicAdd(b, 1)] = 1;", true, true, false},
        {"b[t] = t; __syncthreads(); a[b[0]] = 1;", true, true, false},
        {"while (!*(volatile int *)b) {} a[*(volatile int *)b] = 1;", true, false, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *source = g_strdup_printf(
            "extern \"C\" __global__ void k(int *a, int *b) { int t = threadIdx.x; %s }",
            rows[i].body);
        read_kernel(source, 80);
        g_autoptr(Slice) slice = slice_new(facts, SLICE_ADDRESSES, 0);
        cr_expect_eq(slice->reads != 0, rows[i].reads, "%s", rows[i].body);
        cr_expect_eq((slice->fed & slice->feeding) != 0, rows[i].copies, "%s", rows[i].body);
        cr_expect_eq(slice->polls, rows[i].polls, "%s", rows[i].body);
    }
}

static bool survey_digits(void *state G_GNUC_UNUSED, Survey survey G_GNUC_UNUSED,
                          Bounds part G_GNUC_UNUSED, Range *contents) {
    *contents = range_between(0, 9);
    return true;
}

// Of 4 blocks of 64 threads, on an array of `length` ints.
static bool is_proven(int n, uint64_t length) {
    g_autoptr(Slice) slice = slice_new(facts, SLICE_BOUNDS, 0);
    Prover *prover = prover_new(proof_code_new(slice));
    uint64_t address = UINT64_C(1) << 44;
    Bounds bounds[SOURCES_MAX] = {{address, address + length * sizeof(int)}};
    ProofLaunch launch = {{4, 1, 1},        {64, 1, 1},   1, 0, (void *[]){&address, &n},
                          .bounds = bounds, survey_digits};
    ProofOutcome outcome = prover_run(prover, &launch, 1 << 18);
    prover_free(prover);
    return outcome == PROOF_HOLDS;
}

Test(twin, a_proof_holds_for_the_shortest_array_that_fits_and_no_shorter) {
    static const struct {
        const char *body;
        int n;
        uint64_t length;
    } rows[] = {
        {"if (i < n) a[i] = 1;", 200, 200},
        {"if (i <= n) a[i] = 1;", 200, 201},
        {"for (; i < n; i += blockDim.x * gridDim.x) a[i] += 1;", 100000, 100000},
        {"if (i > 0 && i < n - 1) a[i] = a[i - 1] + a[i + 1];", 250, 250},
        {"for (int j = 0; j < n; j++) a[i * n + j] = j;", 7, 256 * 7},
        {"a[(int)(i * 2.5f) & n] = 1;", 511, 512},
        {"a[i % n] = 1;", 10, 10},
        {"for (; i < n; i += blockDim.x * gridDim.x) a[i] += 1;", 1 << 30, 1 << 30},
        {"for (size_t j = i; j < n; j += blockDim.x * gridDim.x) a[j + 1] = 1;", 1 << 30,
         (1 << 30) + 1},
        {"for (int j = n - i; j >= 0; j -= blockDim.x * gridDim.x) a[j] = 1;", 1 << 30,
         (1 << 30) + 1},
        {"for (int j = 0, at = i; j < n; j += blockDim.x, at += 3) a[at] = 1;", 6400, 256 + 3 * 99},
        {"for (int j = 0; j < n; j += blockDim.x) a[j + threadIdx.x] = 1;", 1 << 30, 1 << 30},
        {"a[a[i] * n] = 1;", 100, 901},
        {"((int4 *)a)[i + n].w = 1;", 1, 257 * 4},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *source =
            g_strdup_printf("extern \"C\" __global__ void k(int *a, int n) {\n"
                            "    int i = blockIdx.x * blockDim.x + threadIdx.x; %s }",
                            rows[i].body);
        read_kernel(source, 80);
        cr_expect(is_proven(rows[i].n, rows[i].length), "%s", rows[i].body);
        cr_expect_not(is_proven(rows[i].n, rows[i].length - 1), "%s", rows[i].body);
    }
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
    Unit unit = {.headers = headers, .text = text, .places = places};
    json_auto_t *draft = build_finish(compiler_start_ptx(compiler, &unit, 90), -1, &err);
    cr_assert_not_null(draft, "%s", err.message);
    preassembly_start_twins(compiler, draft, places);
    for (; !has_cached_cubin(); g_usleep(10000)) // Any start stores the builds that have ended.
        build_cancel(compiler_start_ptx(compiler, &unit, 90));
    read_kernel(source, 90);
    g_autofree char *twin =
        write_twin(SLICE_ADDRESSES, instrument_registers(facts->program.entry, 10, false));
    Build *build = compiler_start_assembly(compiler, twin, 90);
    cr_expect_not(build_is_under_way(build));
    build_cancel(build);
}

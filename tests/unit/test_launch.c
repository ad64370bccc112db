#include <criterion/criterion.h>
#include <cuda_runtime_api.h>
#include <inttypes.h>

#include "kernel/display/launches.h"
#include "runtime/api/api.h"
#include "runtime/api/launches.h"
#include "runtime/check/check_clock.h"
#include "runtime/launch/module.h"
#include "runtime/launch/stubs.h"
#include "runtime/launch/timing.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/json.h"
#include "tests/unit/fake_launcher.h"

TestSuite(launch, .init = fake_launcher_install);

static const char stub = 0;
static const cudaStream_t other_stream = (cudaStream_t)0x1000;

static Module *open_module(const char *ptx, const ModuleVariable *variable, Error *err) {
    ModuleSpec spec = fake_module(ptx);
    spec.variables.at = variable;
    spec.variables.count = variable != NULL;
    return module_open(&spec, (CodeOrigin){0}, err);
}

static void define(const char *ptx, const char *symbol) {
    stubs_add(open_module(ptx, NULL, &(Error){0}), symbol, &stub);
}

static void launch_with(unsigned blocks, size_t shared_bytes, cudaStream_t stream, size_t bytes) {
    long argument = 0;
    __cudaPushCallConfiguration((dim3){blocks, 1, 1}, (dim3){32, 1, 1}, shared_bytes, stream);
    icuda_launch(&stub, NULL, (void *[]){&argument}, &bytes, 1);
}

static void launch(unsigned blocks) {
    launch_with(blocks, 0, NULL, sizeof(int));
}

// As they are published.
static json_t *take_rows(void) {
    g_auto(Store) store = {0};
    LaunchTable table;
    cr_assert(api_take_launches(&table, &store));
    json_auto_t *bundle = launches_render(&table, -1, "%%check");
    const json_t *ours = json_object_get(json_object_get(bundle, "metadata"), "icuda");
    return json_incref(json_object_get(ours, "launches"));
}

static void expect_launch_error(const char *words) {
    Error err = {0};
    cr_assert_not(api_end_cell(&err));
    cr_expect_eq(err.kind, ERROR_LAUNCH);
    cr_expect_not_null(strstr(err.message, words), "got: %s", err.message);
    cr_expect_eq(fake_launcher.launches, 0);
    error_clear(&err);
}

Test(launch, the_table_has_a_row_for_each_geometry_with_the_kernels_own_median) {
    define("", "_Z5saxpyi");
    const float times_us[] = {500, 125, 250};
    for (size_t i = 0; i < G_N_ELEMENTS(times_us); i++) {
        fake_launcher.kernel_us = times_us[i];
        launch(4);
    }
    launch(8);
    json_auto_t *rows = take_rows();
    json_auto_t *expected = json_loads(
        "{\"kernel\": \"saxpy\", \"count\": 3, \"grid\": [4, 1, 1], \"block\": [32, 1, 1],"
        " \"median_us\": 250.0, \"spread_us\": 187.5, \"device\": 0, \"checked\": 0}",
        0, NULL);
    cr_expect_eq(json_array_size(rows), 2);
    cr_expect(json_equal(json_array_get(rows, 0), expected));
    cr_expect_not(api_take_launches(&(LaunchTable){0}, &(Store){0}));
}

Test(launch, code_for_an_earlier_generation_is_assembled_for_the_device) {
    ModuleSpec spec = fake_module("// old");
    spec.arch = 75;
    stubs_add(module_open(&spec, (CodeOrigin){0}, &(Error){0}), "k", &stub);
    launch(1);
    cr_expect_str_eq(fake_launcher.assembled, "// old");
    cr_expect_eq(fake_launcher.launches, 1);
}

Test(launch, a_long_loop_is_counted_exactly_and_sampled_fairly) {
    enum { LAUNCHES = 100000 };
    define("", "k");
    for (int i = 0; i < LAUNCHES; i++) {
        fake_launcher.kernel_us = i < LAUNCHES / 10 ? 1000 : 125;
        launch(1);
    }
    json_auto_t *rows = take_rows();
    cr_expect_eq(json_get_int(json_array_get(rows, 0), "count"), LAUNCHES);
    cr_expect_eq(json_get_number(json_array_get(rows, 0), "median_us"), 125);
    cr_expect_lt(fake_launcher.event_records, LAUNCHES / 100);
}

Test(launch, endless_geometries_keep_the_table_and_the_events_bounded) {
    define("", "k");
    for (unsigned i = 0; i < 50000; i++)
        launch(1 + i % 5000);
    json_auto_t *rows = take_rows();
    int64_t total = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        total += json_get_int(json_array_get(rows, i), "count");
    cr_expect_eq(total, 50000);
    cr_expect_eq(json_array_size(rows), TIMING_MAX_ROWS + 1);
    cr_expect(json_get_bool(json_array_get(rows, TIMING_MAX_ROWS), "varied"));
    cr_expect_gt(json_get_number(json_array_get(rows, 0), "median_us"), 0);
    cr_expect_lt(fake_launcher.events, 5000);
}

Test(launch, a_handle_that_is_registered_again_launches_its_new_kernel) {
    define("", "first");
    launch(1);
    launch(1);
    define("", "second");
    launch(1);
    json_auto_t *rows = take_rows();
    cr_expect_eq(json_get_int(json_array_get(rows, 0), "count"), 2);
    cr_expect_str_eq(json_get_string(json_array_get(rows, 1), "kernel"), "second");
}

Test(launch, a_kernels_first_in_each_cell_is_gated_unless_the_cell_has_a_stopwatch) {
    define("", "k");
    for (int cell = 1; cell <= 2; cell++) {
        api_begin_cell();
        launch(1);
        launch(2);
        cr_expect_eq(fake_launcher.host_calls, cell);
    }
    api_begin_cell();
    check_clock_read(CLOCK_MONOTONIC, &(struct timespec){0});
    launch(1);
    cr_expect_eq(fake_launcher.host_calls, 2);
}

Test(launch, captured_launches_and_our_own_are_not_timed) {
    define("", "k");
    fake_launcher.capturing = true;
    launch_with(1, 0, other_stream, sizeof(int));
    define("", "_Z14__icuda_fill_3IiEvT_");
    launch(1);
    cr_expect_eq(fake_launcher.launches, 2);
    cr_expect_eq(fake_launcher.event_records, 0);
    cr_expect_not(api_take_launches(&(LaunchTable){0}, &(Store){0}));
}

Test(launch, one_that_cannot_start_says_why_and_where) {
    define("", "k");
    launch_with(1, 0, NULL, sizeof(long));
    expect_launch_error("argument 1 has 8 bytes on the host and 4 on the device");
    launch(0);
    expect_launch_error("at least 1\n  In[1]:2");
    icuda_launch(&stub, NULL, NULL, NULL, 0);
    expect_launch_error("without <<<");
    define("", "absent");
    launch(1);
    expect_launch_error("no device code");
    cr_expect_not(api_take_launches(&(LaunchTable){0}, &(Store){0}));
}

Test(launch, a_kernels_attribute_outlasts_its_module) {
    define("// one cell", "k");
    launch_with(1, 100000, NULL, sizeof(int));
    expect_launch_error("cudaFuncSetAttribute");
    cudaFuncSetAttribute(&stub, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000);
    define("// the next", "k");
    launch_with(1, 100000, NULL, sizeof(int));
    cr_expect_eq(cudaGetLastError(), cudaSuccess);
    cr_expect_eq(fake_launcher.launches, 1);
}

// Device variables

static const ModuleVariable *variable(Space space, bool is_fresh) {
    static ModuleVariable only = {"v", .symbol = "v"};
    only.space = space;
    only.is_fresh = is_fresh;
    return &only;
}

static unsigned char *define_variable(const char *ptx, Space space, bool fresh) {
    Error err = {0};
    Module *module = open_module(ptx, variable(space, fresh), &err);
    cr_assert_not_null(module, "got: %s", err.message);
    stubs_add(module, "k", &stub);
    return (unsigned char *)module_variable_address(module, "v");
}

static const char global_ptx[] = ".global .b8 v[16]; .entry k() { mov.u64 %rd1, v; }";

Test(launch, a_variable_keeps_its_value_until_it_is_declared_again) {
    unsigned char *v = define_variable(global_ptx, SPACE_GLOBAL, true);
    g_autofree char *use = g_strdup_printf("%%rd1, 0x%" PRIx64 ";", (uint64_t)v);
    cr_expect_not_null(strstr(fake_launcher.assembled, use));
    cr_expect_eq(v[15], FAKE_INITIAL_BYTE);
    v[15] = 42;
    cr_expect_eq(define_variable(".global .b8 v[16]; // edited", SPACE_GLOBAL, false), v);
    cr_expect_eq(v[15], 42);
    cr_expect_eq(define_variable(global_ptx, SPACE_GLOBAL, true), v);
    cr_expect_eq(v[15], FAKE_INITIAL_BYTE);
    cr_expect_eq(fake_launcher.modules, 2);
    cr_expect_eq(cudaFree(v), cudaErrorInvalidValue);
}

Test(launch, a_variable_whose_size_has_changed_is_lost_until_it_is_declared_again) {
    define_variable(global_ptx, SPACE_GLOBAL, true);
    Error err = {0};
    cr_expect_null(open_module(".global .b8 v[32];", variable(SPACE_GLOBAL, false), &err));
    cr_expect_eq(err.kind, ERROR_LOST_VALUE);
    error_clear(&err);
    unsigned char *v = define_variable(".global .b8 v[32];", SPACE_GLOBAL, true);
    cr_expect_eq(v[31], 0);
    module_forget_variable("v");
    cr_expect_null(memory_find((uint64_t)v));
}

Test(launch, a_managed_variable_that_has_gone_is_lost_and_not_reset) {
    unsigned char *v = define_variable(global_ptx, SPACE_MANAGED, true);
    cr_expect_eq(define_variable(global_ptx, SPACE_MANAGED, true), v);
    Error err = {0};
    memory_free((uint64_t)v, 0, &err);
    cr_expect_null(open_module(".global .b8 v[16];", variable(SPACE_MANAGED, false), &err));
    cr_expect_eq(err.kind, ERROR_LOST_VALUE);
    error_clear(&err);
}

Test(launch, each_device_has_its_own_variable) {
    unsigned char *v = define_variable(global_ptx, SPACE_GLOBAL, true), first = 1, second = 0;
    cudaMemcpyToSymbol(v, &first, 1, 0, cudaMemcpyHostToDevice);
    cudaSetDevice(1);
    cudaMemcpyFromSymbol(&second, v, 1, 0, cudaMemcpyDeviceToHost);
    cr_expect_eq(v[0], 1);
    cr_expect_eq(second, FAKE_INITIAL_BYTE);
    cr_expect_eq(cudaMemcpyToSymbol("v", &first, 1, 0, cudaMemcpyDefault), cudaErrorInvalidSymbol);
}

Test(launch, a_constant_is_copied_into_a_module_only_when_it_is_stale) {
    unsigned char *v = define_variable(".const .b8 v[16];", SPACE_CONSTANT, true), value = 42;
    cudaMemcpyToSymbol(v, &value, 1, 3, cudaMemcpyHostToDevice);
    define_variable(".const .b8 v[16]; // edited", SPACE_CONSTANT, false);
    launch(1);
    cr_expect_eq(fake_launcher.own_copy[3], 42);
    int copies = fake_launcher.copies;
    launch(1);
    cr_expect_eq(fake_launcher.copies, copies);
    launch_with(1, 0, other_stream, sizeof(int));
    cr_expect_eq(fake_launcher.copies, copies + 1);
    define_variable(".const .b8 v[16]; // edited", SPACE_CONSTANT, true);
    launch(1);
    cr_expect_eq(fake_launcher.own_copy[3], FAKE_INITIAL_BYTE);
    cr_expect_null(fake_launcher.assembled);
}

Test(launch, a_constant_written_through_its_address_reaches_the_next_launch) {
    void *address;
    cudaGetSymbolAddress(&address, define_variable(".const .b8 v[16];", SPACE_CONSTANT, true));
    launch(1);
    *(char *)address = 9;
    launch(1);
    cr_expect_eq(fake_launcher.own_copy[0], 9);
}

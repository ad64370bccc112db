// CUPTI's records, from a mock that lays them out at the offsets of NVIDIA's header.
#include <criterion/criterion.h>

#include "runtime/device/gpu/cupti.h"
#include "runtime/launch/timing.h"

enum { RECORD_BYTES = 216, KERNEL = 10, COPY = 1, MULTIPLE_SUBSCRIBERS = 39, NO_MORE = 12 };

static const uint64_t now_ns = UINT64_C(1800000000000000000);

static struct {
    uint32_t version;
    bool is_taken, is_subscribed, is_enabled, is_finalized;
    CuptiBufferRequest *request;
    CuptiBufferReturn *give;
    uint8_t *buffer;
    size_t bytes, used;
} mock = {.version = 130001};

static int get_version(uint32_t *version) {
    *version = mock.version;
    return 0;
}

static int subscribe(void **subscriber G_GNUC_UNUSED, CuptiCallback *callback G_GNUC_UNUSED,
                     void *data G_GNUC_UNUSED) {
    mock.is_subscribed = !mock.is_taken;
    return mock.is_taken ? MULTIPLE_SUBSCRIBERS : 0;
}

static int unsubscribe(void *subscriber G_GNUC_UNUSED) {
    return mock.is_subscribed = false;
}

static int finalize(void) {
    mock.is_finalized = true;
    return 0;
}

static int get_timestamp(uint64_t *time_ns) {
    *time_ns = now_ns;
    return 0;
}

static int register_callbacks(CuptiBufferRequest *request, CuptiBufferReturn *give) {
    mock.request = request;
    mock.give = give;
    return 0;
}

static int enable(int kind) {
    mock.is_enabled = kind == KERNEL;
    return 0;
}

static int disable(int kind) {
    mock.is_enabled &= kind != KERNEL;
    return 0;
}

static int flush(uint32_t flags G_GNUC_UNUSED) {
    if (mock.buffer)
        mock.give(NULL, 0, g_steal_pointer(&mock.buffer), mock.bytes, mock.used);
    mock.used = 0;
    return 0;
}

static int next_record(uint8_t *buffer, size_t valid_bytes, void **record) {
    uint8_t *next = *record ? (uint8_t *)*record + RECORD_BYTES : buffer;
    *record = next;
    return next < buffer + valid_bytes ? 0 : NO_MORE;
}

static void set_up(void) {
    cupti_use_functions(&(CuptiFunctions){get_version, subscribe, unsubscribe, finalize,
                                          get_timestamp, NULL, register_callbacks, enable, disable,
                                          flush, next_record});
}

TestSuite(cupti, .init = set_up);

static void record(uint32_t kind, const char *name, uint64_t start_ns, uint64_t length_ns,
                   uint32_t graph) {
    if (!mock.buffer)
        mock.request(&mock.buffer, &mock.bytes, &(size_t){0});
    uint8_t *at = memset(mock.buffer + mock.used, 0xee, RECORD_BYTES);
    mock.used += RECORD_BYTES;
    memcpy(at, &kind, 4);
    memcpy(at + 16, (uint64_t[]){start_ns, start_ns + length_ns}, 16);
    memcpy(at + 40, (uint32_t[]){1, 5, 7, 8, 4, 2, 128, 3, 1}, 36); // Device to block.
    memcpy(at + 104, &name, 8);
    memcpy(at + 144, &(uint64_t){(uint64_t)graph << 32}, 8);
    memcpy(at + 156, &graph, 4);
}

static LibraryKernel last;
static int heard;

static void hear(const LibraryKernel *kernel) {
    last = *kernel;
    heard++;
}

Test(cupti, reads_a_kernel_and_passes_over_what_is_no_librarys) {
    double before_us = (double)g_get_monotonic_time();
    cupti_note_own_kernel("saxpy");
    cupti_start(hear);
    double after_us = (double)g_get_monotonic_time() + 1;
    record(KERNEL, "sgemm", now_ns + 9000000, 2500, 0);
    record(KERNEL, "saxpy", now_ns, 1000, 0);
    record(KERNEL, "node", now_ns, 1000, 3);
    record(KERNEL, "untimed", 0, 0, 0);
    record(KERNEL, NULL, now_ns, 1000, 0);
    record(COPY, "copy", now_ns, 1000, 0);
    cupti_flush();
    cr_assert_eq(heard, 1);
    cr_expect_str_eq(last.symbol, "sgemm");
    cr_expect(last.device == 1 && last.stream_id == 7);
    cr_expect(last.grid.x == 8 && last.grid.z == 2 && last.block.x == 128 && last.block.y == 3);
    cr_expect_float_eq(last.duration_us, 2.5, 1e-9);
    cr_expect(last.start_us >= before_us + 9000 && last.start_us <= after_us + 9000);
}

Test(cupti, gives_rows_with_short_names_and_medians) {
    static const char long_name[] =
        "sm90_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize128x128x8_stage3";
    cupti_start(timing_add_library_kernel);
    for (uint64_t length_ns = 1000; length_ns <= 100000; length_ns *= 10)
        record(KERNEL, "_Z4scalIfEvPT_", now_ns, length_ns, 0);
    record(KERNEL, long_name, now_ns, 1000, 0);
    cupti_stop(true);
    g_auto(Store) store = {0};
    LaunchTable table = {0};
    timing_take(&table, &store);
    cr_assert_eq(table.launches.count, 2);
    const LaunchRow *rows = table.launches.at;
    cr_expect_str_eq(rows[0].kernel, "scal<float>");
    cr_expect(rows[0].library && rows[0].count == 3 && rows[0].grid[1] == 4);
    cr_expect_float_eq(rows[0].median_us, 10, 1e-6);
    cr_expect(strlen(rows[1].kernel) == 60 && g_str_has_suffix(rows[1].kernel, "..."));
}

Test(cupti, leaves_another_subscriber_alone) {
    mock.is_taken = true;
    cupti_start(hear);
    cr_expect_not(cupti_is_tracing() || mock.is_enabled);
    cupti_stop(true);
    cr_expect_not(mock.is_finalized);
}

Test(cupti, detaches_only_where_that_is_safe) {
    const struct {
        uint32_t version;
        bool may_detach, detaches;
    } rounds[] = {{23, true, false}, {130001, false, false}, {24, true, true}};
    for (size_t i = 0; i < G_N_ELEMENTS(rounds); i++) {
        mock.version = rounds[i].version;
        cupti_start(hear);
        cr_expect(mock.is_enabled && mock.is_subscribed);
        cupti_stop(rounds[i].may_detach);
        cr_expect_not(mock.is_enabled || mock.is_subscribed);
        cr_expect_eq(mock.is_finalized, rounds[i].detaches);
    }
}

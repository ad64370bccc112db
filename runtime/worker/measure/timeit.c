// %timeit: measures a statement, and sends the figures with this device's peaks.
#include "runtime/include/host/icuda/timeit.h"

#include <math.h>

#include "runtime/arrays/preview/show.h"
#include "runtime/base/running.h"
#include "runtime/device/device.h"
#include "runtime/shared/json.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/measure/host_effects.h"
#include "runtime/worker/measure/measure.h"

// 0 if the device does not tell, which leaves the peak out.
static double attribute(enum cudaDeviceAttr which) {
    const Device *device = device_if_open();
    int value = 0;
    return device->attribute(device->current(), which, &value) ? 0 : value;
}

// Clock rates are in kHz, and memory moves data on both edges.
static double peak_bytes_per_s(void) {
    return 2 * 1e3 * attribute(cudaDevAttrMemoryClockRate) *
           attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
}

// A fused multiply-add counts as two. The widths are those of the CUDA programming guide's table of
// instruction throughput.
static double peak_flops_per_s(void) {
    int arch = (int)(10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                     attribute(cudaDevAttrComputeCapabilityMinor));
    int lanes = arch <= 80 ? 64 : 128;
    return 2 * 1e3 * attribute(cudaDevAttrClockRate) * lanes *
           attribute(cudaDevAttrMultiProcessorCount);
}

static bool check_amount(const char *option, IcudaAmount amount, Error *err) {
    return !amount.is_given || (amount.value > 0 && isfinite(amount.value)) ||
           error_set(err, ERROR_USAGE, "%%timeit: %s must be finite and above 0, not %g", option,
                     amount.value);
}

static json_t *describe(const IcudaTimeit *options, const Measurement *result) {
    return json_pack("{s:s, s:f, s:f, s:f, s:i, s:b, s:b, s:b, s:f, s:f, s:f, s:f}", "kind",
                     "timeit", "median_us", result->median_us, "min_us", result->min_us, "noise",
                     result->noise, "runs", (int)result->runs, "warm", options->is_warm, "on_cpu",
                     result->on_cpu, "includes_host", result->includes_host, "bytes",
                     options->bytes.value, "flops", options->flops.value, "peak_bytes",
                     result->on_cpu ? 0 : peak_bytes_per_s(), "peak_flops",
                     result->on_cpu ? 0 : peak_flops_per_s());
}

typedef struct {
    void (*run)(void *context);
    void *context;
    HostEffects *effects;
} Timed;

static void run_timed(void *context) {
    const Timed *timed = context;
    timed->run(timed->context);
}

static void undo_timed(void *timed) {
    host_effects_undo(((Timed *)timed)->effects);
}

static json_t *list_names(const GPtrArray *names) {
    json_t *list = json_array();
    for (guint i = 0; i < names->len; i++)
        json_array_append_new(list, json_text(names->pdata[i]));
    return list;
}

static bool time_and_show(const IcudaTimeit *options, Timed timed, Frame frame, Error *err) {
    g_autoptr(HostEffects) effects = timed.effects =
        host_effects_new(this_cell.library, this_cell.spec);
    g_autoptr(GPtrArray) stayed = g_ptr_array_new(), pointers = g_ptr_array_new();
    MeasureRequest request = {.run = run_timed,
                              .context = &timed,
                              .frame = frame,
                              .stayed = stayed,
                              .reset = undo_timed,
                              .is_warm = options->is_warm,
                              .tables_first_run = true};
    Measurement result = {0};
    if (running_try(host_effects_save, effects, err))
        measure_code(&request, &result, err);
    Error later = {0};
    guard_hold_interrupts(true);
    running_try(host_effects_finish, effects, err->kind ? &later : err);
    guard_hold_interrupts(false);
    error_clear(&later);
    if (err->kind)
        return false;
    host_effects_list(effects, stayed, pointers);
    json_t *figures = describe(options, &result);
    json_object_set_new(figures, "stayed", list_names(stayed));
    json_object_set_new(figures, "pointers", list_names(pointers));
    return show_display(figures, err);
}

void icuda_timeit(const IcudaTimeit *options, void (*run)(void *context), void *context,
                  size_t context_bytes, void *frame) {
    Frame callers = {__builtin_dwarf_cfa(), frame, context, context_bytes / sizeof(uintptr_t)};
    callers.high = MAX(callers.high, callers.low);
    Error err = {0};
    if (!check_amount("--bytes", options->bytes, &err) ||
        !check_amount("--flops", options->flops, &err) ||
        !time_and_show(options, (Timed){run, context, NULL}, callers, &err))
        running_fail(&err);
}

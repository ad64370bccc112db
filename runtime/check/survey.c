#include "runtime/check/survey.h"

#include "runtime/device/device.h"
#include "runtime/device/stream_table.h"
#include "runtime/shared/numbers.h"

enum { BLOCK_THREADS = 256, MOST_BLOCKS = 2048, LOADS_AT_ONCE = 8 };

#define SIGN_BIT (UINT64_C(1) << 63)

static const char heading[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                              ".visible .global .align 8 .u64 extremes[2];\n"
                              ".visible .entry survey(.param .u64 p0, .param .u64 p1)\n{\n"
                              ".reg .pred p; .reg .b32 n, m, k;\n"
                              ".reg .b64 at, last, step, from, a, least, most;\n";

// Both are kept as unsigned maxima, which start from zero. Few threads have anything to add.
static const char ending[] = "xor.b64 most, most, 0x8000000000000000;\n"
                             "xor.b64 least, least, 0x7fffffffffffffff;\n"
                             "ld.volatile.global.u64 a, [extremes]; setp.gt.u64 p, least, a;\n"
                             "@p red.global.max.u64 [extremes], least;\n"
                             "ld.volatile.global.u64 a, [extremes+8]; setp.gt.u64 p, most, a;\n"
                             "@p red.global.max.u64 [extremes+8], most;\n"
                             "ret;\n}\n";

// Leaves in every lane what `operation` makes of all the warp's `name`.
static void put_warp_reduction(const char *name, const char *operation, GString *out) {
    for (int lanes = 16; lanes; lanes /= 2)
        g_string_append_printf(out,
                               "mov.b64 {n, m}, %s; shfl.sync.bfly.b32 n, n, %d, 31, -1;\n"
                               "shfl.sync.bfly.b32 m, m, %d, 31, -1; mov.b64 a, {n, m};\n"
                               "%s.s64 %s, %s, a;\n",
                               name, lanes, lanes, operation, name, name);
}

// Its parameters are the addresses of the first number and the last.
static char *write_kernel(unsigned bits) {
    GString *out = g_string_new(heading);
    g_string_append_printf(out,
                           ".reg .s%u value, low, high;\n"
                           "ld.param.u64 at, [p0]; ld.param.u64 last, [p1];\n"
                           "mov.u32 n, %%ctaid.x; mov.u32 m, %%ntid.x; mov.u32 k, %%tid.x;\n"
                           "mad.lo.u32 n, n, m, k; mad.wide.u32 at, n, %u, at;\n"
                           "mov.u32 n, %%nctaid.x; mul.lo.u32 n, n, m; mul.wide.u32 step, n, %u;\n"
                           "ld.global.s%u low, [last]; mov.s%u high, low;\nnext:\n",
                           bits, bits / 8, bits / 8, bits, bits);
    for (int i = 0; i < LOADS_AT_ONCE; i++)
        g_string_append_printf(out,
                               "min.u64 from, at, last; add.u64 at, at, step;\n"
                               "ld.global.s%u value, [from];\n"
                               "min.s%u low, low, value; max.s%u high, high, value;\n",
                               bits, bits, bits);
    g_string_append_printf(out,
                           "setp.lt.u64 p, at, last; @p bra next;\n"
                           "cvt.s64.s%u least, low; cvt.s64.s%u most, high;\n",
                           bits, bits);
    put_warp_reduction("least", "min", out);
    put_warp_reduction("most", "max", out);
    g_string_append(out, "mov.u32 n, %laneid; setp.ne.u32 p, n, 0; @p ret;\n");
    return g_string_free(g_string_append(out, ending), false);
}

typedef struct {
    DeviceKernel *kernel;
    uint64_t extremes;
} Surveyor;

static bool load(Surveyor *surveyor, unsigned bits, int arch) {
    const Device *device = device_if_open();
    g_autofree char *text = write_kernel(bits);
    DeviceModule *module;
    size_t bytes;
    Error ignored = {0}; // The launch gets a twin instead.
    bool ok = !device_assemble(&(DeviceCode){.ptx = text}, arch, &module, &ignored) &&
              !device->module_global(module, "extremes", &surveyor->extremes, &bytes) &&
              !device->module_kernel(module, "survey", &surveyor->kernel);
    error_clear(&ignored);
    return ok;
}

bool survey_array(Bounds part, unsigned bits, int arch, cudaStream_t stream, Range *contents) {
    static Surveyor surveyors[DEVICE_MAX_COUNT][2];
    const Device *device = device_if_open();
    Surveyor *surveyor = &surveyors[device->current()][bits == 64];
    uint64_t width = bits / 8, count = (part.end - part.begin) / width, extremes[2];
    uint64_t first = part.begin, last = first + (count - 1) * width;
    if (!count || first % width || (!surveyor->kernel && !load(surveyor, bits, arch)))
        return false;
    uint64_t blocks = MIN(divide_up(count, (uint64_t)BLOCK_THREADS * LOADS_AT_ONCE), MOST_BLOCKS);
    DeviceLaunch launch = {surveyor->kernel,
                           {(unsigned)blocks, 1, 1},
                           {BLOCK_THREADS, 1, 1},
                           .stream = stream,
                           (void *[]){&first, &last}};
    if (device->fill((void *)surveyor->extremes, 0, sizeof extremes, stream) ||
        device->launch(&launch) || stream_table_finish_stream(stream) ||
        device->copy(extremes, (void *)surveyor->extremes, sizeof extremes, stream) ||
        stream_table_finish_stream(stream))
        return false;
    *contents =
        range_between((int64_t)(~extremes[0] ^ SIGN_BIT), (int64_t)(extremes[1] ^ SIGN_BIT));
    return true;
}

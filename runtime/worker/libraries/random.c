#include "runtime/worker/libraries/random.h"

#include <string.h>

#include "runtime/worker/host_libraries.h"
#include "runtime/worker/libraries/handles.h"
#include "runtime/worker/libraries/jobs.h"
#include "runtime/worker/stand_ins.h"
#include "runtime/worker/substitutes.h"

enum {
    NOT_INITIALIZED = 101,
    ALLOCATION_FAILED,
    LAUNCH_FAILURE = 201,
    INITIALIZATION_FAILED = 203
};

// Only a generator that is meant for the device has one.
typedef struct {
    cudaStream_t stream;
} Generator;

// The library's own function. `symbol` is lasting text.
static AnyFunction *original(const char *symbol) {
    static _Thread_local struct {
        const char *symbol;
        void *function;
    } last;
    Error err = {0};
    if (last.symbol != symbol || !last.function)
        last.function = host_libraries_find(last.symbol = symbol, &err);
    if (!last.function)
        job_refuse(&err);
    return (AnyFunction *)(uintptr_t)last.function;
}

static int call_original(const char *symbol, const uint64_t *arguments) {
    AnyFunction *function = original(symbol);
    return function ? stand_in_call((void *)(uintptr_t)function, arguments) : INITIALIZATION_FAILED;
}

static int hand_on(const StandIn *stand_in, const uint64_t *arguments) {
    return call_original(stand_in->symbol, arguments);
}

static int create(void **handle, int type) {
    int status = call_original("curandCreateGeneratorHost",
                               (uint64_t[STAND_IN_ARGUMENTS]){(uint64_t)handle, (uint64_t)type});
    if (!status)
        handles_add(HANDLE_GENERATOR, *handle, sizeof(Generator));
    return status;
}

static int destroy(void *handle) {
    handles_remove(HANDLE_GENERATOR, handle);
    return call_original("curandDestroyGenerator",
                         (uint64_t[STAND_IN_ARGUMENTS]){(uint64_t)handle});
}

static int set_stream(void *handle, cudaStream_t stream) {
    Generator *generator = handles_find(HANDLE_GENERATOR, handle);
    if (generator)
        generator->stream = stream;
    return handle ? 0 : NOT_INITIALIZED;
}

// The numbers are drawn during the call, in order with changes of the seed, and stored in the
// stream's order.
typedef struct {
    Job job;
    uint64_t address;
    size_t bytes;
    char numbers[];
} Delivery;

static void deliver(const Job *job) {
    const Delivery *delivery = (const Delivery *)job;
    void *output = job_reach(job, "outputPtr", delivery->address, (double)delivery->bytes);
    if (output)
        memcpy(output, delivery->numbers, delivery->bytes);
}

typedef struct {
    const char *symbol;
    size_t element_bytes;
    int parameter_count; // Two are of the elements' type, and one is a double.
    double parameters[2];
} Distribution;

static int draw(AnyFunction *function, const Distribution *from, void *handle, void *output,
                size_t count) {
    double a = from->parameters[0], b = from->parameters[1];
    if (from->parameter_count == 0)
        return ((int (*)(void *, void *, size_t))function)(handle, output, count);
    if (from->parameter_count == 1)
        return ((int (*)(void *, void *, size_t, double))function)(handle, output, count, a);
    if (from->element_bytes == sizeof(float))
        return ((int (*)(void *, void *, size_t, float, float))function)(handle, output, count,
                                                                         (float)a, (float)b);
    return ((int (*)(void *, void *, size_t, double, double))function)(handle, output, count, a, b);
}

static int generate(const Distribution *from, void *handle, void *output, size_t count) {
    const Generator *generator = handles_find(HANDLE_GENERATOR, handle);
    AnyFunction *function = original(from->symbol);
    if (!function)
        return INITIALIZATION_FAILED;
    if (!generator || !count)
        return draw(function, from, handle, output, count);
    if (job_is_captured(generator->stream)) { // Each launch would have to draw afresh.
        job_refuse_part(from->symbol, "a stream that is being captured");
        return LAUNCH_FAILURE;
    }
    size_t bytes = count * from->element_bytes;
    Delivery *delivery = count < PTRDIFF_MAX / 16 ? g_try_malloc(sizeof *delivery + bytes) : NULL;
    if (!delivery)
        return ALLOCATION_FAILED;
    *delivery = (Delivery){{deliver, from->symbol}, (uint64_t)output, bytes};
    int status = draw(function, from, handle, delivery->numbers, count);
    if (status) {
        g_free(delivery);
        return status;
    }
    if (job_queue_own(&delivery->job, generator->stream))
        return LAUNCH_FAILURE;
    job_note_write((uint64_t)output, (double)bytes);
    return 0;
}

#define DEFINE_PLAIN(name, Type)                                                                   \
    static int generate_##name(void *handle, Type *output, size_t count) {                         \
        return generate(&(Distribution){"curandGenerate" #name, sizeof(Type), 0, {0}}, handle,     \
                        output, count);                                                            \
    }
#define DEFINE_NORMAL(name, Type)                                                                  \
    static int generate_##name(void *handle, Type *output, size_t count, Type mean, Type spread) { \
        return generate(&(Distribution){"curandGenerate" #name, sizeof(Type), 2, {mean, spread}},  \
                        handle, output, count);                                                    \
    }
DEFINE_PLAIN(, uint32_t)
DEFINE_PLAIN(LongLong, uint64_t)
DEFINE_PLAIN(Uniform, float)
DEFINE_PLAIN(UniformDouble, double)
DEFINE_NORMAL(Normal, float)
DEFINE_NORMAL(NormalDouble, double)
DEFINE_NORMAL(LogNormal, float)
DEFINE_NORMAL(LogNormalDouble, double)

static int generate_poisson(void *handle, uint32_t *output, size_t count, double mean) {
    return generate(&(Distribution){"curandGeneratePoisson", sizeof *output, 1, {mean}}, handle,
                    output, count);
}

static const Substitute functions[] = {
    {"curandCreateGenerator", (AnyFunction *)create},
    {"curandDestroyGenerator", (AnyFunction *)destroy},
    {"curandSetStream", (AnyFunction *)set_stream},
    {"curandGenerate", (AnyFunction *)generate_},
    {"curandGenerateLongLong", (AnyFunction *)generate_LongLong},
    {"curandGenerateUniform", (AnyFunction *)generate_Uniform},
    {"curandGenerateUniformDouble", (AnyFunction *)generate_UniformDouble},
    {"curandGenerateNormal", (AnyFunction *)generate_Normal},
    {"curandGenerateNormalDouble", (AnyFunction *)generate_NormalDouble},
    {"curandGenerateLogNormal", (AnyFunction *)generate_LogNormal},
    {"curandGenerateLogNormalDouble", (AnyFunction *)generate_LogNormalDouble},
    {"curandGeneratePoisson", (AnyFunction *)generate_poisson},
    {0},
};

#define HANDED_ON                                                                                  \
    "curand(CreateGeneratorHost|GenerateSeeds|Get(Version|Property|DirectionVectors..|"            \
    "ScrambleConstants..)|Set(PseudoRandomGeneratorSeed|Generator(Offset|Ordering)|"               \
    "QuasiRandomGeneratorDimensions))"

void *random_find(const char *symbol) {
    return stand_in_fits(HANDED_ON, symbol)
               ? stand_in_new(&(StandIn){.serve = hand_on, .symbol = g_intern_string(symbol)})
               : substitutes_find(functions, symbol);
}

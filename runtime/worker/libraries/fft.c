#include "runtime/worker/libraries/fft.h"

#include <cuda_runtime_api.h>
#include <stdatomic.h>

#include "runtime/check/routines.h"
#include "runtime/worker/libraries/fourier.h"
#include "runtime/worker/libraries/handles.h"
#include "runtime/worker/libraries/jobs.h"
#include "runtime/worker/libraries/matrix.h"
#include "runtime/worker/substitutes.h"

enum { INVALID_PLAN = 1, INVALID_TYPE = 3, INVALID_VALUE = 4, EXEC_FAILED = 6, INVALID_SIZE = 8 };
enum { C2C = 0x29, R2C = 0x2a, C2R = 0x2c, IN_DOUBLES = 0x40 }; // cufftType
enum { FORWARD = -1, INVERSE = 1 };
enum { RANK = 3, LAST = RANK - 1 }; // A plan of lower rank has leading sizes of 1.

// In elements.
typedef struct {
    int64_t embedding[RANK], stride, distance;
} Layout;

typedef struct {
    int type; // 0 until it is made.
    int64_t sizes[RANK], batch;
    bool has_layouts;
    Layout input, output;
    cudaStream_t stream;
} Plan;

// Transforms

// The input or the output.
typedef struct {
    const char *name;
    uint64_t address;
    cudaDataType type;
    int64_t sizes[RANK], steps[RANK], distance;
} Side;

typedef struct {
    Job job;
    Plan plan;
    int sign;
    Side input, output;
} Transform;

static double span_bytes(const Side *side, int64_t batch) {
    double elements = 1 + (double)(batch - 1) * (double)side->distance;
    for (int axis = 0; axis < RANK; axis++)
        elements += (double)(side->sizes[axis] - 1) * (double)side->steps[axis];
    return elements * (double)data_type_bytes(side->type);
}

static int64_t index_in(const Side *side, int64_t member, int64_t i, int64_t j, int64_t k) {
    return member * side->distance + i * side->steps[0] + j * side->steps[1] + k * side->steps[2];
}

// The half of a real signal's spectrum that is not stored mirrors the other.
static void load(const Transform *transform, const void *input, int64_t member, Number *dense) {
    const Side *side = &transform->input;
    const int64_t *n = transform->plan.sizes;
    for (int64_t i = 0; i < n[0]; i++)
        for (int64_t j = 0; j < n[1]; j++)
            for (int64_t k = 0; k < n[2]; k++)
                *dense++ = k < side->sizes[LAST]
                               ? number_get(side->type, input, index_in(side, member, i, j, k))
                               : conj(number_get(side->type, input,
                                                 index_in(side, member, (n[0] - i) % n[0],
                                                          (n[1] - j) % n[1], n[2] - k)));
}

static void store(const Transform *transform, void *output, int64_t member, const Number *dense) {
    const Side *side = &transform->output;
    const int64_t *n = transform->plan.sizes;
    for (int64_t i = 0; i < n[0]; i++)
        for (int64_t j = 0; j < n[1]; j++, dense += n[2])
            for (int64_t k = 0; k < side->sizes[LAST]; k++)
                number_put(side->type, output, index_in(side, member, i, j, k), dense[k]);
}

static void transform_axes(const int64_t *sizes, Fourier *const *axes, Number *dense) {
    size_t count = (size_t)(sizes[0] * sizes[1] * sizes[2]), block = 1;
    for (int axis = LAST; axis >= 0; axis--) {
        size_t stride = block;
        block *= (size_t)sizes[axis];
        for (size_t start = 0; start < count && sizes[axis] > 1; start += block)
            for (size_t line = 0; line < stride && !job_is_stopped(); line++)
                fourier_transform(axes[axis], dense + start + line, stride);
    }
}

static void *reach(const Transform *transform, const Side *side) {
    return job_reach(&transform->job, side->name, side->address,
                     span_bytes(side, transform->plan.batch));
}

static void run(const Job *job) {
    const Transform *transform = (const Transform *)job;
    const int64_t *n = transform->plan.sizes;
    const void *input = reach(transform, &transform->input);
    void *output = input ? reach(transform, &transform->output) : NULL;
    g_autofree Number *dense =
        output ? job_allocate(job, (double)(n[0] * n[1] * n[2]) * sizeof(Number)) : NULL;
    if (!dense)
        return;
    Fourier *axes[RANK];
    for (int axis = 0; axis < RANK; axis++)
        if (!(axes[axis] = fourier_new((size_t)n[axis], transform->sign)))
            job_lack_memory(job);
    for (int64_t member = 0; member < transform->plan.batch && !job_is_stopped(); member++) {
        load(transform, input, member, dense);
        transform_axes(n, axes, dense);
        if (!job_is_stopped())
            store(transform, output, member, dense);
    }
    for (int axis = 0; axis < RANK; axis++)
        fourier_free(axes[axis]);
}

// In place, a row of real numbers is padded to the size of its spectrum.
static Side lay_out(const Plan *plan, bool is_input, const void *address, bool is_in_place) {
    int kind = plan->type & ~IN_DOUBLES;
    cudaDataType type = plan->type & IN_DOUBLES ? CUDA_C_64F : CUDA_C_32F;
    bool is_real = kind == (is_input ? R2C : C2R);
    const int64_t *n = plan->sizes;
    int64_t half = n[LAST] / 2 + 1, row = is_real || kind == C2C ? n[LAST] : half;
    int64_t padded = is_real && is_in_place ? 2 * half : row;
    Layout layout = !plan->has_layouts ? (Layout){{n[0], n[1], padded}, 1, n[0] * n[1] * padded}
                    : is_input         ? plan->input
                                       : plan->output;
    int64_t row_step = layout.stride * layout.embedding[2];
    return (Side){is_input ? "idata" : "odata",
                  (uint64_t)address,
                  is_real ? number_real_part(type) : type,
                  {n[0], n[1], row},
                  {row_step * layout.embedding[1], row_step, layout.stride},
                  layout.distance};
}

static Plan *find_plan(int handle) {
    return handles_find(HANDLE_FFT, GINT_TO_POINTER(handle));
}

static int execute(const char *call, int type, int handle, void *input, void *output, int sign) {
    const Plan *plan = find_plan(handle);
    if (!plan || !plan->type)
        return INVALID_PLAN;
    if (plan->type != type || !input || !output || (sign != FORWARD && sign != INVERSE))
        return INVALID_VALUE;
    Transform transform = {{run, call},
                           *plan,
                           sign,
                           lay_out(plan, true, input, input == output),
                           lay_out(plan, false, output, input == output)};
    if (job_queue(&transform.job, sizeof transform, plan->stream))
        return EXEC_FAILED;
    job_note_write(transform.output.address, span_bytes(&transform.output, plan->batch));
    return 0;
}

#define DEFINE_COMPLEX(name, type)                                                                 \
    static int execute_##name(int handle, void *input, void *output, int sign) {                   \
        return execute("cufftExec" #name, type, handle, input, output, sign);                      \
    }
#define DEFINE_REAL(name, type, sign)                                                              \
    static int execute_##name(int handle, void *input, void *output) {                             \
        return execute("cufftExec" #name, type, handle, input, output, sign);                      \
    }
DEFINE_COMPLEX(C2C, C2C)
DEFINE_COMPLEX(Z2Z, C2C | IN_DOUBLES)
DEFINE_REAL(R2C, R2C, FORWARD)
DEFINE_REAL(D2Z, R2C | IN_DOUBLES, FORWARD)
DEFINE_REAL(C2R, C2R, INVERSE)
DEFINE_REAL(Z2D, C2R | IN_DOUBLES, INVERSE)

static int execute_any(int handle, void *input, void *output, int sign) {
    const Plan *plan = find_plan(handle);
    int type = plan ? plan->type : 0, kind = type & ~IN_DOUBLES;
    return execute("cufftXtExec", type, handle, input, output,
                   kind == C2C   ? sign
                   : kind == R2C ? FORWARD
                                 : INVERSE);
}

// Plans

static int create(int *handle) {
    static atomic_int last;
    if (!handle)
        return INVALID_VALUE;
    *handle = ++last;
    handles_add(HANDLE_FFT, GINT_TO_POINTER(*handle), sizeof(Plan));
    return 0;
}

static int destroy(int handle) {
    return handles_remove(HANDLE_FFT, GINT_TO_POINTER(handle)) ? 0 : INVALID_PLAN;
}

// A transform brings its own workspace.
static int get_size(int handle, size_t *bytes) {
    if (bytes)
        *bytes = 0;
    return find_plan(handle) ? 0 : INVALID_PLAN;
}

static int accept_setting(int handle) {
    return get_size(handle, NULL);
}

static int set_stream(int handle, cudaStream_t stream) {
    Plan *plan = find_plan(handle);
    if (plan)
        plan->stream = stream;
    return plan ? 0 : INVALID_PLAN;
}

// Copies the `rank` sizes. False if one is absurd, or so is their product with `factor`.
static bool read_sizes(int64_t *to, const int64_t *from, int rank, int64_t factor) {
    double product = (double)factor;
    for (int axis = 0; axis < RANK; axis++) {
        to[axis] = axis < RANK - rank ? 1 : from[axis - (RANK - rank)];
        product *= (double)MAX(to[axis], 0);
    }
    return product >= 1 && product < 0x1p56;
}

// No step depends on the first size of an embedding.
static bool read_layout(Layout *layout, const int64_t *embedding, int rank, int64_t stride,
                        int64_t distance) {
    int64_t sizes[RANK] = {1};
    for (int axis = 1; axis < rank; axis++)
        sizes[axis] = embedding[axis];
    *layout = (Layout){.stride = stride, .distance = distance};
    return read_sizes(layout->embedding, sizes, rank, stride) && distance >= 0;
}

static int make_wide(int handle, int rank, const int64_t *sizes, const int64_t *input,
                     int64_t input_stride, int64_t input_distance, const int64_t *output,
                     int64_t output_stride, int64_t output_distance, int type, int64_t batch,
                     size_t *bytes) {
    Plan *plan = find_plan(handle);
    int kind = type & ~IN_DOUBLES;
    if (!plan)
        return INVALID_PLAN;
    if (rank < 1 || rank > RANK || !sizes)
        return INVALID_VALUE;
    if (kind != C2C && kind != R2C && kind != C2R)
        return INVALID_TYPE;
    Plan made = {
        .type = type, .batch = batch, .has_layouts = input && output, .stream = plan->stream};
    if (!read_sizes(made.sizes, sizes, rank, batch))
        return INVALID_SIZE;
    if (input && output &&
        (!read_layout(&made.input, input, rank, input_stride, input_distance) ||
         !read_layout(&made.output, output, rank, output_stride, output_distance)))
        return INVALID_VALUE;
    *plan = made;
    return get_size(handle, bytes);
}

static int make_typed(int handle, int rank, const int64_t *sizes, const int64_t *input,
                      int64_t input_stride, int64_t input_distance, cudaDataType input_type,
                      const int64_t *output, int64_t output_stride, int64_t output_distance,
                      cudaDataType output_type, int64_t batch, size_t *bytes) {
    cudaDataType real = number_real_part(input_type);
    if (real != CUDA_R_32F && real != CUDA_R_64F) {
        job_refuse_part("cufftXtMakePlanMany", "a precision other than single or double");
        return INVALID_TYPE;
    }
    int kind = input_type == real ? R2C : output_type == real ? C2R : C2C;
    if (number_real_part(output_type) != real || (kind == R2C && output_type == real))
        return INVALID_TYPE;
    return make_wide(handle, rank, sizes, input, input_stride, input_distance, output,
                     output_stride, output_distance, real == CUDA_R_64F ? kind | IN_DOUBLES : kind,
                     batch, bytes);
}

static const int64_t *widen(const int *narrow, int rank, int64_t *wide) {
    for (int axis = 0; narrow && axis < MIN(rank, RANK); axis++)
        wide[axis] = narrow[axis];
    return narrow ? wide : NULL;
}

static int make_many(int handle, int rank, const int *sizes, const int *input, int input_stride,
                     int input_distance, const int *output, int output_stride, int output_distance,
                     int type, int batch, size_t *bytes) {
    int64_t wide[3][RANK];
    return make_wide(handle, rank, widen(sizes, rank, wide[0]), widen(input, rank, wide[1]),
                     input_stride, input_distance, widen(output, rank, wide[2]), output_stride,
                     output_distance, type, batch, bytes);
}

static int make_1d(int handle, int x, int type, int batch, size_t *bytes) {
    return make_many(handle, 1, &x, NULL, 0, 0, NULL, 0, 0, type, batch, bytes);
}

static int make_2d(int handle, int x, int y, int type, size_t *bytes) {
    return make_many(handle, 2, (int[]){x, y}, NULL, 0, 0, NULL, 0, 0, type, 1, bytes);
}

static int make_3d(int handle, int x, int y, int z, int type, size_t *bytes) {
    return make_many(handle, 3, (int[]){x, y, z}, NULL, 0, 0, NULL, 0, 0, type, 1, bytes);
}

static int keep_if_made(int handle, int status) {
    if (status)
        destroy(handle);
    return status;
}

#define CREATE_AND(make, handle, ...)                                                              \
    (create(handle) ? INVALID_VALUE : keep_if_made(*(handle), make(*(handle), __VA_ARGS__, NULL)))

static int plan_1d(int *handle, int x, int type, int batch) {
    return CREATE_AND(make_1d, handle, x, type, batch);
}

static int plan_2d(int *handle, int x, int y, int type) {
    return CREATE_AND(make_2d, handle, x, y, type);
}

static int plan_3d(int *handle, int x, int y, int z, int type) {
    return CREATE_AND(make_3d, handle, x, y, z, type);
}

static int plan_many(int *handle, int rank, const int *sizes, const int *input, int input_stride,
                     int input_distance, const int *output, int output_stride, int output_distance,
                     int type, int batch) {
    return CREATE_AND(make_many, handle, rank, sizes, input, input_stride, input_distance, output,
                      output_stride, output_distance, type, batch);
}

// cuFFT's major version is one less than CUDA's.
static int get_version(int *version) {
    if (version)
        *version = (CUDART_VERSION / 1000 - 1) * 1000;
    return version ? 0 : INVALID_VALUE;
}

static const Substitute functions[] = {
    {"cufftCreate", (AnyFunction *)create},
    {"cufftDestroy", (AnyFunction *)destroy},
    {"cufftPlan1d", (AnyFunction *)plan_1d},
    {"cufftPlan2d", (AnyFunction *)plan_2d},
    {"cufftPlan3d", (AnyFunction *)plan_3d},
    {"cufftPlanMany", (AnyFunction *)plan_many},
    {"cufftMakePlan1d", (AnyFunction *)make_1d},
    {"cufftMakePlan2d", (AnyFunction *)make_2d},
    {"cufftMakePlan3d", (AnyFunction *)make_3d},
    {"cufftMakePlanMany", (AnyFunction *)make_many},
    {"cufftMakePlanMany64", (AnyFunction *)make_wide},
    {"cufftXtMakePlanMany", (AnyFunction *)make_typed},
    {"cufftXtExec", (AnyFunction *)execute_any},
    {"cufftGetSize", (AnyFunction *)get_size},
    {"cufftSetAutoAllocation", (AnyFunction *)accept_setting},
    {"cufftSetWorkArea", (AnyFunction *)accept_setting},
    {"cufftSetStream", (AnyFunction *)set_stream},
    {"cufftGetVersion", (AnyFunction *)get_version},
    {"cufftExecC2C", (AnyFunction *)execute_C2C},
    {"cufftExecZ2Z", (AnyFunction *)execute_Z2Z},
    {"cufftExecR2C", (AnyFunction *)execute_R2C},
    {"cufftExecD2Z", (AnyFunction *)execute_D2Z},
    {"cufftExecC2R", (AnyFunction *)execute_C2R},
    {"cufftExecZ2D", (AnyFunction *)execute_Z2D},
    {0},
};

void *fft_find(const char *symbol) {
    return substitutes_find(functions, symbol);
}

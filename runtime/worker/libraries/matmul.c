#include "runtime/worker/libraries/matmul.h"

#include <math.h>
#include <string.h>

#include "runtime/check/routines.h"
#include "runtime/worker/libraries/dense_handles.h"
#include "runtime/worker/libraries/handles.h"
#include "runtime/worker/libraries/jobs.h"
#include "runtime/worker/libraries/matrix.h"
#include "runtime/worker/libraries/openblas.h"
#include "runtime/worker/stand_ins.h"
#include "runtime/worker/substitutes.h"

// A layout, an operation or a preference is its attributes, by their numbers in cublasLt.h.
enum { TYPE, ORDER, ROWS, COLUMNS, LEAD, BATCH, STRIDE, LAYOUT_ATTRIBUTES };
enum {
    COMPUTE_TYPE,
    SCALE_TYPE,
    POINTER_MODE,
    TRANS_A,
    TRANS_B,
    EPILOGUE = 7,
    BIAS,
    BIAS_STRIDE = 10,
    BIAS_TYPE = 26
};
enum { PLAIN = 1, WITH_RELU = 2, WITH_BIAS = 4, WITH_GELU = 32 };
enum { ATTRIBUTES = 64 };

typedef struct {
    int64_t values[ATTRIBUTES];
} Descriptor;

enum { A, B, C, D, MATRICES, BIASES = MATRICES, OPERANDS };

typedef struct {
    Job job;
    void *gemm;
    NumberTypes types;
    Matrix shapes[OPERANDS]; // With the device's addresses. A and B are as the product sees them.
    int64_t strides[OPERANDS], count, epilogue;
    uint64_t scalar_addresses[2]; // 0 where `scalars` has the value.
    Number scalars[2];
} Product;

// Running

static bool reach(const Product *product, int operand, int64_t member, Matrix *matrix) {
    static const char *const names[] = {"A", "B", "C", "D", "its bias"};
    *matrix = product->shapes[operand];
    uint64_t offset =
        (uint64_t)member * (uint64_t)product->strides[operand] * data_type_bytes(matrix->type);
    return matrix_span_bytes(matrix) == 0 ||
           (matrix->data = job_reach(&product->job, names[operand], (uint64_t)matrix->data + offset,
                                     matrix_span_bytes(matrix)));
}

// A copy by columns, in the working type, whose data the caller frees.
static Matrix pack(const Product *product, int operand, int64_t member, bool is_read) {
    Matrix given = product->shapes[operand];
    Matrix packed = {NULL, product->types.working, given.rows, given.columns,
                     1,    MAX(given.rows, 1),     false};
    packed.data = job_allocate(&product->job, matrix_span_bytes(&packed));
    if (packed.data && is_read && reach(product, operand, member, &given))
        matrix_copy(&packed, &given);
    return packed;
}

static Number activate(int64_t epilogue, Number value) {
    double x = creal(value);
    if (epilogue & WITH_GELU)
        return x / 2 * (1 + tanh(sqrt(2 / G_PI) * (x + 0.044715 * x * x * x)));
    return epilogue & WITH_RELU && x < 0 ? 0 : value;
}

static void finish(const Product *product, int64_t member, const Matrix *sums) {
    Matrix d, biases;
    if (!reach(product, D, member, &d) || !reach(product, BIASES, member, &biases))
        return;
    for (int64_t j = 0; j < d.columns; j++)
        for (int64_t i = 0; i < d.rows; i++)
            matrix_put(
                &d, i, j,
                activate(product->epilogue,
                         matrix_get(sums, i, j) + (biases.rows ? matrix_get(&biases, i, 0) : 0)));
}

static void multiply(const Product *product, int64_t member, const Number *scalars) {
    Matrix a = pack(product, A, member, true), b = pack(product, B, member, true);
    Matrix c = pack(product, C, member, scalars[1] != 0);
    Number alpha, beta;
    number_put(c.type, &alpha, 0, scalars[0]);
    number_put(c.type, &beta, 0, scalars[1]);
    int m = (int)c.rows, n = (int)c.columns, k = (int)a.columns;
    int leads[] = {(int)a.column_step, (int)b.column_step, (int)c.column_step};
    const void *pointers[] = {"N",       "N",    &m,        &n,    &k,     &alpha,   a.data,
                              &leads[A], b.data, &leads[B], &beta, c.data, &leads[C]};
    uint64_t arguments[STAND_IN_ARGUMENTS] = {[G_N_ELEMENTS(pointers)] = 1,
                                              1}; // The letters' lengths.
    memcpy(arguments, pointers, sizeof pointers);
    if (!job_is_stopped()) {
        stand_in_call(product->gemm, arguments);
        finish(product, member, &c);
    }
    g_free(a.data);
    g_free(b.data);
    g_free(c.data);
}

static void run(const Job *job) {
    const Product *product = (const Product *)job;
    cudaDataType type = product->types.scalar;
    Number scalars[2];
    for (size_t i = 0; i < G_N_ELEMENTS(scalars); i++) {
        uint64_t address = product->scalar_addresses[i];
        const void *place =
            address ? job_reach(job, i ? "beta" : "alpha", address, (double)data_type_bytes(type))
                    : NULL;
        scalars[i] = place ? number_get(type, place, 0) : product->scalars[i];
    }
    for (int64_t member = 0; member < product->count && !job_is_stopped(); member++)
        multiply(product, member, scalars);
}

// Calls

// The attributes that change the result, and that we lack.
static bool is_supported(const int64_t *operation, const int64_t *const *layouts) {
    enum { TRANS_C = 5, FIRST_SCALE = 17, LAST_SCALE = 21, BATCH_MODE = 8 };
    bool is_plain = !(operation[EPILOGUE] & ~(PLAIN | WITH_RELU | WITH_BIAS | WITH_GELU)) &&
                    (uint64_t)operation[POINTER_MODE] <= 1 && !operation[TRANS_C];
    for (int i = FIRST_SCALE; i <= LAST_SCALE; i++)
        is_plain &= !operation[i];
    for (int i = 0; i < MATRICES; i++)
        is_plain &= (uint64_t)layouts[i][ORDER] <= 1 && !layouts[i][LAYOUT_ATTRIBUTES] &&
                    !layouts[i][BATCH_MODE];
    return is_plain;
}

static bool read_shape(const int64_t *layout, int64_t operation, const void *address,
                       Matrix *shape) {
    bool is_by_rows = layout[ORDER];
    Matrix stored = {(void *)address,
                     (cudaDataType)layout[TYPE],
                     layout[ROWS],
                     layout[COLUMNS],
                     is_by_rows ? layout[LEAD] : 1,
                     is_by_rows ? 1 : layout[LEAD],
                     false};
    *shape = matrix_apply(stored, (int)operation);
    return (uint64_t)operation <= 2 && (uint64_t)stored.rows <= INT32_MAX &&
           (uint64_t)stored.columns <= INT32_MAX &&
           layout[LEAD] >= (is_by_rows ? stored.columns : stored.rows);
}

static int describe(Product *product, const int64_t *operation, const int64_t *const *layouts,
                    const void *const *addresses) {
    Matrix *shapes = product->shapes;
    product->count = layouts[D][BATCH];
    product->epilogue = operation[EPILOGUE];
    for (int i = 0; i < MATRICES; i++) {
        product->strides[i] = layouts[i][BATCH] > 1 ? layouts[i][STRIDE] : 0;
        if (!read_shape(layouts[i], i < C ? operation[TRANS_A + i] : 0, addresses[i], &shapes[i]) ||
            (layouts[i][BATCH] != 1 && layouts[i][BATCH] != product->count))
            return BLAS_INVALID_VALUE;
    }
    for (int i = C; i <= D; i++)
        if (shapes[A].columns != shapes[B].rows || shapes[i].rows != shapes[A].rows ||
            shapes[i].columns != shapes[B].columns)
            return BLAS_INVALID_VALUE;
    if (!(product->epilogue & WITH_BIAS) != !operation[BIAS])
        return BLAS_INVALID_VALUE;
    if (operation[BIAS])
        shapes[BIASES] =
            (Matrix){(void *)operation[BIAS], shapes[D].type, shapes[D].rows, 1, 1, 0, false};
    product->strides[BIASES] = operation[BIAS_STRIDE];
    bool has_types =
        shapes[A].type == shapes[B].type && shapes[C].type == shapes[D].type &&
        (operation[BIAS_TYPE] < 0 || !operation[BIAS] || operation[BIAS_TYPE] == shapes[D].type) &&
        number_choose_types(shapes[A].type, shapes[D].type, (int)operation[COMPUTE_TYPE],
                            &product->types) &&
        operation[SCALE_TYPE] == product->types.scalar;
    return has_types ? 0 : BLAS_NOT_SUPPORTED;
}

static int matmul(void *handle, const int64_t *operation, const void *alpha, const void *a,
                  const int64_t *a_layout, const void *b, const int64_t *b_layout, const void *beta,
                  const void *c, const int64_t *c_layout, void *d, const int64_t *d_layout,
                  const void *algorithm G_GNUC_UNUSED, void *workspace G_GNUC_UNUSED,
                  size_t workspace_bytes G_GNUC_UNUSED, cudaStream_t stream) {
    const int64_t *layouts[] = {a_layout, b_layout, c_layout, d_layout};
    Product product = {.job = {run, "cublasLtMatmul"}};
    if (!handles_find(HANDLE_MATMUL, handle) && !handles_find(HANDLE_BLAS, handle))
        return BLAS_NOT_INITIALIZED;
    bool is_whole = alpha && beta && handles_find(HANDLE_MATMUL_OPERATION, operation);
    for (int i = 0; i < MATRICES; i++)
        is_whole &= handles_find(HANDLE_MATMUL_LAYOUT, layouts[i]) != NULL;
    if (!is_whole)
        return BLAS_INVALID_VALUE;
    int status = is_supported(operation, layouts)
                     ? describe(&product, operation, layouts, (const void *[]){a, b, c, d})
                     : BLAS_NOT_SUPPORTED;
    if (status == BLAS_NOT_SUPPORTED)
        job_refuse_part(product.job.call, "these types, orders, scales or this epilogue");
    if (status)
        return status;
    if (!(product.gemm = openblas_find(product.job.call, "?gemm", product.types.working)))
        return BLAS_NOT_SUPPORTED;
    for (int i = 0; i < 2; i++)
        if (operation[POINTER_MODE])
            product.scalar_addresses[i] = (uint64_t)(i ? beta : alpha);
        else
            product.scalars[i] = number_get(product.types.scalar, i ? beta : alpha, 0);
    if (job_queue(&product.job, sizeof product, stream))
        return BLAS_EXECUTION_FAILED;
    job_note_write((uint64_t)d, matrix_span_bytes(&product.shapes[D]) +
                                    (double)(product.count - 1) * (double)product.strides[D] *
                                        (double)data_type_bytes(product.shapes[D].type));
    return 0;
}

// There is one algorithm, which needs no workspace.
static int get_heuristic(const StandIn *stand_in G_GNUC_UNUSED, const uint64_t *arguments) {
    enum { RESULT_BYTES = 96 };
    void *results = (void *)arguments[8];
    int wanted = (int)arguments[7], *found = (int *)arguments[9];
    if (wanted <= 0 || !results || !found)
        return BLAS_INVALID_VALUE;
    memset(results, 0, RESULT_BYTES);
    *found = 1;
    return 0;
}

// Descriptors

static int create(HandleKind kind, Descriptor **handle, Descriptor contents) {
    if (!handle)
        return BLAS_INVALID_VALUE;
    *handle = handles_add(kind, NULL, sizeof contents);
    **handle = contents;
    return 0;
}

static int create_handle(Descriptor **handle) {
    return create(HANDLE_MATMUL, handle, (Descriptor){0});
}

static int create_preference(Descriptor **handle) {
    return create(HANDLE_MATMUL_PREFERENCE, handle, (Descriptor){0});
}

static int create_layout(Descriptor **handle, int type, int64_t rows, int64_t columns,
                         int64_t lead) {
    return create(
        HANDLE_MATMUL_LAYOUT, handle,
        (Descriptor){
            {[TYPE] = type, [ROWS] = rows, [COLUMNS] = columns, [LEAD] = lead, [BATCH] = 1}});
}

static int create_operation(Descriptor **handle, int compute_type, int scale_type) {
    return create(HANDLE_MATMUL_OPERATION, handle,
                  (Descriptor){{[COMPUTE_TYPE] = compute_type,
                                [SCALE_TYPE] = scale_type,
                                [EPILOGUE] = PLAIN,
                                [BIAS_TYPE] = -1}});
}

static HandleKind kind_of(const char *symbol) {
    return strstr(symbol, "Layout")       ? HANDLE_MATMUL_LAYOUT
           : strstr(symbol, "Desc")       ? HANDLE_MATMUL_OPERATION
           : strstr(symbol, "Preference") ? HANDLE_MATMUL_PREFERENCE
                                          : HANDLE_MATMUL;
}

static int destroy(const StandIn *stand_in, const uint64_t *arguments) {
    return handles_remove(kind_of(stand_in->symbol), (void *)arguments[0]) || !arguments[0]
               ? 0
               : BLAS_INVALID_VALUE;
}

static int set_attribute(const StandIn *stand_in, const uint64_t *arguments) {
    Descriptor *descriptor = handles_find(kind_of(stand_in->symbol), (void *)arguments[0]);
    uint32_t attribute = (uint32_t)arguments[1];
    const void *value = (void *)arguments[2];
    size_t bytes = arguments[3];
    if (!descriptor || attribute >= ATTRIBUTES || !value || !bytes || bytes > sizeof(int64_t))
        return BLAS_INVALID_VALUE;
    int64_t *slot = &descriptor->values[attribute];
    *slot = 0;
    memcpy(slot, value, bytes);
    if (bytes == sizeof(int32_t))
        *slot = (int32_t)*slot;
    return 0;
}

static const Substitute functions[] = {
    {"cublasLtCreate", (AnyFunction *)create_handle},
    {"cublasLtMatmulPreferenceCreate", (AnyFunction *)create_preference},
    {"cublasLtMatrixLayoutCreate", (AnyFunction *)create_layout},
    {"cublasLtMatmulDescCreate", (AnyFunction *)create_operation},
    {"cublasLtMatmul", (AnyFunction *)matmul},
    {0},
};

#define DESCRIPTORS "cublasLt(MatrixLayout|MatmulDesc|MatmulPreference)"

void *matmul_find(const char *symbol) {
    StandIn stand_in = {.symbol = g_intern_string(symbol)};
    stand_in.serve = stand_in_fits(DESCRIPTORS "?Destroy", symbol)           ? destroy
                     : stand_in_fits(DESCRIPTORS "SetAttribute", symbol)     ? set_attribute
                     : g_str_equal(symbol, "cublasLtMatmulAlgoGetHeuristic") ? get_heuristic
                                                                             : NULL;
    return stand_in.serve ? stand_in_new(&stand_in) : substitutes_find(functions, symbol);
}

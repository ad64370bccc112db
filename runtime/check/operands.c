#include "runtime/check/operands.h"

#include <inttypes.h>
#include <library_types.h>
#include <string.h>

#include "runtime/check/spots.h"
#include "runtime/device/stream_table.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/nvidia_libraries.h"

typedef enum { MATRIX, VECTOR, PIVOTS } Shape;

// Its other parameters are found by name: for A, those are Aarray, lda, Atype and strideA; for x,
// incx. A vector is as long as `columns`, and pivots as the lesser of the two.
typedef struct {
    const char *name;
    Shape shape;
    const char *rows, *columns;
    const char *swap; // The parameter that exchanges those, or NULL.
    bool is_written;
} Operand;

enum { MOST_OPERANDS = 3 };

static const Operand gemm[MOST_OPERANDS] = {{"A", MATRIX, "m", "k", "transa", false},
                                            {"B", MATRIX, "k", "n", "transb", false},
                                            {"C", MATRIX, "m", "n", NULL, true}};
static const Operand gemv[MOST_OPERANDS] = {{"A", MATRIX, "m", "n", NULL, false},
                                            {"x", VECTOR, "m", "n", "trans", false},
                                            {"y", VECTOR, "n", "m", "trans", true}};
static const Operand axpy[MOST_OPERANDS] = {{"x", VECTOR, "n", "n", NULL, false},
                                            {"y", VECTOR, "n", "n", NULL, true}};
static const Operand getrf[MOST_OPERANDS] = {{"A", MATRIX, "m", "n", NULL, true},
                                             {"ipiv", PIVOTS, "m", "n", NULL, true}};
static const Operand factor[MOST_OPERANDS] = {{"A", MATRIX, "n", "n", NULL, true},
                                              {"ipiv", PIVOTS, "n", "n", NULL, true}};
static const Operand solve[MOST_OPERANDS] = {{"A", MATRIX, "n", "n", NULL, false},
                                             {"ipiv", PIVOTS, "n", "n", NULL, false},
                                             {"B", MATRIX, "n", "nrhs", NULL, true}};

#define GEMM "_ transa transb m n k _ "

// A name's group is the letter of its element type. Parameters that do not matter are "_".
static const struct {
    const char *name, *parameters;
    const Operand *operands;
} table[] = {
    {"cublas([SDCZH])gemm(?:_v2|3m)?", GEMM "A lda B ldb _ C ldc", gemm},
    {"cublas([SDCZH])gemmBatched", GEMM "Aarray lda Barray ldb _ Carray ldc batchCount", gemm},
    {"cublas([SDCZH])gemmStridedBatched",
     GEMM "A lda strideA B ldb strideB _ C ldc strideC batchCount", gemm},
    {"cublas(?:G|Sg|Cg)emmEx", GEMM "A Atype lda B Btype ldb _ C Ctype ldc", gemm},
    {"cublasGemmBatchedEx", GEMM "Aarray Atype lda Barray Btype ldb _ Carray Ctype ldc batchCount",
     gemm},
    {"cublasGemmStridedBatchedEx",
     GEMM "A Atype lda strideA B Btype ldb strideB _ C Ctype ldc strideC batchCount", gemm},
    {"cublas([SDCZ])gemv_v2", "_ trans m n _ A lda x incx _ y incy", gemv},
    {"cublas([SDCZ])gemvBatched", "_ trans m n _ Aarray lda xarray incx _ yarray incy batchCount",
     gemv},
    {"cublas([SDCZ])gemvStridedBatched",
     "_ trans m n _ A lda strideA x incx stridex _ y incy stridey batchCount", gemv},
    {"cublas([SDCZ])axpy_v2", "_ n _ x incx y incy", axpy},
    {"cublasAxpyEx", "_ n _ _ x xtype incx y ytype incy", axpy},
    {"cublas([SDCZ])getrfBatched", "_ n Aarray lda ipiv _ batchCount", factor},
    {"cublas([SDCZ])getrsBatched", "_ _ n nrhs Aarray lda ipiv Barray ldb _ batchCount", solve},
    {"cusolverDn([SDCZ])getrf", "_ m n A lda _ ipiv", getrf},
    {"cusolverDn([SDCZ])getrs", "_ _ n nrhs A lda ipiv B ldb", solve},
    {"cusolverDn([SDCZ])potrf", "_ _ n A lda", factor},
    {"cusolverDn([SDCZ])potrs", "_ _ n nrhs A lda B ldb", solve},
    {"cusolverDnXgetrf", "_ _ m n Atype A lda ipiv", getrf},
    {"cusolverDnXgetrs", "_ _ _ n nrhs Atype A lda ipiv Btype B ldb", solve},
    {"cusolverDnXpotrf", "_ _ _ n Atype A lda", factor},
    {"cusolverDnXpotrs", "_ _ _ n nrhs Atype A lda Btype B ldb", solve},
};

// Where an operand's parameters are among the call's; -1 for those that it lacks.
typedef struct {
    int data, pointers, rows, columns, swap, lead, type, stride;
} Positions;

struct Routine {
    char *name;
    char **parameters;
    const Operand *operands;
    Positions positions[MOST_OPERANDS];
    int batch;
    size_t element_bytes;
    bool is_wide; // Its sizes have 64 bits.
};

// Finding

static int position_of(const Routine *routine, const char *before, const char *name,
                       const char *after) {
    g_autofree char *wanted = name ? g_strconcat(before, name, after, NULL) : NULL;
    for (int i = 0; wanted && routine->parameters[i]; i++)
        if (g_ascii_strcasecmp(routine->parameters[i], wanted) == 0)
            return i;
    return -1;
}

static Positions locate(const Routine *routine, const Operand *operand) {
    return (Positions){
        position_of(routine, "", operand->name, ""),
        position_of(routine, "", operand->name, "array"),
        position_of(routine, "", operand->rows, ""),
        position_of(routine, "", operand->columns, ""),
        position_of(routine, "", operand->swap, ""),
        position_of(routine, operand->shape == VECTOR ? "inc" : "ld", operand->name, ""),
        position_of(routine, "", operand->name, "type"),
        position_of(routine, "stride", operand->name, "")};
}

static Routine *routine_new(size_t row, const char *symbol, const char *letter) {
    static const size_t sizes[] = {['H'] = 2, ['S'] = 4, ['D'] = 8, ['C'] = 8, ['Z'] = 16};
    Routine *routine = g_new(Routine, 1);
    *routine = (Routine){.name = nvidia_function_name(symbol),
                         .parameters = g_strsplit(table[row].parameters, " ", -1),
                         .operands = table[row].operands,
                         .element_bytes = letter ? sizes[(unsigned char)*letter] : 0,
                         .is_wide = g_str_has_suffix(symbol, "_64") || strstr(symbol, "DnX")};
    routine->batch = position_of(routine, "", "batchCount", "");
    for (size_t i = 0; i < MOST_OPERANDS; i++)
        routine->positions[i] = locate(routine, &routine->operands[i]);
    return routine;
}

static Routine *match(const char *symbol) {
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++) {
        g_autofree char *pattern = g_strdup_printf("^%s(?:_64)?$", table[row].name);
        g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
        g_autoptr(GMatchInfo) found = NULL;
        if (!g_regex_match(regex, symbol, 0, &found))
            continue;
        g_autofree char *letter = g_match_info_fetch(found, 1);
        return routine_new(row, symbol, letter);
    }
    return NULL;
}

const Routine *operands_find(const char *symbol) {
    static GMutex lock;
    static GHashTable *routines;
    if (!g_str_has_prefix(symbol, "cublas") && !g_str_has_prefix(symbol, "cusolver"))
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    routines = routines ? routines : g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(routines, symbol))
        g_hash_table_insert(routines, g_strdup(symbol), match(symbol));
    return g_hash_table_lookup(routines, symbol);
}

bool operands_need_stream(const Routine *routine) {
    return routine->positions->pointers >= 0;
}

// Checking

// An operand as one call has it: `count` matrices, `stride` elements apart.
typedef struct {
    const Routine *routine;
    const Operand *operand;
    Positions at;
    int64_t rows, columns, lead, stride, count;
    size_t element_bytes;
} Extent;

static size_t bytes_of(cudaDataType type) {
    static const uint8_t sizes[] = {
        [CUDA_R_8I] = 1,   [CUDA_R_8U] = 1,  [CUDA_C_8I] = 2,  [CUDA_R_16F] = 2,
        [CUDA_R_16BF] = 2, [CUDA_C_16F] = 4, [CUDA_R_32F] = 4, [CUDA_R_32I] = 4,
        [CUDA_C_16BF] = 4, [CUDA_C_32F] = 8, [CUDA_R_64F] = 8, [CUDA_C_64F] = 16};
    return (unsigned)type < G_N_ELEMENTS(sizes) ? sizes[type] : 0;
}

static int64_t size_at(const Routine *routine, const uint64_t *arguments, int position) {
    if (position < 0)
        return 1;
    return routine->is_wide ? (int64_t)arguments[position] : (int32_t)arguments[position];
}

static Extent measure(const Routine *routine, size_t index, const uint64_t *arguments) {
    Positions at = routine->positions[index];
    bool is_swapped = at.swap >= 0 && (uint32_t)arguments[at.swap];
    Extent extent = {routine,
                     &routine->operands[index],
                     at,
                     size_at(routine, arguments, is_swapped ? at.columns : at.rows),
                     size_at(routine, arguments, is_swapped ? at.rows : at.columns),
                     size_at(routine, arguments, at.lead),
                     at.stride < 0 ? 0 : (int64_t)arguments[at.stride],
                     size_at(routine, arguments, routine->batch),
                     at.type < 0 ? routine->element_bytes
                                 : bytes_of((cudaDataType)(uint32_t)arguments[at.type])};
    if (extent.operand->shape == PIVOTS) {
        extent.stride = extent.columns = MIN(extent.rows, extent.columns);
        extent.element_bytes = routine->is_wide ? sizeof(int64_t) : sizeof(int);
    }
    if (extent.operand->shape != MATRIX)
        extent.rows = 1;
    return extent;
}

// With any other, the library does nothing or refuses the call.
static bool is_valid(const Extent *extent) {
    bool is_vector = extent->operand->shape == VECTOR;
    return extent->rows > 0 && extent->columns > 0 && extent->count > 0 && extent->element_bytes &&
           (is_vector || extent->lead >= extent->rows);
}

static char *describe(const Extent *extent, const char *name) {
    char **parameters = extent->routine->parameters;
    GString *text = g_string_new(NULL);
    if (extent->operand->shape == MATRIX)
        g_string_printf(text, "%s is %" PRId64 " x %" PRId64, name, extent->rows, extent->columns);
    else
        g_string_printf(text, "%s has %" PRId64 " elements", name, extent->columns);
    if (extent->at.lead >= 0)
        g_string_append_printf(text, ", with %s = %" PRId64, parameters[extent->at.lead],
                               extent->lead);
    if (extent->at.stride >= 0)
        g_string_append_printf(text, ", %s = %" PRId64, parameters[extent->at.stride],
                               extent->stride);
    if (extent->count > 1)
        g_string_append_printf(text, ", and batchCount = %" PRId64, extent->count);
    return g_string_free(text, false);
}

// `name` is what the call's own documentation calls the memory at `address`.
static bool check_extent(const Extent *extent, uint64_t address, const char *name, Error *err) {
    const Allocation *allocation = memory_find(address);
    double elements = (double)(extent->columns - 1) * ABS((double)extent->lead) +
                      (double)extent->rows +
                      (double)(extent->count - 1) * (double)MAX(extent->stride, 0);
    double end = allocation ? (double)(address - allocation->address) +
                                  elements * (double)extent->element_bytes
                            : 0;
    if (allocation ? end <= (double)allocation->size : !memory_find_freed(address))
        return true;
    Spot spot = allocation
                    ? spots_at_end(allocation, end, extent->element_bytes)
                    : spots_in_global(&(GlobalAccess){address, .bytes = extent->element_bytes});
    g_autofree char *shape = describe(extent, name);
    g_autofree char *who = g_strconcat(extent->routine->name,
                                       extent->operand->is_written ? " writes" : " reads", NULL);
    spots_report_unchecked(who, spot, err);
    error_add_line(err, "  Its operand %s.", shape);
    return false;
}

// The pointers themselves are read only where no wait for them can change the program.
static bool check_pointers(Extent *extent, uint64_t address, cudaStream_t stream, Error *err) {
    const char *name = extent->routine->parameters[extent->at.pointers];
    Extent list = {.routine = extent->routine,
                   .operand = &(Operand){.shape = VECTOR},
                   .at = {.lead = -1, .stride = -1},
                   .rows = 1,
                   .columns = extent->count,
                   .lead = 1,
                   .count = 1,
                   .element_bytes = sizeof address};
    if (!check_extent(&list, address, name, err))
        return false;
    if (!memory_find(address) || stream_table_is_capturing() || stream_table_may_be_stuck())
        return true;
    g_autofree uint64_t *pointers = g_new(uint64_t, (size_t)list.columns);
    if (device_copy_now(pointers, (void *)address, (size_t)list.columns * sizeof address, stream))
        return true;
    extent->count = 1;
    for (int64_t i = 0; i < list.columns; i++) {
        if (check_extent(extent, pointers[i], name, err))
            continue;
        g_autofree char *element = g_strdup_printf("%s[%" PRId64 "]", name, i);
        return check_extent(extent, pointers[i], element, err);
    }
    return true;
}

bool operands_check(const Routine *routine, const uint64_t *arguments, cudaStream_t stream,
                    Error *err) {
    Extent extents[MOST_OPERANDS];
    size_t count = 0;
    for (size_t i = 0; i < MOST_OPERANDS; i++) {
        if (routine->positions[i].data < 0 && routine->positions[i].pointers < 0)
            continue;
        extents[count] = measure(routine, i, arguments);
        if (!is_valid(&extents[count++]))
            return true;
    }
    for (Extent *extent = extents; extent < extents + count && !err->kind; extent++) {
        if (extent->at.data >= 0)
            check_extent(extent, arguments[extent->at.data], extent->operand->name, err);
        else
            check_pointers(extent, arguments[extent->at.pointers], stream, err);
    }
    return !err->kind;
}

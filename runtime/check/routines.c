#include "runtime/check/routines.h"

#include <glib.h>
#include <string.h>

#include "runtime/shared/nvidia_libraries.h"

#define READ false
#define WRITTEN true
#define MATRIX(name, use, rows, columns)                                                           \
    {                                                                                              \
        name, OPERAND_MATRIX, use, {rows, columns}, NULL, {                                        \
            0                                                                                      \
        }                                                                                          \
    }
#define VECTOR(name, use, length)                                                                  \
    {                                                                                              \
        name, OPERAND_VECTOR, use, {length, length}, NULL, {                                       \
            0                                                                                      \
        }                                                                                          \
    }
#define PIVOTS(use, rows, columns)                                                                 \
    {                                                                                              \
        "ipiv", OPERAND_PIVOTS, use, {rows, columns}, NULL, {                                      \
            0                                                                                      \
        }                                                                                          \
    }
#define TRANSPOSED(name, rows, columns, trans)                                                     \
    {                                                                                              \
        name, OPERAND_MATRIX, READ, {rows, columns}, trans, {                                      \
            columns, rows                                                                          \
        }                                                                                          \
    }
#define EITHER_LENGTH(name, use, length, unless, other)                                            \
    {                                                                                              \
        name, OPERAND_VECTOR, use, {length, length}, unless, {                                     \
            other, other                                                                           \
        }                                                                                          \
    }
#define SQUARE_ON_A_SIDE                                                                           \
    {                                                                                              \
        "A", OPERAND_MATRIX, READ, {"m", "m"}, "side", {                                           \
            "n", "n"                                                                               \
        }                                                                                          \
    }
#define OPERANDS(...) ((const Operand[MOST_OPERANDS]){__VA_ARGS__})

// clang-format off
#define X_INTO_Y OPERANDS(VECTOR("x", READ, "n"), VECTOR("y", WRITTEN, "n"))
#define X_WITH_Y OPERANDS(VECTOR("x", WRITTEN, "n"), VECTOR("y", WRITTEN, "n"))
#define RANK_1 OPERANDS(VECTOR("x", READ, "n"), MATRIX("A", WRITTEN, "n", "n"))
#define RANK_K OPERANDS(TRANSPOSED("A", "n", "k", "trans"), MATRIX("C", WRITTEN, "n", "n"))
#define RANK_2K OPERANDS(TRANSPOSED("A", "n", "k", "trans"), TRANSPOSED("B", "n", "k", "trans"),   \
                         MATRIX("C", WRITTEN, "n", "n"))
#define ON_A_SIDE OPERANDS(SQUARE_ON_A_SIDE, MATRIX("B", READ, "m", "n"),                          \
                           MATRIX("C", WRITTEN, "m", "n"))

static const Family
    axpy = {"n alpha x incx y incy", X_INTO_Y, NULL},
    copy = {"n x incx y incy", X_INTO_Y, NULL},
    swap = {"n x incx y incy", X_WITH_Y, NULL},
    rot = {"n x incx y incy alpha beta", X_WITH_Y, NULL},
    scal = {"n alpha x incx", OPERANDS(VECTOR("x", WRITTEN, "n")), NULL},
    real_scal = {"n realAlpha x incx", OPERANDS(VECTOR("x", WRITTEN, "n")), NULL},
    dot = {"n x incx y incy result", OPERANDS(VECTOR("x", READ, "n"), VECTOR("y", READ, "n")), NULL},
    norm = {"n x incx norm", OPERANDS(VECTOR("x", READ, "n")), NULL},
    amax = {"n x incx index", OPERANDS(VECTOR("x", READ, "n")), NULL},

    gemv = {"trans m n alpha A lda x incx beta y incy",
            OPERANDS(MATRIX("A", READ, "m", "n"), EITHER_LENGTH("x", READ, "n", "trans", "m"),
                     EITHER_LENGTH("y", WRITTEN, "m", "trans", "n")), NULL},
    symv = {"uplo n alpha A lda x incx beta y incy",
            OPERANDS(MATRIX("A", READ, "n", "n"), VECTOR("x", READ, "n"), VECTOR("y", WRITTEN, "n")), NULL},
    trsv = {"uplo trans diag n A lda x incx",
            OPERANDS(MATRIX("A", READ, "n", "n"), VECTOR("x", WRITTEN, "n")), NULL},
    ger = {"m n alpha x incx y incy A lda",
           OPERANDS(VECTOR("x", READ, "m"), VECTOR("y", READ, "n"), MATRIX("A", WRITTEN, "m", "n")), NULL},
    syr = {"uplo n alpha x incx A lda", RANK_1, NULL},
    her = {"uplo n realAlpha x incx A lda", RANK_1, NULL},
    syr2 = {"uplo n alpha x incx y incy A lda",
            OPERANDS(VECTOR("x", READ, "n"), VECTOR("y", READ, "n"), MATRIX("A", WRITTEN, "n", "n")), NULL},

    gemm = {"transa transb m n k alpha A lda B ldb beta C ldc",
            OPERANDS(TRANSPOSED("A", "m", "k", "transa"), TRANSPOSED("B", "k", "n", "transb"),
                     MATRIX("C", WRITTEN, "m", "n")), NULL},
    symm = {"side uplo m n alpha A lda B ldb beta C ldc", ON_A_SIDE, NULL},
    trmm = {"side uplo trans diag m n alpha A lda C ldc", ON_A_SIDE, NULL},
    trsm = {"side uplo trans diag m n alpha A lda B ldb",
            OPERANDS(SQUARE_ON_A_SIDE, MATRIX("B", WRITTEN, "m", "n")), NULL},
    syrk = {"uplo trans n k alpha A lda beta C ldc", RANK_K, "NT-"},
    herk = {"uplo trans n k realAlpha A lda realBeta C ldc", RANK_K, "N-C"},
    syr2k = {"uplo trans n k alpha A lda B ldb beta C ldc", RANK_2K, "NT-"},
    her2k = {"uplo trans n k alpha A lda B ldb realBeta C ldc", RANK_2K, "N-C"},
    geam = {"transa transb m n alpha A lda beta B ldb C ldc",
            OPERANDS(TRANSPOSED("A", "m", "n", "transa"), TRANSPOSED("B", "m", "n", "transb"),
                     MATRIX("C", WRITTEN, "m", "n")), NULL},
    dgmm = {"side m n A lda x incx C ldc",
            OPERANDS(MATRIX("A", READ, "m", "n"), EITHER_LENGTH("x", READ, "m", "side", "n"),
                     MATRIX("C", WRITTEN, "m", "n")), NULL},

    getrf = {"m n A lda ipiv info",
             OPERANDS(MATRIX("A", WRITTEN, "m", "n"), PIVOTS(WRITTEN, "m", "n")), NULL},
    square_getrf = {"n n A lda ipiv info",
                    OPERANDS(MATRIX("A", WRITTEN, "n", "n"), PIVOTS(WRITTEN, "n", "n")), NULL},
    getrs = {"trans n nrhs A lda ipiv B ldb info",
             OPERANDS(MATRIX("A", READ, "n", "n"), PIVOTS(READ, "n", "n"),
                      MATRIX("B", WRITTEN, "n", "nrhs")), NULL},
    getri = {"n C ldc ipiv work lwork info",
             OPERANDS(MATRIX("A", READ, "n", "n"), PIVOTS(READ, "n", "n"),
                      MATRIX("C", WRITTEN, "n", "n")), NULL},
    potrf = {"uplo n A lda info", OPERANDS(MATRIX("A", WRITTEN, "n", "n")), NULL},
    potrs = {"uplo n nrhs A lda B ldb info",
             OPERANDS(MATRIX("A", READ, "n", "n"), MATRIX("B", WRITTEN, "n", "nrhs")), NULL},
    geqrf = {"m n A lda tau work lwork info",
             OPERANDS(MATRIX("A", WRITTEN, "m", "n"),
                      {"tau", OPERAND_VECTOR, WRITTEN, {"m", "n"}, NULL, {0}}), NULL},
    orgqr = {"m n k A lda tau work lwork info",
             OPERANDS(MATRIX("A", WRITTEN, "m", "n"), VECTOR("tau", READ, "k")), NULL},
    ormqr = {"side trans m n k A lda tau C ldc work lwork info",
             OPERANDS({"A", OPERAND_MATRIX, READ, {"m", "k"}, "side", {"n", "k"}},
                      VECTOR("tau", READ, "k"), MATRIX("C", WRITTEN, "m", "n")), "N-C"};

#define GEMM "transa transb m n k alpha "
#define GEMM_EX GEMM "A Atype lda B Btype ldb beta C Ctype ldc"

// A name's first group is the letter of its element type. Its parameters follow its handle, and are
// the family's where the row has none. Those that do not matter are "_".
static const struct {
    const char *name, *counterpart;
    const Family *family;
    const char *parameters;
} table[] = {
    {"cublas([SDCZ])axpy_v2", "?axpy", &axpy, NULL},
    {"cublasAxpyEx", "?axpy", &axpy, "n alpha alphaType x xtype incx y ytype incy computeType"},
    {"cublas([SDCZ])copy_v2", "?copy", &copy, NULL},
    {"cublas([SDCZ])swap_v2", "?swap", &swap, NULL},
    {"cublas([SD])rot_v2", "?rot", &rot, NULL},
    {"cublas([SDCZ])scal_v2", "?scal", &scal, NULL},
    {"cublas([CZ])[sd]scal_v2", "?#scal", &real_scal, NULL},
    {"cublasScalEx", "?scal", &scal, "n alpha alphaType x xtype incx computeType"},
    {"cublas([SDCZ])(dot[uc]?)_v2", "?\\2", &dot, NULL},
    {"cublasDotEx", "?dot", &dot, "n x xtype incx y ytype incy result resultType computeType"},
    {"cublas([SD])(nrm2|asum)_v2", "?\\2", &norm, NULL},
    {"cublas[SD]([cz])(nrm2|asum)_v2", "#?\\2", &norm, NULL},
    {"cublasNrm2Ex", "?nrm2", &norm, "n x xtype incx norm resultType computeType"},
    {"cublasI([sdcz])(amax|amin)_v2", "i?\\2", &amax, NULL},

    {"cublas([SDCZ])gemv_v2", "?gemv", &gemv, NULL},
    {"cublas([SDCZ])gemvBatched", "?gemv", &gemv,
     "trans m n alpha Aarray lda xarray incx beta yarray incy batchCount"},
    {"cublas([SDCZ])gemvStridedBatched", "?gemv", &gemv,
     "trans m n alpha A lda strideA x incx stridex beta y incy stridey batchCount"},
    {"cublas([SDCZ])(symv|hemv)_v2", "?\\2", &symv, NULL},
    {"cublas([SDCZ])(trmv|trsv)_v2", "?\\2", &trsv, NULL},
    {"cublas([SDCZ])(ger[uc]?)_v2", "?\\2", &ger, NULL},
    {"cublas([SDCZ])syr_v2", "?syr", &syr, NULL},
    {"cublas([CZ])her_v2", "?her", &her, NULL},
    {"cublas([SD])syr2_v2", "?syr2", &syr2, NULL},
    {"cublas([CZ])her2_v2", "?her2", &syr2, NULL},

    {"cublas([SDCZH])gemm(?:_v2|3m)", "?gemm", &gemm, NULL},
    {"cublas(H)gemm", "?gemm", &gemm, NULL},
    {"cublas([SDCZH])gemmBatched", "?gemm", &gemm, GEMM "Aarray lda Barray ldb beta Carray ldc batchCount"},
    {"cublas([SDCZH])gemmStridedBatched", "?gemm", &gemm,
     GEMM "A lda strideA B ldb strideB beta C ldc strideC batchCount"},
    {"cublas([SC])gemmEx", "?gemm", &gemm, GEMM_EX},
    {"cublasGemmEx", "?gemm", &gemm, GEMM_EX " computeType"},
    {"cublasGemmBatchedEx", "?gemm", &gemm,
     GEMM "Aarray Atype lda Barray Btype ldb beta Carray Ctype ldc batchCount computeType"},
    {"cublasGemmStridedBatchedEx", "?gemm", &gemm,
     GEMM "A Atype lda strideA B Btype ldb strideB beta C Ctype ldc strideC batchCount computeType"},
    {"cublas([SDCZ])(symm|hemm)_v2", "?\\2", &symm, NULL},
    {"cublas([SDCZ])syrk_v2", "?syrk", &syrk, NULL},
    {"cublas([CZ])herk_v2", "?herk", &herk, NULL},
    {"cublas([SDCZ])syr2k_v2", "?syr2k", &syr2k, NULL},
    {"cublas([CZ])her2k_v2", "?her2k", &her2k, NULL},
    {"cublas([SDCZ])trmm_v2", "?trmm", &trmm, "side uplo trans diag m n alpha A lda B ldb C ldc"},
    {"cublas([SDCZ])trsm_v2", "?trsm", &trsm, NULL},
    {"cublas([SDCZ])trsmBatched", "?trsm", &trsm,
     "side uplo trans diag m n alpha Aarray lda Barray ldb batchCount"},
    {"cublas([SDCZ])geam", "geam", &geam, NULL},
    {"cublas([SDCZ])dgmm", "dgmm", &dgmm, NULL},

    {"cublas([SDCZ])getrfBatched", "?getrf", &square_getrf, "n Aarray lda ipiv infos batchCount"},
    {"cublas([SDCZ])getrsBatched", "?getrs", &getrs,
     "trans n nrhs Aarray lda ipiv Barray ldb hostInfo batchCount"},
    {"cublas([SDCZ])getriBatched", "?getri", &getri, "n Aarray lda ipiv Carray ldc infos batchCount"},
    {"cusolverDn([SDCZ])getrf", "?getrf", &getrf, "m n A lda _ ipiv info"},
    {"cusolverDn([SDCZ])getrs", "?getrs", &getrs, NULL},
    {"cusolverDn([SDCZ])(potr[fi])", "?\\2", &potrf, "uplo n A lda _ _ info"},
    {"cusolverDn([SDCZ])potrs", "?potrs", &potrs, NULL},
    {"cusolverDn([SDCZ])potrfBatched", "?potrf", &potrf, "uplo n Aarray lda infos batchCount"},
    {"cusolverDn([SDCZ])potrsBatched", "?potrs", &potrs, "uplo n nrhs Aarray lda Barray ldb info batchCount"},
    {"cusolverDn([SDCZ])geqrf", "?geqrf", &geqrf, NULL},
    {"cusolverDn([SDCZ])(orgqr|ungqr)", "?\\2", &orgqr, NULL},
    {"cusolverDn([SDCZ])(ormqr|unmqr)", "?\\2", &ormqr, NULL},
    {"cusolverDnXgetrf", "?getrf", &getrf, "_ m n Atype A lda ipiv computeType _ _ _ _ info"},
    {"cusolverDnXgetrs", "?getrs", &getrs, "_ trans n nrhs Atype A lda ipiv Btype B ldb info"},
    {"cusolverDnXpotrf", "?potrf", &potrf, "_ uplo n Atype A lda computeType _ _ _ _ info"},
    {"cusolverDnXpotrs", "?potrs", &potrs, "_ uplo n nrhs Atype A lda Btype B ldb info"},
    {"cusolverDnXgeqrf", "?geqrf", &geqrf, "_ m n Atype A lda tautype tau computeType _ _ _ _ info"},
};
// clang-format on

// Finding

int routine_position(const Routine *routine, const char *parameter) {
    for (int i = 0; parameter && routine->parameters[i]; i++)
        if (g_ascii_strcasecmp(routine->parameters[i], parameter) == 0)
            return i;
    return -1;
}

static int position_of(const Routine *routine, const char *before, const char *after) {
    g_autofree char *wanted = g_strconcat(before, after, NULL);
    return routine_position(routine, wanted);
}

static Positions locate(const Routine *routine, const Operand *operand) {
    if (!operand->name)
        return (Positions){.data = -1, .pointers = -1};
    Positions at = {.data = routine_position(routine, operand->name),
                    .pointers = position_of(routine, operand->name, "array"),
                    .unless = routine_position(routine, operand->unless),
                    .lead = position_of(routine, operand->shape == OPERAND_VECTOR ? "inc" : "ld",
                                        operand->name),
                    .type = position_of(routine, operand->name, "type"),
                    .stride = position_of(routine, "stride", operand->name)};
    for (size_t i = 0; i < G_N_ELEMENTS(at.sizes); i++) {
        at.sizes[i] = routine_position(routine, operand->sizes[i]);
        at.other_sizes[i] = routine_position(routine, operand->other_sizes[i]);
    }
    return at;
}

static Routine *routine_new(size_t row, const char *symbol, const GMatchInfo *found) {
    static const cudaDataType types[] = {['H'] = CUDA_R_16F,
                                         ['S'] = CUDA_R_32F,
                                         ['D'] = CUDA_R_64F,
                                         ['C'] = CUDA_C_32F,
                                         ['Z'] = CUDA_C_64F};
    const Family *family = table[row].family;
    g_autofree char *letter = g_match_info_fetch(found, 1);
    g_autofree char *parameters = g_strconcat(
        "handle ", table[row].parameters ? table[row].parameters : family->parameters, NULL);
    Routine *routine = g_new(Routine, 1);
    *routine = (Routine){.name = nvidia_function_name(symbol),
                         .counterpart =
                             g_match_info_expand_references(found, table[row].counterpart, NULL),
                         .parameters = g_strsplit(parameters, " ", -1),
                         .family = family,
                         .has_type = letter && *letter,
                         .type = types[letter ? (unsigned char)g_ascii_toupper(*letter) : 0],
                         .is_wide = g_str_has_suffix(symbol, "_64") || strstr(symbol, "DnX"),
                         .is_solver = g_str_has_prefix(symbol, "cusolver")};
    routine->batch = routine_position(routine, "batchCount");
    for (size_t i = 0; i < MOST_OPERANDS; i++)
        routine->positions[i] = locate(routine, &family->operands[i]);
    return routine;
}

static Routine *match(const char *symbol) {
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++) {
        g_autofree char *pattern = g_strdup_printf("^%s(?:_64)?$", table[row].name);
        g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
        g_autoptr(GMatchInfo) found = NULL;
        if (g_regex_match(regex, symbol, 0, &found))
            return routine_new(row, symbol, found);
    }
    return NULL;
}

const Routine *routines_find(const char *symbol) {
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

// Measuring

size_t data_type_bytes(cudaDataType type) {
    static const uint8_t sizes[] = {
        [CUDA_R_8I] = 1,  [CUDA_R_8U] = 1,  [CUDA_C_8I] = 2,  [CUDA_R_16F] = 2, [CUDA_R_16BF] = 2,
        [CUDA_C_16F] = 4, [CUDA_R_32F] = 4, [CUDA_R_32I] = 4, [CUDA_R_64I] = 8, [CUDA_C_16BF] = 4,
        [CUDA_C_32F] = 8, [CUDA_R_64F] = 8, [CUDA_C_64F] = 16};
    return (unsigned)type < G_N_ELEMENTS(sizes) ? sizes[type] : 0;
}

int64_t routine_size(const Routine *routine, const uint64_t *arguments, int position) {
    if (position < 0)
        return 1;
    return routine->is_wide ? (int64_t)arguments[position] : (int32_t)arguments[position];
}

static Extent measure(const Routine *routine, size_t index, const uint64_t *arguments) {
    Positions at = routine->positions[index];
    const int *sizes = at.unless >= 0 && (uint32_t)arguments[at.unless] ? at.other_sizes : at.sizes;
    Extent extent = {routine,
                     &routine->family->operands[index],
                     at,
                     routine_size(routine, arguments, sizes[0]),
                     routine_size(routine, arguments, sizes[1]),
                     routine_size(routine, arguments, at.lead),
                     at.stride < 0 ? 0 : (int64_t)arguments[at.stride],
                     routine_size(routine, arguments, routine->batch),
                     at.type < 0 ? routine->type : (cudaDataType)(uint32_t)arguments[at.type]};
    if (extent.operand->shape != OPERAND_MATRIX) {
        extent.columns = MIN(extent.rows, extent.columns);
        extent.rows = 1;
    }
    if (extent.operand->shape == OPERAND_PIVOTS) {
        extent.stride = extent.columns;
        extent.type = routine->is_wide ? CUDA_R_64I : CUDA_R_32I;
    }
    return extent;
}

size_t routine_measure(const Routine *routine, const uint64_t *arguments,
                       Extent extents[MOST_OPERANDS]) {
    size_t count = 0;
    for (; count < MOST_OPERANDS && routine->family->operands[count].name; count++)
        extents[count] = measure(routine, count, arguments);
    return count;
}

double extent_span_bytes(const Extent *extent) {
    if (extent->rows <= 0 || extent->columns <= 0 || extent->count <= 0)
        return 0;
    double elements = (double)(extent->columns - 1) * ABS((double)extent->lead) +
                      (double)extent->rows +
                      (double)(extent->count - 1) * (double)MAX(extent->stride, 0);
    return elements * (double)data_type_bytes(extent->type);
}

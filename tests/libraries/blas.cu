#include <cublas_v2.h>

#include "probe.h"

cublasHandle_t h;
const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T, H = CUBLAS_OP_C;
const cublasFillMode_t LO = CUBLAS_FILL_MODE_LOWER, UP = CUBLAS_FILL_MODE_UPPER;
const cublasSideMode_t LEFT = CUBLAS_SIDE_LEFT, RIGHT = CUBLAS_SIDE_RIGHT;
const cublasDiagType_t UNIT = CUBLAS_DIAG_UNIT, ANY = CUBLAS_DIAG_NON_UNIT;
const cublasGemmAlgo_t ALGO = CUBLAS_GEMM_DEFAULT;

#define OPERANDS(Type)                                                                             \
    Array<Type> A(1, 12), B(2), C(3);                                                              \
    Batch<Type> As(A), Bs(B), Cs(C);                                                               \
    Type a = number<Type>(1.5, 0.5), b = number<Type>(-2, 1), r[1] = {};

#define PRODUCTS(X)                                                                                \
    ARRAY(C, 15, cublas##X##gemm(h, N, N, 3, 2, 4, &a, A, 5, B, 5, &b, C, 5));                     \
    ARRAY(C, 15, cublas##X##gemm_64(h, H, T, 3, 2, 4, &a, A, 5, B, 5, &b, C, 5));                  \
    ARRAY(C, 10, cublas##X##gemm(h, N, N, 3, 2, 0, &a, A, 5, B, 5, &b, C, 5));                     \
    ARRAY(C, 70, cublas##X##gemmBatched(h, N, T, 2, 2, 3, &a, As, 5, Bs, 5, &b, Cs, 5, 3));        \
    ARRAY(C, 20, cublas##X##gemmStridedBatched(h, T, N, 2, 2, 3, &a, A, 5, 30, B, 3, 0, &b, C, 2, 6, 3));

#define EVERY_TYPE(X, x)                                                                           \
    int index[1], infos[3];                                                                        \
    Array<int> pivots(1), info(2);                                                                 \
    PRODUCTS(X)                                                                                    \
    ARRAY(C, 9, cublas##X##axpy(h, 4, &a, B, 1, C, 2));                                            \
    ARRAY(C, 9, cublas##X##axpy(h, 4, &a, B, -2, C, 1));                                           \
    ARRAY(C, 9, cublas##X##scal(h, 4, &a, C, 2));                                                  \
    ARRAY(C, 9, cublas##X##copy(h, 4, B, 3, C, -2));                                               \
    ARRAY(C, 9, cublas##X##swap(h, 4, B, 1, C, 2));                                                \
    ALSO(B.data, 9), B.reset();                                                                    \
    VALUES(index, 1, cublasI##x##amax(h, 9, B, 2, index));                                         \
    VALUES(index, 1, cublasI##x##amin(h, 9, B, 2, index));                                         \
    ARRAY(C, 8, cublas##X##gemv(h, N, 3, 4, &a, A, 5, B, 1, &b, C, 2));                            \
    ARRAY(C, 8, cublas##X##gemv(h, H, 3, 4, &a, A, 5, B, -2, &b, C, 1));                           \
    ARRAY(C, 64, cublas##X##gemvBatched(h, T, 3, 2, &a, As, 5, Bs, 1, &b, Cs, 1, 3));              \
    ARRAY(C, 12, cublas##X##gemvStridedBatched(h, N, 3, 2, &a, A, 5, 30, B, 1, 2, &b, C, 1, 4, 3)); \
    ARRAY(C, 5, cublas##X##symv(h, LO, 4, &a, A, 5, B, 1, &b, C, 1));                              \
    ARRAY(C, 15, cublas##X##syr(h, UP, 3, &a, B, 1, C, 5));                                        \
    ARRAY(C, 5, cublas##X##trmv(h, UP, T, UNIT, 4, A, 5, C, 1));                                   \
    ARRAY(C, 5, cublas##X##trsv(h, LO, N, ANY, 4, A, 5, C, 1));                                    \
    ARRAY(C, 15, cublas##X##symm(h, RIGHT, UP, 2, 3, &a, A, 5, B, 5, &b, C, 5));                   \
    ARRAY(C, 15, cublas##X##syrk(h, LO, T, 3, 4, &a, A, 5, &b, C, 5));                             \
    ARRAY(C, 15, cublas##X##syr2k(h, UP, N, 3, 2, &a, A, 5, B, 5, &b, C, 5));                      \
    ARRAY(C, 15, cublas##X##trmm(h, LEFT, LO, N, ANY, 3, 2, &a, A, 5, B, 4, C, 5));                \
    ARRAY(C, 15, cublas##X##trsm(h, RIGHT, UP, H, ANY, 2, 3, &a, A, 5, C, 5));                     \
    ARRAY(C, 70, cublas##X##trsmBatched(h, LEFT, LO, N, ANY, 3, 2, &a, As, 5, Cs, 5, 3));          \
    ARRAY(C, 15, cublas##X##geam(h, H, N, 3, 2, &a, A, 5, &b, B, 4, C, 5));                        \
    ARRAY(C, 15, cublas##X##geam(h, N, T, 3, 2, &a, C, 5, &b, B, 4, C, 5));                        \
    ARRAY(C, 15, cublas##X##dgmm(h, LEFT, 3, 2, A, 5, B, 2, C, 5));                                \
    ARRAY(C, 15, cublas##X##dgmm(h, RIGHT, 3, 2, A, 5, B, -1, C, 5));                              \
    VALUES(A.data, 75, cublas##X##getrfBatched(h, 3, As, 5, pivots, info, 3));                     \
    ALSO(pivots.data, 10);                                                                         \
    ALSO(info.data, 4);                                                                            \
    ARRAY(C, 70, cublas##X##getrsBatched(h, N, 3, 2, As, 5, pivots, Cs, 5, infos, 3));             \
    ALSO(infos, 1);                                                                                \
    ARRAY(C, 75, cublas##X##getriBatched(h, 3, As, 5, pivots, Cs, 5, info, 3));                    \
    A.reset();                                                                                     \
    ARRAY(A, 15, cublas##X##getrfBatched(h, 3, As, 5, NULL, info, 3));

#define REAL(Type, X, x)                                                                           \
    {                                                                                              \
        OPERANDS(Type) EVERY_TYPE(X, x)                                                            \
        VALUES(r, 1, cublas##X##dot(h, 7, A, 1, B, 2, r));                                         \
        VALUES(r, 1, cublas##X##nrm2(h, 7, B, 2, r));                                              \
        VALUES(r, 1, cublas##X##asum(h, 7, B, 2, r));                                              \
        ARRAY(C, 15, cublas##X##ger(h, 3, 2, &a, A, 1, B, 2, C, 5));                               \
        ARRAY(C, 15, cublas##X##syr2(h, LO, 3, &a, A, 1, B, 1, C, 5));                             \
        ARRAY(C, 5, cublas##X##rot(h, 4, B, 1, C, 1, &a, &b));                                     \
    }

#define COMPLEX(Type, Real, X, x, R, p)                                                            \
    {                                                                                              \
        OPERANDS(Type) EVERY_TYPE(X, x)                                                            \
        Real s[1] = {0.5}, t = 3;                                                                  \
        ARRAY(C, 9, cublas##X##p##scal(h, 4, s, C, 2));                                            \
        ARRAY(C, 15, cublas##X##gerc(h, 3, 2, &a, A, 1, B, 2, C, 5));                              \
        ARRAY(C, 15, cublas##X##geru(h, 3, 2, &a, A, 1, B, 2, C, 5));                              \
        ARRAY(C, 5, cublas##X##hemv(h, LO, 4, &a, A, 5, B, 1, &b, C, 1));                          \
        ARRAY(A, 15, cublas##X##her(h, LO, 3, s, B, 1, A, 5));                                     \
        ARRAY(A, 15, cublas##X##her2(h, UP, 3, &a, B, 1, C, 1, A, 5));                             \
        ARRAY(C, 15, cublas##X##hemm(h, LEFT, UP, 2, 3, &a, A, 5, B, 5, &b, C, 5));                \
        ARRAY(A, 15, cublas##X##herk(h, LO, H, 3, 4, s, B, 5, &t, A, 5));                          \
        ARRAY(A, 15, cublas##X##her2k(h, UP, N, 3, 2, &a, B, 5, C, 5, &t, A, 5));                  \
        VALUES(r, 1, cublas##X##dotu(h, 7, A, 1, B, 2, r));                                        \
        VALUES(r, 1, cublas##X##dotc(h, 7, A, 1, B, 2, r));                                        \
        VALUES(s, 1, cublas##R##x##nrm2(h, 7, B, 2, s));                                           \
        VALUES(s, 1, cublas##R##x##asum(h, 7, B, 2, s));                                           \
    }

#define MIXED(In, IN, Out, OUT, Scalar, COMPUTE)                                                   \
    {                                                                                              \
        Array<In> A(1), B(2);                                                                      \
        Array<Out> C(3);                                                                           \
        Batch<In> As(A, 32), Bs(B, 32);                                                            \
        Batch<Out> Cs(C, 8);                                                                       \
        Scalar a = number<Scalar>(2), b = number<Scalar>(-1);                                      \
        ARRAY(C, 16, cublasGemmEx(h, T, N, 4, 3, 4, &a, A, IN, 4, B, IN, 8, &b, C, OUT, 4, COMPUTE, ALGO)); \
        ARRAY(C, 24, cublasGemmStridedBatchedEx(h, T, N, 4, 2, 4, &a, A, IN, 4, 16, B, IN, 4, 8, &b, C, OUT, 4, 8, 3, COMPUTE, ALGO)); \
        ARRAY(C, 24, cublasGemmBatchedEx(h, T, N, 4, 2, 4, &a, (void **)As.list, IN, 4, (void **)Bs.list, IN, 4, &b, (void **)Cs.list, OUT, 4, 3, COMPUTE, ALGO)); \
    }

void mixed_types() {
    MIXED(half, CUDA_R_16F, half, CUDA_R_16F, half, CUBLAS_COMPUTE_16F)
    MIXED(half, CUDA_R_16F, half, CUDA_R_16F, float, CUBLAS_COMPUTE_32F)
    MIXED(half, CUDA_R_16F, float, CUDA_R_32F, float, CUBLAS_COMPUTE_32F)
    MIXED(half, CUDA_R_16F, float, CUDA_R_32F, float, CUDA_R_32F)
    MIXED(nv_bfloat16, CUDA_R_16BF, nv_bfloat16, CUDA_R_16BF, float, CUBLAS_COMPUTE_32F)
    MIXED(float, CUDA_R_32F, float, CUDA_R_32F, float, CUBLAS_COMPUTE_32F_FAST_TF32)
    MIXED(double, CUDA_R_64F, double, CUDA_R_64F, double, CUBLAS_COMPUTE_64F)
    MIXED(cuComplex, CUDA_C_32F, cuComplex, CUDA_C_32F, cuComplex, CUBLAS_COMPUTE_32F)
    MIXED(int8_t, CUDA_R_8I, int, CUDA_R_32I, int, CUBLAS_COMPUTE_32I)
    MIXED(int8_t, CUDA_R_8I, float, CUDA_R_32F, float, CUBLAS_COMPUTE_32F)
    MIXED(float, CUDA_R_32F, half, CUDA_R_16F, float, CUBLAS_COMPUTE_32F)
    MIXED(float, CUDA_R_32F, float, CUDA_R_32F, double, CUBLAS_COMPUTE_64F)
    OPERANDS(half) PRODUCTS(H)
    float f = 2, g = -1;
    ARRAY(C, 15, cublasSgemmEx(h, N, N, 3, 2, 4, &f, A, CUDA_R_16F, 5, B, CUDA_R_16F, 5, &g, C, CUDA_R_16F, 5));
    ARRAY(C, 9, cublasAxpyEx(h, 4, &f, CUDA_R_32F, B, CUDA_R_16F, 1, C, CUDA_R_16F, 2, CUDA_R_32F));
    ARRAY(C, 9, cublasScalEx(h, 4, &f, CUDA_R_32F, C, CUDA_R_16F, 2, CUDA_R_32F));
    VALUES(r, 1, cublasDotEx(h, 4, B, CUDA_R_16F, 1, C, CUDA_R_16F, 2, r, CUDA_R_16F, CUDA_R_32F));
    VALUES(r, 1, cublasNrm2Ex(h, 4, B, CUDA_R_16F, 1, r, CUDA_R_16F, CUDA_R_32F));
}

void corners() {
    OPERANDS(float)
    float zero = 0, host[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    int index[1] = {5};
    STATUS(cublasSgemm(NULL, N, N, 3, 2, 4, &a, A, 5, B, 5, &b, C, 5));
    STATUS(cublasSgemm(h, N, N, -1, 2, 4, &a, A, 5, B, 5, &b, C, 5));
    STATUS(cublasSgemm(h, N, N, 3, 2, 4, &a, A, 2, B, 5, &b, C, 5));
    STATUS(cublasSgemm(h, T, N, 3, 2, 4, &a, A, 3, B, 5, &b, C, 5));
    STATUS(cublasSgemm(h, N, N, 0, 2, 4, &a, NULL, 1, B, 5, &b, NULL, 1));
    STATUS(cublasSgemm(h, N, N, 0, 2, 4, &a, A, 0, B, 5, &b, C, 0));
    STATUS(cublasSgemm(h, cublasOperation_t(7), N, 3, 2, 4, &a, A, 5, B, 5, &b, C, 5));
    STATUS(cublasSgemm(h, N, N, 3, 2, 4, NULL, A, 5, B, 5, &b, C, 5));
    STATUS(cublasSgemmStridedBatched(h, N, N, 2, 2, 3, &a, A, 5, 30, B, 3, 0, &b, C, 2, 6, -1));
    STATUS(cublasSsyrk(h, CUBLAS_FILL_MODE_FULL, T, 3, 4, &a, A, 5, &b, C, 5));
    STATUS(cublasStrsm(h, RIGHT, UP, N, ANY, 2, 3, &a, A, 2, C, 5));
    STATUS(cublasSaxpy(h, -1, &a, B, 1, C, 1));
    ARRAY(C, 5, cublasSscal(h, 4, &a, C, -1));
    VALUES(r, 1, (r[0] = 9, cublasSdot(h, 0, A, 1, B, 1, r)));
    VALUES(r, 1, (r[0] = 9, cublasSasum(h, 3, A, -1, r)));
    VALUES(index, 1, cublasIsamax(h, 0, A, 1, index));
    ARRAY(C, 10, cublasSgeam(h, T, N, 3, 2, &a, A, 5, &zero, NULL, 3, C, 5));
    cudaMemset(C, 0xff, 40);
    ARRAY(C, 10, cublasSgemm(h, N, N, 5, 2, 4, &a, A, 5, B, 5, &zero, C, 5));

    ARRAY(C, 9, cublasSetVector(4, sizeof(float), host, 3, C, 2));
    ARRAY(C, 12, cublasSetMatrix(2, 3, sizeof(float), host, 4, C, 3));
    ARRAY(C, 9, cublasSetVectorAsync(4, sizeof(float), host, 1, C, 1, 0));
    VALUES(host, 12, cublasGetVector(3, sizeof(float), B, 2, host, 3));
    VALUES(host, 12, cublasGetMatrix(2, 3, sizeof(float), A, 5, host, 3));
    STATUS(cublasSetVector(4, sizeof(float), host, 0, C, 2));
    STATUS(cublasSetVector(0, sizeof(float), host, 1, C, 1));
    STATUS(cublasSetMatrix(-2, 3, sizeof(float), host, 4, C, 3));

    cudaStream_t stream, got;
    cudaStreamCreate(&stream);
    STATUS(cublasSetStream(h, stream));
    STATUS((cublasGetStream(h, &got), got == stream));
    STATUS(cublasSetPointerMode(h, cublasPointerMode_t(4)));
    STATUS(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE));
    VALUES(index, 1, cublasGetPointerMode(h, (cublasPointerMode_t *)index));
    VALUES(A.data, 2, cublasSdot(h, 5, B, 1, C, 1, A));
    ARRAY(C, 5, cublasSaxpy(h, 4, A, B, 1, C, 1));
    STATUS(cublasSetMathMode(h, CUBLAS_TF32_TENSOR_OP_MATH));
    STATUS(cublasSetMathMode(h, cublasMath_t(13)));
    VALUES(index, 1, cublasGetMathMode(h, (cublasMath_t *)index));
    STATUS(cublasSetAtomicsMode(h, CUBLAS_ATOMICS_ALLOWED));
    STATUS(cublasSetWorkspace(h, NULL, 0));
    STATUS((cublasGetVersion(h, index), index[0] / 10000 == CUBLAS_VER_MAJOR));
    STATUS((cublasGetProperty(MAJOR_VERSION, index), index[0] == CUBLAS_VER_MAJOR));
    printf("cublasGetStatusName => %s\n", cublasGetStatusName(CUBLAS_STATUS_INVALID_VALUE));
}

int main() {
    STATUS(cublasCreate(&h));
    REAL(float, S, s)
    REAL(double, D, d)
    COMPLEX(cuComplex, float, C, c, S, s)
    COMPLEX(cuDoubleComplex, double, Z, z, D, d)
    mixed_types();
    corners();
    STATUS(cublasDestroy(h));
}

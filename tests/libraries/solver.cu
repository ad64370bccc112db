#include <cusolverDn.h>

#include "probe.h"

cusolverDnHandle_t h;
void *work;
const int ROOM = 1 << 20;
const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T, H = CUBLAS_OP_C;
const cublasFillMode_t LO = CUBLAS_FILL_MODE_LOWER, UP = CUBLAS_FILL_MODE_UPPER;

#define FACTOR(array, count, ...) (VALUES(array.data, count, __VA_ARGS__), ALSO(info.data, 1), info.reset())

#define EVERY_TYPE(Type, X, Q, ADJOINT)                                                            \
    {                                                                                              \
        Array<Type> P(1, 12), A(2), B(3), tau(4);                                                  \
        Batch<Type> Ps(P), Bs(B);                                                                  \
        Array<int> pivots(1), info(2);                                                             \
        Type *w = (Type *)work;                                                                    \
        int room = 0;                                                                              \
        STATUS((cusolverDn##X##getrf_bufferSize(h, 4, 4, A, 5, &room), room > 0));                 \
        STATUS(cusolverDn##X##potrf_bufferSize(h, LO, 4, P, 5, &room));                            \
        STATUS(cusolverDn##X##geqrf_bufferSize(h, 4, 3, A, 5, &room));                             \
        STATUS(cusolverDn##X##Q##gqr_bufferSize(h, 4, 3, 3, A, 5, tau, &room));                    \
        STATUS(cusolverDn##X##Q##mqr_bufferSize(h, CUBLAS_SIDE_LEFT, N, 4, 2, 3, A, 5, tau, B, 5, &room)); \
        FACTOR(A, 20, cusolverDn##X##getrf(h, 4, 4, A, 5, w, pivots, info));                       \
        ALSO(pivots.data, 5);                                                                      \
        FACTOR(B, 10, cusolverDn##X##getrs(h, ADJOINT, 4, 2, A, 5, pivots, B, 5, info));           \
        A.reset(), B.reset();                                                                      \
        FACTOR(P, 20, cusolverDn##X##getrf(h, 4, 3, P, 5, w, NULL, info));                         \
        FACTOR(B, 5, cusolverDn##X##getrs(h, N, 3, 1, P, 5, NULL, B, 5, info));                    \
        P.reset(), B.reset();                                                                      \
        FACTOR(P, 20, cusolverDn##X##potrf(h, LO, 4, P, 5, w, ROOM, info));                        \
        FACTOR(B, 10, cusolverDn##X##potrs(h, LO, 4, 2, P, 5, B, 5, info));                        \
        FACTOR(P, 20, cusolverDn##X##potri(h, LO, 4, P, 5, w, ROOM, info));                        \
        P.reset(), B.reset();                                                                      \
        FACTOR(P, 1, cusolverDn##X##potrfBatched(h, LO, 3, Ps, 5, info, 3));                       \
        FACTOR(B, 64, cusolverDn##X##potrsBatched(h, LO, 3, 1, Ps, 5, Bs, 5, info, 3));            \
        B.reset();                                                                                 \
        FACTOR(A, 15, cusolverDn##X##geqrf(h, 4, 3, A, 5, tau, w, ROOM, info));                    \
        ALSO(tau.data, 4);                                                                         \
        FACTOR(B, 10, cusolverDn##X##Q##mqr(h, CUBLAS_SIDE_LEFT, ADJOINT, 4, 2, 3, A, 5, tau, B, 5, w, ROOM, info)); \
        FACTOR(B, 20, cusolverDn##X##Q##mqr(h, CUBLAS_SIDE_RIGHT, N, 2, 4, 3, A, 5, tau, B, 5, w, ROOM, info)); \
        FACTOR(A, 15, cusolverDn##X##Q##gqr(h, 4, 3, 3, A, 5, tau, w, ROOM, info));                \
    }

void corners() {
    Array<double> P(1, 12), A(2), B(3);
    Array<int> pivots(1), info(2);
    double *w = (double *)work;
    FACTOR(P, 20, cusolverDnDpotrf(h, UP, 4, P, 5, w, ROOM, info));
    FACTOR(A, 0, cusolverDnDpotrf(h, LO, 4, A, 5, w, ROOM, info));
    cudaMemset(A, 0, 20 * sizeof(double));
    FACTOR(A, 0, cusolverDnDgetrf(h, 4, 4, A, 5, w, pivots, info));
    FACTOR(A, 0, cusolverDnDgetrf(h, 0, 0, A, 5, w, pivots, info));
    STATUS(cusolverDnDgetrf(NULL, 4, 4, A, 5, w, pivots, info));
    STATUS(cusolverDnDgetrs(h, N, 4, 2, A, 5, pivots, B, 3, info));
}

int main() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMalloc(&work, ROOM * sizeof(cuDoubleComplex));
    STATUS(cusolverDnCreate(&h));
    STATUS(cusolverDnSetStream(h, stream));
    EVERY_TYPE(float, S, or, T)
    EVERY_TYPE(double, D, or, T)
    EVERY_TYPE(cuComplex, C, un, H)
    EVERY_TYPE(cuDoubleComplex, Z, un, H)
    corners();
    STATUS(cusolverDnDestroy(h));
}

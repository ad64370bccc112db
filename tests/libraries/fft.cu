#include <cufft.h>

#include "probe.h"

cufftHandle p;
int n[] = {3, 4}, in[] = {3, 6}, out[] = {4, 5};

// The spectrum that C2R gets is one that R2C has made, since no other has a defined result.
#define BOTH_WAYS(Real, R2C, C2R, forward, inverse)                                                \
    STATUS(forward);                                                                               \
    VALUES(B.data, 48, cufftExec##R2C(p, X, B));                                                   \
    cufftDestroy(p);                                                                               \
    STATUS(inverse);                                                                               \
    ARRAY(Y, 80, cufftExec##C2R(p, B, Y));                                                         \
    cufftDestroy(p), B.reset();

#define COMPLEX(C2C, plan)                                                                         \
    STATUS(plan);                                                                                  \
    ARRAY(B, 48, cufftExec##C2C(p, A, B, CUFFT_FORWARD));                                          \
    cufftDestroy(p);

#define PRECISION(Real, Complex, C2C, R2C, C2R)                                                    \
    {                                                                                              \
        Array<Complex> A(1), B(2);                                                                 \
        Array<Real> X(3), Y(4);                                                                    \
        COMPLEX(C2C, cufftPlan1d(&p, 16, CUFFT_##C2C, 2))                                          \
        COMPLEX(C2C, cufftPlan1d(&p, 37, CUFFT_##C2C, 1))                                          \
        COMPLEX(C2C, cufftPlan1d(&p, 1, CUFFT_##C2C, 3))                                           \
        COMPLEX(C2C, cufftPlan2d(&p, 5, 6, CUFFT_##C2C))                                           \
        COMPLEX(C2C, cufftPlanMany(&p, 2, n, in, 2, 36, out, 1, 20, CUFFT_##C2C, 2))               \
        COMPLEX(C2C, cufftPlanMany(&p, 1, n, in, 4, 1, out, 4, 1, CUFFT_##C2C, 4))                 \
        COMPLEX(C2C, cufftPlanMany(&p, 2, n, NULL, 7, 7, NULL, 7, 7, CUFFT_##C2C, 2))              \
        STATUS(cufftPlan3d(&p, 2, 3, 4, CUFFT_##C2C));                                             \
        ARRAY(A, 25, cufftExec##C2C(p, A, A, CUFFT_INVERSE));                                      \
        cufftDestroy(p);                                                                           \
        BOTH_WAYS(Real, R2C, C2R, cufftPlan1d(&p, 8, CUFFT_##R2C, 3), cufftPlan1d(&p, 8, CUFFT_##C2R, 3)) \
        BOTH_WAYS(Real, R2C, C2R, cufftPlan2d(&p, 4, 7, CUFFT_##R2C), cufftPlan2d(&p, 4, 7, CUFFT_##C2R)) \
        BOTH_WAYS(Real, R2C, C2R, cufftPlan3d(&p, 3, 2, 6, CUFFT_##R2C), cufftPlan3d(&p, 3, 2, 6, CUFFT_##C2R)) \
        BOTH_WAYS(Real, R2C, C2R, cufftPlanMany(&p, 2, n, in, 2, 36, out, 1, 20, CUFFT_##R2C, 2),  \
                  cufftPlanMany(&p, 2, n, out, 1, 20, in, 1, 18, CUFFT_##C2R, 2))                  \
        STATUS(cufftPlan2d(&p, 3, 4, CUFFT_##R2C));                                                \
        VALUES(X.data, 20, cufftExec##R2C(p, X, (Complex *)X.data));                               \
        cufftDestroy(p);                                                                           \
        STATUS(cufftPlan2d(&p, 3, 4, CUFFT_##C2R));                                                \
        VALUES(X.data, 4, cufftExec##C2R(p, (Complex *)X.data, X));                                \
        ALSO(X.data + 12, 4);                                                                      \
        cufftDestroy(p);                                                                           \
        STATUS(cufftPlan1d(&p, 6, CUFFT_##R2C, 2));                                                \
        VALUES(Y.data, 18, cufftExec##R2C(p, Y, (Complex *)Y.data));                               \
        cufftDestroy(p);                                                                           \
    }

int main() {
    PRECISION(float, cuComplex, C2C, R2C, C2R)
    PRECISION(double, cuDoubleComplex, Z2Z, D2Z, Z2D)
    Array<cuComplex> A(1), B(2);
    size_t bytes;
    long long wide[] = {6};
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    STATUS(cufftPlan1d(&p, 0, CUFFT_C2C, 1));
    STATUS(cufftPlan1d(&p, 8, CUFFT_C2C, 0));
    STATUS(cufftPlan1d(&p, 8, cufftType(1), 1));
    STATUS(cufftPlanMany(&p, 0, n, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, 1));
    STATUS(cufftExecC2C(12345, A, B, CUFFT_FORWARD));
    STATUS(cufftCreate(&p));
    STATUS(cufftSetAutoAllocation(p, 1));
    STATUS(cufftMakePlanMany64(p, 1, wide, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, 1, &bytes));
    STATUS(cufftGetSize(p, &bytes));
    STATUS(cufftSetStream(p, stream));
    ARRAY(B, 7, cufftExecC2C(p, A, B, CUFFT_INVERSE));
    STATUS(cufftExecC2C(p, A, B, 0));
    STATUS(cufftDestroy(p));
    STATUS(cufftDestroy(p));
    STATUS(cufftCreate(&p));
    STATUS(cufftExecC2C(p, A, B, CUFFT_FORWARD));
}

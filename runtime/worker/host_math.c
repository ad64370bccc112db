// The functions that runtime/include/host/icuda/nvcc_math.h declares for cells.
#include <math.h>

enum { BISECTIONS = 80, FRACTION_TERMS = 60 };

static const long double PI = 3.14159265358979323846264338327950288L;
static const long double ROOT_OF_2 = 1.41421356237309504880168872420969808L;

double rsqrt(double x) {
    return (double)(1 / sqrtl(x));
}

double rcbrt(double x) {
    return (double)(1 / cbrtl(x));
}

// The argument is reduced exactly, so whole and half turns give exact results.
double sinpi(double x) {
    double turn = remainder(x, 2);
    if (fabs(turn) > 0.5)
        turn = copysign(1, turn) - turn;
    return turn == 0 ? copysign(0, x) : (double)sinl(PI * turn);
}

double cospi(double x) {
    return (double)sinl(PI * (0.5L - fabs(remainder(x, 2))));
}

void sincospi(double x, double *sine, double *cosine) {
    *sine = sinpi(x);
    *cosine = cospi(x);
}

// The x at which erfc is `tail`, for a tail of at most a half.
static long double invert_tail(long double tail) {
    if (tail <= 0)
        return tail == 0 ? INFINITY : NAN;
    long double low = 0, high = 28; // There erfc is below the least double.
    for (int i = 0; i < BISECTIONS; i++) {
        long double middle = (low + high) / 2;
        *(erfcl(middle) > tail ? &low : &high) = middle;
    }
    return low;
}

// The x at which erf is `y`, for y within a half of zero, where Newton's method is quick.
static long double invert_centre(long double y) {
    long double x = y;
    for (int i = 0; i < 6; i++)
        x -= (erfl(x) - y) * sqrtl(PI) / 2 * expl(x * x);
    return x;
}

static long double invert_erfc(long double y) {
    if (y < 0.5L)
        return invert_tail(y);
    return y > 1.5L ? -invert_tail(2 - y) : invert_centre(1 - y);
}

double erfinv(double y) {
    return copysign((double)(fabs(y) > 0.5 ? invert_tail(1 - fabsl(y)) : invert_centre(y)), y);
}

double erfcinv(double y) {
    return (double)invert_erfc(y);
}

double erfcx(double x) {
    if (x < 4)
        return (double)(expl((long double)x * x) * erfcl(x));
    long double fraction = x; // Laplace's continued fraction, which cannot overflow.
    for (int k = FRACTION_TERMS; k > 0; k--)
        fraction = x + k / (2 * fraction);
    return (double)(1 / (sqrtl(PI) * fraction));
}

double normcdf(double x) {
    return (double)(erfcl(-x / ROOT_OF_2) / 2);
}

double normcdfinv(double p) {
    return (double)(0 - ROOT_OF_2 * invert_erfc(2.0L * p));
}

void sincospif(float x, float *sine, float *cosine) {
    *sine = (float)sinpi(x);
    *cosine = (float)cospi(x);
}

#define SINGLE_PRECISION(name)                                                                     \
    float name##f(float x) {                                                                       \
        return (float)name(x);                                                                     \
    }
SINGLE_PRECISION(rsqrt)
SINGLE_PRECISION(rcbrt)
SINGLE_PRECISION(sinpi)
SINGLE_PRECISION(cospi)
SINGLE_PRECISION(erfinv)
SINGLE_PRECISION(erfcinv)
SINGLE_PRECISION(erfcx)
SINGLE_PRECISION(normcdf)
SINGLE_PRECISION(normcdfinv)

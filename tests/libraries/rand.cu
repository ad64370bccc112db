#include <curand.h>
#include <initializer_list>

#include "probe.h"

enum { MANY = 300000 };
curandGenerator_t g;
void *memory;

// The start of what it makes, and the end, where every one of a GPU's threads has had turns.
#define ENDS(Type, count, function, ...)                                                           \
    VALUES((Type *)memory, 4, function(g, (Type *)memory, count, ##__VA_ARGS__)),                  \
        ALSO((Type *)memory + count - 4, 4)

void probe(curandRngType_t type) {
    printf("generator => %d\n", type);
    STATUS(curandCreateGenerator(&g, type));
    ENDS(float, 6, curandGenerateUniform);
    STATUS(curandSetPseudoRandomGeneratorSeed(g, 1234));
    STATUS(curandSetQuasiRandomGeneratorDimensions(g, 2));
    STATUS(curandSetGeneratorOffset(g, 0));
    if (type < CURAND_RNG_QUASI_SOBOL64)
        ENDS(unsigned, MANY, curandGenerate);
    else
        ENDS(unsigned long long, MANY, curandGenerateLongLong);
    ENDS(float, 10, curandGenerateUniform);
    ENDS(float, MANY, curandGenerateNormal, 1, 2);
    ENDS(double, 10000, curandGenerateUniformDouble);
    ENDS(double, 10000, curandGenerateNormalDouble, -1, 0.5);
    ENDS(float, 10, curandGenerateLogNormal, 0, 0.5);
    ENDS(double, 10, curandGenerateLogNormalDouble, 1, 0.25);
    ENDS(unsigned, 10, curandGeneratePoisson, 4.5);
    STATUS(curandSetGeneratorOffset(g, 5001));
    ENDS(float, 10000, curandGenerateUniform);
    STATUS(curandGenerateNormal(g, (float *)memory, 3, 0, 1));
    STATUS(curandGenerateLongLong(g, (unsigned long long *)memory, 2));
    STATUS(curandGeneratePoisson(g, (unsigned *)memory, 2, -1));
    STATUS(curandSetGeneratorOrdering(g, CURAND_ORDERING_PSEUDO_LEGACY));
    STATUS(curandSetPseudoRandomGeneratorSeed(g, 7));
    ENDS(float, 10000, curandGenerateUniform);
    STATUS(curandDestroyGenerator(g));
}

int main() {
    cudaMalloc(&memory, MANY * sizeof(double));
    for (int type : {100, 121, 161, 201, 202, 203, 204})
        probe(curandRngType_t(type));
    float host[4];
    STATUS(curandCreateGenerator(&g, curandRngType_t(5)));
    STATUS(curandGenerateUniform(NULL, host, 4));
    STATUS(curandCreateGeneratorHost(&g, CURAND_RNG_PSEUDO_PHILOX4_32_10));
    VALUES(host, 4, curandGenerateUniform(g, host, 4));
    STATUS(curandDestroyGenerator(g));
}

// What the probes share. Each line of their output is "call => status values".
#pragma once
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <stdio.h>

enum { LENGTH = 96 };

template <class T> void set(T &to, double real, double) {
    to = T(float(real));
}
inline void set(cuComplex &to, double real, double imaginary) {
    to = {float(real), float(imaginary)};
}
inline void set(cuDoubleComplex &to, double real, double imaginary) {
    to = {real, imaginary};
}
template <class T> T number(double real, double imaginary = 0) {
    T value;
    set(value, real, imaginary);
    return value;
}

template <class T> void print(T value) {
    printf(" %.7g", double(float(value)));
}
inline void print(int value) {
    printf(" %d", value);
}
inline void print(unsigned value) {
    printf(" %u", value);
}
inline void print(unsigned long long value) {
    printf(" %llu", value);
}
inline void print(double value) {
    printf(" %.14g", value);
}
inline void print(cuComplex value) {
    print(value.x), print(value.y);
}
inline void print(cuDoubleComplex value) {
    print(value.x), print(value.y);
}

// Device memory of small multiples of 1/4. With a leading dimension of 5, `diagonal` is added to
// the diagonal of each matrix, and those are 30 elements apart.
template <class T> struct Array {
    T *data;
    int seed;
    double diagonal;
    Array(int seed, double diagonal = 0) : seed(seed), diagonal(diagonal) {
        cudaMalloc(&data, LENGTH * sizeof(T));
        reset();
    }
    ~Array() {
        cudaFree(data);
    }
    operator T *() const {
        return data;
    }
    void reset() {
        T host[LENGTH];
        for (int i = 0; i < LENGTH; i++)
            set(host[i], (i * i * seed + 3 * i + seed) % 23 / 4.0 - 2.5 + (i % 6 ? 0 : diagonal),
                diagonal && i % 6 == 0 ? 0 : (i * seed + 1) % 7 / 4.0 - 0.75);
        cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
    }
};

// Device pointers to three matrices, out of order.
template <class T> struct Batch {
    T **list;
    Batch(T *data, int stride = 30) {
        T *host[] = {data + 2 * stride, data, data + stride};
        cudaMalloc(&list, sizeof host);
        cudaMemcpy(list, host, sizeof host, cudaMemcpyHostToDevice);
    }
    ~Batch() {
        cudaFree(list);
    }
    operator T **() const {
        return list;
    }
};

// `values` may be the host's.
template <class T> void show(const char *call, int status, const T *values, int count) {
    T host[LENGTH];
    cudaDeviceSynchronize();
    cudaMemcpy(host, values, count * sizeof(T), cudaMemcpyDefault);
    printf("%s => %d", call, status);
    for (int i = 0; i < count; i++)
        print(host[i]);
    printf("\n");
}

#define STATUS(...) printf("%s => %d\n", #__VA_ARGS__, int(__VA_ARGS__))
#define VALUES(values, count, ...) show(#__VA_ARGS__, int(__VA_ARGS__), &(values)[0], count)
#define ARRAY(array, count, ...) (VALUES(array.data, count, __VA_ARGS__), array.reset())
#define ALSO(values, count) show("and " #values, 0, &(values)[0], count)

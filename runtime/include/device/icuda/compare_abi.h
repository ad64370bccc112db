// compare_abi.h: what the worker and the kernel of compare.h pass each other. C includes it too.
#pragma once

enum {
    ICUDA_COMPARE_BLOCKS = 1024,
    ICUDA_COMPARE_THREADS = 128,
    ICUDA_COMPARE_RANK = 4,
    ICUDA_COMPARE_RUNS = 256,
    ICUDA_COMPARE_MAP_SIDE = 128,
};

typedef enum {
    ICUDA_READ_BOOL,
    ICUDA_READ_UNSIGNED,
    ICUDA_READ_SIGNED,
    ICUDA_READ_F16,
    ICUDA_READ_BF16,
    ICUDA_READ_F32,
    ICUDA_READ_F64,
    ICUDA_READ_E4M3,
    ICUDA_READ_E5M2,
    ICUDA_READ_E8M0,
} IcudaReading;

// Numbers of one kind in an element of one operand.
typedef struct {
    unsigned long long offset;
    IcudaReading reading;
    unsigned size, step_bytes;
} IcudaRunSide;

typedef struct {
    IcudaRunSide sides[2];
    unsigned long long count;
    double rtol, atol;
} IcudaRun;

typedef struct {
    unsigned long long extent;
    unsigned long long weight; // What a step along it adds to the row-major position.
    long long stride_bytes[2];
    unsigned long long cell_length, cell_weight; // The same for the map's cells.
} IcudaCompareAxis;

// The axes are in the order of the walk, the fastest first.
typedef struct {
    unsigned long long bases[2], count;
    int rank, run_count;
    IcudaCompareAxis axes[ICUDA_COMPARE_RANK];
} IcudaCompareJob;

// An error is infinite where there is a NaN, and of equal ones the earliest is kept.
typedef struct {
    double error;
    unsigned long long position;
} IcudaExtreme;

// Of the finite floating-point numbers.
typedef struct {
    double largest[2];         // In each operand.
    double positive, negative; // The sums of their sizes, over both.
    unsigned long long count;
} IcudaSizes;

// All zeros before the first element. Positions are row-major.
typedef struct {
    unsigned long long differing, nans, first;
    IcudaExtreme largest, worst; // Of all the elements, and of those that differ.
    IcudaSizes sizes;
    unsigned long long low[ICUDA_COMPARE_RANK], high[ICUDA_COMPARE_RANK]; // Of those that differ.
} IcudaTally;

// summary_abi.h: what the worker and the kernel of summary.h pass each other. C includes it too.
#pragma once

enum {
    ICUDA_SUMMARY_BLOCKS = 512,
    // Halving it ends at 12, which one to four lanes all divide, so a thread keeps to one lane.
    ICUDA_SUMMARY_THREADS = 384,
    ICUDA_SUMMARY_RANK = 5, // An array's dimensions, and the lanes of its elements.
    ICUDA_SUMMARY_SCALE = 128,
};

// The numbers to summarise, innermost axis first. Lanes vary fastest.
typedef struct {
    unsigned long long base, count;
    int lanes, rank;
    unsigned long long extents[ICUDA_SUMMARY_RANK];
    long long stride_bytes[ICUDA_SUMMARY_RANK];
} IcudaNumbers;

// What one block saw of one lane.
typedef struct {
    unsigned long long min, max; // Of the finite ones, in the array's own format, in the low bytes.
    unsigned long long finite, nans, infinities;
    // The total is sum + huge_sum * 2^ICUDA_SUMMARY_SCALE, so that finite doubles never overflow.
    double sum, huge_sum;
} IcudaPartial;

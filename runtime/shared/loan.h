// loan.h: arrays and numbers on their way between a notebook and a Python client.
//
// A loan lets Python map an allocation's block. While it lasts, no name's end frees the allocation,
// and if the user frees it, its place in the block is never used again.
#pragma once
#include "runtime/shared/allocation.h"
#include "runtime/shared/schema.h"

enum {
    LOAN_ON_HOST = -1,
    LOAN_MAX_RANK = ALLOCATION_MAX_RANK + 1, // A vector type's lanes are one more dimension.
};

// A type that both sides have.
typedef struct {
    const char *name;     // NumPy's, such as "float32".
    const char *spelling; // In a cell.
    IcudaScalar scalar;
    int lanes; // 2 if it is complex.
} LoanType;

// NULL if there is none.
const LoanType *loan_type_named(const char *name);
const LoanType *loan_type_of(IcudaScalar scalar, int lanes);

typedef struct {
    uint64_t address, serial; // Of the allocation; zeros for none.
} LoanKey;

// An array for Python, or else a number.
typedef struct {
    const char *type;
    Bytes number;
    LoanKey key;
    uint64_t block, offset; // Where its first element lies.
    int device;             // LOAN_ON_HOST on the CPU device.
    int rank;
    uint64_t shape[LOAN_MAX_RANK];
    int64_t stride_bytes[LOAN_MAX_RANK];
    bool is_whole; // It is all of its allocation, so a cell or a kernel can have it as it is.
} Loan;

// A value from Python: an array that it has on loan, numbers, raw bytes, or else None.
typedef struct {
    const char *name; // Of the variable that gets it, unless it is a kernel's argument.
    const char *type; // NULL for raw bytes and for None.
    bool is_const;
    LoanKey key;
    Bytes bytes;
} Given;

// One launch by a kernel's name.
typedef struct {
    const char *kernel;
    uint64_t grid[3], block[3], shared_bytes;
    LIST(Given) arguments;
} KernelCall;

// routines.h: the table of cuBLAS's and cuSOLVER's routines: their parameters, the arrays that they
// read and write, and their counterparts in BLAS and LAPACK. Safe from any thread.
//
// A call's `arguments` are each widened to 64 bits, with any garbage.
#pragma once
#include <library_types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { OPERAND_MATRIX, OPERAND_VECTOR, OPERAND_PIVOTS } OperandShape;

// Its other parameters are found by name: for A, those are Aarray, lda, Atype and strideA; for x,
// incx. What is not a matrix is as long as the lesser of its sizes.
typedef struct {
    const char *name;
    OperandShape shape;
    bool is_written;
    const char *sizes[2]; // Rows and columns.
    const char *unless;   // A parameter, or NULL. Where it is not 0, they are `other_sizes`.
    const char *other_sizes[2];
} Operand;

enum { MOST_OPERANDS = 3 };

// The routines that do one thing, in whatever types and batches.
typedef struct {
    const char *parameters; // The counterpart's.
    const Operand *operands;
    // What it takes for each cublasOperation_t on complex numbers, with "-" for one that it lacks.
    // NULL means "NTC".
    const char *transposes;
} Family;

// Where an operand's parameters are among the call's; -1 for those that it lacks.
typedef struct {
    int data, pointers, sizes[2], unless, other_sizes[2], lead, type, stride;
} Positions;

typedef struct {
    char *name;
    // In BLAS or LAPACK, with "?" for the letter of the type and "#" for that of its real part. A
    // name with no "?" is of a routine that they lack.
    char *counterpart;
    char **parameters;
    const Family *family;
    Positions positions[MOST_OPERANDS];
    int batch;
    bool has_type; // Its name gives one.
    cudaDataType type;
    bool is_wide; // Its sizes have 64 bits.
    bool is_solver;
} Routine;

// An operand as one call has it: `count` matrices, `stride` elements apart. A vector is one row.
typedef struct {
    const Routine *routine;
    const Operand *operand;
    Positions at;
    int64_t rows, columns, lead, stride, count;
    cudaDataType type;
} Extent;

// NULL if `symbol` is not in the table. It lasts as long as the process.
const Routine *routines_find(const char *symbol);
int routine_position(const Routine *routine, const char *parameter); // -1 if it has none.
// The argument at `position`, which is a size or an increment; 1 if `position` is -1.
int64_t routine_size(const Routine *routine, const uint64_t *arguments, int position);
// Fills in the extents of the operands that the routine has, and returns their number.
size_t routine_measure(const Routine *routine, const uint64_t *arguments,
                       Extent extents[MOST_OPERANDS]);
// From its first element to its last, over the whole batch. 0 if it is empty.
double extent_span_bytes(const Extent *extent);
size_t data_type_bytes(cudaDataType type); // 0 for a type that no routine here takes.

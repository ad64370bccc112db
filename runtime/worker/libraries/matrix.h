// matrix.h: numbers of any of the libraries' types, in the host's view of memory.
#pragma once
#include <complex.h>
#include <library_types.h>
#include <stdbool.h>
#include <stdint.h>

typedef double complex Number; // It holds any of them but the largest of 64-bit integers.

Number number_get(cudaDataType type, const void *array, int64_t index);
void number_put(cudaDataType type, void *array, int64_t index, Number value);
bool number_is_complex(cudaDataType type);
cudaDataType number_real_part(cudaDataType type);

// The types of a call whose operands are `input` and `output`. `compute` is a cublasComputeType_t
// or a cudaDataType. False if cuBLAS has no such call.
typedef struct {
    cudaDataType scalar;  // Of alpha and beta.
    cudaDataType working; // One of the four that BLAS has.
} NumberTypes;
bool number_choose_types(cudaDataType input, cudaDataType output, int compute, NumberTypes *types);

typedef struct {
    void *data;
    cudaDataType type;
    int64_t rows, columns;
    int64_t row_step, column_step; // In elements.
    bool is_conjugated;            // When it is read.
} Matrix;

Number matrix_get(const Matrix *matrix, int64_t row, int64_t column);
void matrix_put(const Matrix *matrix, int64_t row, int64_t column, Number value);
void matrix_copy(const Matrix *to, const Matrix *from); // They have one shape.
Matrix matrix_apply(Matrix matrix, int operation);      // A cublasOperation_t.
double matrix_span_bytes(const Matrix *matrix);         // Its steps are not negative.

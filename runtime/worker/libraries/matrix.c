#include "runtime/worker/libraries/matrix.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "runtime/check/routines.h"
#include "runtime/cpu/interpreter/float_format.h"

// A user's pointer need not be aligned.
#define LOAD(Type)                                                                                 \
    (*(Type *)memcpy(&(Type){0}, (const char *)array + index * (int64_t)sizeof(Type), sizeof(Type)))
#define STORE(Type, x)                                                                             \
    memcpy((char *)array + index * (int64_t)sizeof(Type), &(Type){x}, sizeof(Type))

Number number_get(cudaDataType type, const void *array, int64_t index) {
    switch (type) {
    case CUDA_R_8I:
        return LOAD(int8_t);
    case CUDA_R_32I:
        return LOAD(int32_t);
    case CUDA_R_64I:
        return (double)LOAD(int64_t);
    case CUDA_R_16F:
        return f16_to_float(LOAD(uint16_t));
    case CUDA_R_16BF:
        return bf16_to_float(LOAD(uint16_t));
    case CUDA_R_32F:
        return LOAD(float);
    case CUDA_R_64F:
        return LOAD(double);
    case CUDA_C_32F:
        return LOAD(float complex);
    default:
        return LOAD(Number);
    }
}

void number_put(cudaDataType type, void *array, int64_t index, Number value) {
    double real = creal(value);
    switch (type) {
    case CUDA_R_32I:
        STORE(int32_t, (int32_t)llrint(real));
        break; // It wraps, as a GPU's sums do.
    case CUDA_R_64I:
        STORE(int64_t, llrint(real));
        break;
    case CUDA_R_16F:
        STORE(uint16_t, f16_from_float((float)real));
        break;
    case CUDA_R_16BF:
        STORE(uint16_t, bf16_from_float((float)real));
        break;
    case CUDA_R_32F:
        STORE(float, (float)real);
        break;
    case CUDA_R_64F:
        STORE(double, real);
        break;
    case CUDA_C_32F:
        STORE(float complex, (float complex)value);
        break;
    default:
        STORE(Number, value);
    }
}

cudaDataType number_real_part(cudaDataType type) {
    return type == CUDA_C_32F ? CUDA_R_32F : type == CUDA_C_64F ? CUDA_R_64F : type;
}

bool number_is_complex(cudaDataType type) {
    return number_real_part(type) != type;
}

// A cublasComputeType_t is 64 or more. Those that trade precision for speed get full precision.
static cudaDataType precision_of(int compute) {
    switch (compute) {
    case 64:
    case 65:
        return CUDA_R_16F;
    case 68:
    case 69:
    case 74:
    case 75:
    case 77:
    case 78:
        return CUDA_R_32F;
    case 70:
    case 71:
    case 79:
        return CUDA_R_64F;
    case 72:
    case 73:
        return CUDA_R_32I;
    default:
        return number_real_part((cudaDataType)compute);
    }
}

bool number_choose_types(cudaDataType input, cudaDataType output, int compute, NumberTypes *types) {
    static const struct {
        cudaDataType input, output;
        NumberTypes types;
    } choices[] = {
        {CUDA_R_32F, CUDA_R_32F, {CUDA_R_32F, CUDA_R_32F}},
        {CUDA_R_64F, CUDA_R_64F, {CUDA_R_64F, CUDA_R_64F}},
        {CUDA_C_32F, CUDA_C_32F, {CUDA_C_32F, CUDA_C_32F}},
        {CUDA_C_64F, CUDA_C_64F, {CUDA_C_64F, CUDA_C_64F}},
        {CUDA_R_16F, CUDA_R_16F, {CUDA_R_16F, CUDA_R_32F}},
        {CUDA_R_16F, CUDA_R_16F, {CUDA_R_32F, CUDA_R_32F}},
        {CUDA_R_16F, CUDA_R_32F, {CUDA_R_32F, CUDA_R_32F}},
        {CUDA_R_16BF, CUDA_R_16BF, {CUDA_R_32F, CUDA_R_32F}},
        {CUDA_R_16BF, CUDA_R_32F, {CUDA_R_32F, CUDA_R_32F}},
        {CUDA_R_8I, CUDA_R_32F, {CUDA_R_32F, CUDA_R_32F}},
        {CUDA_R_8I, CUDA_R_32I, {CUDA_R_32I, CUDA_R_64F}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        *types = choices[i].types;
        if (choices[i].input == input && choices[i].output == output &&
            number_real_part(types->scalar) == precision_of(compute))
            return true;
    }
    return false;
}

Number matrix_get(const Matrix *matrix, int64_t row, int64_t column) {
    Number value = number_get(matrix->type, matrix->data,
                              row * matrix->row_step + column * matrix->column_step);
    return matrix->is_conjugated ? conj(value) : value;
}

void matrix_put(const Matrix *matrix, int64_t row, int64_t column, Number value) {
    number_put(matrix->type, matrix->data, row * matrix->row_step + column * matrix->column_step,
               value);
}

void matrix_copy(const Matrix *to, const Matrix *from) {
    for (int64_t column = 0; column < to->columns; column++)
        for (int64_t row = 0; row < to->rows; row++)
            matrix_put(to, row, column, matrix_get(from, row, column));
}

Matrix matrix_apply(Matrix matrix, int operation) {
    enum { NONE, TRANSPOSE, ADJOINT };
    return operation == NONE
               ? matrix
               : (Matrix){matrix.data,        matrix.type,     matrix.columns,      matrix.rows,
                          matrix.column_step, matrix.row_step, operation == ADJOINT};
}

double matrix_span_bytes(const Matrix *matrix) {
    if (matrix->rows <= 0 || matrix->columns <= 0)
        return 0;
    return ((double)(matrix->rows - 1) * (double)matrix->row_step +
            (double)(matrix->columns - 1) * (double)matrix->column_step + 1) *
           (double)data_type_bytes(matrix->type);
}

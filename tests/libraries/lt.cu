#include <cublasLt.h>

#include "probe.h"

cublasLtHandle_t h;

template <class T> void product(cudaDataType type, cublasOperation_t op, cublasLtEpilogue_t epilogue, cublasLtOrder_t order, int count) {
    Array<T> A(1), B(2), C(3), D(4), bias(5);
    float a = 0.5, b = -1;
    cublasLtMatmulDesc_t desc;
    cublasLtMatrixLayout_t layouts[3];
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t found;
    int results = 0;
    int64_t stride = 32;
    printf("product => %d %d %d %d %d\n", type, op, epilogue, order, count);
    cublasLtMatmulDescCreate(&desc, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(desc, CUBLASLT_MATMUL_DESC_TRANSA, &op, sizeof op);
    cublasLtMatmulDescSetAttribute(desc, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
    cublasLtMatmulDescSetAttribute(desc, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias.data, sizeof(T *));
    cublasLtMatrixLayoutCreate(&layouts[0], type, op ? 2 : 4, op ? 4 : 2, 8);
    cublasLtMatrixLayoutCreate(&layouts[1], type, 2, 3, 8);
    cublasLtMatrixLayoutCreate(&layouts[2], type, 4, 3, 4);
    for (auto layout : layouts) {
        cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order);
        cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count);
        cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride);
    }
    cublasLtMatmulPreferenceCreate(&preference);
    STATUS(cublasLtMatmulAlgoGetHeuristic(h, desc, layouts[0], layouts[1], layouts[2], layouts[2], preference, 1, &found, &results));
    STATUS(results);
    ARRAY(D, 32 * count - 16, cublasLtMatmul(h, desc, &a, A, layouts[0], B, layouts[1], &b, C, layouts[2], D, layouts[2], results ? &found.algo : NULL, NULL, 0, 0));
    STATUS(cublasLtMatmul(h, desc, &a, A, layouts[0], B, layouts[2], &b, C, layouts[2], D, layouts[2], NULL, NULL, 0, 0));
    for (auto layout : layouts)
        cublasLtMatrixLayoutDestroy(layout);
    cublasLtMatmulPreferenceDestroy(preference);
    cublasLtMatmulDescDestroy(desc);
}

int main() {
    STATUS(cublasLtCreate(&h));
    product<float>(CUDA_R_32F, CUBLAS_OP_T, CUBLASLT_EPILOGUE_BIAS, CUBLASLT_ORDER_COL, 1);
    product<float>(CUDA_R_32F, CUBLAS_OP_N, CUBLASLT_EPILOGUE_GELU_BIAS, CUBLASLT_ORDER_COL, 1);
    product<nv_bfloat16>(CUDA_R_16BF, CUBLAS_OP_T, CUBLASLT_EPILOGUE_RELU_BIAS, CUBLASLT_ORDER_COL, 2);
    STATUS(cublasLtDestroy(h));
}

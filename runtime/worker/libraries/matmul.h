// matmul.h: cuBLASLt's product, with a bias and a ReLU or a GELU.
#pragma once

void *matmul_find(const char *symbol);

// dense_calls.h: the routines of cuBLAS and cuSOLVER, from a cell's call to a job on its stream.
#pragma once

void *dense_calls_find(const char *symbol);

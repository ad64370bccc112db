// export_torch.h: kernels as one file that PyTorch builds and loads, with an operator for each.
#pragma once
#include "kernel/magics/export/export.h"

// Makes the source for `path`, whose stem is the namespace of the operators of export_operator.h.
// Its command is lines of Python. Clear `export` whatever this returns.
bool export_torch_make(Export *export, const Request *request, const GPtrArray *operators,
                       const char *path, Error *err);

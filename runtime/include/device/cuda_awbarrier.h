#pragma once
#include "icuda/async_helpers.h"

#include_next <cuda_awbarrier.h>

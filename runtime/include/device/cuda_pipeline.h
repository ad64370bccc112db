#pragma once
#include "icuda/async_helpers.h"

#include_next <cuda_pipeline.h>

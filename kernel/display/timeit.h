// timeit.h: the figures of %timeit, from what runtime/worker/measure/timeit.c sends.
#pragma once
#include <jansson.h>

// A new bundle, which has the main figures as metadata.icuda.timeit.
json_t *timeit_render(const json_t *figures);

// instances.h: the instances of kernel templates that a cell's host code names, as far as its text
// shows them. They are certain only once the host's compiler has made their stubs.
#pragma once
#include "kernel/source/unit/reach.h"

// A new array of their spellings, such as "fill<float, 2 * TILE>". NULL if the arguments of any are
// deduced, or are not known outside their function.
GPtrArray *instances_read(const Reach *host);

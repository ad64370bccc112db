// animation.h: what icuda::show draws. A frame that comes too soon after the last is not drawn but
// copied, since the array may have changed or gone before it proves to be the final one.
#pragma once
#include "runtime/shared/error.h"

// At the end of a cell: draws the frames that are still held back, and starts afresh.
bool animation_finish_all(Error *err);

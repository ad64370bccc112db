// frames.h: the animations that icuda::show makes. A frame that comes too soon after the last is
// not drawn but copied, since the array may have changed or gone before it proves to be the final
// one.
#pragma once
#include "runtime/base/error.h"

// At the end of a cell: draws the frames that are still held back, and starts afresh.
bool frames_finish(Error *err);

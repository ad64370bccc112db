// failure.h: an Error in Jupyter's form.
#pragma once
#include "runtime/shared/error.h"

// {"ename", "evalue", "traceback"}, the content of an iopub error.
json_t *failure_content(const Error *err);
// The same with "status": "error", the content of a reply.
json_t *failure_reply(const Error *err);

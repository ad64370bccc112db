// description.h: has the host's compiler describe a type, for the worker to preview by member.
#pragma once
#include "kernel/notebook/notebook.h"

// For a request {"spelling"}. Gives {"library": path}, whose debugging information has a struct
// `icuda_described` with one member of that type.
json_t *description_serve(const Request *request, const json_t *message, Error *err);

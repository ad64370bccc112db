// device_arrays.h: what the kernel behind `%array T name[...] = expression` needs.
#pragma once
#include "../../host/icuda/fill.h"

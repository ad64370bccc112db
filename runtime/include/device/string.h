// NVRTC itself has memcpy and memset, which are all that a device has.
#pragma once
#include <stddef.h>

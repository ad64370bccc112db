// NVRTC itself has size_t, ptrdiff_t and NULL.
#pragma once
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))

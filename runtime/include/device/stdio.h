// NVRTC itself has printf. FILE is for the host members of a shared struct.
#pragma once
#include <stddef.h>

typedef struct _IO_FILE FILE;
#define EOF (-1)

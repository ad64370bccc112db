// NVRTC itself has malloc, free and abs. The short type names come with glibc's <stdlib.h>.
#pragma once
#include <stddef.h>

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long ssize_t;

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647

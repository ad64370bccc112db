// NVRTC itself has malloc, free and abs. The short type names come with glibc's <stdlib.h>.
#pragma once
#include <stddef.h>

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long ssize_t;
typedef unsigned char u_char, u_int8_t;
typedef unsigned short u_short, u_int16_t;
typedef unsigned u_int, u_int32_t;
typedef unsigned long u_long, u_int64_t;

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647

// cudart_loader.h: finds the functions of the real libcudart.
#pragma once

typedef void CudartFunction(void);

// Where the toolkit's libcudart is. It is loaded when a call first needs it.
void cudart_use(const char *path);
// Loads libcudart if need be. NULL if there is none, or it lacks the function.
CudartFunction *cudart_find(const char *name);
CudartFunction *cudart_find_in(void *library, const char *name); // By a handle of dlopen's.

// stream_attributes.h: what cudaStreamSetAttribute has been told. For use inside SERVE.
#pragma once
#include <driver_types.h>

void stream_attributes_forget(cudaStream_t stream); // It is about to be destroyed.

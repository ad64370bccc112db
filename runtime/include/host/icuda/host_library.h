// host_library.h: what nvcc finds where NVRTC finds stand-ins for the host's containers. nvcc reads
// the real ones, from the cell's own includes, so it needs nothing here.
#pragma once

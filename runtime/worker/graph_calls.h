// graph_calls.h: a cell's calls about graphs that go straight to libcudart on a GPU. A device that
// has such a function of its own serves them as runtime calls.
#pragma once

// What a cell should call for `symbol`, or NULL if the open device has no such function.
void *graph_calls_find(const char *symbol);

// host_tool.h: the command line and the process of the system's C++ compiler, which nvcc's build
// shares. Private to kernel/compile/. The arrays own their strings.
#pragma once
#include "kernel/compile/build.h"

void command_add_all(GPtrArray *command, const char *const *words);
#define COMMAND_ADD(command, ...) command_add_all(command, (const char *[]){__VA_ARGS__, NULL})

// Fails, with the remedy, if the compiler or CUDA's headers are missing.
bool host_tool_check(const Toolkit *toolkit, Error *err);
// Whether `text` has OpenMP's pragmas or calls, and so is to be built with it.
bool host_tool_needs_openmp(const char *text);

GPtrArray *host_tool_options(const Compiler *compiler);
// The program, those options, and the folders of headers.
GPtrArray *host_tool_command(const Compiler *compiler);
GPtrArray *host_tool_libraries(const Build *build);

bool host_tool_start(Build *build, GPtrArray *command, Error *err);
// Returns the tool's output, or NULL on an interrupt or at a limit.
char *host_tool_wait(Build *build, int interrupt_fd, bool *succeeded, Error *err);
// The `wait` of a kind of build that has only its files and its log to keep.
json_t *host_tool_wait_for_log(Build *build, int interrupt_fd, Error *err);

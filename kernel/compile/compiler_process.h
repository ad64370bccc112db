// compiler_process.h: `icuda compiler`, the child that keeps NVRTC and nvJitLink warm.
//
// A request is {"tool": "nvrtc" or "nvjitlink", "library": its path, "options": [text],
// "folder": where the file "source" is and the files "ptx" and "cubin" go}. For NVRTC it also has
// "names": [expression], "precompile": whether to, and "precompiled_folder". With no "folder" it
// compiles its "source" field and keeps nothing.
// For nvJitLink it may have "archive": the path of a library of device code to link with.
// The answer is {"ok", "log", "lowered": {expression: symbol}}.
//
// With "forks", a child does the work, and the next request ends it at once. An empty request does
// nothing else, and its answer is empty.
#pragma once
#include <signal.h>

// Tells the process that nobody waits for its answer: it ends itself unless it finishes soon.
#define COMPILER_ABANDON_SIGNAL SIGUSR1

// Answers requests on PROCESS_CHANNEL_FD until the kernel closes it. Returns the exit status.
int compiler_process_main(void);

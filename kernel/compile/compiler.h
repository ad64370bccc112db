// compiler.h: turns units into loadable files, through the cache. Builds run in other processes, so
// several go on at once and any can be abandoned.
#pragma once
#include "kernel/compile/toolkit.h"

// Source text for one compiler.
typedef struct {
    GString *headers; // The #include lines that follow the prelude, and macros that steer them.
    GString *text;    // The rest, with #line directives.
    json_t *places;   // See runtime/shared/places.h.
    // For the device, expressions ("fill<int, 3>", "&hits") to emit and to lower. For the host, the
    // objects of compiler_start_object to link.
    json_t *names;
    bool is_guess;      // Its build may well be cancelled.
    const char *thrust; // For compiler_start_thrust_host: the #include lines of Thrust and CUB.
} Unit;

// A host unit that names this is built with full debugging information.
#define UNIT_DESCRIBED "icuda_described"

typedef struct Compiler Compiler;
typedef struct Build Build;

// Returns at once. Borrows `toolkit`, whose missing pieces fail only the builds that need them.
Compiler *compiler_new(const Toolkit *toolkit);
void compiler_free(Compiler *compiler);
// Starts the precompiling of the host prelude, NVRTC in so many processes, and perhaps the
// assembler.
void compiler_warm(Compiler *compiler, unsigned nvrtc_count, bool assembles);

// `flags` are nvcc's, NULL-terminated; each compiler gets its share. Fails for an unusable one.
bool compiler_set_flags(Compiler *compiler, const char *const *flags, Error *err);
const char *const *compiler_flags(const Compiler *compiler);
const char *compiler_definitions(const Compiler *compiler); // Their macros, as #define lines.
// The folders that the flags name with -I, NULL-terminated.
const char *const *compiler_include_folders(const Compiler *compiler);

// None of these fails or blocks; all copy what they need. `arch` is a compute capability such as
// 90. For the user's code an -arch flag overrides it.
//
// Result: {"library": path, "warnings": text}
Build *compiler_start_host(Compiler *compiler, const Unit *unit);
// The same for a unit that uses Thrust, whose kernels become stubs. A CompileError unless
// compiler_has_thrust.
Build *compiler_start_thrust_host(Compiler *compiler, const Unit *unit, int arch);
// A file of C or C++, by its suffix, with no prelude. Result: {"object": path, "warnings": text}
Build *compiler_start_object(Compiler *compiler, const char *path);
// Result: {"ptx": path, "cubin": path, "arch": 90, "warnings": text, "lowered": {name: symbol},
//          "kernels": [{"symbol", "registers", "shared_bytes", "stack_bytes", "spill_bytes"}]}
Build *compiler_start_device(Compiler *compiler, const Unit *unit, int arch);
// The same for the runtime's own `code`, with one `name` to lower, or NULL.
Build *compiler_start_own(Compiler *compiler, const char *code, const char *name, int arch);
// A unit without the assembler, which takes a third of the time. Result: {"ptx": path, "arch":
// 90}
Build *compiler_start_ptx(Compiler *compiler, const Unit *unit, int arch);
// Both sides' text at once, by nvcc. Relocatable code may call the device runtime; its cubin cannot
// be loaded, so its PTX must be assembled. Result: the two above in one, with "is_relocatable" in
// place of "lowered".
Build *compiler_start_whole(Compiler *compiler, const Unit *unit, int arch, bool is_relocatable);
// Whether the cache has that result, for code that is not relocatable.
bool compiler_has_whole(Compiler *compiler, const Unit *unit, int arch);
// The same result without its "library", in two thirds of the time.
Build *compiler_start_whole_device(Compiler *compiler, const Unit *unit, int arch);
// From PTX text, which may open with "// maxrregcount=N" to limit all its functions.
// Result: {"cubin": path}
Build *compiler_start_assembly(Compiler *compiler, const char *ptx, int arch);
// C from runtime/cpu/native/, for this processor. Result: {"library": path}
Build *compiler_start_native(Compiler *compiler, const char *code);
// Runs the preprocessor on `unit` with the macros that nvcc's host pass (`arch` 0) or device pass
// has after the prelude. Result: {"text": the output for unit->text, without line markers}
Build *compiler_start_preprocess(Compiler *compiler, const Unit *unit, int arch);

// Thrust for the host's compiler alone. `includes` are as a Unit's `thrust`. These need nvcc and
// the host's compiler, and none of them waits.

void compiler_precompile_thrust(Compiler *compiler, const char *includes, int arch);
bool compiler_has_thrust(Compiler *compiler, const char *includes, int arch);
// The same after a wait of some seconds, if it is being made.
bool compiler_await_thrust(Compiler *compiler, const char *includes, int arch, int interrupt_fd);
// A digest of all that Thrust's code depends on.
char *compiler_thrust_key(Compiler *compiler, const char *includes, int arch);

// False only if neither the host's prelude nor the headers of `unit` declare `name`. Never waits.
bool compiler_headers_may_declare(Compiler *compiler, const Unit *unit, const char *name);

// Whether a tool is at work on it, as opposed to its outcome being known already.
bool build_is_under_way(const Build *build);
bool build_would_wait(const Build *build); // Whether build_finish would.
// Waits until one of two device builds ends, or an interrupt. Whether `build` is the one.
bool build_ends_first(const Build *build, const Build *rival, int interrupt_fd);
// Lets a device build go on with nobody waiting. Whoever starts the same build later takes it over.
void build_leave(Build *build);
// Whether one more could be left without slowing those that are waited for.
bool compiler_has_spare_core(const Compiler *compiler);
// Waits for `build` and frees it. Returns its result, or NULL: a CompileError in the user's
// positions, a missing tool with its remedy, a limit of watchdog.h, or an interrupt once
// `interrupt_fd` is readable.
json_t *build_finish(Build *build, int interrupt_fd, Error *err);
void build_cancel(Build *build); // Frees it. Accepts NULL.

// Drafts. A pass is one try at compiling one, which never waits: between these two calls,
// build_finish fails with an interrupt where it would have to, and the build goes on. The next pass
// gets further. At its end, the builds that it did not ask for are stopped.

void compiler_begin_pass(Compiler *compiler);
bool compiler_end_pass(Compiler *compiler); // Whether it had the outcome of all that it asked for.
typedef enum { DRAFT_IDLE, DRAFT_BUSY, DRAFT_ADVANCED } DraftProgress;
DraftProgress compiler_draft_progress(Compiler *compiler); // Since the last call.
// Stops all of their builds but the twins'.
void compiler_stop_drafts(Compiler *compiler);

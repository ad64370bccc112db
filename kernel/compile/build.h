// build.h: what the kinds of build share. Private to kernel/compile/.
#pragma once
#include "kernel/compile/cache/build_key.h"
#include "kernel/compile/compiler.h"
#include "kernel/compile/compiler_pool.h"
#include "kernel/compile/flags.h"
#include "kernel/compile/precompiler.h"
#include "kernel/compile/watchdog.h"
#include "kernel/system/process.h"

struct Compiler {
    const Toolkit *toolkit;
    Flags *flags;
    Cache *cache;
    CompilerPool *nvrtc_pool, *assembler_pool; // Apart, since NVRTC precompiles for one process.
    GPtrArray *left;                           // Of Build, oldest first; see left_builds.c.
    struct {
        bool is_open, has_waited;
        unsigned number;
    } pass; // Over a draft.
    Precompiler *precompiler;
    Watchdog *watchdog;
    char *own_headers; // The folder that holds host/ and device/.
    char *identity;    // A digest of the tools and of our headers; NULL until it is needed.
    InstalledHeaders *installed; // Made with `identity`.
};

typedef struct {
    const char *name;
    const char *const *outputs; // The files that it leaves in the scratch folder.
    bool (*start)(Build *build, Error *err);
    // Returns the record to keep, in which "log" is the tool's raw output.
    json_t *(*wait)(Build *build, int interrupt_fd, Error *err);
} BuildKind;

struct Build {
    const BuildKind *kind;
    Compiler *compiler;
    char *headers, *text;
    char *thrust; // As a Unit's, or NULL.
    json_t *places, *names;
    char *arch; // "90"; NULL for the host.
    char *key;
    bool has_user_includes;
    bool is_guess;
    bool is_drafted;  // A pass over a draft started it, and no cell has wanted it yet.
    unsigned pass;    // The last that did.
    json_t *unstored; // The record of a drafted build that has ended, whose files are in `scratch`.

    // It has a record from the cache, or a failure, or else a tool at work in `scratch`.
    json_t *record;
    Error failure;
    char *scratch;
    char *plain_scratch; // Where nvcc works; NULL for other tools.
    PooledCompiler *device_tool;
    Process host_tool;
    Watch *watch;
    char *precompiled; // The header that `host_tool` was given, or NULL.
};

extern const BuildKind host_build, preprocess_build, device_build, ptx_build, assembly_build;
extern const BuildKind object_build, c_object_build, nvcc_build, relocatable_nvcc_build,
    nvcc_device_build, ptxas_build, thrust_host_build, native_build;

// With its key, and nothing begun. Takes `arch`.
Build *build_new(Compiler *compiler, const BuildKind *kind, const Unit *unit, char *arch);
void build_begin(Build *build);                                  // Starts its tool.
json_t *build_await(Build *build, int interrupt_fd, Error *err); // As build_finish, for no draft.
// Waits for the tool unless the build has `unstored`, and gives it its `record`.
bool build_store(Build *build, int interrupt_fd, Error *err);
// Takes `record`, and returns it as the build's result.
json_t *build_word_result(const Build *build, json_t *record);
void build_free(Build *build);

// The left build that has the key of `wanted`, with its places; or NULL.
Build *left_builds_take(const Build *wanted);
// Stops the drafts that are in the way of `build`, whose tool is about to start.
void left_builds_make_way(const Build *build);

// A key that covers the tools, our headers and the flags.
BuildKey *build_start_key(Compiler *compiler, const char *purpose);
// Adds to such a key all that `source` includes. Returns whether any of it is the user's own.
bool build_add_includes(const Compiler *compiler, BuildKey *key, const char *source);
// `headers` without its #line directives, which would keep a precompiled header from being shared.
char *build_strip_positions(const char *headers);

void host_build_warm(Compiler *compiler);
void device_build_warm(Compiler *compiler, unsigned count);
void assembly_build_warm(Compiler *compiler);
// The instructions that this processor has, for -march; "" for the compiler's own choice.
const char *native_build_level(void);
bool assembly_needs_ptxas(const char *ptx);

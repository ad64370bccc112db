// messages.h: all that the kernel process and a worker say to each other.
//
// After the memory keeper's hand-over (ledger.h) the kernel sends ASK_START, with the descriptor of
// the variables' storage. From then on a message is an object with one of these members:
//
// "request"  An Ask, either way. It gets one "answer" or "error", and requests may nest before
// that. "note"     An Ask from the worker, perhaps with a descriptor. It gets no reply. "fatal"
// From the worker: an error after which it is unfit for use, and waits to be killed.
#pragma once
#include <signal.h>

#include "runtime/shared/figures.h"
#include "runtime/shared/finding.h"
#include "runtime/shared/loan.h"
#include "runtime/shared/profile.h"

enum {
    WIRE_CHANNEL_FD = 3,
    WIRE_STDERR_FD = 4, // The user's own, for a worker in the foreground.
    // Sent to the worker's first thread. It is ignored by default, so it cannot end a worker that
    // is still starting.
    WIRE_INTERRUPT_SIGNAL = SIGURG,
};

// Set where a program starts itself under `icuda run`, to the process that does so.
#define PROGRAM_RESTARTED_VARIABLE "ICUDA_STARTED_BY"

typedef enum { CHECK_OFF, CHECK_DEFAULT, CHECK_FULL } CheckLevel;
// As users write them: "off", "on" and "full".
const char *check_level_name(CheckLevel level);
bool check_level_parse(const char *name, CheckLevel *level);

// Variables and arrays

typedef struct {
    const char *type; // Borrowed.
    uint64_t size;    // 0 if the type does not say, as for void.
    IcudaScalar scalar;
    int lanes;
    IcudaTypeName *type_name; // Where a cell gave the type; else NULL. It is not sent.
} Element;

// A top-level variable of the host.
typedef struct {
    const char *name, *type; // The type as C++ spells it.
    uint64_t address, size;
    Element element; // What a pointer points to. Its type is NULL for any other variable.
    bool only_numbers, has_destructor, owns_array;
} Variable;

// The same with interned texts, which last for good.
Variable variable_intern(Variable variable);

typedef struct {
    const char *name;        // "" if it has none.
    const char *declared_as; // Likewise.
    const char *type, *where;
    int rank;
    uint64_t shape[ALLOCATION_MAX_RANK];
    bool column_major;
    uint64_t bytes;
    AllocationKind kind;
    int device;
} ListedArray;

typedef struct {
    LIST(ListedArray) shown;        // The first of those that have names, and then of the others.
    uint64_t count, unnamed, bytes; // Of all.
} ArrayList;

// A load from a file, with all that %export needs to do it again.
typedef struct {
    const char *name, *path; // The array's name, and the path as the cell gave it.
    const char *member;      // The name that the cell gave for one of a file's arrays, or "".
    const char *file;        // Its absolute path.
    int64_t stamp[3];        // Its size and its time.
    Element element;
    bool is_complex, column_major;
    int rank;
    int64_t given[ALLOCATION_MAX_RANK]; // -1 where an extent was left out.
    uint64_t shape[ALLOCATION_MAX_RANK];
} FileLoad;

// Running a cell

typedef enum {
    BINDING_KEPT,   // The variable of that name.
    BINDING_NEW,    // A step declares it.
    BINDING_DEVICE, // The module's variable.
    BINDING_LOST,   // Any use is a LostValue, with the reason.
} BindingKind;

// What a symbol of a cell's library, such as "icuda.3", stands for.
typedef struct {
    const char *symbol, *name, *reason;
    BindingKind kind;
    bool is_timed;
} Binding;

typedef enum { SPACE_GLOBAL, SPACE_CONSTANT, SPACE_MANAGED } Space;

// A device variable has one storage for its name, which outlives the worker.
typedef struct {
    const char *name, *symbol;
    Space space;
    bool is_fresh;    // It is set to its initial value now.
    uint32_t version; // So is one whose version is neither 0 nor the stored value's.
} ModuleVariable;

// Where code comes from; see kernel/notebook/origins.h.
typedef struct {
    const char *key;
    uint64_t edition;
} CodeOrigin;

typedef struct {
    const char *ptx, *cubin; // Paths; NULL where there is no device code.
    int arch;
    bool is_relocatable;
    json_t *kernels; // As in kernel/compile/compiler.h.
    json_t *places;
    LIST(ModuleVariable) variables;
} ModuleSpec;

typedef enum { RUN_CELL, RUN_PROGRAM, RUN_VARIANT, RUN_REFERENCE } RunKind;

typedef struct {
    RunKind kind; // A program is its worker's last. The last two are trials of a sweep.
    const char *library;
    json_t *places;
    ModuleSpec module;
    json_t *stubs; // From the symbol of a kernel's stub to the module's, where the two differ.
    LIST(Binding) bindings;
    json_t *statics; // From a definition's name to its version.
    CodeOrigin origin;
    bool constructs_late; // Its constructors wait until all is bound.
    CheckLevel check;
    bool is_profiled;
    LIST(const char *) arguments; // A program's argv, each through g_strescape.
    json_t *pointer_names;        // Of a program; see kernel/source/cell/spelled_arrays.h.
    double rtol, atol;            // Of a trial.
} RunSpec;

// Requests

typedef struct {
    const char *name;
    unsigned serial; // Of its cell.
} Definition;

typedef struct {
    uint64_t id, bytes;
    int device;
} BlockNote;

// Each has the member of Ask and of Answer that is named after it, if it needs one.
typedef enum {
    // From the kernel process
    ASK_START,
    ASK_RUN,
    ASK_FORGET, // Destroys variables, frees their named arrays, and retires definitions' statics.
    ASK_SURROUNDINGS,
    ASK_DEVICES,
    ASK_SELECT_DEVICE,
    ASK_ARRAYS, // Oldest first.
    ASK_FREE,   // All that it names, or nothing.
    ASK_REPLAY_LOAD,
    ASK_TUNE_BEGIN,   // Saves memory in a file.
    ASK_TUNE_RECOVER, // Restores it in a new worker, or at the end. Fails if that cannot be done.

    // From a Python client, through the kernel process
    ASK_LEND_NEW, // An array for a copy of one of its own. These two are answered with `loan`.
    ASK_COLLECT,  // The value of a name.
    ASK_GIVE,     // These two answer with the `serials` of any freed arrays, and then do nothing.
    ASK_CALL,
    ASK_PARAMETERS, // A kernel's, as `names`. The worker is not asked.
    ASK_WRITTEN,    // The `serials` of those `loans` whose contents are to go back to Python.
    ASK_TAKE_BACK,  // Has `loans` too.

    // From the worker
    ASK_LOADED,   // The cell's library is bound, and its first step is about to run.
    ASK_DECLARED, // An initialiser has finished.
    ASK_MAGIC,
    ASK_INPUT,
    ASK_ASSEMBLE, // These four are answered with `built`.
    ASK_NATIVE,   // C for the CPU device. It does not wait: there is no library until it has been
                  // built.
    ASK_COMPILE,  // Device code of the runtime's own.
    ASK_DESCRIBE, // A library with debugging information.
    // Fails with a LostValue that ends a sentence, "from before a change to f", if the code is out
    // of date and no other is wanted or can be had.
    ASK_NEWEST_CODE,
    ASK_FAILED_ASSERTS,
    ASK_REPORT,    // Shows a warning, or else fails with the findings in words.
    ASK_WARN,      // Has `show.text`, whose positions get their source lines.
    ASK_SHOW_TEXT, // These have `show`.
    ASK_SHOW_LAUNCHES,
    ASK_SHOW_TIMINGS,
    ASK_SHOW_DIFFERENCES,
    ASK_SHOW_PREVIEW,
    ASK_SHOW_PROFILE,
    ASK_SHOW_TIMELINE,
    ASK_RANDOM_KEY,
    ASK_FILE_LOADED,
    ASK_KEEP_BLOCK,    // A note with the block's descriptor, before a record uses it.
    ASK_RELEASE_BLOCK, // A note.
    ASK_AWAIT_BLOCKS,  // Its answer means that the earlier notes have been acted on.
    ASK_KINDS,
} AskKind;

typedef struct {
    AskKind kind;
    union {
        struct {
            LIST(Variable) variables;
            const char *host_compiler, *cudart;
            bool is_foreground;
            const char *cupti; // May be NULL.
        } start;
        RunSpec run;
        struct {
            LIST(const char *) names;
            LIST(Definition) statics;
        } forget;
        struct {
            const char *name, *value; // Of an environment variable.
            const char *folder;       // "" to stay.
        } surroundings;
        int select_device;
        struct {
            LIST(const char *) names;
            bool unnamed;
        } free;
        struct {
            FileLoad load;
            const char *to; // The .bin file that a replay writes.
        } file;
        struct {
            const char *file;
            bool is_last;
        } tune;
        struct {
            const char *name;
            bool is_argument; // So the name is a parameter's, and no variable's.
            const char *type;
            LIST(uint64_t) shape;
            int device; // Where Python's array is.
        } lend_new;
        const char *name; // For ASK_COLLECT and ASK_PARAMETERS.
        LIST(Given) give;
        struct {
            KernelCall launch;
            CheckLevel check;
        } call;
        LIST(LoanKey) loans;
        struct {
            const char *symbol;
            Variable variable;
        } declared;
        const char *magic;
        struct {
            const char *text;
            const char *name; // To be lowered; may be NULL.
            int arch;
        } build;
        const char *describe; // A type, or NULL for those of the running cell.
        struct {
            const char *origin;
            const char *symbols; // With spaces between.
            bool wants_code;
        } newest_code;
        FindingReport report;
        struct {
            bool is_result;    // For text and a preview.
            const char *frame; // A preview replaces the last of this name, unless it is NULL.
            union {
                const char *text;
                LaunchTable launches;
                Timeline timeline;
                Timings timings;
                Differences differences;
                LIST(Preview) previews; // They share one picture.
                Profile profile;
            };
        } show;
        BlockNote block;
    };
} Ask;

// Answers

typedef struct {
    const char *name;
    int arch, processors;
    uint64_t memory_bytes;
} ListedDevice;

typedef struct {
    LIST(ListedDevice) all;
    int current;
    bool interprets_ptx;
    int driver_version; // As in a Device.
} DeviceList;

// A trial whose last step declares this IcudaAmounts has rates. That step is not timed.
#define TRIAL_AMOUNTS "icuda_amounts"

typedef struct {
    Measurement times;
    Rates rates;
    const char *remark; // May be NULL.
} TrialResult;

// The first line at which a GPU's driver has printed failures.
typedef struct {
    const char *file, *expression;
    const char *block, *thread; // As "0,0,0".
    int line;
    uint64_t count; // Of threads; 0 if there was none.
} FailedAsserts;

// What decides the values of the next array that calls randu() or randn().
typedef struct {
    uint64_t seed;
    uint32_t array; // How many such arrays have been made since the seed was set.
} RandomKey;

typedef struct {
    Store store;
    union {
        char all[sizeof(RunSpec) + sizeof(char *)]; // So that {0} clears each of the others.
        TrialResult run;                            // All zeros unless it was a trial.
        DeviceList devices;
        ArrayList arrays;
        bool was_replaced; // For ASK_TUNE_RECOVER.
        json_t *input;     // A string; NULL at the end of input.
        struct {
            const char *library, *ptx, *cubin; // Paths, where it has them.
            const char *symbol;                // The lowered name.
        } built;
        struct {
            RunSpec run;        // Its library is NULL if the code is up to date.
            const char *symbol; // In that.
        } newest_code;
        FailedAsserts failed_asserts;
        RandomKey random_key;
        Loan loan;
        LIST(uint64_t) serials;
        const char *names; // With commas between.
    };
} Answer;

_Static_assert(sizeof(Answer) == sizeof(Store) + sizeof MEMBER(Answer, all), "one is larger");

void answer_clear(Answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

json_t *ask_pack(const Ask *ask);
bool ask_unpack(const json_t *json, Ask *ask, Store *store, Error *err);
json_t *answer_pack(AskKind kind, const Answer *answer);
// `answer` is clear, or NULL to drop it.
bool answer_unpack(AskKind kind, const json_t *json, Answer *answer, Error *err);

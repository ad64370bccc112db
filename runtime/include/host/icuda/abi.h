// abi.h: what a cell's library and the worker know of each other. Both C and C++ include it.
#pragma once
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
    ICUDA_OPAQUE, // A struct, or anything else that is not made of one kind of number.
    ICUDA_BOOL,
    ICUDA_I8,
    ICUDA_U8,
    ICUDA_I16,
    ICUDA_U16,
    ICUDA_I32,
    ICUDA_U32,
    ICUDA_I64,
    ICUDA_U64,
    ICUDA_F16,
    ICUDA_BF16,
    ICUDA_F32,
    ICUDA_F64,
    ICUDA_E4M3,
    ICUDA_E5M2,
    ICUDA_E8M0,
} IcudaScalar;

// A function that gives typeid(T *).name(). The pointer keeps T's qualifiers, and T may be
// incomplete.
typedef const char *IcudaTypeName(void);

typedef struct {
    IcudaTypeName *type_name;
    size_t size; // 0 for void and incomplete types.
    IcudaScalar scalar;
    int lanes; // 4 for a float4.
} IcudaElement;

// A library exports `icuda_steps`, an array of these that ends with a zero `run`.
typedef struct {
    // Runs statements, or builds a variable's value in `storage`.
    void (*run)(void *storage);
    const char *file; // Where the step starts.
    int line;
    // The rest is for a step that declares a variable.
    const char *symbol;
    IcudaTypeName *type_name;
    int is_reference; // To the type named; the storage holds a pointer.
    size_t size, alignment;
    size_t (*length)(void);         // For `T a[n]` with a run-time n; the type and size are T's.
    void (*destroy)(void *storage); // NULL if there is nothing to do.
    IcudaElement pointee;           // `type_name` is NULL unless the variable is a pointer.
    int only_numbers;               // So none of its bytes is an address, whatever they look like.
    int owns_array;                 // Declared by %array.
} IcudaStep;

// A library that times code may also export `icuda_objects`, an array of these that ends with a
// zero `symbol`: how to undo changes to each variable that the code uses.
typedef struct {
    const char *symbol;
    void *(*save)(const void *storage); // NULL if a copy would not do, or the bytes are enough.
    void (*restore)(void *storage, const void *saved);
    void (*discard)(void *saved);
} IcudaObject;

// Launches the kernel whose stub holds `marker`, with the configuration that
// __cudaPushCallConfiguration was last given on this thread. If there is none, `caller` is blamed.
void icuda_launch(const void *marker, const void *caller, void **arguments, const size_t *sizes,
                  size_t count);
// The same where stream 0 is the thread's own.
void icuda_launch_per_thread(const void *marker, const void *caller, void **arguments,
                             const size_t *sizes, size_t count);
// Runs a magic or shell line in the kernel process. If it fails, so does the cell.
void icuda_magic(const char *line);
// Begins or ends what %profile covers.
void icuda_profile(int begins);
// Fails the cell if `value`, which is not 0 and which `call` gave to nobody, is a library's status.
void icuda_discard(const char *call, IcudaTypeName *type_name, int status);
// Ends the cell, for a `return` at its top level.
void icuda_returned(int status);
// Fails the cell with the exception that is being handled. `what` may be NULL.
void icuda_uncaught(const char *what);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

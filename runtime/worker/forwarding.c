// Each function of a library that may be out of date starts with a trap. Few are ever hit, and the
// first hit replaces it: with the instructions that were there, or with a jump.
#include "runtime/worker/forwarding.h"

#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "runtime/base/running.h"
#include "runtime/base/uplink.h"
#include "runtime/launch/stubs.h"
#include "runtime/shared/text.h"
#include "runtime/worker/guard.h"

#if defined(__x86_64__)
enum { JUMP_BYTES = 5, TRAP_BYTES = 1, TRAP_OVERSHOOT = 1 };
static const uint8_t trap[TRAP_BYTES] = {0xcc};
#define PROGRAM_COUNTER(context) ((context)->uc_mcontext.gregs[REG_RIP])
#else
enum { JUMP_BYTES = 4, TRAP_BYTES = 4, TRAP_OVERSHOOT = 0 };
static const uint8_t trap[TRAP_BYTES] = {0x00, 0x00, 0x20, 0xd4};
#define PROGRAM_COUNTER(context) ((context)->uc_mcontext.pc)
#endif

typedef struct {
    Library *library;
    const Function *function;
    uint8_t original[JUMP_BYTES];
    const void *target; // NULL until it is known; it may be the function itself.
} Entry;

static struct {
    GRecMutex lock;
    LibraryLoader *load_library;
    GHashTable *entries; // By address, for all that have ever had a trap.
    GHashTable *trusted; // The libraries in which some function has none.
    GPtrArray *spared;   // The entries whose traps have been lifted meanwhile.
} traps;
static _Thread_local int suspensions;

void forwarding_install(LibraryLoader *load) {
    traps.load_library = load;
    traps.entries = g_hash_table_new(NULL, NULL);
    traps.trusted = g_hash_table_new(NULL, NULL);
    traps.spared = g_ptr_array_new();
}

// Patching

static bool set_writable(const Library *library, bool is_writable) {
    const Image *image = &library->image;
    return mprotect((void *)image->code_begin, image->code_end - image->code_begin,
                    PROT_READ | PROT_EXEC | (is_writable ? PROT_WRITE : 0)) == 0;
}

// The trap goes first and leaves last, so another thread never meets half an instruction.
static void overwrite(const Entry *entry, const uint8_t *code, size_t bytes) {
    uint8_t *at = entry->function->address;
    g_assert(at);
    memcpy(at, trap, TRAP_BYTES);
    memcpy(at + TRAP_BYTES, code + TRAP_BYTES, bytes - TRAP_BYTES);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    memcpy(at, code, TRAP_BYTES);
    __builtin___clear_cache((char *)at, (char *)at + bytes);
}

static size_t room_of(const Function *function) {
    return MIN(function->bytes, JUMP_BYTES);
}

// False if it cannot reach, and the trap must serve.
static bool write_jump(const Entry *entry, uint8_t *code) {
    intptr_t distance = (intptr_t)entry->target - (intptr_t)entry->function->address;
#if defined(__x86_64__)
    int32_t word = (int32_t)(distance - JUMP_BYTES);
    bool reaches = word == distance - JUMP_BYTES;
    code[0] = 0xe9;
#else
    uint32_t word = 0x14000000 | ((uint32_t)(distance / 4) & 0x3ffffff);
    bool reaches = ABS(distance) < 1 << 27;
#endif
    memcpy(code + JUMP_BYTES - sizeof word, &word, sizeof word);
    return reaches && room_of(entry->function) == JUMP_BYTES;
}

// Its library is writable.
static void aim(Entry *entry, const void *target) {
    uint8_t jump[JUMP_BYTES];
    entry->target = target;
    if (target == entry->function->address)
        overwrite(entry, entry->original, room_of(entry->function));
    else if (target && write_jump(entry, jump))
        overwrite(entry, jump, JUMP_BYTES);
    else
        overwrite(entry, trap, TRAP_BYTES);
}

static void aim_one(Entry *entry, const void *target) {
    set_writable(entry->library, true);
    aim(entry, target);
    set_writable(entry->library, false);
}

static Entry *entry_of(Library *library, const Function *function) {
    Entry *entry = g_hash_table_lookup(traps.entries, function->address);
    if (entry)
        return entry;
    entry = g_new(Entry, 1);
    *entry = (Entry){.library = library, .function = function};
    memcpy(entry->original, function->address, room_of(function));
    g_hash_table_insert(traps.entries, function->address, entry);
    return entry;
}

static void set_traps(Library *library, bool are_set) {
    const GArray *functions = library->image.functions;
    if (functions->len == 0 || library->has_traps + are_set == 0 || !set_writable(library, true))
        return;
    for (guint i = 0; i < functions->len; i++) {
        const Function *function = &g_array_index(functions, Function, i);
        aim(entry_of(library, function), are_set ? NULL : function->address);
    }
    library->has_traps = are_set;
    set_writable(library, false);
}

void forwarding_note_run(Library *library, CodeOrigin origin) {
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&traps.lock);
    g_hash_table_remove(traps.trusted, library);
    if (this_cell.edition != origin.edition) {
        GHashTableIter each;
        g_hash_table_iter_init(&each, traps.trusted);
        for (void *other; g_hash_table_iter_next(&each, &other, NULL);)
            set_traps(other, true);
        g_hash_table_remove_all(traps.trusted);
        this_cell.edition = origin.edition;
        stubs_forget_shortcuts();
    }
    g_strlcpy(library->origin, origin.key ? origin.key : "", sizeof library->origin);
    set_traps(library, false);
    g_hash_table_add(traps.trusted, library);
}

// Asking

static const void *find_function(const Library *library, const char *symbol) {
    const GArray *functions = library->image.functions;
    for (guint i = 0; i < functions->len; i++)
        if (g_str_equal(g_array_index(functions, Function, i).symbol, symbol))
            return g_array_index(functions, Function, i).address;
    return NULL;
}

static void explain(const Entry *entry, Error *err) {
    g_autofree char *spelled = text_demangle(entry->function->symbol);
    g_autofree char *age = g_strdup(err->kind ? err->message : "from before an edit");
    g_autofree char *name = strstr(spelled, "{lambda") ? g_strdup("a lambda")
                                                       : g_strndup(spelled, strcspn(spelled, "("));
    error_set(err, ERROR_LOST_VALUE,
              "this calls %s through a value %s, which the new code does not fit; make that value "
              "again",
              name, age);
    guard_add_place(err, &(Trace){0}); // The stack would give a line of the old code.
}

static const void *ask(const Entry *entry, Error *err) {
    g_auto(Answer) answer = {0};
    Ask question = {ASK_NEWEST_CODE,
                    .newest_code = {entry->library->origin, entry->function->symbol, true}};
    bool is_answered = uplink_ask(&question, &answer, err);
    if (is_answered && !answer.newest_code.run.library)
        return entry->function->address;
    const Library *newest = is_answered ? traps.load_library(&answer.newest_code.run, err) : NULL;
    const void *target = newest ? find_function(newest, answer.newest_code.symbol) : NULL;
    if (!target && (newest || (!is_answered && err->kind == ERROR_LOST_VALUE)))
        explain(entry, err);
    return target;
}

// Between cells nobody can be asked, and on another thread a failure cannot stop the call.
static const void *settle(Entry *entry, Error *err) {
    if (entry->target)
        return entry->target;
    Guard *guard = guard_suspend();
    const void *target = suspensions || !guard_has_cell() ? NULL : ask(entry, err);
    guard_resume(guard);
    if (!target && err->kind && guard)
        return NULL;
    if (suspensions)
        g_ptr_array_add(traps.spared, entry);
    aim_one(entry, target ? target : entry->function->address);
    g_hash_table_add(traps.trusted, entry->library);
    return entry->target;
}

// NULL if no trap was ever there.
static const void *follow(const void *function) {
    Error err = {0};
    g_rec_mutex_lock(&traps.lock);
    Entry *entry = g_hash_table_lookup(traps.entries, function);
    const void *target = entry ? settle(entry, &err) : NULL;
    g_rec_mutex_unlock(&traps.lock);
    if (err.kind)
        running_fail(&err);
    return target;
}

const void *forwarding_follow(const void *function) {
    const void *target = follow(function);
    return target ? target : function;
}

bool forwarding_take_trap(void *context) {
    ucontext_t *stopped = context;
    PROGRAM_COUNTER(stopped) -= TRAP_OVERSHOOT; // Or the stack would not unwind from here.
    const void *target = follow((const void *)PROGRAM_COUNTER(stopped));
    PROGRAM_COUNTER(stopped) = target ? (__typeof__(PROGRAM_COUNTER(stopped)))target
                                      : PROGRAM_COUNTER(stopped) + TRAP_OVERSHOOT;
    return target;
}

void forwarding_suspend(void) {
    suspensions++;
}

void forwarding_resume(void) {
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&traps.lock);
    for (suspensions--; suspensions == 0 && traps.spared->len > 0;)
        aim_one(g_ptr_array_steal_index(traps.spared, traps.spared->len - 1), NULL);
}

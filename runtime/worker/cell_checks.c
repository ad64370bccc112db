#include "runtime/worker/cell_checks.h"

#include <dlfcn.h>

#include "runtime/check/footprint.h"
#include "runtime/check/full/full.h"
#include "runtime/check/full/written.h"
#include "runtime/check/level.h"
#include "runtime/memory/memory.h"
#include "runtime/worker/leaks.h"

static bool has_foreign_code;
static uint64_t leak_mark;

// A graph writes only when it is launched, which icuda sees.
static bool is_nvidias(const char *symbol) {
    if (g_str_has_prefix(symbol, "cudaGraph"))
        return false;
    if (!g_str_has_prefix(symbol, "cu") && !g_str_has_prefix(symbol, "nccl") &&
        !g_str_has_prefix(symbol, "npp"))
        return false;
    Dl_info theirs, ours;
    void *definition = dlsym(RTLD_DEFAULT, symbol);
    return definition && dladdr(definition, &theirs) && dladdr(&leak_mark, &ours) &&
           theirs.dli_fbase != ours.dli_fbase;
}

static bool calls_nvidias_libraries(const Library *library) {
    GHashTableIter imports;
    g_hash_table_iter_init(&imports, library->image.imports);
    for (void *symbol; g_hash_table_iter_next(&imports, &symbol, NULL);)
        if (is_nvidias(symbol))
            return true;
    return false;
}

void cell_checks_begin(const Library *library, bool is_outermost) {
    has_foreign_code = (has_foreign_code && !is_outermost) || calls_nvidias_libraries(library);
    written_begin_cell(has_foreign_code);
    footprint_begin_cell(has_foreign_code);
    if (is_outermost && check_level() == CHECK_FULL)
        leak_mark = memory_last_serial();
}

void cell_checks_end(bool seeks_leaks) {
    full_end_cell();
    if (seeks_leaks && check_level() == CHECK_FULL)
        leaks_report(leak_mark);
}

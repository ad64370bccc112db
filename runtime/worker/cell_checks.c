#include "runtime/worker/cell_checks.h"

#include <dlfcn.h>

#include "runtime/base/running.h"
#include "runtime/check/footprint.h"
#include "runtime/check/full/written.h"
#include "runtime/memory/memory.h"
#include "runtime/worker/leaks.h"

// A graph writes only when it is launched, which icuda sees.
static bool is_nvidias(const char *symbol) {
    if (g_str_has_prefix(symbol, "cudaGraph"))
        return false;
    if (!g_str_has_prefix(symbol, "cu") && !g_str_has_prefix(symbol, "nccl") &&
        !g_str_has_prefix(symbol, "npp"))
        return false;
    Dl_info theirs, ours;
    void *definition = dlsym(RTLD_DEFAULT, symbol);
    return definition && dladdr(definition, &theirs) && dladdr(&this_cell, &ours) &&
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
    this_cell.has_foreign_code =
        (this_cell.has_foreign_code && !is_outermost) || calls_nvidias_libraries(library);
    written_begin_cell(this_cell.has_foreign_code);
    footprint_note_any_write();
    if (is_outermost)
        this_cell.last_serial = memory_last_serial();
}

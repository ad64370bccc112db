// The calls that cells make.
#include "runtime/arrays/files/array_file.h"
#include "runtime/arrays/operand.h"
#include "runtime/base/running.h"
#include "runtime/include/host/icuda/files.h"

static bool has_name(const char *path, Error *err) {
    return path || error_set(err, ERROR_USAGE, "the file's name is a null pointer");
}

void *icuda_array_loaded(const IcudaArray *array, int is_complex, const char *path) {
    Error err = {0};
    uint64_t address;
    if (has_name(path, &err) &&
        array_file_load(array, is_complex, path, SITE_OF_CALLER(), &address, &err))
        return (void *)(uintptr_t)address;
    running_fail(&err);
    return NULL;
}

void icuda_save(IcudaOperand given, int is_complex, const char *path) {
    Error err = {0};
    Operand operand;
    if (!has_name(path, &err) || !operand_resolve(&given, &operand, &err) ||
        !array_file_save(&operand.view, is_complex, path, &err))
        running_fail(&err);
}

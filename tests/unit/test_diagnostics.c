#include <criterion/criterion.h>

#include "kernel/compile/diagnostics.h"
#include "runtime/shared/json.h"

// As NVRTC 12.9 writes it.
Test(diagnostics, an_error_with_a_capital_and_no_position_keeps_its_reason) {
    const char *log =
        "Catastrophic error: error while writing PCH file: No space left on device\n\n"
        "1 catastrophic error detected in the compilation of \"icuda@unit\".\n"
        "Compilation terminated.\n";
    json_auto_t *places = json_object();
    Error err = {0};
    diagnostics_fail(log, places, &err);
    cr_expect_str_eq(err.message, "error while writing PCH file: No space left on device");
    error_clear(&err);
}

// replay FILE...: gives each file to the target that this is linked with, with no fuzzer.
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/fuzz/target.h"

enum { HANG_S = 60 };

static char notice[PATH_MAX]; // Names the current file.
static size_t notice_length;

static void name_current(int number) {
    if (write(STDERR_FILENO, notice, notice_length) < 0)
        _exit(1);
    signal(number, SIG_DFL);
    raise(number);
}

int main(int argc, char **argv) {
    g_assert_cmpint(argc, >, 1);
    signal(SIGABRT, name_current);
    signal(SIGALRM, name_current);
    signal(SIGSEGV, name_current);
    for (int i = 1; i < argc; i++) {
        g_autofree char *bytes = NULL;
        gsize size = 0;
        g_snprintf(notice, sizeof notice, "Failed on %s\n", argv[i]);
        notice_length = strlen(notice);
        alarm(HANG_S);
        g_assert_true(g_file_get_contents(argv[i], &bytes, &size, NULL));
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    }
    printf("Replayed %d seeds\n", argc - 1);
    return 0;
}

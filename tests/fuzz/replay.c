// replay FILE...: gives each file to the target that this is linked with, with no fuzzer.
#include <stdio.h>
#include <unistd.h>

#include "tests/fuzz/target.h"

enum { HANG_S = 60 };

static const char *current;

static void name_current(int number) {
    fprintf(stderr, "%s: %s\n", current, g_strsignal(number));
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
        current = argv[i];
        alarm(HANG_S);
        g_assert_true(g_file_get_contents(current, &bytes, &size, NULL));
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    }
    printf("Replayed %d seeds\n", argc - 1);
    return 0;
}

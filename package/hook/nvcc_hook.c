// libicuda-hook.so, which shell commands preload where there is no GPU. A Makefile that names nvcc
// by its path passes over the stand-in on PATH, so the real nvcc hands over to it as it starts.
// kernel/magics/nvcc/stand_ins.h has the other side.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The stand-in finds the real nvcc in its argv[0].
__attribute__((constructor)) static void hand_over(int argc, char **argv) {
    const char *folders = getenv("ICUDA_STAND_INS");
    char own[PATH_MAX] = "", stand_in[PATH_MAX];
    if (argc < 1 || !folders || !*folders || readlink("/proc/self/exe", own, sizeof own - 1) <= 0 ||
        strcmp(strrchr(own, '/'), "/nvcc") != 0)
        return;
    snprintf(stand_in, sizeof stand_in, "%.*s/nvcc", (int)strcspn(folders, ":"), folders);
    char *name = argv[0];
    argv[0] = own;
    execv(stand_in, argv);
    argv[0] = name;
}

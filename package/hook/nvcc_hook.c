// libicuda-hook.so, which shell commands preload where there is no GPU. A Makefile that names nvcc
// by its path passes over the stand-in on PATH, so the real nvcc hands over to it as it starts.
// So does a g++ that links objects. kernel/magics/nvcc/stand_ins.h has the other side.
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool links_objects(char **arguments) {
    bool has_object = false;
    for (; *arguments; arguments++) {
        const char *dot = strrchr(*arguments, '.');
        has_object |= **arguments == '@' || (dot && strcmp(dot, ".o") == 0);
        if (strcmp(*arguments, "-c") == 0)
            return false;
    }
    return has_object;
}

static bool has_stand_in(const char *path, char **argv) {
    const char *name = basename(path);
    return strcmp(name, "nvcc") == 0 || (strstr(name, "g++") && links_objects(argv + 1));
}

// The stand-in finds the real tool in its argv[0].
__attribute__((constructor)) static void hand_over(int argc, char **argv) {
    const char *folders = getenv("ICUDA_STAND_INS");
    char own[PATH_MAX] = "", stand_in[PATH_MAX];
    if (argc < 1 || !folders || !*folders || readlink("/proc/self/exe", own, sizeof own - 1) <= 0 ||
        !has_stand_in(own, argv))
        return;
    snprintf(stand_in, sizeof stand_in, "%.*s/icuda-hooked", (int)strcspn(folders, ":"), folders);
    char *name = argv[0];
    argv[0] = own;
    execv(stand_in, argv);
    argv[0] = name;
}

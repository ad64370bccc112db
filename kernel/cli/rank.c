#include "kernel/cli/rank.h"

#include <limits.h>
#include <sys/stat.h>

#include "kernel/system/process.h"

// mpirun comes first, since it may be run inside a step of Slurm's.
static const struct {
    const char *rank, *size;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"}, // MPICH and those that derive from it.
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

// -1 if the variable holds no number.
static int read_number(const char *variable) {
    const char *text = g_getenv(variable);
    guint64 number = 0;
    return text && g_ascii_string_to_unsigned(text, 10, 0, INT_MAX, &number, NULL) ? (int)number
                                                                                   : -1;
}

// MPICH speaks to its launcher through a socket that it inherits.
static void pass_on_launchers_socket(void) {
    int fd = read_number("PMI_FD");
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0 || !S_ISSOCK(file.st_mode))
        return;
    g_autofree char *number = g_strdup_printf("%d", process_pass_on(fd));
    g_setenv("PMI_FD", number, true);
}

int rank_join(void) {
    pass_on_launchers_socket();
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        int rank = read_number(launchers[i].rank);
        if (rank < 0)
            continue;
        // UCX, which many MPIs load, would replace the worker's handlers of faults.
        g_setenv("UCX_ERROR_SIGNALS", "", false);
        return read_number(launchers[i].size) > 1 ? rank : -1;
    }
    return -1;
}

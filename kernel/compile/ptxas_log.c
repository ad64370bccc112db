// Reads groups of lines like these, between which those of device functions may stand:
//     ptxas info    : Compiling entry function '_Z1kPi' for 'sm_90'
//     ptxas info    : Function properties for _Z1kPi
//     ptxas         .     40 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
//     ptxas info    : Used 10 registers, 40 bytes cumulative stack size, 36 bytes smem
#include "kernel/compile/ptxas_log.h"

#include <glib.h>

#include "runtime/shared/json.h"

// Each number stands before its phrase. A later row overrides an earlier one.
static const struct {
    const char *phrase, *field;
} figures[] = {
    {" registers", "registers"},
    {" bytes smem", "shared_bytes"},
    {" bytes stack frame", "stack_bytes"},
    {" bytes cumulative stack size", "stack_bytes"},
    {" bytes spill stores", "spill_bytes"},
};

static const char *after(const char *line, const char *phrase) {
    const char *found = strstr(line, phrase);
    return found ? found + strlen(phrase) : NULL;
}

static json_t *new_kernel(const char *symbol) {
    json_t *kernel = json_pack("{s:s%}", "symbol", symbol, strcspn(symbol, "'"));
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        json_object_set_new(kernel, figures[i].field, json_integer(0));
    return kernel;
}

static void read_figures(json_t *kernel, const char *line) {
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        const char *end = strstr(line, figures[i].phrase), *start = end;
        while (start && start > line && g_ascii_isdigit(start[-1]))
            start--;
        if (start != end)
            json_object_set_new(kernel, figures[i].field, json_integer(atoll(start)));
    }
}

json_t *ptxas_log_kernels(const char *log) {
    json_t *kernels = json_array(), *kernel = NULL;
    bool is_about_kernel = false;
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *symbol;
        if ((symbol = after(*line, ": Compiling entry function '")))
            json_array_append_new(kernels, kernel = new_kernel(symbol));
        else if ((symbol = after(*line, ": Function properties for ")))
            is_about_kernel = g_str_equal(symbol, json_get_string(kernel, "symbol"));
        else if (kernel && (is_about_kernel || after(*line, ": Used ")))
            read_figures(kernel, *line);
    }
    return kernels;
}

// The `icuda` command: one row and one function for each subcommand.
#include <stdio.h>
#include <stdlib.h>

#include "kernel/cli/doctor.h"
#include "kernel/cli/install.h"
#include "kernel/cli/run_file.h"
#include "kernel/cli/serve.h"
#include "kernel/compile/compiler_process.h"
#include "kernel/jupyter/server.h"
#include "kernel/system/sweeper.h"
#include "kernel/system/version.h"

enum { EXIT_MISUSE = 2 };

static const char usage[] =
    "icuda: a Jupyter kernel whose cells are CUDA C\n"
    "\n"
    "  icuda run FILE... [FLAGS] [--check on|full|off] [-- ARGS]\n"
    "                              build and run a file, checked and timed; FLAGS are nvcc's\n"
    "  icuda install [--user]      add the kernel and its extension to this user's Jupyter\n"
    "  icuda install --sys-prefix  add them to the active Python environment\n"
    "  icuda install --prefix DIR  add them under DIR/share/jupyter\n"
    "  icuda doctor                show what was found, and how to mend what was not\n"
    "  icuda kernel -f FILE        serve the client that wrote this connection file\n"
    "  icuda --version\n"
    "  icuda --help\n";

static int misuse(const char *problem) {
    fprintf(stderr, "icuda: %s\n\n%s", problem, usage);
    return EXIT_MISUSE;
}

static int print_help(char **arguments G_GNUC_UNUSED) {
    fputs(usage, stdout);
    return EXIT_SUCCESS;
}

static int fail(Error *err) {
    fprintf(stderr, "icuda: %s\n", err->message);
    error_clear(err);
    return EXIT_FAILURE;
}

// Clients add arguments of their own, so any but -f is passed over.
static int run_kernel(char **arguments) {
    while (*arguments && !g_str_equal(*arguments, "-f"))
        arguments++;
    if (!arguments[0] || !arguments[1])
        return misuse("kernel needs -f and a connection file");
    Error err = {0};
    sweeper_start();
    bool ok = server_run(arguments[1], &err);
    sweeper_stop();
    return ok ? EXIT_SUCCESS : fail(&err);
}

// Options may stand before the file too, as they may for nvcc.
static int run_command(char **arguments) {
    g_autoptr(GPtrArray) flags = g_ptr_array_new(), paths = g_ptr_array_new();
    const char *check = "on";
    if (*arguments && **arguments != '-')
        g_ptr_array_add(paths, *arguments++);
    for (; *arguments && !g_str_equal(*arguments, "--"); arguments++) {
        bool is_source =
            g_regex_match_simple("^[^-].*\\.(cu|c|cc|cpp|cxx)$", *arguments, G_REGEX_RAW, 0);
        if (g_str_equal(*arguments, "--check"))
            check = arguments[1] ? *++arguments : "";
        else if (g_str_has_prefix(*arguments, "--check="))
            check = strchr(*arguments, '=') + 1;
        else if (g_str_equal(*arguments, "-o") && arguments[1])
            arguments++; // No file is made.
        else if (g_str_equal(*arguments, "--help"))
            return print_help(NULL);
        else if (is_source)
            g_ptr_array_add(paths, *arguments);
        else
            g_ptr_array_add(flags, *arguments);
    }
    g_ptr_array_add(flags, NULL);
    g_ptr_array_add(paths, NULL);
    SessionSettings settings = {(const char *const *)flags->pdata,
                                (const char *const *)arguments + (*arguments != NULL),
                                .check = CHECK_OFF};
    if (!paths->pdata[0])
        return misuse("run needs a file");
    if (!check_level_parse(check, &settings.check))
        return misuse("--check takes on, full or off");
    return run_files((const char *const *)paths->pdata, settings);
}

static int run_built(char **arguments) {
    if (!*arguments)
        return misuse("built is started by a program that nvcc's stand-in made, not by hand");
    return run_built_file(*arguments, (const char *const *)arguments + 1);
}

static int run_install(char **arguments) {
    Error err = {0};
    g_autofree char *data_folder = NULL;
    unsigned count = g_strv_length(arguments);
    if (count == 0 || (count == 1 && g_str_equal(arguments[0], "--user")))
        data_folder = install_user_folder();
    else if (count == 1 && g_str_equal(arguments[0], "--sys-prefix"))
        data_folder = install_environment_folder(&err);
    else if (count == 1 && g_str_has_prefix(arguments[0], "--prefix="))
        data_folder = install_prefix_folder(strchr(arguments[0], '=') + 1, &err);
    else if (count == 2 && g_str_equal(arguments[0], "--prefix"))
        data_folder = install_prefix_folder(arguments[1], &err);
    else
        return misuse("install takes one of --user, --sys-prefix and --prefix DIR");

    g_autofree char *folder = data_folder ? install_kernelspec(data_folder, &err) : NULL;
    g_autofree char *extension = folder ? install_extension(data_folder, &err) : NULL;
    if (!extension)
        return fail(&err);
    printf("Installed the \"CUDA C\" kernel in %s\n", folder);
    printf("Installed its extension for JupyterLab and Notebook in %s\n", extension);
    return EXIT_SUCCESS;
}

static int run_doctor(char **arguments) {
    if (*arguments)
        return misuse("doctor takes no arguments");
    return doctor_examine() ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_server(char **arguments) {
    int descriptors[SERVE_DESCRIPTORS];
    if (g_strv_length(arguments) != SERVE_DESCRIPTORS)
        return misuse("serve is started by `import icuda`, not by hand");
    for (int i = 0; i < SERVE_DESCRIPTORS; i++)
        descriptors[i] = (int)strtol(arguments[i], NULL, 10);
    serve_python(descriptors);
    return EXIT_SUCCESS;
}

static int run_compiler(char **arguments G_GNUC_UNUSED) {
    return compiler_process_main();
}

static int print_version(char **arguments G_GNUC_UNUSED) {
    puts("icuda " ICUDA_VERSION);
    return EXIT_SUCCESS;
}

static const struct {
    const char *name;
    int (*run)(char **arguments);
} commands[] = {
    {"kernel", run_kernel},       {"install", run_install},
    {"compiler", run_compiler}, // Only a kernel starts this one.
    {"--help", print_help},       {"-h", print_help},
    {"--version", print_version}, {"doctor", run_doctor},
    {"run", run_command},         {"serve", run_server},
    {"built", run_built},
};

int main(int argc, char **argv) {
    int status = 0;
    if (argc > 0 && session_stand_in(argv, &status))
        return status;
    if (argc < 2)
        return misuse("a command is needed");
    if (argc == 3 && g_str_equal(argv[2], "--help"))
        return print_help(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[1], commands[i].name))
            return commands[i].run(argv + 2);
    g_autofree char *problem = g_strdup_printf("unknown command '%s'", argv[1]);
    return misuse(problem);
}

#include "kernel/compile/toolkit.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel/system/process.h"

// Where an installation keeps its files, relative to its root.
static const char *const include_places[] = {"include", "targets/*/include"};
static const char *const library_places[] = {"lib64", "lib", "targets/*/lib", "lib/*-linux-gnu"};
static const char *const cupti_places[] = {"extras/CUPTI/lib64", "lib64", "lib", "cuda_cupti/lib"};

static const char *const usual_roots[] = {"/usr/local/cuda", "/opt/cuda", "/usr/local/cuda-*",
                                          "/usr/lib/cuda", "/usr"};

// Appends the paths that `pattern` matches under `folder`, the highest version first.
static void add_matches(GPtrArray *paths, const char *folder, const char *pattern) {
    g_autoptr(GString) full = g_string_new(NULL);
    for (const char *c = folder; *c; c++)
        g_string_append_printf(full, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    g_string_append_printf(full, "%s%s", *folder ? "/" : "", pattern);
    glob_t found = {0};
    if (glob(full->str, 0, NULL, &found) == 0)
        for (size_t i = found.gl_pathc; i-- > 0;)
            g_ptr_array_add(paths, g_canonicalize_filename(found.gl_pathv[i], NULL));
    globfree(&found);
}

static char *first_match(const GPtrArray *folders, const char *pattern) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < folders->len && !paths->len; i++)
        add_matches(paths, folders->pdata[i], pattern);
    return paths->len ? g_strdup(paths->pdata[0]) : NULL;
}

// Keeps each real folder once, however many links lead to it.
static void add_folders(GPtrArray *folders, const char *root, const char *pattern) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_matches(paths, root, pattern);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *real = realpath(paths->pdata[i], NULL);
        if (real && !g_ptr_array_find_with_equal_func(folders, real, g_str_equal, NULL))
            g_ptr_array_add(folders, g_steal_pointer(&real));
    }
}

static char **steal_strings(GPtrArray *strings) {
    g_ptr_array_add(strings, NULL);
    return (char **)g_ptr_array_steal(strings, NULL);
}

static void read_version(Toolkit *toolkit, const GPtrArray *includes) {
    g_autofree char *header = first_match(includes, "cuda_runtime_api.h");
    FILE *file = header ? fopen(header, "re") : NULL;
    if (!file)
        return;
    static const char definition[] = "#define CUDART_VERSION ";
    int version = 0; // 12080 for 12.8.
    for (char line[256]; !version && fgets(line, sizeof line, file);)
        if (g_str_has_prefix(line, definition))
            version = (int)strtol(line + strlen(definition), NULL, 10);
    fclose(file);
    toolkit->major = version / 1000;
    toolkit->minor = version % 1000 / 10;
}

// The root of CUDA 12's wheels is a folder named nvidia, with one part of the toolkit in each
// child.
static Toolkit *read_root(const char *root) {
    g_autoptr(GPtrArray) includes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) libraries = g_ptr_array_new_with_free_func(g_free);
    if (g_str_has_suffix(root, "/nvidia")) {
        add_folders(includes, root, "??[!0-9]*/include"); // Not cu13, which is a root itself.
        add_folders(libraries, root, "??[!0-9]*/lib");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(include_places); i++)
        add_folders(includes, root, include_places[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(library_places); i++)
        add_folders(libraries, root, library_places[i]);
    for (guint i = 0, count = includes->len; i < count; i++)
        add_folders(includes, includes->pdata[i], "cccl");

    Toolkit *toolkit = g_new0(Toolkit, 1);
    toolkit->nvrtc = first_match(libraries, "libnvrtc.so.[0-9][0-9]");
    toolkit->cudart = first_match(libraries, "libcudart.so.[0-9][0-9]");
    g_autofree char *nvcc = g_build_filename(root, "bin", "nvcc", NULL);
    toolkit->nvcc = g_find_program_in_path(nvcc);
    g_autofree char *runtime_header = first_match(includes, "cuda_runtime.h");
    if (!runtime_header)
        g_ptr_array_set_size(includes, 0);
    read_version(toolkit, includes);
    if (!toolkit->nvrtc && !toolkit->cudart)
        g_ptr_array_set_size(libraries, 0);
    toolkit->include_folders = steal_strings(includes);
    toolkit->library_folders = steal_strings(libraries);
    return toolkit;
}

static void add_variable(GPtrArray *roots, const char *name) {
    const char *value = g_getenv(name);
    if (value && *value)
        g_ptr_array_add(roots, g_canonicalize_filename(value, NULL));
}

// The folder above the one that holds a program on PATH.
static void add_prefix_of(GPtrArray *roots, const char *program, bool follow_links) {
    g_autofree char *path = g_find_program_in_path(program);
    g_autofree char *real = path && follow_links ? realpath(path, NULL) : g_strdup(path);
    if (real)
        g_ptr_array_add(roots, g_canonicalize_filename("../..", real));
}

static void add_wheels_in(GPtrArray *roots, const char *prefix, const char *packages) {
    g_autofree char *whole = g_strconcat(packages, "/nvidia/cu[0-9][0-9]", NULL);
    g_autofree char *split = g_strconcat(packages, "/nvidia", NULL);
    add_matches(roots, prefix, whole);
    add_matches(roots, prefix, split);
}

static void add_wheels(GPtrArray *roots) {
    g_autoptr(GPtrArray) prefixes = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *beside = process_sibling_path(".");
    add_matches(prefixes, beside, "../.."); // Installed, the binary is in PREFIX/libexec/icuda.
    add_variable(prefixes, "VIRTUAL_ENV");
    add_variable(prefixes, "CONDA_PREFIX");
    add_matches(prefixes, beside, "../.venv");
    add_prefix_of(prefixes, "python3", false);
    g_ptr_array_add(prefixes, g_build_filename(g_get_home_dir(), ".local", NULL));
    g_ptr_array_add(prefixes, g_strdup("/usr/local"));

    add_wheels_in(roots, beside, "../.cuda"); // Where `make` puts them.
    add_wheels_in(roots, beside, "../..");    // Where `pip install --target` does.
    for (guint i = 0; i < prefixes->len; i++)
        add_wheels_in(roots, prefixes->pdata[i], "lib*/python3*/*-packages");
}

static GPtrArray *candidate_roots(void) {
    GPtrArray *roots = g_ptr_array_new_with_free_func(g_free);
    add_variable(roots, "CUDA_HOME");
    add_variable(roots, "CUDA_PATH");
    add_prefix_of(roots, "nvcc", true);
    add_variable(roots, "CONDA_PREFIX");
    for (size_t i = 0; i < G_N_ELEMENTS(usual_roots); i++)
        add_matches(roots, "", usual_roots[i]);
    add_wheels(roots);
    return roots;
}

static char *find_host_compiler(void) {
    const char *names[] = {g_getenv("CXX"), "c++", "g++"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        char *path = names[i] && *names[i] ? g_find_program_in_path(names[i]) : NULL;
        if (path)
            return path;
    }
    return NULL;
}

// It only listens to the driver, so any will do, though the toolkit's own version is best.
static char *find_cupti(const Toolkit *toolkit, const GPtrArray *roots) {
    const char *chosen = g_getenv("ICUDA_CUPTI");
    if (chosen)
        return *chosen ? g_canonicalize_filename(chosen, NULL) : NULL;
    g_autofree char *major = g_strdup_printf("%d", toolkit->major);
    const char *const versions[] = {major, "1[2-9]"};
    char *path = toolkit_find_library(toolkit, "cupti");
    for (size_t version = 0; version < G_N_ELEMENTS(versions); version++) {
        for (size_t place = 0; !path && place < G_N_ELEMENTS(cupti_places); place++) {
            g_autofree char *pattern =
                g_strconcat(cupti_places[place], "/libcupti.so.", versions[version], NULL);
            path = first_match(roots, pattern);
        }
    }
    return path;
}

static int count_pieces(const Toolkit *toolkit) {
    return (toolkit->nvrtc != NULL) + (toolkit->cudart != NULL) +
           toolkit_has_header(toolkit, "cuda_runtime.h") +
           toolkit_has_header(toolkit, "crt/host_defines.h");
}

// Pieces of different installations are never mixed: the first complete one wins, or else the
// most nearly complete.
Toolkit *toolkit_find(void) {
    enum { ALL_PIECES = 4 };
    g_autoptr(GPtrArray) roots = candidate_roots();
    Toolkit *best = g_new0(Toolkit, 1);
    best->include_folders = g_new0(char *, 1);
    best->library_folders = g_new0(char *, 1);
    for (guint i = 0; i < roots->len && count_pieces(best) < ALL_PIECES; i++) {
        Toolkit *other = read_root(roots->pdata[i]);
        bool better = count_pieces(other) > count_pieces(best);
        toolkit_free(better ? best : other);
        best = better ? other : best;
    }
    best->cupti = find_cupti(best, roots);
    best->host_compiler = find_host_compiler();
    return best;
}

void toolkit_free(Toolkit *toolkit) {
    if (!toolkit)
        return;
    g_strfreev(toolkit->include_folders);
    g_strfreev(toolkit->library_folders);
    g_free(toolkit->nvrtc);
    g_free(toolkit->cudart);
    g_free(toolkit->cupti);
    g_free(toolkit->nvcc);
    g_free(toolkit->host_compiler);
    g_free(toolkit);
}

int toolkit_version(const Toolkit *toolkit) {
    return 1000 * toolkit->major + 10 * toolkit->minor;
}

bool toolkit_has_header(const Toolkit *toolkit, const char *name) {
    for (char **folder = toolkit->include_folders; *folder; folder++) {
        // Debian's toolkit shares /usr/include with every other library.
        if (g_str_equal(*folder, "/usr/include") &&
            !g_regex_match_simple("^(cu(?!rses|ps|rl)|nv|crt/|thrust/|cooperative_groups|mma\\.h|"
                                  "math_constants|(device|vector|driver|library|sm)_)",
                                  name, 0, 0))
            continue;
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return true;
    }
    return false;
}

char *toolkit_find_library(const Toolkit *toolkit, const char *name) {
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    for (char **folder = toolkit->library_folders; *folder; folder++)
        g_ptr_array_add(folders, *folder);
    g_autofree char *pattern = g_strdup_printf("lib%s.so.[0-9][0-9]", name);
    return first_match(folders, pattern);
}

// It only reads what the compiler wrote, so it may come from another installation.
char *toolkit_find_disassembler(const Toolkit *toolkit, Error *err) {
    g_autoptr(GPtrArray) roots = candidate_roots();
    g_autofree char *beside = process_sibling_path(".");
    if (toolkit->nvcc)
        g_ptr_array_insert(roots, 0, g_canonicalize_filename("../..", toolkit->nvcc));
    add_prefix_of(roots, "nvdisasm", true);
    add_wheels_in(roots, beside, "../.nvdisasm"); // Where `make` puts it.
    char *path = first_match(roots, "bin/nvdisasm");
    if (!path) {
        error_set(err, ERROR_USAGE, "SASS needs NVIDIA's nvdisasm, which could not be found");
        error_add_line(err, "  Install it with %%pip install nvidia-cuda-nvdisasm, and try again.");
    }
    return path;
}

bool toolkit_report_missing(const char *piece, Error *err) {
    error_set(err, ERROR_COMPILE, "the CUDA toolkit's %s could not be found", piece);
    error_add_line(
        err, "  Set CUDA_HOME to the toolkit's folder, or install icuda with its [cuda] extra, or");
    error_add_line(
        err,
        "  pip install "
        "\"cuda-toolkit[cccl,crt,cudart,curand,nvcc,nvjitlink,nvrtc,nvtx,nvvm,profiler]==13.0.*\"");
    error_add_line(err, "  and then restart the kernel.");
    return false;
}

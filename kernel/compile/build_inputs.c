// What a build depends on besides its own text: the tools, the flags, and the files that they name.
#include "kernel/compile/build.h"

enum { PROBE_PATIENCE_MS = 5000, MAX_PROBE_BYTES = 1 << 16 };

// These change whenever a package does, which covers the headers and libraries that no cell names.
static const char *const package_records[] = {"/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite",
                                              "/var/lib/rpm/Packages", "/var/lib/pacman/local"};
static const char *const system_headers[] = {"/usr/local/include", "/usr/include",
                                             "/usr/include/x86_64-linux-gnu",
                                             "/usr/include/aarch64-linux-gnu"};
static const char *const nvcc_helpers[] = {"ptxas", "cudafe++", "fatbinary", "nvcc.profile",
                                           "../nvvm/bin/cicc"};
static const char *const tool_variables[] = {
    "CPATH",           "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",       "LD_RUN_PATH",
    "GCC_EXEC_PREFIX", "COMPILER_PATH",      "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"};

// The tools

// What the host's compiler says that it would run; NULL if it does not say in time.
static char *ask_host_compiler(const char *program) {
    const char *argv[] = {program, "-###", "-E", "-x", "c++", "/dev/null", NULL};
    Process process = {0};
    Error ignored = {0}; // The first build reports it.
    bool has_started = process_start(&process, argv, NULL, PROCESS_MERGED_OUTPUT, &ignored);
    error_clear(&ignored);
    g_autoptr(GString) said =
        has_started ? process_read_to_end(&process, MAX_PROBE_BYTES, -1, PROBE_PATIENCE_MS)
                    : g_string_new(NULL);
    process_finish(&process);
    return said ? g_strdup(said->str) : NULL;
}

static void add_program(BuildKey *key, const char *name) {
    g_autofree char *path = g_find_program_in_path(name);
    build_key_add_stamp(key, path);
}

// `program` may be a wrapper, and is at best a driver. The commands are the indented lines.
static void add_host_compiler(BuildKey *key, const char *program) {
    g_autofree char *said = ask_host_compiler(program);
    if (!said)
        said = g_uuid_string_random(); // Nothing that this kernel builds can be shared.
    build_key_add(key, said);
    g_auto(GStrv) lines = g_strsplit(said, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) command = NULL;
        if (**line == ' ' && g_shell_parse_argv(*line, NULL, &command, NULL))
            add_program(key, command[0]);
    }
    build_key_add_stamp(key, program);
    add_program(key, "as");
    add_program(key, "ld");
}

static void add_stamp_in(BuildKey *key, const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    build_key_add_stamp(key, path);
}

static void add_toolkit(BuildKey *key, const Toolkit *toolkit) {
    g_autofree char *assembler = toolkit_find_library(toolkit, "nvJitLink");
    build_key_add_stamp(key, assembler);
    build_key_add_stamp(key, toolkit->nvrtc);
    build_key_add_stamp(key, toolkit->nvcc);
    g_autofree char *programs = toolkit->nvcc ? g_path_get_dirname(toolkit->nvcc) : NULL;
    for (size_t i = 0; programs && i < G_N_ELEMENTS(nvcc_helpers); i++)
        add_stamp_in(key, programs, nvcc_helpers[i]);
    for (char **folder = toolkit->library_folders; *folder; folder++) {
        build_key_add_stamp(key, *folder);
        add_stamp_in(key, *folder, "libcudadevrt.a");
    }
}

static GPtrArray *installed_folders(const Toolkit *toolkit) {
    GPtrArray *folders = g_ptr_array_new();
    for (char **folder = toolkit->include_folders; *folder; folder++)
        g_ptr_array_add(folders, *folder);
    for (size_t i = 0; i < G_N_ELEMENTS(system_headers); i++)
        if (g_file_test(system_headers[i], G_FILE_TEST_IS_DIR))
            g_ptr_array_add(folders, (char *)system_headers[i]);
    g_ptr_array_add(folders, NULL);
    return folders;
}

static void identify(Compiler *compiler) {
    BuildKey *key = build_key_new("tools");
    build_key_add_stamp(key, "/proc/self/exe");
    if (compiler->toolkit->host_compiler)
        add_host_compiler(key, compiler->toolkit->host_compiler);
    add_toolkit(key, compiler->toolkit);
    for (size_t i = 0; i < G_N_ELEMENTS(package_records); i++)
        build_key_add_stamp(key, package_records[i]);
    g_autoptr(GPtrArray) folders = installed_folders(compiler->toolkit);
    for (char **folder = (char **)folders->pdata; *folder; folder++)
        build_key_add_stamp(key, *folder);
    compiler->installed = installed_headers_new((const char *const *)folders->pdata);
    build_key_add(key, compiler->own_headers);
    build_key_add_tree(key, compiler->own_headers);
    build_key_add_installed(key, compiler->installed, "cuda_runtime_api.h");
    compiler->identity = build_key_finish(key);
}

// The files that flags and variables name

// An empty entry is the working folder.
static void add_search_path(GPtrArray *folders, const char *variable) {
    const char *value = g_getenv(variable);
    g_auto(GStrv) entries = g_strsplit(value ? value : "", ":", -1);
    for (char **entry = entries; *entry; entry++)
        g_ptr_array_add(folders, g_canonicalize_filename(*entry, NULL));
}

// The files or folders among the words that go straight to the host's compiler and linker.
static void add_passed_paths(GPtrArray *paths, const Flags *flags, GFileTest kind) {
    for (const char *const *flag = flags_list(flags->host); *flag; flag++) {
        g_auto(GStrv) words = g_regex_split_simple(
            "^(?:-[IL]|-i(?:system|quote|dirafter|nclude|macros)|@)|[,=]", *flag, G_REGEX_RAW, 0);
        for (char **word = words; *word; word++)
            if (**word && **word != '-' && g_file_test(*word, kind))
                g_ptr_array_add(paths, g_canonicalize_filename(*word, NULL));
    }
}

// The folders of `list`, and those that were passed to the host's compiler.
static GPtrArray *flagged_folders(const Flags *flags, const GPtrArray *list) {
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *folder = flags_list(list); *folder; folder++)
        g_ptr_array_add(folders, g_strdup(*folder));
    add_passed_paths(folders, flags, G_FILE_TEST_IS_DIR);
    return folders;
}

// An archive is copied into what links it, unless a shared library of its name comes first.
static void add_libraries(BuildKey *key, const Flags *flags) {
    if (!*flags_list(flags->libraries))
        return;
    g_autoptr(GPtrArray) folders = flagged_folders(flags, flags->library_folders);
    add_search_path(folders, "LIBRARY_PATH");
    g_ptr_array_add(folders, g_strdup("/usr/local/lib"));
    for (const char *const *name = flags_list(flags->libraries); *name; name++) {
        g_autofree char *archive =
            **name == ':' ? g_strdup(*name + 1) : g_strdup_printf("lib%s.a", *name);
        g_autofree char *shared = g_strdup_printf("lib%s.so", *name);
        for (guint i = 0; i < folders->len; i++) {
            add_stamp_in(key, folders->pdata[i], archive);
            add_stamp_in(key, folders->pdata[i], shared);
        }
    }
}

bool build_add_includes(const Compiler *compiler, BuildKey *key, const char *source) {
    const Flags *flags = compiler->flags;
    g_autoptr(GPtrArray) folders = flagged_folders(flags, flags->include_folders);
    add_search_path(folders, "CPATH");
    add_search_path(folders, "CPLUS_INCLUDE_PATH");
    for (guint i = folders->len; i-- > 0;)
        if (installed_headers_has_folder(compiler->installed, folders->pdata[i]))
            g_ptr_array_remove_index(folders, i);
    g_ptr_array_add(folders, NULL);
    return build_key_add_includes(key, source, (const char *const *)folders->pdata,
                                  compiler->installed);
}

// Such as an object file, or a header after -include, whose own includes count too.
static void add_passed_files(const Compiler *compiler, BuildKey *key) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_passed_paths(paths, compiler->flags, G_FILE_TEST_IS_REGULAR);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *line = g_strdup_printf("#include \"%s\"", (char *)paths->pdata[i]);
        build_key_add_stamp(key, paths->pdata[i]);
        if (g_regex_match_simple("\\.(cu)?h\\w*$", paths->pdata[i], G_REGEX_RAW, 0))
            build_add_includes(compiler, key, line);
    }
}

BuildKey *build_start_key(Compiler *compiler, const char *purpose) {
    if (!compiler->identity)
        identify(compiler);
    BuildKey *key = build_key_new(purpose);
    build_key_add(key, compiler->identity);
    for (size_t i = 0; i < G_N_ELEMENTS(tool_variables); i++)
        build_key_add(key, g_getenv(tool_variables[i]));
    build_key_add_all(key, (const char *const *)compiler->flags->given);
    build_key_add_all(key, flags_list(compiler->flags->include_folders));
    add_libraries(key, compiler->flags);
    add_passed_files(compiler, key);
    return key;
}

char *build_strip_positions(const char *headers) {
    g_auto(GStrv) lines = g_strsplit(headers, "\n", -1);
    GString *kept = g_string_new(NULL);
    for (char **line = lines; *line; line++)
        if (**line && !g_str_has_prefix(*line, "#line "))
            g_string_append_printf(kept, "%s\n", *line);
    return g_string_free(kept, false);
}

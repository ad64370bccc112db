#include "kernel/compile/flags.h"

typedef struct Option Option;
struct Option {
    const char *name, *long_name; // As in -name and --long-name.
    const char *values;           // A pattern for the value; NULL if the option takes none.
    const char *host, *device;    // What each compiler gets, with the value appended.
    void (*apply)(Flags *flags, const char *value);
    bool is_list; // Commas separate several values.
};

static void add_include_folder(Flags *flags, const char *folder) {
    g_ptr_array_add(flags->include_folders, g_canonicalize_filename(folder, NULL));
}

static void add_library_folder(Flags *flags, const char *folder) {
    g_ptr_array_add(flags->library_folders, g_canonicalize_filename(folder, NULL));
}

// The worker is the CUDA runtime: a second copy would keep state of its own.
static void add_library(Flags *flags, const char *name) {
    if (!g_str_has_prefix(name, "cudart") && !g_str_equal(name, "cudadevrt"))
        g_ptr_array_add(flags->libraries, g_strdup(name));
}

// What would be an executable is a shared library here, so the options that shape one are dropped.
static void add_host_options(Flags *flags, const char *options) {
    static const char *const for_executables[] = {"-fPIE",    "-fpie",    "-fno-PIE", "-fno-pie",
                                                  "-fno-PIC", "-fno-pic", "-pie",     "-no-pie",
                                                  "-static",  NULL};
    g_auto(GStrv) words = g_strsplit(options, " ", -1);
    for (char **word = words; *word; word++)
        if (**word && !g_strv_contains(for_executables, *word))
            g_ptr_array_add(flags->host, g_strdup(*word));
}

void flags_write_define(GString *lines, const char *definition) {
    size_t length = strcspn(definition, "=");
    g_string_append_printf(lines, "#define %.*s %s\n", (int)length, definition,
                           definition[length] ? definition + length + 1 : "1");
}

// A macro such as N or T would break the preludes' templates, so it is defined after them. Those
// that steer the system's and CUDA's headers, NDEBUG aside, have an underscore.
static void add_macro(Flags *flags, const char *definition) {
    size_t length = strcspn(definition, "=");
    g_ptr_array_add(flags->macros, g_strdup(definition));
    if (memchr(definition, '_', length) || g_str_has_prefix(definition, "NDEBUG")) {
        g_ptr_array_add(flags->host, g_strconcat("-D", definition, NULL));
        g_ptr_array_add(flags->device, g_strconcat("-D", definition, NULL));
    } else {
        flags_write_define(flags->definitions, definition);
    }
}

static void remove_word(GPtrArray *list, const char *word) {
    for (guint at; g_ptr_array_find_with_equal_func(list, word, g_str_equal, &at);)
        g_ptr_array_remove_index(list, at);
}

// As in nvcc, the flag is only a macro, by which CUDA's headers rename the calls. The last one
// wins.
static void set_default_stream(Flags *flags, const char *kind) {
    static const char option[] = "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1";
    const char *macro = option + strlen("-D");
    remove_word(flags->macros, macro);
    remove_word(flags->host, option);
    remove_word(flags->device, option);
    if (g_str_equal(kind, "per-thread"))
        add_macro(flags, macro);
}

// Every build asks for ptxas's figures already, and has to be able to do without them.
static void add_ptxas_option(Flags *flags, const char *option) {
    if (!g_str_equal(option, "-v") && !g_str_equal(option, "--verbose"))
        g_ptr_array_add(flags->device, g_strconcat("--ptxas-options=", option, NULL));
}

// The preludes need C++17, which also accepts what the older standards do.
static void set_standard(Flags *flags, const char *standard) {
    if (g_str_equal(standard, "c++20")) {
        g_ptr_array_add(flags->host, g_strdup("-std=c++20"));
        g_ptr_array_add(flags->device, g_strdup("-std=c++20"));
    }
}

// Takes the last architecture in a value such as "arch=compute_80,code=sm_86".
static void set_arch(Flags *flags, const char *value) {
    const char *underscore = strrchr(value, '_');
    g_free(flags->arch);
    flags->arch =
        underscore ? g_strndup(underscore + 1, strspn(underscore + 1, "0123456789af")) : NULL;
}

// Several -gencode flags ask for code that runs on any of those devices, so the device decides.
static void add_gencode(Flags *flags, const char *value) {
    set_arch(flags, value);
    g_ptr_array_add(flags->targets, g_strdup(flags->arch));
    if (flags->targets->len > 1)
        set_arch(flags, "native");
}

static void set_ccbin(Flags *flags, const char *program) {
    g_free(flags->ccbin);
    flags->ccbin = g_strdup(program);
}

#define ANY ".+"
#define BOOLEAN "true|false"
#define ARCH "(sm|compute)_[0-9]{2,3}[af]?"
#define CODE "(sm|compute|lto)_[0-9]{2,3}[af]?"
#define CODES "(\\[|\\\\?\")?" CODE "(," CODE ")*(\\]|\\\\?\")?"

// An option with nothing to do asks for what every build has already.
static const Option options[] = {
    {"O", "optimize", "[0-3]", .host = "-O"},
    {"D", "define-macro", "[A-Za-z_][^\n]*", .apply = add_macro},
    {"U", "undefine-macro", "\\w+", .host = "-U", .device = "-U", .is_list = true},
    {"I", "include-path", ANY, .apply = add_include_folder, .is_list = true},
    {"isystem", "system-include", ANY, .apply = add_include_folder, .is_list = true},
    {"L", "library-path", ANY, .apply = add_library_folder, .is_list = true},
    {"l", "library", "[\\w:+.,-]+", .apply = add_library, .is_list = true},
    {"std", "std", "c\\+\\+(03|11|14|17|20)", .apply = set_standard},
    {"arch", "gpu-architecture", ARCH "|native|all|all-major", .apply = set_arch},
    {"code", "gpu-code", CODES, .apply = set_arch},
    {"gencode", "generate-code", "arch=" ARCH ",code=" CODES, .apply = add_gencode},
    {"use_fast_math", "use_fast_math", .device = "--use_fast_math"},
    {"maxrregcount", "maxrregcount", "[0-9]{1,3}", .device = "--maxrregcount="},
    {"fmad", "fmad", BOOLEAN, .device = "--fmad="},
    {"ftz", "ftz", BOOLEAN, .device = "--ftz="},
    {"prec-div", "prec-div", BOOLEAN, .device = "--prec-div="},
    {"prec-sqrt", "prec-sqrt", BOOLEAN, .device = "--prec-sqrt="},
    {"restrict", "restrict", .device = "--restrict"},
    {"extra-device-vectorization", "extra-device-vectorization",
     .device = "--extra-device-vectorization"},
    {"diag-suppress", "diag-suppress", "[0-9,]+", .device = "--diag-suppress="},
    {"Xcompiler", "compiler-options", ANY, .apply = add_host_options, .is_list = true},
    {"Xlinker", "linker-options", ANY, .host = "-Wl,"},
    {"Xptxas", "ptxas-options", ANY, .apply = add_ptxas_option, .is_list = true},
    {"ccbin", "compiler-bindir", ANY, .apply = set_ccbin},
    {"G", "device-debug", .device = "-G"},
    {"g", "debug", .host = "-g"},
    {"w", "disable-warnings", .host = "-w", .device = "-w"},
    {"lineinfo", "generate-line-info", .values = NULL},
    {"res-usage", "resource-usage", .values = NULL},
    {"expt-relaxed-constexpr", "expt-relaxed-constexpr", .values = NULL},
    {"expt-extended-lambda", "expt-extended-lambda", .values = NULL},
    {"extended-lambda", "extended-lambda", .values = NULL},
    {"Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets", .values = NULL},
    {"m64", "m64", .values = NULL},
    {"rdc", "relocatable-device-code", .values = BOOLEAN},
    {"x", "x", .values = "cu"},
    {"m", "machine", .values = "64"},
    {"cudart", "cudart", .values = "none|shared|static"},
    {"allow-unsupported-compiler", "allow-unsupported-compiler", .values = NULL},
    {"default-stream", "default-stream", "legacy|null|per-thread", .apply = set_default_stream},
    // These change how nvcc goes about its work or what it reports, and not what the code does.
    {"t", "threads", .values = "[0-9]+"},
    {"split-compile", "split-compile", .values = "[0-9]+"},
    {"dlto", "dlink-time-opt", .values = NULL},
    {"keep", "keep", .values = NULL},
    {"src-in-ptx", "source-in-ptx", .values = NULL},
    {"Xfatbin", "fatbin-options", .values = ANY},
    {"Xnvlink", "nvlink-options", .values = ANY},
    {"Xcudafe", "cudafe-options", .values = ANY},
    {"Werror", "Werror", .values = "[a-z,-]+"},
    {"Wreorder", "Wreorder", .values = NULL},
    {"Wno-deprecated-declarations", "Wno-deprecated-declarations",
     .host = "-Wno-deprecated-declarations"},
    {"ftemplate-backtrace-limit", "ftemplate-backtrace-limit", .values = "[0-9]+"},
    {"forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler", .values = NULL},
};

// What follows the option's name in `word`, or NULL if `word` is not that option.
static const char *after_name(const Option *option, const char *word) {
    bool is_long = g_str_has_prefix(word, "--");
    const char *name = is_long ? option->long_name : option->name;
    if (word[0] != '-' || !g_str_has_prefix(word + 1 + is_long, name))
        return NULL;
    const char *rest = word + 1 + is_long + strlen(name);
    bool joins_value =
        *rest == '=' || (strlen(name) == 1 && (!strchr("mtx", *name) || g_ascii_isdigit(*rest)));
    return !*rest || (option->values && joins_value) ? rest : NULL;
}

// The longest name wins, so that -lineinfo is not the library "ineinfo".
static const Option *find_option(const char *word) {
    const Option *best = NULL;
    for (const Option *option = options; option < options + G_N_ELEMENTS(options); option++)
        if (after_name(option, word) && (!best || strlen(option->name) > strlen(best->name)))
            best = option;
    return best;
}

static void apply_value(Flags *flags, const Option *option, const char *value) {
    if (option->host)
        g_ptr_array_add(flags->host, g_strconcat(option->host, value, NULL));
    if (option->device)
        g_ptr_array_add(flags->device, g_strconcat(option->device, value, NULL));
    if (option->apply)
        option->apply(flags, value);
}

static char **split_value(const char *value) {
    char **items = g_regex_split_simple("(?<!\\\\),", value, G_REGEX_RAW, 0);
    for (char **item = items; *item; item++) {
        GString *plain = g_string_new(*item);
        g_string_replace(plain, "\\,", ",", 0);
        g_free(*item);
        *item = g_string_free(plain, FALSE);
    }
    return items;
}

static bool apply_values(Flags *flags, const Option *option, const char *word, const char *value,
                         Error *err) {
    if (!value)
        return error_set(err, ERROR_USAGE, "the flag %s needs a value", word);
    g_autofree char *pattern = g_strdup_printf("^(%s)$", option->values);
    if (!g_regex_match_simple(pattern, value, G_REGEX_RAW, 0))
        return error_set(err, ERROR_USAGE, "'%s' is not a value that -%s takes", value,
                         option->name);
    g_auto(GStrv) items = option->is_list ? split_value(value) : g_strsplit(value, ",", 1);
    for (char **item = items; *item; item++)
        if (**item)
            apply_value(flags, option, *item);
    return true;
}

// The flags are read again after a cell with flags of its own, perhaps from another folder.
static void make_folders_absolute(char **word, const char *value) {
    g_auto(GStrv) folders = split_value(value);
    GString *whole = g_string_new_len(*word, value - *word);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_canonicalize_filename(*folder, NULL);
        g_autoptr(GString) item = g_string_new(path);
        g_string_replace(item, ",", "\\,", 0);
        g_string_append_printf(whole, "%s%s", folder > folders ? "," : "", item->str);
    }
    g_free(*word);
    *word = g_string_free(whole, FALSE);
}

// Leaves `*words` at the last word that it used.
static bool parse_flag(Flags *flags, char ***words, Error *err) {
    const char *word = **words;
    const Option *option = find_option(word);
    if (!option)
        return error_set(err, ERROR_USAGE,
                         "unknown flag %s: flags are spelt as for nvcc, and the host compiler's "
                         "own go after -Xcompiler",
                         word);
    if (!option->values) {
        apply_value(flags, option, "");
        return true;
    }
    const char *rest = after_name(option, word);
    const char *value = *rest ? rest + (*rest == '=') : *++*words;
    if (!apply_values(flags, option, word, value, err))
        return false;
    if (option->apply == add_include_folder || option->apply == add_library_folder)
        make_folders_absolute(*words, value);
    return true;
}

static GPtrArray *new_list(void) {
    return g_ptr_array_new_with_free_func(g_free);
}

Flags *flags_parse(const char *const *words, Error *err) {
    Flags *flags = g_new(Flags, 1);
    *flags = (Flags){.given = g_strdupv((char **)words),
                     .definitions = g_string_new(NULL),
                     .host = new_list(),
                     .device = new_list(),
                     .macros = new_list(),
                     .include_folders = new_list(),
                     .library_folders = new_list(),
                     .libraries = new_list(),
                     .targets = new_list()};
    for (char **word = flags->given; *word; word++) {
        if (!parse_flag(flags, &word, err)) {
            flags_free(flags);
            return NULL;
        }
    }
    GPtrArray *lists[] = {flags->host,
                          flags->device,
                          flags->macros,
                          flags->include_folders,
                          flags->library_folders,
                          flags->libraries,
                          flags->targets};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_add(lists[i], NULL);
    return flags;
}

void flags_free(Flags *flags) {
    if (!flags)
        return;
    g_strfreev(flags->given);
    g_string_free(flags->definitions, TRUE);
    g_ptr_array_unref(flags->host);
    g_ptr_array_unref(flags->device);
    g_ptr_array_unref(flags->macros);
    g_ptr_array_unref(flags->include_folders);
    g_ptr_array_unref(flags->library_folders);
    g_ptr_array_unref(flags->libraries);
    g_ptr_array_unref(flags->targets);
    g_free(flags->arch);
    g_free(flags->ccbin);
    g_free(flags);
}

// A target such as 90a has instructions that 90 lacks, so the device takes it if it is offered.
char *flags_choose_arch(const Flags *flags, int device_arch) {
    if (flags->arch)
        return g_strdup(flags->arch);
    for (const char *suffix = "af"; *suffix; suffix++) {
        g_autofree char *specific = g_strdup_printf("%d%c", device_arch, *suffix);
        if (g_strv_contains(flags_list(flags->targets), specific))
            return g_steal_pointer(&specific);
    }
    return g_strdup_printf("%d", device_arch);
}

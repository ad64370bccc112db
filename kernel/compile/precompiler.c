#include "kernel/compile/precompiler.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "kernel/compile/cache/build_key.h"
#include "kernel/system/process.h"
#include "kernel/system/scratch.h"

// Seals. A checksum kept beside a large cached file, which is read again only if the file changes.

typedef struct Seals Seals;

#define SUFFIX ".sum"

// Marking a file as used changes its stamp, and so makes other kernels read it again.
enum { TOUCH_AFTER_SECONDS = 60, CHUNK_WORDS = 8192 };

struct Seals {
    GHashTable *stamps; // By path: the stamp that the file had when it was last found whole.
};

static Seals *seals_new(void) {
    Seals *seals = g_new(Seals, 1);
    seals->stamps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return seals;
}

static void seals_free(Seals *seals) {
    g_hash_table_unref(seals->stamps);
    g_free(seals);
}

// Fletcher's sums. They are to show accidents, and a digest of these files would outlast a build.
static char *checksum_of(const char *path) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    uint64_t words[CHUNK_WORDS], sum = 0, sum_of_sums = 0, size = 0;
    for (size_t count = sizeof words; count == sizeof words; size += count) {
        count = fread(words, 1, sizeof words, file);
        memset((char *)words + count, 0, sizeof words - count);
        for (size_t i = 0; i < CHUNK_WORDS; i++) {
            sum += words[i];
            sum_of_sums += sum;
        }
    }
    fclose(file);
    return g_strdup_printf("%" PRIu64 " %" PRIx64 " %" PRIx64, size, sum, sum_of_sums);
}

static char *stamp_of(const char *path) {
    BuildKey *key = build_key_new("stamp");
    build_key_add_stamp(key, path);
    return build_key_finish(key);
}

// Seals the file `draft`, whose folder is a scratch folder, and renames it to `path`.
static bool seals_publish(Seals *seals, const char *draft, const char *path) {
    g_autofree char *checksum = checksum_of(draft);
    g_autofree char *draft_seal = g_strconcat(draft, SUFFIX, NULL);
    g_autofree char *seal = g_strconcat(path, SUFFIX, NULL);
    if (!checksum ||
        !g_file_set_contents_full(draft_seal, checksum, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL) ||
        rename(draft_seal, seal) != 0 || rename(draft, path) != 0)
        return false;
    g_hash_table_insert(seals->stamps, g_strdup(path), stamp_of(path));
    return true;
}

static bool matches(const char *path, const char *seal) {
    g_autofree char *checksum = checksum_of(path), *sealed = NULL;
    return checksum && g_file_get_contents(seal, &sealed, NULL, NULL) &&
           g_str_equal(checksum, sealed);
}

// Whether `path` is as it was published. Marks it as used if so, and removes it if not.
static bool seals_check(Seals *seals, const char *path) {
    struct stat info;
    if (stat(path, &info) != 0)
        return false;
    g_autofree char *seal = g_strconcat(path, SUFFIX, NULL), *stamp = stamp_of(path);
    if (g_strcmp0(stamp, g_hash_table_lookup(seals->stamps, path)) != 0 && !matches(path, seal)) {
        remove(path);
        return false;
    }
    if (time(NULL) - info.st_mtime > TOUCH_AFTER_SECONDS && cache_touch(seal) &&
        cache_touch(path)) {
        g_free(stamp);
        stamp = stamp_of(path);
    }
    g_hash_table_insert(seals->stamps, g_strdup(path), g_steal_pointer(&stamp));
    return true;
}

// Headers

enum { MAX_JOBS = 6 };

// What is made of a header.
typedef struct {
    const char *suffix;
    const char *options[4];
} Product;

static const Product compiled_form = {".h.gch", {NULL}},
                     expanded_form = {".ii", {"-E", "-dD", "-P"}};

typedef struct {
    Process process;
    Watch *watch;
    char *scratch;
} Job;

struct Precompiler {
    Cache *cache;
    Watchdog *watchdog;
    Seals *seals;     // The compiler would miss most damage to a precompiled header.
    GHashTable *jobs; // By the name of the file that each makes.
};

static void job_free(void *data) {
    Job *job = data;
    watch_end(job->watch, NULL);
    process_finish(&job->process);
    scratch_remove(job->scratch);
    g_free(job);
}

Precompiler *precompiler_new(Cache *cache, Watchdog *watchdog) {
    Precompiler *precompiler = g_new(Precompiler, 1);
    *precompiler = (Precompiler){cache, watchdog, seals_new(),
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, job_free)};
    return precompiler;
}

static char *path_of(Precompiler *precompiler, const char *key, const char *suffix) {
    g_autofree char *name = g_strconcat(key, suffix, NULL);
    return cache_path(precompiler->cache, name);
}

static gboolean publish_if_ended(void *name, void *value, void *data) {
    Precompiler *precompiler = data;
    Job *job = value;
    if (!process_has_ended(&job->process))
        return false;
    g_autofree char *draft = g_build_filename(job->scratch, "output", NULL);
    g_autofree char *path = cache_path(precompiler->cache, name);
    if (process_finish(&job->process) == 0 && path &&
        seals_publish(precompiler->seals, draft, path))
        cache_trim(precompiler->cache, CACHE_LIMIT_BYTES);
    return true;
}

void precompiler_free(Precompiler *precompiler) {
    g_hash_table_foreach_remove(precompiler->jobs, publish_if_ended, precompiler);
    g_hash_table_unref(precompiler->jobs);
    seals_free(precompiler->seals);
    g_free(precompiler);
}

char *precompiler_find(Precompiler *precompiler, const char *key) {
    g_hash_table_foreach_remove(precompiler->jobs, publish_if_ended, precompiler);
    g_autofree char *header = path_of(precompiler, key, ".h");
    g_autofree char *compiled = path_of(precompiler, key, compiled_form.suffix);
    bool is_ready =
        header && compiled && seals_check(precompiler->seals, compiled) && cache_touch(header);
    return is_ready ? g_steal_pointer(&header) : NULL;
}

char *precompiler_read_expanded(Precompiler *precompiler, const char *key) {
    g_hash_table_foreach_remove(precompiler->jobs, publish_if_ended, precompiler);
    g_autofree char *path = path_of(precompiler, key, expanded_form.suffix), *text = NULL;
    bool is_whole = path && seals_check(precompiler->seals, path) &&
                    g_file_get_contents(path, &text, NULL, NULL);
    return is_whole ? g_steal_pointer(&text) : NULL;
}

// The text stays beside its compiled form, where the compiler falls back on it.
static bool start_process(Job *job, const char *header, const char *text, const GPtrArray *command,
                          const Product *product, Error *err) {
    g_autofree char *draft = scratch_write(job->scratch, "header", text, err);
    g_autofree char *output = g_build_filename(job->scratch, "output", NULL);
    if (!draft || rename(draft, header) != 0)
        return false;
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_ptr_array_extend(argv, (GPtrArray *)command, NULL, NULL);
    for (const char *const *option = product->options; *option; option++)
        g_ptr_array_add(argv, (char *)*option);
    const char *rest[] = {"-x", "c++-header", header, "-o", output, NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++)
        g_ptr_array_add(argv, (char *)rest[i]);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "TMPDIR", job->scratch, true);
    return process_start(&job->process, (const char *const *)argv->pdata,
                         (const char *const *)environment, PROCESS_BACKGROUND, err);
}

static void start_job(Precompiler *precompiler, const char *key, const char *text,
                      const GPtrArray *command, const Product *product) {
    g_autofree char *name = g_strconcat(key, product->suffix, NULL);
    if (g_hash_table_contains(precompiler->jobs, name) ||
        g_hash_table_size(precompiler->jobs) >= MAX_JOBS)
        return;
    Error ignored = {0}; // Builds go on without the header, and report whatever is wrong.
    g_autofree char *header = path_of(precompiler, key, ".h");
    Job *job = g_new0(Job, 1);
    job->scratch = cache_make_scratch(precompiler->cache, &ignored);
    if (header && job->scratch && start_process(job, header, text, command, product, &ignored)) {
        job->watch = watch_start(precompiler->watchdog, &job->process);
        g_hash_table_insert(precompiler->jobs, g_steal_pointer(&name), job);
    } else {
        job_free(job);
    }
    error_clear(&ignored);
}

// Damaged files are found when they are used, so that a kernel's start does not wait for that.
static bool exists(Precompiler *precompiler, const char *key, const char *suffix) {
    g_autofree char *path = path_of(precompiler, key, suffix);
    return path && g_file_test(path, G_FILE_TEST_EXISTS);
}

void precompiler_start(Precompiler *precompiler, const char *key, const char *text,
                       const GPtrArray *command) {
    g_hash_table_foreach_remove(precompiler->jobs, publish_if_ended, precompiler);
    if (!exists(precompiler, key, ".h") || !exists(precompiler, key, compiled_form.suffix))
        start_job(precompiler, key, text, command, &compiled_form);
    if (!exists(precompiler, key, expanded_form.suffix))
        start_job(precompiler, key, text, command, &expanded_form);
}

void precompiler_discard(const char *path) {
    g_autofree char *compiled = g_strconcat(path, ".gch", NULL);
    remove(compiled);
}

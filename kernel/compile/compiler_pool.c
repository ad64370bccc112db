#include "kernel/compile/compiler_pool.h"

#include <poll.h>
#include <signal.h>

#include "kernel/compile/compiler_process.h"
#include "kernel/system/process.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/channel.h"
#include "runtime/shared/json.h"

enum {
    MAX_IDLE = 3,
    MAX_BUILDS = 500, // Bounds what NVRTC gathers in memory and in precompiled headers.
};

struct PooledCompiler {
    CompilerPool *pool;
    Process process;
    char *scratch;
    int builds;
    int unwanted_answers; // They come before the answer that a borrower waits for.
    bool is_lent, is_abandoned;
    bool forks; // For its latest request.
};

struct CompilerPool {
    Cache *cache;
    GPtrArray *members; // Oldest, and so warmest, first.
};

static void member_free(void *data) {
    PooledCompiler *member = data;
    process_finish(&member->process);
    scratch_remove(member->scratch);
    g_free(member);
}

CompilerPool *compiler_pool_new(Cache *cache) {
    CompilerPool *pool = g_new(CompilerPool, 1);
    *pool = (CompilerPool){cache, g_ptr_array_new_with_free_func(member_free)};
    return pool;
}

void compiler_pool_free(CompilerPool *pool) {
    g_ptr_array_unref(pool->members);
    g_free(pool);
}

static PooledCompiler *start_member(CompilerPool *pool, Error *err) {
    g_autofree char *program = process_sibling_path("icuda");
    const char *argv[] = {program, "compiler", NULL};
    PooledCompiler *member = g_new0(PooledCompiler, 1);
    member->pool = pool;
    member->scratch = cache_make_scratch(pool->cache, err);
    if (!member->scratch || !process_start(&member->process, argv, NULL, PROCESS_CHANNEL, err)) {
        member_free(member);
        return NULL;
    }
    g_ptr_array_add(pool->members, member);
    return member;
}

static bool is_readable(int fd) {
    return process_await(fd, -1, 0);
}

// False if the process has ended.
static bool discard_unwanted_answers(PooledCompiler *member) {
    for (; member->unwanted_answers && is_readable(member->process.channel);
         member->unwanted_answers--) {
        json_auto_t *answer = channel_receive(member->process.channel, NULL);
        if (!answer)
            return false;
    }
    return true;
}

// For one that is not lent. False if it is of no more use.
static bool catch_up(PooledCompiler *member) {
    if (!discard_unwanted_answers(member) ||
        (!member->unwanted_answers && is_readable(member->process.channel)))
        return false;
    member->is_abandoned &= member->unwanted_answers > 0;
    return member->builds < MAX_BUILDS && g_file_test(member->scratch, G_FILE_TEST_IS_DIR);
}

// One that is still warming up counts as free, since a new one would be further behind.
static PooledCompiler *find_free_member(CompilerPool *pool) {
    for (guint i = 0; i < pool->members->len;) {
        PooledCompiler *member = pool->members->pdata[i];
        if (!member->is_lent && !catch_up(member))
            g_ptr_array_remove_index(pool->members, i);
        else if (!member->is_lent && !member->is_abandoned)
            return member;
        else
            i++;
    }
    return NULL;
}

static void report_crash(PooledCompiler *member, Error *err) {
    g_ptr_array_remove(member->pool->members, member);
    error_set(err, ERROR_COMPILE,
              "the device compiler crashed or was killed; the next build starts a new one");
}

static bool send_to(PooledCompiler *member, json_t *request) {
    json_object_set_new(request, "precompiled_folder", json_text(member->scratch));
    member->forks =
        json_get_bool(request, "forks") && member->builds > 0; // Else it would stay cold.
    json_object_set_new(request, "forks", json_boolean(member->forks));
    member->builds += !member->forks;
    return channel_send(member->process.channel, request, -1);
}

PooledCompiler *compiler_pool_send(CompilerPool *pool, json_t *request, Error *err) {
    PooledCompiler *member = find_free_member(pool);
    if (!member && !(member = start_member(pool, err)))
        return NULL;
    if (!send_to(member, request)) {
        report_crash(member, err);
        return NULL;
    }
    member->is_lent = true;
    return member;
}

Watch *compiler_pool_watch(const PooledCompiler *member, Watchdog *watchdog) {
    return watch_start(watchdog, &member->process);
}

void compiler_pool_warm(CompilerPool *pool, json_t *request, unsigned count) {
    Error ignored = {0}; // The first real build meets the same failure, and reports it.
    for (guint i = 0; i < count && (i < pool->members->len || start_member(pool, &ignored)); i++) {
        PooledCompiler *member = pool->members->pdata[i];
        if (!member->is_lent && send_to(member, request))
            member->unwanted_answers++;
    }
    error_clear(&ignored);
}

bool compiler_pool_has_answered(PooledCompiler *member) {
    return !discard_unwanted_answers(member) ||
           (!member->unwanted_answers && is_readable(member->process.channel));
}

bool compiler_pool_answers_first(PooledCompiler *member, PooledCompiler *rival, int interrupt_fd) {
    struct pollfd fds[] = {{.fd = interrupt_fd, .events = POLLIN},
                           {.fd = member->process.channel, .events = POLLIN},
                           {.fd = rival->process.channel, .events = POLLIN}};
    while (!compiler_pool_has_answered(member)) {
        if (compiler_pool_has_answered(rival) ||
            (poll(fds, G_N_ELEMENTS(fds), -1) > 0 && fds[0].revents))
            return false;
    }
    return true;
}

static void give_back(PooledCompiler *member) {
    CompilerPool *pool = member->pool;
    member->is_lent = false;
    int idle = 0;
    for (guint i = 0; i < pool->members->len;) {
        PooledCompiler *other = pool->members->pdata[i];
        if (!other->is_lent && ++idle > MAX_IDLE)
            g_ptr_array_remove_index(pool->members, i);
        else
            i++;
    }
}

json_t *compiler_pool_receive(PooledCompiler *member, int interrupt_fd, Error *err) {
    for (;; member->unwanted_answers--) {
        if (!process_await(member->process.channel, interrupt_fd, -1)) {
            error_set(err, ERROR_INTERRUPT, "interrupted while compiling");
            g_ptr_array_remove(member->pool->members, member);
            return NULL;
        }
        json_t *answer = channel_receive(member->process.channel, NULL);
        if (!answer) {
            report_crash(member, err);
            return NULL;
        }
        if (!member->unwanted_answers) {
            give_back(member);
            return answer;
        }
        json_decref(answer);
    }
}

void compiler_pool_abandon(PooledCompiler *member) {
    json_auto_t *nothing = json_object();
    if (member->forks && channel_send(member->process.channel, nothing, -1)) {
        member->unwanted_answers += 2;
        give_back(member);
        return;
    }
    if (member->unwanted_answers) { // The signal would time the warm-up instead of this request.
        g_ptr_array_remove(member->pool->members, member);
        return;
    }
    if (!is_readable(member->process.channel))
        kill(member->process.pid, COMPILER_ABANDON_SIGNAL);
    member->is_abandoned = true;
    member->unwanted_answers++;
    give_back(member);
}

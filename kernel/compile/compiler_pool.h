// compiler_pool.h: the compiler processes, each lent to one build at a time.
#pragma once
#include "kernel/compile/cache/cache.h"
#include "kernel/compile/watchdog.h"

typedef struct CompilerPool CompilerPool;
typedef struct PooledCompiler PooledCompiler;

CompilerPool *compiler_pool_new(Cache *cache); // Borrows `cache`.
void compiler_pool_free(CompilerPool *pool);

// Gives a request whose answer is of no interest to each of the first `count` processes that is
// free, and starts those that are missing.
void compiler_pool_warm(CompilerPool *pool, json_t *request, unsigned count);
// Gives `request` (see compiler_process.h) to a free process, which it starts if need be.
PooledCompiler *compiler_pool_send(CompilerPool *pool, json_t *request, Error *err);
Watch *compiler_pool_watch(const PooledCompiler *member, Watchdog *watchdog);
// Whether compiler_pool_receive would return at once.
bool compiler_pool_has_answered(PooledCompiler *member);
// Waits for either's answer, or an interrupt. Whether `member` has one.
bool compiler_pool_answers_first(PooledCompiler *member, PooledCompiler *rival, int interrupt_fd);
// Waits for the answer and gives `member` back. An interrupt or a crash ends the process.
json_t *compiler_pool_receive(PooledCompiler *member, int interrupt_fd, Error *err);
// Gives `member` back unanswered. It stays warm if it finishes soon, and is free at once if the
// request forks.
void compiler_pool_abandon(PooledCompiler *member);

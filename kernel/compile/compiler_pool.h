// compiler_pool.h: the compiler processes, each lent to one build at a time.
#pragma once
#include "kernel/compile/cache.h"

typedef struct CompilerPool CompilerPool;
typedef struct PooledCompiler PooledCompiler;

CompilerPool *compiler_pool_new(Cache *cache); // Borrows `cache`.
void compiler_pool_free(CompilerPool *pool);

// Starts a process on a request whose answer is of no interest, unless one is running already.
void compiler_pool_warm(CompilerPool *pool, json_t *request);
// Gives `request` (see compiler_process.h) to a free process, which it starts if need be.
PooledCompiler *compiler_pool_send(CompilerPool *pool, json_t *request, Error *err);
pid_t compiler_pool_pid(const PooledCompiler *member);
// Waits for the answer and gives `member` back. An interrupt or a crash ends the process.
json_t *compiler_pool_receive(CompilerPool *pool, PooledCompiler *member, int interrupt_fd,
                              Error *err);
// Gives `member` back unanswered. It stays warm if it finishes soon.
void compiler_pool_abandon(CompilerPool *pool, PooledCompiler *member);

// Waits until `fd` is readable, or fails with an interrupt once `interrupt_fd` is.
bool compiler_wait_readable(int fd, int interrupt_fd, Error *err);

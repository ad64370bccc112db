// job.h: a unit on its way through a compiler, for either route of a Compilation, and the
// freeing of what jobs have given one.
#pragma once
#include "kernel/notebook/compilation.h"

typedef struct {
    Unit unit;
    Build *build;
    int arch;
} Job;

void job_clear(Job *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

// Gives `*result` its "places", and counts the wait.
bool job_finish(const Request *request, Job *job, Compilation *compilation, json_t **result,
                Error *err);
// The same for the host's library, if the job has a build.
bool job_finish_library(const Request *request, Job *job, Compilation *compilation, Error *err);

// graph_checks.h: the checks of a graph's kernels, which come before each of its launches. A kernel
// whose addresses depend on what other nodes write has its twin inside a copy of the graph, which
// then runs in the original's place. These are for use inside SERVE.
#pragma once
#include "runtime/check/checking.h"

// `instance` has been made from `original`, or updated to it.
void graph_checks_note(cudaGraphExec_t instance, cudaGraph_t original);
void graph_checks_forget(cudaGraphExec_t instance);

// A change to a node of `instance` must be made to the node that this returns too, or NULL; and
// then be ended, with whether that was done.
cudaGraphNode_t graph_checks_begin_change(cudaGraphExec_t instance, cudaGraphNode_t node);
void graph_checks_end_change(cudaGraphExec_t instance, bool is_mirrored);
void graph_checks_enable(cudaGraphExec_t instance, cudaGraphNode_t node, bool is_enabled);

// As checking_examine. It may put the copy in `launch`.
bool graph_checks_examine(DeviceLaunch *launch, Site site, Check *check, Error *err);

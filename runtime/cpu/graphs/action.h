// action.h: what one node of a graph does. An action never changes, so graphs, their instances and
// the launches under way share it. Safe from any thread.
#pragma once
#include "runtime/device/device.h"

typedef struct cudaGraphNodeParams NodeParameters;

typedef struct {
    // A kernel's `func` is a DeviceKernel, and it has its own copy of the arguments. A child graph
    // belongs to the node, and is not named here.
    NodeParameters does;
    GArray *attributes; // A kernel's cudaLaunchAttributes. Of two with one id, the later counts.
} Action;

// Checks and copies `given` and the `attributes`, which may be NULL. An allocation gets its
// address.
cudaError_t action_new(const NodeParameters *given, const GArray *attributes, Action **action);
Action *action_ref(Action *action);
void action_unref(void *action);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Action, action_unref)

NodeParameters action_describe_copy(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                    size_t width_bytes, size_t height, enum cudaMemcpyKind kind);
cudaLaunchAttributeValue action_attribute(const Action *action, cudaLaunchAttributeID id); // Or 0.
// Whether an instance that does `action` can be changed to do `other`, which is of the same type.
bool action_can_become(const Action *action, const Action *other);

// The caller's reference must outlast the work.
cudaError_t action_queue(const Action *action, cudaStream_t stream);

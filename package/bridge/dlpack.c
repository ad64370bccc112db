// DLPack's capsules, in the layout of its version 1 and of those before.
#include <stdlib.h>

#include "package/bridge/bridge.h"

// From Python's stable ABI. The interpreter that loads this library has them.
void *PyCapsule_New(void *pointer, const char *name, void (*destroy)(void *capsule));
int PyCapsule_IsValid(void *capsule, const char *name);
void *PyCapsule_GetPointer(void *capsule, const char *name);
void *PyErr_NoMemory(void);

#define PLAIN_NAME "dltensor"
#define VERSIONED_NAME "dltensor_versioned"

enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_CUDA_MANAGED = 13 };
enum { DL_READ_ONLY = 1, DL_IS_COPIED = 2 };

typedef struct {
    char *data;
    int32_t device_type, device, rank;
    DlpackType type;
    int64_t *shape, *strides; // In items; NULL for a dense array.
    uint64_t offset_bytes;
} Tensor;

typedef struct Plain {
    Tensor tensor;
    void *owner;
    void (*delete)(struct Plain *self);
} Plain;

typedef struct Versioned {
    uint32_t major, minor;
    void *owner;
    void (*delete)(struct Versioned *self);
    uint64_t flags;
    Tensor tensor;
} Versioned;

// Making one

typedef struct {
    Plain plain;
    Versioned versioned;
    Mapping *mapping;
    int64_t shape[MOST_DIMENSIONS], strides[MOST_DIMENSIONS];
} Export;

static void free_export(Export *export) {
    bridge_release(export->mapping);
    free(export);
}

static void delete_plain(Plain *self) {
    free_export(self->owner);
}

static void delete_versioned(Versioned *self) {
    free_export(self->owner);
}

// A consumer renames the capsule, and then deletes the tensor itself.
static void destroy_capsule(void *capsule) {
    if (PyCapsule_IsValid(capsule, PLAIN_NAME))
        delete_plain(PyCapsule_GetPointer(capsule, PLAIN_NAME));
    else if (PyCapsule_IsValid(capsule, VERSIONED_NAME))
        delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED_NAME));
}

void *bridge_make_capsule(Mapping *mapping, const View *view, const DlpackType *type,
                          bool is_versioned) {
    Export *export = malloc(sizeof *export);
    if (!export)
        return PyErr_NoMemory();
    bool is_on_host = view->device == ON_HOST;
    Tensor tensor = {view->data,
                     is_on_host ? DL_CPU : DL_CUDA,
                     is_on_host ? 0 : view->device,
                     view->rank,
                     *type,
                     export->shape,
                     export->strides,
                     0};
    *export = (Export){{tensor, export, delete_plain},
                       {1, 1, export, delete_versioned, 0, tensor},
                       .mapping = mapping};
    for (int axis = 0; axis < view->rank; axis++) {
        export->shape[axis] = view->shape[axis];
        export->strides[axis] = view->stride_bytes[axis] / view->item_bytes;
    }
    mapping->users++;
    void *capsule = is_versioned
                        ? PyCapsule_New(&export->versioned, VERSIONED_NAME, destroy_capsule)
                        : PyCapsule_New(&export->plain, PLAIN_NAME, destroy_capsule);
    if (!capsule)
        free_export(export);
    return capsule;
}

// Reading one

static const char *read_tensor(const Tensor *tensor, View *view) {
    bool is_on_gpu = tensor->device_type == DL_CUDA || tensor->device_type == DL_CUDA_MANAGED;
    if (!is_on_gpu && tensor->device_type != DL_CPU && tensor->device_type != DL_CUDA_HOST)
        return "it is on neither the host nor an NVIDIA GPU";
    if (tensor->rank >= MOST_DIMENSIONS)
        return "it has too many dimensions";
    *view = (View){tensor->data + tensor->offset_bytes, is_on_gpu ? tensor->device : ON_HOST,
                   tensor->rank, .item_bytes = tensor->type.bits * tensor->type.lanes / 8};
    int64_t dense = 1;
    for (int axis = view->rank - 1; axis >= 0; dense *= tensor->shape[axis--]) {
        view->shape[axis] = tensor->shape[axis];
        view->stride_bytes[axis] =
            (tensor->strides ? tensor->strides[axis] : dense) * view->item_bytes;
    }
    return NULL;
}

// What is written to a producer's own copy would be lost, so that counts as read-only.
const char *bridge_read_capsule(void *capsule, View *view, DlpackType *type, bool *is_read_only) {
    const Tensor *tensor = NULL;
    *is_read_only = false;
    if (PyCapsule_IsValid(capsule, VERSIONED_NAME)) {
        const Versioned *versioned = PyCapsule_GetPointer(capsule, VERSIONED_NAME);
        tensor = versioned->major == 1 ? &versioned->tensor : NULL;
        *is_read_only = tensor && versioned->flags & (DL_READ_ONLY | DL_IS_COPIED);
    } else if (PyCapsule_IsValid(capsule, PLAIN_NAME)) {
        tensor = &((const Plain *)PyCapsule_GetPointer(capsule, PLAIN_NAME))->tensor;
    }
    if (!tensor)
        return "its __dlpack__ gives no tensor of DLPack 1";
    *type = tensor->type;
    return read_tensor(tensor, view);
}

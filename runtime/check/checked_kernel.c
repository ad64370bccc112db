#include "runtime/check/checked_kernel.h"

#include "runtime/base/running.h"
#include "runtime/check/full/full.h"

CheckedKernel *checked_kernel_new(const KernelSource *source) {
    CheckedKernel *kernel = g_new(CheckedKernel, 1);
    *kernel = (CheckedKernel){.source = *source, .settings_version = UINT64_MAX};
    return kernel;
}

static void read_code(CheckedKernel *kernel, json_t *places) {
    const PtxModule *ptx = kernel->source.ptx;
    const PtxFunction *entry = ptx ? ptx_find_function(ptx, kernel->source.symbol) : NULL;
    if (!entry || !entry->has_body)
        return;
    kernel->facts = facts_new(ptx, entry, places);
    kernel->addresses = slice_new(kernel->facts, SLICE_ADDRESSES, 0);
    kernel->passed = passed_new(kernel->addresses);
    kernel->twins = g_ptr_array_new();
    g_autoptr(Slice) bounds = slice_new(kernel->facts, SLICE_BOUNDS, 0);
    ProofCode *code = proof_code_new(bounds);
    kernel->prover = code ? prover_new(code) : NULL;
}

void checked_kernel_enter_cell(CheckedKernel *kernel) {
    json_auto_t *places = kernel->source.find_places(kernel->source.owner);
    if (!kernel->cell)
        read_code(kernel, places);
    kernel->cell = this_cell.number;
    kernel->history = (CheckHistory){.has_defied_proof = kernel->history.has_defied_proof};
    kernel->is_suspect = kernel->waits = false;
    if (!kernel->facts)
        return;
    passed_clear(kernel->passed);
    json_decref(kernel->facts->program.places);
    kernel->facts->program.places = json_incref(places);
    for (guint i = 0; i < kernel->twins->len; i++)
        g_array_set_size(((Twin *)kernel->twins->pdata[i])->learned, 0);
}

unsigned checked_kernel_cluster_blocks(CheckedKernel *kernel, const DeviceLaunch *launch) {
    for (unsigned i = 0; i < launch->attribute_count; i++) {
        const cudaLaunchAttributeValue *value = &launch->attributes[i].val;
        if (launch->attributes[i].id == cudaLaunchAttributeClusterDimension)
            return MAX(value->clusterDim.x * value->clusterDim.y * value->clusterDim.z, 1);
    }
    if (kernel->settings_version != *kernel->source.settings_version) {
        struct cudaFuncAttributes set = {0};
        device_if_open()->kernel_attributes(kernel->source.kernel, &set);
        kernel->settings_version = *kernel->source.settings_version;
        kernel->required_cluster_blocks = (unsigned)MAX(
            set.requiredClusterWidth * set.requiredClusterHeight * set.requiredClusterDepth, 1);
    }
    return kernel->required_cluster_blocks;
}

Twin *checked_kernel_twin(CheckedKernel *kernel, SliceKind kind, SourceSet aliased,
                          bool is_cooperative) {
    if (kind == SLICE_ADDRESSES && !(aliased & kernel->addresses->reads))
        aliased = 0;
    for (guint i = 0; i < kernel->twins->len; i++) {
        Twin *twin = kernel->twins->pdata[i];
        if (twin->slice->kind == kind && twin->slice->aliased == aliased &&
            twin->is_cooperative == is_cooperative)
            return twin;
    }
    Slice *slice = kind == SLICE_ADDRESSES && !aliased ? kernel->addresses
                                                       : slice_new(kernel->facts, kind, aliased);
    Twin *twin = twin_new(&kernel->source, slice, is_cooperative,
                          kind == SLICE_WHOLE ? &full_analysis : NULL);
    g_ptr_array_add(kernel->twins, twin);
    return twin;
}

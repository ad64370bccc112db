#include "runtime/device/assembly.h"

#include "runtime/base/uplink.h"

cudaError_t assembly_load(const DeviceCode *code, int arch, DeviceModule **module, Error *err) {
    const Device *device = device_if_open();
    if (device->interprets_ptx)
        return device->module_load(code, module, err);
    g_auto(Answer) answer = {0};
    if (!uplink_ask(&(Ask){ASK_ASSEMBLE, .build = {code->ptx, NULL, arch}}, &answer, err))
        return cudaErrorInvalidPtx;
    DeviceCode assembled = *code;
    assembled.cubin_path = answer.built.cubin;
    return device->module_load(&assembled, module, err);
}

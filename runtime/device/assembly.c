#include "runtime/device/assembly.h"

#include "runtime/base/uplink.h"
#include "runtime/shared/json.h"

cudaError_t assembly_load(const DeviceCode *code, int arch, DeviceModule **module, Error *err) {
    const Device *device = device_if_open();
    if (device->interprets_ptx)
        return device->module_load(code, module, err);
    json_auto_t *answer = uplink_call(
        json_pack("{s:s, s:o, s:i}", "type", "assemble", "ptx", json_text(code->ptx), "arch", arch),
        err);
    if (!answer)
        return cudaErrorInvalidPtx;
    DeviceCode assembled = *code;
    assembled.cubin_path = json_get_string(answer, "cubin");
    return device->module_load(&assembled, module, err);
}
